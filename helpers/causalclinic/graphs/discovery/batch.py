"""Run the tests of a search many at a time, on arrays."""

from collections.abc import Iterator
from itertools import chain, combinations, islice
from math import comb

import numpy as np
from scipy.special import betaincinv, binom

from ...arrays import Bools, Floats, Ints
from .search import HUB_SIZE, Search, Tests

Subsets = Iterator[tuple[int, ...]]
_BATCH = 2**16
"""Tests are run in batches of about this many, divided by the variables in each."""


class Batch:
    """Tests of some pairs, given subsets of the neighbours of either end, to be run together.

    `pairs` is a symmetric matrix, and row x of `neighbours` marks the neighbours of x.
    """

    def __init__(self, search: Search, stage: str, pairs: Bools, neighbours: Bools) -> None:
        self.search, self.stage, self.pairs, self.offers = search, stage, pairs, neighbours
        self._counts, self._degree = pairs.sum(axis=1), neighbours.sum(axis=1)
        listed, ends = neighbours.nonzero()[1].tolist(), [0, *self._degree.cumsum().tolist()]
        paired = self._counts.nonzero()[0]
        self.neighbours = {x: listed[ends[x] : ends[x + 1]] for x in paired.tolist()}
        """The neighbours of each variable that is in a pair."""
        # Each variable's pairs have its other neighbours to choose from, or all of them.
        self._joined = (pairs & neighbours).sum(axis=1)
        self._apart = self._counts - self._joined
        self._choices = int((self._degree - (self._apart == 0))[paired].max(initial=-1))
        self.sizes = search.problem.sizes(self._choices)
        """The sizes of conditioning set that the pairs can have."""
        self._asked: list[tuple[int, Subsets]] = []

    def afford(self, size: int | None = None) -> None:
        """Check the limit on work: for one size of the skeleton's search, or for every size."""

        def work(sizes: Ints, share: Floats) -> Floats:
            degree = np.round(self._degree[:, None] * share)
            tests = self._joined[:, None] * binom(np.maximum(degree - 1, 0), sizes)
            tests += self._apart[:, None] * binom(degree, sizes)
            return tests * share / np.where(sizes, 1, 2)  # Both ends offer the one empty set.

        if size is not None:
            self.search.degrees.append(self._degree)
        sizes, limit = self.sizes[size:], self.search.problem.max_tests
        now, cheap = sizes[: 60 if size is None else 1], self.search.cheap
        at_most = int(self._counts.sum()) * sum(comb(self._choices, k) for k in now)
        if not now or at_most < cheap or (tests := work(np.array(now), np.ones(1)).sum()) < cheap:
            return  # It is too early to tell, and still cheap to go on.
        self.search.afford(work, sizes, len(now))
        # Before a second's work, see from a pilot whether the size after it would be hopeless.
        if size in range(1, HUB_SIZE) and len(sizes) > 1 and tests > limit / 20:
            ahead = work(np.array([sizes[1]]), self._least_share_kept(sizes[0])).sum()
            if ahead > 2 * limit:
                self.search.refuse(ahead)

    def _least_share_kept(self, size: int) -> Floats:
        """A lower confidence limit for the share of pairs that no set of this size separates."""
        problem, (x, y) = self.search.problem, np.triu(self.pairs).nonzero()
        by_strength = problem.tester(x, y, np.empty((len(x), 0), dtype=np.intp)).p.argsort()
        few, pairs = by_strength[:: max(20, len(x) // 200)], np.zeros_like(self.pairs)
        pairs[x[few], y[few]] = pairs[y[few], x[few]] = True
        pilot = Batch(Search(problem, self.search.alpha), "skeleton", pairs, self.offers)
        for end, neighbours in pilot.neighbours.items():
            pilot.test(end, given=combinations(neighbours, size))
        pilot.best_separations().remove_from(pairs)
        pilot.search.second_opinions(pairs)
        kept = np.count_nonzero(pairs) // 2
        return np.nan_to_num(betaincinv([kept], len(few) - kept + 1, 0.025))

    def test(self, x: int, given: Subsets) -> None:
        """Ask for a test of each pair x - y, given each of these sets that does not hold y."""
        self._asked.append((x, given))

    def separations(self) -> Iterator[Tests]:
        """Run the tests, and yield those that found independence.

        If the method has a slower second test, the skeleton's search sets aside for it the most
        promising set of each pair. The vote on colliders falls back on its answers.
        """
        search, problem = self.search, self.search.problem
        separated, promising = np.zeros_like(self.pairs), list[Tests]()
        for x, y, given in self._questions():
            tests = Tests(x, y, given, problem.tester(x, y, given).p)
            search.n_tests += len(x)
            search.untestable += int(np.count_nonzero(np.isnan(tests.p)))
            if search.trace is not None:
                search.trace.append((self.stage, tests))
            yield (found := search.independent(tests))
            separated[found.x, found.y] = True
            if problem.method.confirm and self.stage == "skeleton":
                promising.append(self._best([tests.take(~separated[x, y])]))
        if promising:
            search.waiting.append(self._best(promising) if len(promising) > 1 else promising[0])
        if self.stage == "colliders":
            for found in search.second_separations:
                yield found.take((self.pairs & ~separated)[found.x, found.y])

    def best_separations(self) -> Tests:
        """Run tests of one size. For each pair that they separate, keep the largest p-value."""
        best = [self._best([found]) for found in self.separations()]
        none = np.empty(0, dtype=np.intp)
        if len(best) > 1:
            return self._best(best)
        return best[0] if best else Tests(none, none, none[:, None], np.empty(0))

    def _best(self, parts: list[Tests]) -> Tests:
        """The test with the largest p-value, for each pair."""
        tests = Tests(*map(np.concatenate, zip(*parts, strict=True)))
        pair, top = tests.x * len(self.pairs) + tests.y, np.zeros(self.pairs.size)
        np.maximum.at(top, pair, np.fmax(tests.p, 0))
        leaders = (tests.p == top[pair]).nonzero()[0]
        return tests.take(leaders[np.unique(pair[leaders], return_index=True)[1]])

    def _questions(self) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Each set with each pair of its owner, as arrays of x, y and given."""
        counts, partners = self._counts, self.pairs.nonzero()[1]
        last = counts.cumsum()
        for owner, sets in self._sets(counts.tolist()):
            which = np.arange(len(owner)).repeat(counts[owner])
            shift = last[owner] - counts[owner].cumsum()
            x, y = owner[which], partners[np.arange(len(which)) + shift[which]]
            given = sets.T.take(which, axis=1)
            # A set that both ends offer is tested from the lower one only.
            twice = (y < x) & self.offers.take(y * len(counts) + given).all(axis=0)
            if len(given) > HUB_SIZE and self.search.hubs:
                twice &= ~np.isin(y, list(self.search.hubs))
            new = (~twice & (given != y).all(axis=0)).nonzero()[0]
            if len(new):
                yield np.minimum(x, y)[new], np.maximum(x, y)[new], given.take(new, axis=1).T

    def _sets(self, pairs: list[int]) -> Iterator[tuple[Ints, Ints]]:
        """The sets that were asked for and their owners, a few of one size at a time."""
        owners, sets, tests = list[int](), list[tuple[int, ...]](), 0

        def arrays() -> tuple[Ints, Ints]:
            flat = np.fromiter(chain.from_iterable(sets), np.intp, len(sets) * len(sets[0]))
            return np.array(owners), flat.reshape(len(sets), len(sets[0]))

        for x, subsets in self._asked:
            most = 1 + _BATCH // (8 * pairs[x])
            while more := list(islice(subsets, most)):
                if len(more[0]) > HUB_SIZE and x in self.search.hubs:
                    break
                if sets and (len(more[0]) != len(sets[0]) or tests * (len(more[0]) + 2) > _BATCH):
                    yield arrays()
                    owners, sets, tests = [], [], 0
                owners += [x] * len(more)
                sets += more
                tests += len(more) * pairs[x]
                if len(more) < most:
                    break
        if sets:
            yield arrays()
