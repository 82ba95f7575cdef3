"""Wilks' test, which is the partial correlation's when a category needs several columns."""

import numpy as np
from scipy.special import chdtrc, erfc

from ...arrays import Floats, Ints
from ...collinearity import stacked_cholesky
from ...inputs.variables import Table
from .answers import TINY, Answers, Tester, alike, in_parts


def wilks(table: Table) -> Tester:
    """Test whether x improves the linear regression of y on the given variables.

    Wilks' lambda is the share of y's residual variance that is left once x is added: 1 - r² for
    two numbers, and a ratio of determinants for categories. Bartlett's multiple of -ln(lambda)
    follows a chi-squared law.
    """
    widths, positions = table.widths, table.term_positions

    def test_alike(x: Ints, y: Ints, given: Ints) -> tuple[Floats, Floats, Floats]:
        across, down = widths[x[0]], widths[y[0]]
        terms = positions[given].reshape(len(x), -1)
        size = widths[given].sum(axis=1).max()
        if size < terms.shape[1]:
            terms = np.sort(terms)[:, :size]  # Padding sorts last.
        factor = factorise(
            table, np.vstack([terms.T, positions[x, :across].T, positions[y, :down].T])
        )
        spread = factor.diagonal().T  # The SD left in each term, given those before it.
        of_y = factor[-down:, size:]
        before = stacked_cholesky(np.einsum("ikq,jkq->ijq", of_y, of_y)).diagonal().T
        left = np.divide(spread[-down:], before, out=np.ones_like(before), where=before > 0)
        used, in_x, in_y = (
            (s > 0).sum(axis=0) for s in (spread[:size], spread[size:-down], before)
        )
        spare = len(table.rows) - 1 - used
        statistic = -2 * (spare - (in_x + in_y + 1) / 2) * np.log(left.prod(axis=0).clip(1e-99, 1))
        statistic[spare <= in_x + in_y] = np.nan
        single, df = across == down == 1, np.maximum(in_x * in_y, 1)
        p = erfc(np.sqrt(statistic / 2)) if single else chdtrc(df, statistic)
        return np.maximum(p, TINY / (1 + statistic)), df, np.sign(of_y[0, 0]) * single

    def tester(x: Ints, y: Ints, given: Ints) -> Answers:
        if positions.shape[1] == 1:  # Every variable is one term, so all questions are alike.
            return Answers(*test_alike(x, y, given))
        x, y = np.where(widths[x] < widths[y], (y, x), (x, y))
        answers, size = np.empty((3, len(x))), widths[given].sum(axis=1)
        for group in alike(np.column_stack([widths[x], widths[y]])):
            terms = size[group].max() + widths[x[group[0]]] + widths[y[group[0]]]
            for part in in_parts(group[np.argsort(size[group], kind="stable")], terms**2 // 4):
                answers[:, part] = test_alike(x[part], y[part], given[part])
        return Answers(*answers)

    return tester


def factorise(table: Table, terms: Ints) -> Floats:
    """Regress each term on those before it, for many lists of terms: one in each column.

    Entry [i, j] is the covariance of term i with what is new in term j, once that has variance 1.
    """
    correlation = table.padded_correlation
    factor = np.zeros((len(terms), *terms.shape))
    for j, term in enumerate(terms * len(correlation)):
        factor[j:, j] = correlation.take(terms[j:] + term)
    return stacked_cholesky(factor)
