"""One run of PC or FCI: its count of tests, its trace, and its limit on work."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
from scipy.special import binom

from ...arrays import Bools, Floats, Ints
from ...errors import DataError
from ...inputs.names import preview
from .problem import Problem

HUB_SIZE = 3
_ROWS_PER_TEST = 60
"""For each edge, the second test spends on about this many rows the time of one first test."""


class Tests(NamedTuple):
    """Test i is of x[i] and y[i], the lower position first, given the variables in given[i]."""

    x: Ints
    y: Ints
    given: Ints
    p: Floats

    def take(self, which: Bools | Ints) -> "Tests":
        return Tests(self.x[which], self.y[which], self.given[which], self.p[which])

    def remove_from(self, adjacent: Bools) -> "Tests":
        """Remove the edge of each of these pairs."""
        adjacent[self.x, self.y] = adjacent[self.y, self.x] = False
        return self


@dataclass
class Search:
    """One run of PC or FCI, and its account of the tests."""

    problem: Problem
    alpha: float
    trace: list[tuple[str, Tests]] | None = None
    """If a list, it receives every test, with the name of its stage."""
    on_separation: Callable[[Tests], None] | None = None
    hidden_causes: bool = False
    n_tests: int = 0
    hubs: set[int] = field(default_factory=set)
    """Variables with so many neighbours that only the small subsets of them are tried."""
    degrees: list[Ints] = field(default_factory=list)
    """How many neighbours each variable had, at the start of each size of the skeleton's search."""
    untestable: int = 0
    """How many tests had too few rows. They count as dependence, which keeps the edge."""
    waiting: list[Tests] = field(default_factory=list)
    """For each size, the most promising test of each pair, until the second test has seen it."""
    second_separations: list[Tests] = field(default_factory=list)
    """The independences that only the second test found."""

    def __post_init__(self) -> None:
        if not isinstance(self.alpha, Real) or not 0 < self.alpha < 1:
            raise DataError(f"alpha must lie between 0 and 1, not {self.alpha!r}.")

    def independent(self, tests: Tests) -> Tests:
        """Those of the tests that found independence."""
        found = tests.take((tests.p > self.alpha).nonzero()[0])
        if self.on_separation:
            self.on_separation(found)
        return found

    def can_wait(self, adjacent: Bools, size: int) -> bool:
        """Whether to try the sets of this size before the second test, which leaves it less to do.

        Not if they would cost more than it does, or enough to risk a refusal. Nor in a small table,
        where it is quick, and every further set is one more chance to lose a real edge.
        """
        rows, degree = self.problem.rows, adjacent.sum(axis=1)
        tests = degree @ binom(np.maximum(degree - 1, 0), size)
        return rows >= 2000 and tests < min(degree.sum() / 2 * rows / _ROWS_PER_TEST, self.cheap)

    @property
    def cheap(self) -> float:
        """How many more tests may be run without looking ahead to the limit."""
        return self.problem.max_tests / 20 - self.n_tests

    def second_opinions(self, adjacent: Bools) -> list[Tests]:
        """Remove the edges that the slower second test does not confirm, and say by which tests."""
        found = []
        while self.waiting:
            tests = self.waiting.pop(0)
            if not len((tests := tests.take(adjacent[tests.x, tests.y])).x):
                continue
            tests = tests.take(~self.problem.beyond_doubt(*tests, self.alpha))
            tests = tests._replace(p=self.problem.confirmed(*tests))
            if self.trace is not None:
                self.trace.append(("skeleton", tests))
            if len((tests := self.independent(tests)).x):
                found.append(tests.remove_from(adjacent))
        self.second_separations += found
        return found

    def afford(self, work: Callable[[Ints, Floats], Floats], sizes: range, now: int) -> None:
        """Refuse a search that will pass its limit, as soon as that can be foreseen.

        `work(sizes, share)` counts each variable's tests of each size, if it keeps that share of
        its neighbours. The first `now` sizes are about to be run. For the later ones, we suppose
        that each variable loses half as many neighbours at each size as at the size before.
        """
        problem, left = self.problem, self.problem.max_tests - self.n_tests
        size, degree = np.array(sizes[:60]), self.degrees[-1]
        large = size > HUB_SIZE
        kept = (degree + 1) / (self.degrees[-2:][0] + 1)
        ahead = work(size, kept[:, None] ** (1 - 0.5 ** np.maximum(size - size[:now].max(), 0)))
        ahead[sorted(self.hubs)] *= ~large
        if size[0] < 2:  # It is too early to tell how many neighbours will stay.
            ahead[:, now:] = 0
        ahead[:, now:] *= 2  # The colliders take about as many tests again.
        if ahead.sum() <= left:
            return
        crowded = ahead[:, large].sum(axis=1) > problem.max_tests / 4
        spared = ahead[crowded][:, large].sum()
        few = len(self.hubs) + crowded.sum() <= 1 + len(degree) / 20
        if problem.max_given is None and few and ahead.sum() - spared <= left:
            self.hubs |= set(np.flatnonzero(crowded).tolist()) if large[:now].any() else set()
            return
        self.refuse(ahead.sum())

    def refuse(self, ahead: float, reason: str = "") -> NoReturn:
        """Stop, and name a cap on the conditioning sets with which the search is sure to finish."""
        problem, count = self.problem, len(self.problem.names)
        degree = self.degrees[-1]
        reason = reason or f"{problem.names[degree.argmax()]!r} still has {degree.max()} neighbours"
        for cap in (3, 2, 1):
            # No pair is tested more than once for the skeleton and once for each vote.
            degrees = np.array(self.degrees)[np.minimum(range(cap + 2), len(self.degrees) - 1)]
            sizes = np.arange(cap + 1)[:, None]
            vote = count * binom(degrees[-1], sizes).sum()
            most = count * binom(degrees[:-1], sizes).sum() + vote
            if self.hidden_causes:
                most += vote + degrees[-1].sum() * (binom(count, sizes).sum() + count * (cap + 2))
            if most <= problem.max_tests:
                break
        advice = f"max_given={cap}" + f", max_tests={most:.0f}" * bool(most > problem.max_tests)
        raise DataError(
            f"The graph is too dense to search: {reason}, about {ahead:.2g} more tests lie ahead, "
            f"and max_tests is {problem.max_tests:,}. It will finish with {advice}, which caps the "
            "conditioning sets and may leave false edges. Or use fewer columns, or tiers."
        )

    def warnings(self) -> tuple[str, ...]:
        """What the result should warn of."""
        found = []
        if self.untestable:
            found.append(
                f"{self.untestable:,} of {self.n_tests:,} tests had too few rows, so some edges "
                "remain only because they could not be tested. Use fewer columns, or more "
                "complete rows."
            )
        if hubs := sorted((self.problem.names[j] for j in self.hubs), key=str):
            found.append(
                f"Only sets of up to {HUB_SIZE} of the many neighbours of {preview(hubs)} were "
                "tried, so some edges there may not be real. max_given= sets the size yourself."
            )
        return tuple(found)

    def trace_table(self) -> pd.DataFrame | None:
        """The tests of a traced search, by stage, size and pair."""
        if self.trace is None:
            return None
        names, latest = self.problem.names, {}
        for stage, (x, y, given, p) in self.trace:  # A second test replaces the first's p-value.
            for i in np.lexsort([*given.T[::-1], y, x]):
                condition = tuple(names[j] for j in given[i])
                latest[stage, len(condition), names[x[i]], names[y[i]], condition] = p[i]
        rows = [(*test, p) for test, p in latest.items()]
        table = pd.DataFrame(rows, columns=["stage", "size", "x", "y", "given", "p"])
        return table.assign(independent=table["p"] > self.alpha)
