"""Rules of thumb, all ours, by which a search may accept a dependence with no second test."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...inputs.variables import Table
from .answers import Screen, strength
from .covariance_measure import covariance_measure

_OVERWHELMING = 1e-25
_FIRST_LOOK = 512
"""Rows in the first sample. Each later one has four times as many."""
_RANKED = 4096
"""Rank correlations use a sample of this many rows, if the table has over twice as many."""


def beyond_doubt(table: Table) -> Screen:
    """Which of the dependences that Wilks' test found need no second test on all the rows.

    Wilks' test is trusted among numbers that look jointly normal, and when it is overwhelming and
    a linear model is plausible. So is a correlation of ranks too large for curves to explain.
    Otherwise the second test may stop early, as a trial does, if a sample of the rows is decisive.
    """
    rows = len(table.rows)
    category = np.array([bool(column.levels) for column in table.columns])
    straight, kurtosis = _shapes(table, category)
    normal = straight.diagonal()

    def sample(size: int) -> Table:
        return table.take(np.sort(np.random.default_rng(0).choice(rows, size, replace=False)))

    on_sample = cache(lambda size: covariance_measure(sample(size), full_rows=rows))
    by_rank = cache(lambda: _rank_evidence(sample(_RANKED) if rows > 2 * _RANKED else table))

    def settled(x: Ints, y: Ints, given: Ints, p: Floats, alpha: float) -> Bools:
        members = np.column_stack([x, y, given])
        sure = (straight[x[:, None], members] & straight[y[:, None], members]).all(axis=1)
        plausible = (normal[x] | normal[y]) & (normal | category)[given].all(axis=1)
        # Given nothing, or one category, no model can be wrong, and only heavy tails could mislead.
        saturated = category[given].all(axis=1) & (given.shape[1] < 2)
        sure |= (p < _OVERWHELMING) & (plausible | saturated & (kurtosis[x] * kurtosis[y] < 80))

        per_row, boundary = strength(p) / rows, strength(alpha / 100)
        ranked = ~sure & (table.widths[members] == 1).all(axis=1)
        ranked &= (saturated | ~category[given].any(axis=1)) & ~normal[members].all(axis=1)
        if ranked.any():
            per_row[ranked], cautious = by_rank()(x[ranked], y[ranked], given[ranked])
            sure[ranked] = cautious > boundary

        size = _FIRST_LOOK
        while 3 * size <= rows:
            if (hopeful := ~sure & (per_row * size > boundary)).any():
                answers = on_sample(size)(x[hopeful], y[hopeful], given[hopeful])
                sure[hopeful] = answers.p < alpha / 100
            size *= 4
        return sure

    return settled


def _rank_evidence(table: Table) -> Callable[[Ints, Ints, Ints], tuple[Floats, Floats]]:
    """The squared partial correlation of normal scores, and a cautious chi-squared statistic.

    Each given variable enters by its score, square and cube, so one matrix serves every question.
    That leaves out products of the given variables. Suppose x and y each follow a parabola in some
    weighted sum, and the square of variable j explains c[j] of their covariance. Then the products
    explain at most (Σ√c)² - Σc. The statistic leaves that out, and Σc / 2 for other shapes.
    A yes/no column has no square to judge its products by, so it may only be given alone.
    """
    rows, count = len(table.rows), len(table.columns)
    powers = np.empty((3, count, rows))
    for j, (score, square, cube) in enumerate(powers.swapaxes(0, 1)):
        np.subtract(scores := table.normal_scores(j), scores.sum() / rows, out=score)
        np.multiply(np.multiply(score, score, out=square), score, out=cube)
    terms = powers.reshape(-1, rows)
    products, means = terms @ terms.T / rows, terms @ np.full(rows, 1 / rows)
    covariance = products - np.outer(means, means)
    covariance += np.diag(1e-9 * products.diagonal() + 1e-20)  # A 0/1 column repeats its terms.
    # Where x and y tend to be extreme together, their correlation varies this many times as much.
    variance = covariance.diagonal()[:count]
    noise = products[count:-count, count:-count] / np.outer(variance, variance)

    def evidence(x: Ints, y: Ints, given: Ints) -> tuple[Floats, Floats]:
        # Earlier terms get the credit for what they share, so the strongest come first.
        pull = covariance[x[:, None], given] ** 2 + covariance[y[:, None], given] ** 2
        s, size = np.take_along_axis(given, (-pull).argsort(axis=1), axis=1), given.shape[1]
        at = np.column_stack([s, s + count, s + 2 * count, x, y])
        # Entry j is the covariance of x or y with what is new in term j, as in Wilks' test.
        factor = np.linalg.cholesky(covariance.take(at[:, :, None] * len(terms) + at[:, None]))
        of_x, of_y = factor[:, -2].T, factor[:, -1].T
        c = abs((of_x * of_y)[size:-2].reshape(2, size, len(x)).sum(axis=0))
        left, unseen = abs(of_x[-2] * of_y[-2]), np.sqrt(c).sum(axis=0) ** 2 - c.sum(axis=0) / 2
        spread = of_x[-2] * np.hypot(of_y[-2], of_y[-1]) * np.sqrt(np.maximum(noise[x, y], 1))
        cautious = np.maximum(left - unseen, 0) / spread
        return (left / spread) ** 2, (rows - 3 * size - 2) * cautious**2

    return evidence


def _shapes(table: Table, category: Bools) -> tuple[Bools, Floats]:
    """Which pairs of columns look jointly normal, and each column's kurtosis.

    If two standardised numbers are jointly normal, neither is correlated with s² - 1 or s³ - 3s of
    the other. For a column with itself, those two correlations are its skewness and kurtosis.
    """
    rows, first = len(table.rows), table.term_positions[:, 0]

    def passes(second: Floats, third: Floats, r: Floats | float) -> Bools:
        skew, tails = rows * second**2 / (2 + 4 * r**2), (rows * third - 3 * r) ** 2
        return rows * np.maximum(skew, tails / (6 + 18 * r**2)) < 3.5**2

    cubes, fourths = np.array([((square := t * t) @ t, square @ square) for t in table.terms]).T
    normal = ~category & passes(cubes[first], fourths[first], 1)
    normal &= rows >= 300  # Fewer rows would not show a curve.
    terms, r = table.terms[first[normal]], table.correlation[np.ix_(first[normal], first[normal])]
    second = (powers := terms * terms) @ terms.T
    powers *= terms
    straight = np.zeros((len(first), len(first)), dtype=bool)
    straight[np.ix_(normal, normal)] = passes(second, powers @ terms.T, r)
    return straight & straight.T, rows * np.maximum.reduceat(fourths, first)
