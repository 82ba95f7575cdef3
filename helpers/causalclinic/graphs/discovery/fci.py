"""The FCI algorithm of Spirtes, Glymour and Scheines: discovery when causes may be hidden.

It starts from PC's skeleton. With hidden causes, the set that separates two variables may hold
some that are next to neither, so a second stage looks further. `ancestry` then marks the edges.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.special import binom

from ...arrays import Bools
from ...errors import warn
from ...inputs import Names, as_names, check_names
from ...inputs.variables import Data, as_tables
from ..equivalence import listing, pair
from ..knowledge import Edge, Tiers
from ..orientation import unshielded_triples
from .ancestry import Marks, apply_rules, mark_colliders
from .batch import Batch
from .pc import find_colliders, find_skeleton
from .problem import MAX_LEVELS, Test, read_problem
from .search import Search, Tests

_SYMBOLS = {
    ("tail", "arrow"): "->",
    ("arrow", "arrow"): "<->",
    ("circle", "arrow"): "o->",
    ("circle", "circle"): "o-o",
}


@dataclass(frozen=True, repr=False)
class PAG:
    """A partial ancestral graph, as `fci` finds it. Two are equal if their marks are.

    `marks[a, b]` has the mark at a and the mark at b. A "tail" at a says that a causes b, an
    "arrow" that it does not, and a "circle" that the tests cannot say. The `conflicts` are edges
    that keep a circle because the tests contradict each other.
    """

    marks: dict[Edge, tuple[str, str]]
    nodes: list[Hashable] = field(compare=False)
    conflicts: set[Edge] = field(compare=False)
    test: str = field(compare=False)
    alpha: float = field(compare=False)
    n: int = field(compare=False)
    n_tests: int = field(compare=False)
    warnings: tuple[str, ...] = field(compare=False)

    @property
    def skeleton(self) -> set[Edge]:
        """Every edge, in alphabetical order, with its marks forgotten."""
        return {pair(*edge) for edge in self.marks}

    @property
    def directed(self) -> set[Edge]:
        """(cause, effect) for each a -> b."""
        return {edge for edge, ends in self.marks.items() if ends == ("tail", "arrow")}

    @property
    def bidirected(self) -> set[Edge]:
        """Each a <-> b, in alphabetical order: neither causes the other."""
        return {pair(*edge) for edge, ends in self.marks.items() if ends == ("arrow", "arrow")}

    def edges(self) -> list[str]:
        """Each edge as "a -> b", "a <-> b", "a o-> b" or "a o-o b", sorted."""
        return sorted(f"{a} {_SYMBOLS[self.marks[a, b]]} {b}" for a, b in self._once())

    def to_networkx(self) -> nx.DiGraph:
        """Each edge once, with its `marks`. Its direction alone does not mean "causes"."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from((*edge, {"marks": self.marks[edge]}) for edge in self._once())
        return graph

    def _once(self) -> list[Edge]:
        edges = sorted(self.skeleton, key=str)
        return [(a, b) if self.marks[a, b] in _SYMBOLS else (b, a) for a, b in edges]

    def __repr__(self) -> str:
        edges = self.edges()
        heading = f"Partial ancestral graph on {len(self.nodes)} variables: {len(edges)} edges"
        lines = [
            listing(heading, edges),
            f"{self.n:,} rows, {self.test} at alpha = {self.alpha:g}, {self.n_tests:,} tests",
        ]
        if self.conflicts:
            lines.append(f"Edges left with a circle by a conflict: {len(self.conflicts)}")
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])


def fci(
    data: Data,
    *,
    alpha: float = 0.01,
    test: Test = None,
    tiers: Tiers | None = None,
    exogenous: Names = (),
    missing: str = "error",
    max_given: int | None = None,
    max_tests: int | None = None,
    max_levels: int = MAX_LEVELS,
) -> PAG:
    """Learn what causes what, without assuming that every common cause was measured.

    It assumes that the truth is a DAG on the columns and any number of hidden variables, that the
    only independences are those that the DAG implies (faithfulness), and that the columns played
    no part in deciding who is in the table (no selection bias). The order and names of the columns
    do not matter. The arguments are those of `cc.pc`; `tiers` put an arrowhead at the later end
    of an edge, and leave open whether its ends share a hidden cause.
    `exogenous` columns, such as age or a randomised treatment, have no cause and share none.

    Returns
    -------
    PAG
        The graph, with a tail, an arrowhead or a circle at each end of each edge.

    Examples
    --------
    >>> from causalclinic.graphs import dag
    >>> from causalclinic.simulate import linear_gaussian
    >>> truth = dag("sun -> vitamin <- frailty -> bone <- steroids; bone -> pain", latent="frailty")
    >>> fci(linear_gaussian(truth, 2000)).edges()
    ['bone -> pain', 'bone <-> vitamin', 'steroids o-> bone', 'sun o-> vitamin']

    References
    ----------
    Zhang J (2008). Artificial Intelligence 172:1873-1896.
    Colombo D, Maathuis MH, Kalisch M, Richardson TS (2012). Annals of Statistics 40:294-321.
    """
    table, exogenous = as_tables(data)[0], as_names(exogenous)
    check_names(table, **{"exogenous variable": exogenous})
    problem = read_problem(
        data,
        test=test,
        tiers=tiers,
        forbidden=[(other, name) for name in exogenous for other in table if other != name],
        missing=missing,
        max_given=max_given,
        max_tests=max_tests,
        max_levels=max_levels,
    )
    found = _SeparatingSets()
    search = Search(problem, alpha, on_separation=found.record, hidden_causes=True)
    adjacent, separators = find_skeleton(search)
    roots = np.array([name in exogenous for name in problem.names])
    marks = _colliders(search, adjacent, found, roots)
    while removed := _look_further(search, adjacent, marks, found, separators):
        separators += removed
        marks = _colliders(search, adjacent, found, roots)
    apply_rules(marks)

    names = problem.names
    kinds = dict.fromkeys(marks.arrows, "arrow") | dict.fromkeys(marks.tails, "tail")
    return PAG(
        marks={
            (names[a], names[b]): (kinds.get((a, b), "circle"), kinds.get((b, a), "circle"))
            for a, b in np.argwhere(adjacent).tolist()
        },
        nodes=names,
        conflicts={pair(names[a], names[b]) for a, b in marks.conflicts},
        test=problem.method.name,
        alpha=alpha,
        n=problem.rows,
        n_tests=search.n_tests,
        warnings=warn(*search.warnings()),
    )


class _SeparatingSets:
    """Every set that separated each pair, since picking one would depend on the order."""

    def __init__(self) -> None:
        self._sets: dict[tuple[int, int], set[frozenset[int]]] = defaultdict(set)

    def record(self, tests: Tests) -> None:
        for x, y, given in zip(*(part.tolist() for part in tests[:3]), strict=True):
            self._sets[x, y].add(frozenset(given))

    def of(self, a: int, c: int) -> set[frozenset[int]]:
        return self._sets[min(a, c), max(a, c)]

    def verdict(self, a: int, b: int, c: int) -> int:
        """How many more of the sets that separate a and c hold b than do not."""
        return sum(1 if b in given else -1 for given in self.of(a, c))


def _colliders(search: Search, adjacent: Bools, found: _SeparatingSets, roots: Bools) -> Marks:
    # PC's vote looks only among the neighbours, where there may now be no separating set. So its
    # tests are run for the record, and counted together with those that removed the edge.
    find_colliders(search, adjacent, unshielded_triples(adjacent))
    tier = search.problem.knowledge.tier
    return mark_colliders(adjacent, tier[:, None] > tier, roots, cache(found.verdict))


def _look_further(
    search: Search, adjacent: Bools, marks: Marks, found: _SeparatingSets, separators: list[Tests]
) -> list[Tests]:
    """Test edges given the subsets of Possible-D-Sep of either end, and remove those separated.

    A false edge survives PC only as the middle of u <-> x <-> y <-> v (Claassen, Mooij and Heskes,
    2013). Its separating set needs only ancestors of the ends that lie on a path between them. So
    it is enough to look at possible ancestors that share a cycle with the edge, and are associated
    with one of its ends.
    """
    tier, pools = search.problem.knowledge.tier, {}
    no_cause = _not_causes(search, adjacent, separators) | ~search.problem.knowledge.allowed
    may_cause = nx.from_numpy_array(adjacent & ~no_cause, create_using=nx.DiGraph)
    both_ways = adjacent & no_cause & no_cause.T
    for block in nx.biconnected_components(nx.from_numpy_array(adjacent)):
        inner = [node for node in sorted(block) if both_ways[node, list(block)].sum() > 1]
        for x, y in (edge for edge in combinations(inner, 2) if both_ways[edge]):
            usable = {
                node
                for node in (nx.ancestors(may_cause, x) | nx.ancestors(may_cause, y))
                & block - {x, y}
                if tier[node] <= max(tier[x], tier[y])
                and frozenset() not in found.of(node, x) & found.of(node, y)
            }
            pools[x, y] = [_possible_d_sep(marks, usable, end) for end in (x, y)]

    counts = [len(pool) for both in pools.values() for pool in both]
    sizes = search.problem.sizes(max(counts, default=0))[1:60]
    if search.n_tests + (ahead := binom(np.c_[counts], sizes).sum()) > search.problem.max_tests:
        search.refuse(
            ahead, f"with hidden causes, one edge has {max(counts, default=0)} possible separators"
        )
    removed = []
    for (x, y), (from_x, from_y) in pools.items():
        edge, candidates = np.zeros((2, *adjacent.shape), dtype=bool)
        edge[x, y] = edge[y, x] = candidates[x, from_x] = candidates[y, from_y] = True
        for size in sizes[: max(len(from_x), len(from_y))]:
            batch = Batch(search, "skeleton", edge, candidates)
            for end, pool in batch.neighbours.items():
                batch.test(end, given=combinations(pool, size))
            if len((separated := batch.best_separations()).x):
                removed.append(separated.remove_from(adjacent))
            removed += search.second_opinions(adjacent)
            if not adjacent[x, y]:
                break
    return removed


def _not_causes(search: Search, adjacent: Bools, separators: list[Tests]) -> Bools:
    """Entry [w, v] says that w is no ancestor of v.

    If adding w to a smallest set that separates x and y makes them dependent again, w is an
    ancestor of none of those variables. Each w has many such tests, so they share one alpha.
    """
    no_cause = np.zeros_like(adjacent)
    for x, y, given, _ in separators:
        if given.shape[1] + 1 not in search.problem.sizes(len(adjacent)):
            continue
        members = np.column_stack([x, y, given])
        beside = adjacent[members].max(axis=1)
        np.put_along_axis(beside, members, False, axis=1)
        test, w = beside.nonzero()
        if len(w):
            p = search.problem.tester(x[test], y[test], np.column_stack([given[test], w])).p
            search.n_tests += len(p)
            opens = p * np.bincount(w)[w] <= search.alpha
            no_cause[w[opens, None], members[test[opens]]] = True
    return no_cause


def _possible_d_sep(marks: Marks, usable: set[int], start: int) -> list[int]:
    """The usable nodes reached from `start` by passing only through colliders and triangles."""
    seen, steps = set[tuple[int, int]](), {(start, b) for b in marks.neighbours[start] & usable}
    while steps := steps - seen:
        seen |= steps
        steps = {
            (b, c)
            for a, b in steps
            for c in (marks.neighbours[b] & usable) - {a}
            if c in marks.neighbours[a] or {(b, a), (b, c)} <= marks.arrows
        }
    return sorted({node for _, node in seen})
