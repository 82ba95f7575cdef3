"""Rules that every lesson's files must obey. Each function lists the ways in which they do not."""

import ast
import re
import runpy
import symtable
from functools import cache

import numpy as np

from causalclinic.course.blanks import fingerprint, is_untouched, make_exercise
from causalclinic.course.refreshing import read_notebook
from causalclinic.course.tasks import load_tasks
from causalclinic.errors import collecting_warnings
from support import ROOT

LESSONS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))
PROJECTS = sorted(path.stem for path in (ROOT / "solutions").glob("project*.ipynb"))


def notebook(kind, lesson):
    return read_notebook(ROOT / kind / f"{lesson}.ipynb")


def tasks(lesson):
    return load_tasks(ROOT / "exercises" / "checks" / f"{lesson}.py")


@cache
def analyses(lesson):
    return runpy.run_path(str(ROOT / "tests" / "wrong_answers" / f"{lesson}.py"))


def wrong_answers(lesson):
    return analyses(lesson)["WRONG"]


def code_cells(nb):
    return [cell for cell in nb.cells if cell.cell_type == "code"]


def outputs(nb):
    return [output for cell in code_cells(nb) for output in cell.outputs]


def run_here(nb):
    """Run a notebook's code in this process, and return its variables."""
    variables = {"display": print}
    with collecting_warnings():  # nbval compares the warnings that a notebook is meant to show.
        for cell in code_cells(nb):
            exec(cell.source, variables)
    return variables


def definitions(lesson):
    """A lecture's imports, CONSTANTS and functions, by name, without running its analyses."""
    source = "\n".join(cell.source for cell in code_cells(notebook("notebooks", lesson)))
    kinds, names = (ast.Import, ast.ImportFrom, ast.FunctionDef), {}
    body = [node for node in ast.parse(source).body if isinstance(node, kinds) or _constant(node)]
    exec(compile(ast.Module(body, []), lesson, "exec"), names)
    return names


def _constant(node):
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper()


def cell_runner(lesson, text):
    """A function that runs the one cell which holds `text` on given variables, and returns all."""
    (cell,) = [cell for cell in code_cells(notebook("notebooks", lesson)) if text in cell.source]
    names = definitions(lesson) | {"print": lambda *_: None}

    def run(**variables):
        exec(cell.source, scope := names | variables)
        return scope

    return run


def assert_covers(intervals, truth, share=0.95):
    """Coverage is within three Monte Carlo standard errors of this share."""
    _, low, high = np.transpose(intervals)
    coverage = np.mean((low <= truth) & (truth <= high))
    print(f"Coverage {coverage:.3f} in {len(low)} studies")
    assert abs(coverage - share) < 3 * np.sqrt(share * (1 - share) / len(low))


def run_faults(nb):
    """nbval passes a cell that was never run, and any cell that opts out of its comparison."""
    faults = []
    for position, cell in enumerate(code_cells(nb), start=1):
        tags = " ".join(cell.metadata.get("tags", []))
        if cell.execution_count != position:
            faults.append(f"code cell {position} was never run, or run out of order")
        if re.search(r"nbval|raises-exception|skip-execution", cell.source + tags, re.IGNORECASE):
            faults.append(f"code cell {position} opts out of checking")
        if re.search(r"filterwarnings|simplefilter|catch_warnings", cell.source):
            faults.append(f"code cell {position} hides warnings")
    for output in outputs(nb):
        if output.get("name") == "stderr" and not output.text.startswith("DataWarning: "):
            faults.append(f"stray warning: {output.text[:80]}")
    return faults


def slider_faults(nb):
    """After Run All, a slider would redraw from whatever a later cell has left under each name."""
    statements = [node for cell in code_cells(nb) for node in ast.parse(cell.source).body]
    faults, functions = [], {}
    for position, node in enumerate(statements):
        if isinstance(node, ast.FunctionDef):
            functions[node.name] = _globals(node, "is_referenced")
        elif ast.unparse(node).startswith("cc.plots.slider("):
            read = _globals(node.value.args[0], "is_referenced")
            for _ in functions:
                read = read.union(*(functions.get(name, ()) for name in read))
            later = set().union(*(_globals(n, "is_assigned") for n in statements[position:]))
            faults += [f"a slider reads {name}, which is assigned again" for name in read & later]
    return sorted(faults)


def _globals(node, test):
    """The global names in some code that pass one of symtable's tests."""
    scopes = [symtable.symtable(ast.unparse(node), "cell", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols()]
    return {s.get_name() for s in symbols if s.is_global() and getattr(s, test)()}


def exercise_faults(exercise, solution):
    """The exercise is exactly what its solution generates, and gives none of it away."""
    faults = []
    if fingerprint(exercise) != fingerprint(make_exercise(solution)) or not is_untouched(exercise):
        faults.append("stale: run causalclinic refresh")
    if outputs(exercise):
        faults.append("holds outputs")
    shown = "\n".join(cell.source for cell in exercise.cells)
    for cell in solution.cells:
        hidden = re.findall(r"BEGIN SOLUTION\n(.*?)\n *### END", cell.source, re.DOTALL)
        if cell.source.startswith("**Answer"):
            hidden.append(cell.source)
        faults += [f"leaked: {text.strip()[:60]}" for text in hidden if text.strip() in shown]
    return faults


def checked_names(nb):
    """Each task id in a notebook's calls of cc.check, with the name that is passed."""
    nodes = [node for cell in code_cells(nb) for node in ast.walk(ast.parse(cell.source))]
    calls = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "cc.check"]
    return {call.args[0].value: ast.unparse(call.args[1]) for call in calls}
