"""The PC algorithm of Spirtes, Glymour and Scheines, with or without an order in time.

Start with every pair joined, and remove the edges that a test can separate. Then find the
colliders, and draw the arrows that follow from them by Meek's rules.

Read `run_pc` first. It is lesson 11's three steps, and the last is in ../orientation.py. A `Batch`
only queues the tests: they run when its separations are asked for.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, count

import numpy as np
import pandas as pd

from ...arrays import Bools, Ints
from ...errors import warn
from ...inputs.variables import Data
from ..equivalence import CPDAG, from_edges, pair
from ..knowledge import Edge, Tiers
from ..orientation import orient, unshielded_triples
from .batch import Batch
from .problem import MAX_LEVELS, Test, read_problem
from .search import Search, Tests


def find_skeleton(search: Search) -> tuple[Bools, list[Tests]]:
    """Which variables stay joined, and the tests that separated the others.

    For each size 0, 1, 2, ... remove x - y if some set of that size, from the neighbours of x or
    of y, makes them independent. The neighbours are frozen for each size, and every set is tried,
    so the order of the columns does not matter (Colombo and Maathuis, 2014).
    """
    knowledge = search.problem.knowledge
    adjacent, separators = knowledge.allowed | knowledge.allowed.T, list[Tests]()
    for size in count():
        edges = adjacent & ~(knowledge.required | knowledge.required.T)
        batch = Batch(search, "skeleton", edges, knowledge.candidates(adjacent))
        batch.afford(size)
        if size not in batch.sizes:
            break
        for x, neighbours in batch.neighbours.items():
            batch.test(x, given=combinations(neighbours, size))  # Each edge x - y, each subset.
        separators.append(batch.best_separations().remove_from(adjacent))
        if search.waiting and not search.can_wait(adjacent, size + 1):
            separators += search.second_opinions(adjacent)
    return adjacent, separators + search.second_opinions(adjacent)


def find_colliders(search: Search, adjacent: Bools, triples: Ints) -> tuple[Ints, Ints]:
    """The colliders and the ambiguous ones among unshielded triples a - b - c.

    a and c are tested again, given every subset of the neighbours of either. By the majority rule,
    b is a collider if it is in under half of the sets that separate them. A tie is ambiguous.
    """
    a, b, c = triples.T
    ends = np.zeros_like(adjacent)
    ends[a, c] = ends[c, a] = True
    batch = Batch(search, "colliders", ends, search.problem.knowledge.candidates(adjacent))
    batch.afford()
    for size in batch.sizes:
        for x, neighbours in batch.neighbours.items():
            batch.test(x, given=combinations(neighbours, size))
    row = np.cumsum(np.triu(ends)).reshape(ends.shape) - 1
    separating = np.zeros(ends.sum() // 2, dtype=np.intp)
    holding = np.zeros((len(separating), len(ends)), dtype=np.int32)
    for found in batch.separations():
        np.add.at(separating, row[found.x, found.y], 1)
        np.add.at(holding, (row[found.x, found.y][:, None], found.given), np.int32(1))
    margin = separating[row[a, c]] - 2 * holding[row[a, c], b]
    return triples[margin > 0], triples[margin == 0]


def run_pc(search: Search) -> "Discovery":
    """The skeleton, then the colliders, then Meek's rules."""
    adjacent, separators = find_skeleton(search)
    known = adjacent & ~search.problem.knowledge.allowed.T
    triples = unshielded_triples(adjacent)
    a, b, c = triples.T
    settled = known[b, a] | known[b, c] | (known[a, b] & known[c, b])
    colliders, ambiguous = find_colliders(search, adjacent, triples[~settled])
    tied = [(a, b, c) for a, b, c in ambiguous.tolist()]
    pattern = orient(adjacent, known, colliders, tied)

    names = search.problem.names
    graph = from_edges(names, [(names[a], names[b]) for a, b in pattern.edges()])
    ends = [(*pair(names[a], names[c]), names[b]) for a, b, c in tied]
    return Discovery(
        nodes=graph.nodes,
        directed=graph.directed,
        undirected=graph.undirected,
        conflicts={pair(names[a], names[b]) for a, b in pattern.conflicts},
        ambiguous={(first, middle, last) for first, last, middle in ends},
        reasons={(names[a], names[b]): why for (a, b), why in sorted(pattern.reasons.items())},
        test=search.problem.method.name,
        alpha=search.alpha,
        n=search.problem.rows,
        n_tests=search.n_tests,
        trace=search.trace_table(),
        warnings=search.warnings(),
        _separators=separators,
    )


@dataclass(frozen=True, repr=False, eq=False)
class Discovery(CPDAG):
    """What `pc` found. Two results are equal if their graphs are.

    Attributes
    ----------
    conflicts
        Edges that the rules would point both ways, or round a cycle. They are in `undirected` too.
    ambiguous
        Unshielded triples (a, b, c) on which the vote for a collider at b was tied or empty.
    reasons
        The rule behind each arrow: "knowledge", "collider", or "Meek 1" to "Meek 4".
    trace
        If asked for, one row per test: stage, size, x, y, given, p and independent.
    """

    conflicts: set[Edge]
    ambiguous: set[tuple[Hashable, Hashable, Hashable]]
    reasons: dict[Edge, str]
    test: str
    alpha: float
    n: int
    n_tests: int
    trace: pd.DataFrame | None
    warnings: tuple[str, ...]
    _separators: list[Tests]

    @cached_property
    def separating_sets(self) -> dict[Edge, set[Hashable]]:
        """For each pair that a test parted, in alphabetical order, the set that did it."""
        return {
            pair(self.nodes[a], self.nodes[b]): {self.nodes[j] for j in given}
            for tests in self._separators
            for a, b, given in zip(tests.x, tests.y, tests.given, strict=True)
        }

    def __repr__(self) -> str:
        lines = [
            super().__repr__(),
            f"{self.n:,} rows, {self.test} at alpha = {self.alpha:g}, {self.n_tests:,} tests",
        ]
        if self.conflicts:
            lines.append(f"Edges left undirected by a conflict: {len(self.conflicts)}")
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])


def pc(
    data: Data,
    *,
    alpha: float = 0.01,
    test: Test = None,
    tiers: Tiers | None = None,
    required: Iterable[Edge] = (),
    forbidden: Iterable[Edge] = (),
    missing: str = "error",
    trace: bool = False,
    max_given: int | None = None,
    max_tests: int | None = None,
    max_levels: int = MAX_LEVELS,
) -> Discovery:
    """Learn a causal graph, as far as tests of conditional independence can determine it.

    It assumes that the truth is a DAG, that every common cause of two columns is a column too
    (sufficiency), and that the only independences are those that the DAG implies (faithfulness).
    The skeleton is found by the stable search and the colliders by the majority rule of Colombo
    and Maathuis (2014), so the order and names of the columns do not matter.

    Parameters
    ----------
    data
        A table in which every column is a variable, or the result of `cc.mice`.
    alpha
        An edge goes when a test gives a larger p-value. It is not the graph's error rate.
    test, missing, max_given, max_tests, max_levels
        See docs/discovery.md. The default test suits any mixture of numbers and categories.
    tiers, required, forbidden
        Lists of column names, earliest first, and (cause, effect) pairs.

    Returns
    -------
    Discovery
        The graph, with `directed` and `undirected` edges, and the reason for each arrow.

    Examples
    --------
    >>> from causalclinic.graphs import dag
    >>> from causalclinic.simulate import linear_gaussian
    >>> truth = dag("genes -> cholesterol <- diet; cholesterol -> plaque")
    >>> pc(linear_gaussian(truth, 1000)).edges()
    ['cholesterol -> plaque', 'diet -> cholesterol', 'genes -> cholesterol']
    """
    problem = read_problem(
        data,
        test=test,
        tiers=tiers,
        required=required,
        forbidden=forbidden,
        missing=missing,
        max_given=max_given,
        max_tests=max_tests,
        max_levels=max_levels,
    )
    found = run_pc(Search(problem, alpha, [] if trace else None))
    warn(*found.warnings)
    return found
