"""Instrumental variables: use only the part of the treatment that something like a lottery set."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...arrays import Floats
from ...errors import warn
from ...estimate import Estimate, rounded, rounded_interval
from ...inference import Inference, Interval, Term, infer, with_means
from ...inputs import MAX_LEVELS, Covariates
from ...inputs.natural import InstrumentStudy, read_instruments
from ...inputs.study import is_binary, outcome_warnings
from ...regression import Regression, solve
from .anderson_rubin import AndersonRubin, ConfidenceSet

WEAK_F = 10
"""The usual rule of thumb for a weak first stage. It only chooses when to warn."""
_NO_FIRST_STAGE = "No estimate: the first stage is exactly zero."


def two_stages(z: Floats, t: Floats, y: Floats) -> tuple[float, Floats]:
    """Predict the treatment from the instruments, then regress the outcome on that prediction.

    Returns the slope and the prediction. With one instrument the slope is the Wald ratio,
    Σzy / Σzt. All columns are centred, and have had the covariates regressed out.
    """
    predicted = z.dot(solve(z.T @ z, z.T @ t))
    if predicted @ t <= 1e-20 * (t @ t):  # Two arms can tie exactly. There is then no ratio.
        return np.nan, np.full(len(t), np.nan)
    return float(predicted @ y / (predicted @ t)), predicted


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class InstrumentEstimate(Estimate):
    """An Estimate whose `ci` is the Anderson-Rubin set, which may be unbounded or in pieces.

    `p_value` is that of the Anderson-Rubin test. `se` and `df` belong to `ci_wald`.

    Attributes
    ----------
    ci_wald
        The usual interval, symmetric about the estimate. It misleads if the instruments are weak.
    first_stage_f
        The robust (HC1) F statistic of the instruments in the regression for the treatment.
    overidentification_p
        With several instruments, Hansen's test that they all point to the same effect.
    """

    ci_wald: Interval
    first_stage_f: float
    overidentification_p: float | None

    @property
    def ci(self) -> ConfidenceSet:
        """The 95% Anderson-Rubin set."""
        return cast(ConfidenceSet, self.numbers.ci)

    def covers(self, value: float) -> bool:
        return value in self.ci

    def rows(self) -> dict[str, str]:
        rows = {
            f"Effect ({self.estimand.upper()})": rounded(self.estimate),
            "95% set (Anderson-Rubin)": str(self.ci),
            "Wald interval": rounded_interval(self.ci_wald),
            "First-stage F": f"{self.first_stage_f:,.1f}",
        }
        return rows | {k: v for k, v in super().rows().items() if k != "95% CI"}


def iv(
    data: pd.DataFrame,
    *,
    outcome: Hashable,
    treatment: Hashable,
    instruments: Covariates,
    covariates: Covariates = (),
    cluster: Hashable = None,
    treated: Hashable = None,
    event: Hashable = None,
    max_levels: int = MAX_LEVELS,
) -> InstrumentEstimate:
    """Estimate the effect in those whom the instruments move, by two-stage least squares.

    The instruments must move the treatment (relevance), be as good as random given the covariates
    (independence), and reach the outcome only through the treatment (exclusion). If they also move
    nobody the opposite way (monotonicity), this is the local average treatment effect, that of the
    compliers. For a dose it is a weighted average effect per unit.

    Parameters
    ----------
    treatment
        A yes/no column, or a numeric dose with more than two values.
    instruments, covariates
        Each a list of column names, or one formula. A text column gives an indicator per level.
        An instrument may be multiplied by a covariate, as in "won:C(site)".
    cluster, treated, event
        As in `g_formula`.

    Returns
    -------
    InstrumentEstimate
        The effect, its Anderson-Rubin confidence set, and the strength of the first stage.

    Examples
    --------
    >>> import causalclinic as cc
    >>> trial = cc.datasets.vitamin_a()
    >>> fit = cc.iv(trial, outcome="survived", treatment="received", instruments=["assigned"])
    >>> round(fit.estimate, 6), fit.covers(0)
    (0.003228, False)

    References
    ----------
    Angrist JD, Imbens GW, Rubin DB (1996). JASA 91:444-455.
    Anderson TW, Rubin H (1949). Annals of Mathematical Statistics 20:46-63.
    """
    study = read_instruments(
        data, outcome, treatment, instruments, covariates, cluster, treated, event, max_levels
    )
    z, t, y = study.z, study.t, study.y
    estimate, predicted = two_stages(z, t, y)

    # The residuals use the treatment received. Those of a second regression would not.
    residuals = y - estimate * t
    wald = _wald(study, estimate, predicted, residuals)
    test = AndersonRubin(study, np.nan_to_num(estimate))
    ci = test.confidence_set()
    numbers = replace(wald, ci=ci, p_value=test.p_value(0))
    if is_binary(study.treatment):
        # The same ratio, with y * t for the outcome, is the compliers' mean under treatment.
        mean1 = float(predicted @ (study.outcome * study.treatment) / (predicted @ t))
        numbers = with_means(numbers, mean1, mean1 - estimate, is_binary(study.outcome))
    f, effective_f = _first_stage_f(study)
    hansen_p = _hansen_test(study, residuals)
    return InstrumentEstimate(
        method="Instrumental variables",
        estimand="late",
        treatment=treatment,
        n=len(y),
        numbers=numbers,
        ci_wald=cast(Interval, wald.ci),
        first_stage_f=f,
        overidentification_p=hansen_p,
        notes=study.notes + ((_NO_FIRST_STAGE,) if np.isnan(estimate) else ()),
        warnings=warn(
            *outcome_warnings(study.outcome), *_warnings(ci, min(f, effective_f), hansen_p)
        ),
    )


def _wald(
    study: InstrumentStudy, estimate: float, predicted: Floats, residuals: Floats
) -> Inference:
    """The standard error of the second stage's slope."""
    x, n, size = study.covariates, len(predicted), predicted @ predicted
    if study.clusters is None or np.isnan(estimate):
        weights = predicted * (1 / size)
        leverage = (np.einsum("ij,ij->i", x, x) + 1) * (1 / n) + weights * predicted
        return infer(estimate, [Term(weights * residuals, leverage)])
    columns = np.column_stack([predicted / np.sqrt(size / n), np.ones(n), x])  # Uncorrelated.
    basis = np.eye(columns.shape[1])
    second_stage = Regression(0 * basis[0], False, columns, residuals, n * basis)
    slope = second_stage.coefficient_term(basis[0] / np.sqrt(size / n))
    return infer(estimate, [slope], clusters=study.clusters)


def _first_stage_f(study: InstrumentStudy) -> tuple[float, float]:
    """The robust F, and the effective F, which one noiseless instrument of many cannot inflate."""
    (n, k), slopes = study.z.shape, study.z.T @ study.t
    scores = study.scores(study.t - study.z.dot(slopes / n))
    units = scores.shape[1]
    covariance = scores @ scores.T * units / (units - 1) * (n - 1) / (n - study.fitted - k)
    if covariance.trace() <= 1e-20 * (slopes @ slopes):  # Everybody complies.
        return np.inf, np.inf
    wald = slopes @ solve(covariance, slopes)
    return float(wald / k), float(slopes @ slopes / covariance.trace())


def _hansen_test(study: InstrumentStudy, residuals: Floats) -> float | None:
    """The p-value of Hansen's J: how far the best single effect is from fitting each instrument."""
    z, t = study.z, study.t
    if z.shape[1] == 1 or np.isnan(residuals[0]):
        return None
    scores = study.scores(residuals)
    moments = np.column_stack([z.T @ residuals, z.T @ t])
    (ee, et), (_, tt) = moments.T @ solve(scores @ scores.T, moments)
    return float(chdtrc(z.shape[1] - 1, max(ee - et**2 / tt, 0))) if tt else 1.0


def _warnings(ci: ConfidenceSet, strength: float, hansen_p: float | None) -> list[str]:
    warnings = []
    if strength < WEAK_F or np.isinf(ci).any():
        warnings.append(
            f"Weak instrument (effective first-stage F {strength:.1f}). Report the Anderson-Rubin "
            "set, not the estimate or its Wald interval."
        )
    if not ci.pieces or (hansen_p is not None and hansen_p < 0.05):
        warnings.append(
            "The instruments point to different effects, which narrows or empties the "
            "Anderson-Rubin set. One may be invalid, or each may move different people: "
            "try them one at a time."
        )
    return warnings
