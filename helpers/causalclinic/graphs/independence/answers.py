"""What a test of conditional independence is, and the arithmetic that the tests share.

A tester answers many questions in one call, so that the work is done on arrays. Question i asks
whether variable x[i] is independent of variable y[i] given the variables in row i of `given`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...inputs.variables import Table


class Answers(NamedTuple):
    """One entry per question. Only pooling over imputations needs more than `p`."""

    p: Floats
    """NaN where there are too few rows for a test."""
    df: Floats
    sign: Floats
    """The direction of the dependence for a test with one degree of freedom, and otherwise 0."""


Tester = Callable[[Ints, Ints, Ints], Answers]
Screen = Callable[[Ints, Ints, Ints, Floats, float], Bools]
"""Tells a search, from x, y, given, the first p-value and alpha, when to skip the second test."""

TINY = 1e-290
"""A p-value that would round to zero is written TINY / statistic, which keeps the order."""


def strength(p: Floats | float) -> Floats:
    """Roughly the chi-squared statistic behind a p-value. It grows in proportion to the rows."""
    p = np.maximum(p, 1e-300)
    return np.maximum(-2 * np.log(p), TINY / p)


@dataclass(frozen=True)
class Method:
    """A kind of test: how to set it up on a table, and what it costs."""

    name: str
    prepare: Callable[[Table], Tester]
    cost: Callable[[Table, int], float]
    """Rough microseconds per test on so many rows of a table. It sets the default limit."""
    confirm: Callable[[Table], Tester] | None = None
    """A slower second test that a dependence must also pass. The larger p-value counts."""
    beyond_doubt: Callable[[Table], Screen] | None = None


def one_at_a_time(answer: Callable[[int, int, tuple[int, ...]], tuple[float, ...]]) -> Tester:
    """A tester from a function that gives the p, df and sign of a single question."""

    def tester(x: Ints, y: Ints, given: Ints) -> Answers:
        answers = np.empty((3, len(x)))
        # Questions with the same given variables come together, so that a small cache serves.
        for i in np.lexsort([x, *given.T]):
            answers[:, i] = answer(int(x[i]), int(y[i]), tuple(given[i].tolist()))
        return Answers(*answers)

    return tester


def alike(features: Ints) -> Iterator[Ints]:
    """The positions of each group of equal rows, so that like questions can share an array."""
    order = np.lexsort(features.T)
    ordered = features.take(order, axis=0)
    changes = (ordered[1:] != ordered[:-1]).any(axis=1).nonzero()[0] + 1
    ends = [0, *changes.tolist(), len(order)]
    return (order[start:end] for start, end in pairwise(ends) if end)


def in_parts(positions: Ints, numbers_each: int) -> list[Ints]:
    """Split a group so that each array holds about a megabyte, which fits the processor's cache."""
    step = ceil(len(positions) / (1 + len(positions) * numbers_each // 2**17))
    return [positions[start : start + step] for start in range(0, len(positions), step)]
