"""The generalised covariance measure of Shah and Peters (2020, Annals of Statistics 48:1514).

Predict x and y from the given variables, and multiply the residuals row by row. If x and y are
independent given those variables the products average zero, whatever the laws of the residuals.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy.special import chdtrc

from ...arrays import Floats, Ints
from ...inputs.variables import Table
from .answers import Answers, Tester, alike, in_parts


def product_test(of_x: Floats, of_y: Floats, share: Floats | float = 1) -> Answers:
    """Test the products of residuals, whose axes are the question, the term and the row.

    The statistic is (sum of products)² / (sum of squared products), or its matrix form. Residuals
    from the rows that were fitted are too small: `share` is the part of the freedom left to them.
    """
    products = (of_x[:, :, None] * of_y[:, None]).reshape(len(of_x), -1, of_x.shape[2])
    total, (inverse, rank) = products.sum(axis=2), _inverse(products)
    statistic, df = np.einsum("qi,qij,qj->q", total, inverse, total), np.maximum(rank, 1)
    return Answers(chdtrc(df, statistic * share), df, np.sign(total[:, 0]) * (total.shape[1] == 1))


def covariance_measure(table: Table, full_rows: int | None = None) -> Tester:
    """Set up the test, with regressions that can bend as far as the number of rows allows.

    Powers of a first fit's predictions are added, as in Ramsey's RESET, to follow the curve of a
    log or a logit link. Each given number also enters by its normal score and that score's square.
    A sample of a table with `full_rows` gets the same regressions as that table.
    """
    rows, widths, ones = len(table.rows), table.widths, np.ones((1, len(table.rows)))
    numeric = np.array([column.levels is None for column in table.columns])
    most_bends = np.ceil((full_rows or rows) ** 0.5 / 2)  # Each costs power, so few rows get few.

    @cache
    def target(variable: int) -> Floats:
        if numeric[variable]:
            # One extreme value would swamp the sum of squares, and hide any dependence. So draw in
            # the tails, which changes no independence.
            term = table.terms_of(variable)
            term = np.arcsinh(term * (rows / (3 * np.abs(term).sum() + 1e-200)))
            return term - term.sum() / rows
        if widths[variable] == 1:
            return table.terms_of(variable)
        # Every level has a row, so that it does not matter which is the first.
        levels = np.arange(widths[variable] + 1)[:, None] == table.columns[variable].values
        return levels - levels.mean(axis=1, keepdims=True)

    @cache
    def normal_score(variable: int) -> Floats:
        if not numeric[variable]:
            return table.terms_of(variable)
        return table.normal_scores(variable)[None] / rows**0.5

    @cache
    def skewed(variable: int) -> bool:
        return numeric[variable] and normal_score(variable)[0] @ table.terms_of(variable)[0] < 0.98

    def stack(terms: Callable[[int], Floats], variables: Ints, *more: Floats) -> Floats:
        """The terms of each question's variables, and then any others."""
        listed = [row for asked in variables.tolist() for row in (*map(terms, asked), *more)]
        return np.concatenate(listed).reshape(len(variables), -1, rows)

    def bends(targets: Floats, ends: Ints, given: Ints, linear: Floats) -> Iterator[list[Floats]]:
        """Groups of further terms for the regressions, the most useful first."""
        # Predictions from one variable are all multiples of it. If every bend fits, one will do.
        shared = given.shape[1] == 1 and most_bends >= 4 * targets.shape[1] + 6

        def predictions(design: Floats) -> Floats:
            index = design[:, :1] if shared else _fit(design, targets)[0]
            return index * (np.vecdot(index, index)[..., None] / rows + 1e-30) ** -0.5

        index = predictions(scores := stack(normal_score, given, ones))
        yield [square := index * index]
        yield [square * index]
        if count := numeric[given[0]].sum():
            yield [scores[:, :count], scores[:, :count] ** 2]
        if count := numeric[ends[0]].sum():  # A number is unbounded, so its curve can be steeper.
            yield [fourth := square[:, :count] ** 2]
            yield [fourth * index[:, :count]]
        if any(map(skewed, given[0].tolist())):
            index = predictions(linear)
            yield [square := index * index, square * index]

    def test_alike(ends: Ints, given: Ints) -> Answers:
        targets, linear = stack(target, ends), stack(table.terms_of, given, ones)
        design, room = [linear], most_bends
        if given.shape[1] > 1 or numeric[given[0, 0]]:
            for more in bends(targets, ends, given, linear):
                if (room := room - sum(terms.shape[1] for terms in more)) < 0:
                    break
                design += more
        fitted, used = _fit(np.concatenate(design, axis=1), targets)
        targets -= fitted
        return test_residuals(targets, ends, used)

    def test_residuals(residuals: Floats, ends: Ints, used: Floats | int) -> Answers:
        (x, y), split = ends[0], len(target(ends[0, 0]))
        of_x, of_y = residuals[:, split - widths[x] : split], residuals[:, -widths[y] :]
        return product_test(of_x, of_y, 1 - used / rows)

    def tester(x: Ints, y: Ints, given: Ints) -> Answers:
        # Numbers come first, so that questions of one shape have their terms in the same places.
        kind = widths * ~numeric
        ends, given = (
            np.take_along_axis(variables, kind[variables].argsort(axis=1, kind="stable"), axis=1)
            for variables in (np.column_stack([x, y]), given)
        )
        answers, terms = np.empty((3, len(x))), widths[given].sum(axis=1)
        bent = [any(map(skewed, variables)) for variables in given.tolist()]
        for group in alike(np.column_stack([kind[ends], terms, numeric[given].sum(axis=1), bent])):
            for part in in_parts(group, rows * (terms[group[0]] + 4)):
                if given.shape[1]:
                    answers[:, part] = test_alike(ends[part], given[part])
                else:
                    answers[:, part] = test_residuals(stack(target, ends[part]), ends[part], 1)
        return Answers(*answers)

    return tester


def _fit(design: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Each question's least-squares fitted values, and how many terms counted."""
    inverse, rank = _inverse(design)
    slopes = np.vecdot(targets[:, :, None], design[:, None]) @ inverse
    return (slopes[:, :, None] @ design[:, None])[:, :, 0], rank  # Quicker one target at a time.


def _inverse(terms: Floats) -> tuple[Floats, Floats]:
    """The inverse and rank of the terms' cross-products. A tiny ridge copes with redundant ones."""
    few = terms.shape[1] < 8  # Their dot products are quicker than one matrix product.
    products = np.vecdot(terms[:, :, None], terms[:, None]) if few else terms @ terms.mT
    diagonal = np.einsum("qii->qi", products)
    diagonal += (ridge := 1e-9 * diagonal + 1e-20)
    inverse = np.linalg.inv(products)
    return inverse, np.rint(terms.shape[1] - np.einsum("qii,qi->q", inverse, ridge))
