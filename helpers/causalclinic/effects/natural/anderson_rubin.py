"""The Anderson-Rubin confidence set: every effect that leaves the instruments nothing to explain.

If the effect is b, then y - b * t is the outcome without treatment, which a valid instrument
does not predict. Testing that never divides by the first stage, so it holds however weak that is.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.linalg import eigvals
from scipy.special import chdtrc, chdtri

from ...arrays import Floats
from ...estimate import rounded_interval
from ...inference import Interval
from ...inputs.natural import InstrumentStudy
from ...regression import solve


class ConfidenceSet(tuple[float, float]):
    """The effects that a test does not reject, which need not form an interval.

    `pieces` holds its intervals in order, and ``value in the_set`` tests membership. Unpacked as
    ``low, high`` it gives its outer limits, so two rays are never taken for what lies between.
    The limits of an empty set are NaN.

    >>> rays = ConfidenceSet([(-np.inf, -2.0), (5.0, np.inf)])
    >>> rays
    ConfidenceSet(-inf to -2.000, or 5.000 to inf)
    >>> tuple(rays), 0 in rays, 6 in rays
    ((-inf, inf), False, True)
    """

    pieces: tuple[Interval, ...]

    def __new__(cls, pieces: Iterable[Interval]) -> Self:
        kept = tuple((float(low), float(high)) for low, high in pieces)
        self = super().__new__(cls, (kept[0][0], kept[-1][1]) if kept else (np.nan, np.nan))
        self.pieces = kept
        return self

    def __getnewargs__(self) -> tuple[tuple[Interval, ...]]:
        return (self.pieces,)

    def __contains__(self, value: object) -> bool:
        return any(low <= value <= high for low, high in self.pieces)  # type: ignore[operator]

    @property
    def bounded(self) -> bool:
        """Whether it has finite limits on both sides."""
        return bool(np.isfinite(self).all())

    def __str__(self) -> str:
        return ", or ".join(map(rounded_interval, self.pieces)) or "empty"

    def __repr__(self) -> str:
        return f"ConfidenceSet({self})"


class AndersonRubin:
    """The test, for a study whose covariates have been regressed out.

    With e = y - b * t, the statistic is g' V⁻¹ g, where g sums z * e over the rows and V sums its
    outer products over the rows or clusters. V is taken under the hypothesis, which keeps the
    test's level when there are many instruments or rare ones. `centre` is any likely effect, and
    only steadies the arithmetic.

    A small arm with no events has no residuals to speak of, and V is then far too small. So for a
    two-valued outcome an effect is rejected only if the classical test, which pools the rows'
    variances, rejects it too.
    """

    def __init__(self, study: InstrumentStudy, centre: float):
        z, t, y, outcome = study.z, study.t, study.y, study.outcome
        n, e = len(z), y - centre * t
        noise, spread = np.linalg.norm(e), np.linalg.norm(t)
        self.exact = noise <= 1e-12 * np.linalg.norm(y)
        self.centre, self.unit = centre, noise / spread
        # At b = centre + unit * s, g is ge - s * gt, and V is quadratic in s.
        e *= 1 / (noise or 1)
        t = t * (1 / spread)
        ze, zt = study.scores(e), study.scores(t)
        self.ge, self.gt, left = ze.sum(axis=1), zt.sum(axis=1), n - study.fitted
        self.variances = [np.array([ze @ ze.T, ze @ zt.T, zt @ zt.T]) * n / left]
        if ((outcome == outcome.min()) | (outcome == outcome.max())).all():
            self.variances.append(np.multiply.outer([e @ e, e @ t, t @ t], z.T @ z) / left)
        elif not self.exact:
            self.variances[0] *= _allowance_for_skew(z, e - (e @ t) * t)

    def p_value(self, effect: float) -> float:
        """The p-value of the hypothesis that the effect is this."""
        if self.exact and abs(effect - self.centre) <= self.unit * 1e3:
            return 1.0
        # With no noise in the outcome, every other effect has the statistic of a huge one.
        return self._p_value(1e100 if self.exact else (effect - self.centre) / self.unit)

    def _p_value(self, s: float) -> float:
        g = self.ge - s * self.gt
        statistics = [g @ solve(ee - 2 * s * et + s**2 * tt, g) for ee, et, tt in self.variances]
        return float(chdtrc(len(g), max(min(statistics), 0)))

    def confidence_set(self) -> ConfidenceSet:
        """The effects whose p-value is at least 0.05."""
        if self.exact:
            point = self._p_value(1e100) < 0.05
            return ConfidenceSet([(self.centre, self.centre) if point else (-np.inf, np.inf)])
        edges = np.unique([-np.inf, *(s for v in self.variances for s in self._edges(v)), np.inf])
        pieces: list[Interval] = []
        for low, high in pairwise(edges):
            inside = np.tan((np.arctan(low) + np.arctan(high)) / 2)  # A midpoint, even for a ray.
            if self._p_value(inside) >= 0.05:
                pieces.append((pieces.pop()[0] if pieces and pieces[-1][1] == low else low, high))
        return ConfidenceSet(self.centre + self.unit * np.array(pieces))

    def _edges(self, variance: Floats) -> Floats:
        """Each s at which the statistic equals its critical value.

        There critical * V - g g' is singular. That matrix is quadratic in s, so all such points
        are eigenvalues of one problem, and no grid can miss any.
        """
        ge, gt, k = self.ge, self.gt, len(self.ge)
        ee, et, tt = chdtri(k, 0.05) * variance
        constant, square = ee - np.outer(ge, ge), tt - np.outer(gt, gt)
        linear = np.outer(ge, gt) + np.outer(gt, ge) - 2 * et
        zero, one = np.zeros((k, k)), np.eye(k)
        roots = eigvals(
            np.block([[zero, one], [-constant, -linear]]), np.block([[one, zero], [zero, square]])
        )
        return roots[np.isfinite(roots) & (roots.imag == 0)].real


def _allowance_for_skew(z: Floats, residuals: Floats) -> float:
    """What to multiply V by for a skewed outcome: 1 + skew(g)², a correction of Bartlett's kind.

    A small arm that lacks the largest costs has both a low mean and a small V. Its own rows cannot
    show that, so we take the outcome's skewness from all the rows. The rule is ours. To second
    order the statistic's mean grows by 2 skew(g)², but with long tails that much overcorrects.
    """
    (n, k), squares = z.shape, residuals * residuals
    skew = np.sqrt(n) * (squares @ residuals) / (squares.sum() ** 1.5 or 1)
    lopsided = np.einsum("ij,ij->i", z, z) @ z / n  # With one instrument, its skewness.
    return float(1 + skew**2 * (lopsided @ lopsided) / (n * k))
