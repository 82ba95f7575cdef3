"""Choose a donor, an observed row that is like it, for each row with a missing value."""

import numpy as np
from numpy.random import Generator

from ...arrays import Floats, Ints, rough_order


def nearest(
    predicted: Floats, wanted: Floats, pool: int, rng: Generator, *, bootstrap: bool = False
) -> Ints:
    """For each wanted prediction, one of the `pool` nearest donors, at random.

    Where many rows lean on few donors, as at the edge of the data, every table would use the same
    ones and the tables would agree too well. With `bootstrap`, each table weights them afresh.
    """
    order, queue = rough_order(predicted), rough_order(wanted)  # Sorted searches are quicker.
    predicted, pool = predicted.take(order), min(pool, len(order))
    # Once sorted, the nearest donors are neighbours. Their window slides up by one whenever the
    # wanted value passes the midpoint of the donor that would leave and the one that would join.
    first = (predicted[:-pool] + predicted[pool:]).searchsorted(2 * wanted[queue])
    chance, donors = rng.random(len(wanted))[queue], np.empty_like(queue)
    if bootstrap:
        edges = rng.standard_exponential(len(order) + 1).cumsum()
        low = edges[first]
        points = low + chance * (edges[pool:][first] - low)
        donors[queue] = order[_bisect(edges, points, first, pool)]
    else:
        donors[queue] = order[first + (chance * pool).astype(int)]
    rises = predicted[1:] - predicted[:-1] > 1e-10
    if rises.all():
        return donors
    # Donors with equal predictions have an equal claim, wherever the sort happened to put them.
    tie = np.empty(len(order), dtype=np.intp)
    tie[order] = np.concatenate([[0], rises.cumsum()])
    return from_same_cell(tie, tie[donors], rng.exponential(size=len(order)), rng)


def from_same_cell(cells: Ints, wanted: Ints, weights: Floats, rng: Generator) -> Ints:
    """For each wanted cell, one of its members, with chances in proportion to `weights`.

    Exponential weights are the Bayesian bootstrap: they carry the uncertainty about the cell's
    own distribution, which drawing evenly from its members would leave out.
    """
    totals = np.bincount(cells, weights)
    point = totals.cumsum()[wanted] - totals[wanted] * rng.uniform(1e-6, 1 - 1e-6, len(wanted))
    order = (cells * len(cells) + np.arange(len(cells))).argsort()  # Stable, and quicker so.
    return order[weights[order].cumsum()[:-1].searchsorted(point)]


def _bisect(edges: Floats, points: Floats, first: Ints, width: int) -> Ints:
    """The interval between edges that holds each point: one of the `width` from `first`."""
    if len(points) < 500:
        return edges[1:-1].searchsorted(points)
    while width > 1:  # For many points, it is three times as quick to halve all windows at once.
        half = width // 2
        first, width = first + half * (edges[half:].take(first) < points), width - half
    return first
