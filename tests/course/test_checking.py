"""The checks on the lessons can fail, and `refresh` and `cc.check` behave as authors expect."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import causalclinic as cc
from causalclinic.course.blanks import make_exercise
from causalclinic.course.cli import main
from causalclinic.course.refreshing import find_lessons, read_notebook, write_notebook
from support import lessons

NAME = "17_mine.ipynb"
DOUBLE = """def double(x):
    ### BEGIN SOLUTION
    return x + x
    ### END SOLUTION
"""
CHECKS = """
from causalclinic.course.tasks import expect, task

@task("17.1", "double", inputs=lambda rng: [(rng.normal(size=3),)])
def double(got, x):
    expect(got, 2 * x, {"that is the square.": x**2}, otherwise="not double.")
"""


def solution():
    explanation = new_markdown_cell(
        "**Answer.** Add it to itself.", metadata={"tags": ["solution"]}
    )
    return new_notebook(cells=[new_code_cell(DOUBLE), explanation])


@pytest.fixture
def course(tmp_path, monkeypatch):
    """An instructor's own folder, with a lesson that the library has never heard of."""
    write_notebook(solution(), tmp_path / "solutions" / NAME)
    lecture = new_notebook(cells=[new_code_cell("print(f'{22 / 7:.3f}')")])
    write_notebook(lecture, tmp_path / "notebooks" / NAME)
    (tmp_path / "exercises" / "checks").mkdir(parents=True)
    (tmp_path / "exercises" / "checks" / "17_mine.py").write_text(CHECKS)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_refresh_is_repeatable_and_nbval_catches_a_changed_number(course):
    def files():
        return {path: path.read_bytes() for path in course.rglob("*.ipynb")}

    def nbval():
        command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
        return subprocess.run(command, capture_output=True).returncode

    assert main(["refresh"]) == 0
    first = files()
    assert main(["refresh", "17"]) == 0
    assert files() == first and len(first) == 3
    assert nbval() == 0
    lecture = course / "notebooks" / NAME
    lecture.write_bytes(lecture.read_bytes().replace(b"3.143", b"3.142"))
    assert nbval() == 1


def test_a_project_needs_no_lecture_and_is_found_by_its_number(course, capsys):
    name = "project9_mine"
    write_notebook(solution(), course / "solutions" / f"{name}.ipynb")
    (course / "exercises" / "checks" / f"{name}.py").write_text(CHECKS.replace("17.1", "P9.1"))
    for word in ("P9", "p9", "project9", f"solutions/{name}.ipynb"):
        assert find_lessons(course, [word]) == [f"{name}.ipynb"]
    assert main(["refresh", "P9"]) == 0
    assert [path.stem for path in course.glob("exercises/*.ipynb")] == [name]
    cc.check("P9.1", lambda x: 2 * x)
    assert "✓ P9.1" in capsys.readouterr().out


def test_refresh_keeps_answers_typed_into_an_exercise(course, capsys):
    answered = make_exercise(solution())
    answered.cells[0].source = "def double(x): return 2 * x"
    write_notebook(answered, course / "exercises" / NAME)
    assert main(["refresh"]) == 1
    assert "has been typed in" in capsys.readouterr().err
    assert read_notebook(course / "exercises" / NAME) == answered


def test_a_never_run_or_exempted_cell_is_caught():
    lecture = lessons.notebook("notebooks", lessons.LESSONS[0])
    lecture.cells.append(new_code_cell("# NBVAL_IGNORE_OUTPUT"))
    never_run, exempted = lessons.run_faults(lecture)
    assert "never run" in never_run and "opts out" in exempted


def test_a_stale_exercise_is_caught():
    exercise, edited = make_exercise(solution()), solution()
    assert lessons.exercise_faults(exercise, edited) == []
    edited.cells.insert(0, new_markdown_cell("A new hint."))
    assert "stale" in lessons.exercise_faults(exercise, edited)[0]
    exercise.cells.insert(0, new_markdown_cell("A new hint."))  # Refresh would refuse this one.
    assert "stale" in lessons.exercise_faults(exercise, edited)[0]


def test_a_leaked_solution_is_caught():
    untagged, repeated, unpaired = solution(), solution(), solution()
    untagged.cells[1].metadata.tags = []
    repeated.cells.append(new_markdown_cell("Try `return x + x`."))
    for leaky in (untagged, repeated):
        assert "leaked" in lessons.exercise_faults(make_exercise(leaky), leaky)[0]
    unpaired.cells[0].source = DOUBLE.replace("### END", "## end")
    with pytest.raises(ValueError, match="would leak"):
        make_exercise(unpaired)


def doubles_in_place(x):
    x *= 2
    return x


@pytest.mark.parametrize(
    "answer, reply",
    [
        (lambda x: 2 * x, "✓ 17.1"),
        (lambda x: [v + v for v in x], "✓ 17.1"),
        (lambda x: pd.Series(2 * x), "✓ 17.1"),
        (doubles_in_place, "✓ 17.1"),
        (lambda x: ..., "○ 17.1: not attempted yet"),
        (lambda x: x * x, "✗ 17.1: that is the square"),
        (lambda x: (2 * x).round(2), "looks right, but rounded"),
        (lambda x: dict(enumerate(2 * x)).values(), "✓ 17.1"),
        (lambda x: None, "`return`"),
        (lambda x: x[5], "raised IndexError"),
        (lambda x: 2 * x[0], "expected 3 numbers, but got one"),
        (lambda x: x * np.nan, "NaN"),
        (4, "asks for a function"),
    ],
)
def test_check_replies_from_the_course_folder(course, monkeypatch, capsys, answer, reply):
    monkeypatch.chdir(course / "exercises")
    cc.check("17.1", answer)
    assert reply in capsys.readouterr().out


def test_the_options_are_listed_in_an_order_that_gives_nothing_away(capsys):
    cc.check("01.9", "bd")
    assert "They are 'a', 'b', 'c', 'd', 'e'." in capsys.readouterr().out


def test_an_unknown_task_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"no exercise '01.99'. This lesson has 01.1, "):
        cc.check("01.99", 1)
