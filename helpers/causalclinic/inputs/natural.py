"""Read the tables of natural experiments: a rollout over time, a cutoff, and instruments."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Real

import numpy as np
import pandas as pd
import patsy

from ..arrays import Bools, Floats, Ints
from ..collinearity import TOLERANCE
from ..errors import DataError
from ..regression import totals
from .columns import read_column, read_indicator, read_numbers
from .design import Covariates, covariate_names, is_formula, read_design, read_in_turn
from .formulas import formula_names
from .names import check_count, check_names, preview
from .panel import Panel, read_panel, time_readings
from .storage import as_written
from .study import cluster_notes, read_arms, read_clusters, read_outcome


@dataclass(frozen=True)
class Rollout:
    """Matrices of units by periods. A cell with no data is neither treated nor untreated."""

    y: Floats
    treated: Bools
    untreated: Bools
    units: pd.Index
    periods: pd.Index
    calendar: Ints
    """Each period's place in time, in steps that count any period which is absent."""
    notes: tuple[str, ...]

    @cached_property
    def seen(self) -> Bools:
        """The cells that have data."""
        return self.treated | self.untreated

    @cached_property
    def start(self) -> Ints:
        """Each unit's first treated column, or the number of columns if it has none."""
        return np.where(self.treated.any(axis=1), self.treated.argmax(axis=1), len(self.periods))

    def only(self, cells: Bools) -> "Rollout":
        """These cells, less any unit or period that has none of them."""
        rows, columns = cells.any(axis=1), cells.any(axis=0)
        y, on, off = ((m * cells)[rows][:, columns] for m in (self.y, self.treated, self.untreated))
        periods, calendar = self.periods[columns], self.calendar[columns]
        return Rollout(y, on, off, self.units[rows], periods, calendar, self.notes)


def read_rollout(
    data: pd.DataFrame,
    outcome: Hashable,
    treatment: Hashable,
    unit: Hashable,
    time: Hashable,
    treated: Hashable,
    event: Hashable,
    max_cells: int,
) -> Rollout:
    """Read a long table in which treatment, once it is on, stays on."""
    check_names(data, outcome=[outcome], treatment=[treatment], unit=[unit], time=[time])
    check_count("max_cells", max_cells)
    y, t = read_outcome(data, outcome, event), read_indicator(data, treatment, treated, "treated")
    panel = read_panel(data, unit, time)
    shape = len(panel.units), len(panel.periods)
    if (cells := shape[0] * shape[1]) > max_cells:
        raise DataError(
            f"{shape[0]:,} values of {unit!r} by {shape[1]:,} of {time!r} make {cells:,} cells, "
            f"and the limit is {max_cells:,}. Use coarser periods, such as months, or raise the "
            f"limit with max_cells={cells}."
        )
    if t.all() or not t.any():
        raise DataError(
            f"Column {treatment!r} gives {t.sum()} treated and {(~t).sum()} untreated rows. It "
            "should be 1 only in treated units, and only from the period in which they start."
        )
    values, on, off = np.zeros(shape), np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
    for matrix, column in (values, y), (on, t), (off, ~t):
        matrix[panel.unit, panel.time] = column
    rollout = Rollout(values, on, off, panel.units, panel.periods, *_calendar(data[time], panel))
    if (stopped := off & (np.arange(shape[1]) > rollout.start[:, None])).any():
        who, when = np.argwhere(stopped)[0]
        raise DataError(
            f"Column {treatment!r} switches off again in {stopped.any(axis=1).sum()} units, such "
            f"as {panel.units[who]} in {panel.periods[when]}. An effect may linger, so those rows "
            "cannot be controls: drop each unit's rows from the switch onwards. Check too that "
            f"{time!r} runs {preview(panel.periods.astype(str))}"
        )
    return rollout


def _calendar(column: pd.Series, panel: Panel) -> tuple[Ints, tuple[str, ...]]:
    """Count the periods on the regular calendar that they belong to, or say that there is none."""
    periods, in_turn = panel.periods, np.arange(len(panel.periods))
    keys = [periods.to_timestamp() if isinstance(periods, pd.PeriodIndex) else periods]
    if keys[0].dtype.kind not in "biufmM":
        keys = list(time_readings(periods.astype(str)))
    if isinstance(column.dtype, pd.CategoricalDtype):
        keys.append(pd.Index(column.cat.categories.get_indexer(periods)))
    key = next((k for k in keys if k.is_monotonic_increasing and k.is_unique), None)
    if key is None or len(periods) < 3:
        return in_turn, ()
    if key.dtype.kind in "mM":
        key = (key - key[0]) / pd.Timedelta(days=1)
    times = np.array(key.str[:4] if key.dtype.kind == "O" else key, dtype=float)  # Of "2012 13".
    year, part = np.divmod(times, 100)
    if ((year > 1800) & (year < 2200) & (part < 54)).all():  # 201012 is followed by 201101.
        times = year * min(n for n in (2, 4, 12, 52, 53, 54) if n >= part.max()) + part
    steps = np.diff(times)
    if steps.min() > 0:
        steps /= steps[steps < 1.25 * steps.min()].mean()  # Months differ a little in length.
        if np.abs(steps - steps.round()).max() < 0.25 and steps.sum() < 2 * len(steps) + 1:
            return np.append(0, steps.round().cumsum()).astype(np.intp), ()
    return in_turn, (
        "The periods are irregular, so the event study's lags count those that occur.",
    )


def read_number(option: str, value: object) -> float:
    """Read a number in a call as a column would be read, so that np.float32(5.7) is 5.7."""
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise DataError(f"{option} must be a finite number, not {value!r}.")
    return float(as_written(np.array([value]))[0])


def read_window(x: Floats, bandwidth: float, donut: float | None) -> Bools:
    """The rows within the bandwidth of a cutoff at zero, and outside the donut."""
    if bandwidth <= 0:
        raise DataError(f"bandwidth must be above zero, not {bandwidth:g}.")
    hole = -np.inf if donut is None else read_number("donut", donut)
    if donut is not None and not 0 <= hole < bandwidth:
        raise DataError(f"donut must be at least zero and below the bandwidth, not {donut!r}.")
    slack = 1e-10 * bandwidth  # Rounding must not decide whether a heap at the edge is in or out.
    return (np.abs(x) < bandwidth - slack) & (np.abs(x) > hole + slack)


def check_side(
    x: Floats, rows: Ints, running: Hashable, side: str, to_choose: bool = False
) -> tuple[int, list[str]]:
    """Count a side's values. Refuse too few for a line, and warn of a thin or heaped side."""
    values, counts = np.unique(x[rows], return_counts=True)
    if len(values) < (6 if to_choose else 2) or counts.sum() < 3:
        needs = "Choosing a bandwidth needs six" if to_choose else "A line needs three rows and two"
        raise DataError(
            f"There are {counts.sum() or 'no'} rows{'' if to_choose else ' within the bandwidth'} "
            f"on the {side} side of the cutoff, at {len(values)} values of {running!r}, which runs "
            f"from {x.min():g} to {x.max():g}. {needs} values: check the cutoff, or "
            f"{'give' if to_choose else 'widen'} the bandwidth."
        )
    warnings = []  # Both limits below are rules of thumb.
    if len(values) < 4 or counts.sum() < 10:
        warnings.append(
            f"The line on the {side} rests on {counts.sum()} rows at {len(values)} values of "
            f"{running!r}, too few to show whether it fits. Try a wider bandwidth."
        )
    padded = np.pad(counts, 1, mode="reflect")
    neighbours = np.maximum(padded[:-2], padded[2:])
    heaped = counts > np.maximum(2 * neighbours + 5 * np.sqrt(counts), 0.01 * counts.sum())
    if heaped.any():
        tallest = np.argmax(counts * heaped)
        warnings.append(
            f"Column {running!r} is heaped on the {side}: {counts[tallest]} rows equal "
            f"{values[tallest]:g}. Rounded or steered values can fake a jump. Compare with a fit "
            "that leaves them out (donut=0 does so at the cutoff)."
        )
    return len(values), warnings


def read_window_clusters(data: pd.DataFrame, cluster: Hashable, sides: list[Ints]) -> Ints | None:
    """The clusters of the left side's rows and then of the right's, numbered from 0."""
    if (clusters := read_clusters(data, cluster)) is None:
        return None
    if not all(np.ptp(clusters[side]) for side in sides):
        raise DataError(
            f"Within the bandwidth, one side of the cutoff lies in one cluster of {cluster!r}, "
            "so a jump cannot be told apart from that cluster. Widen the bandwidth."
        )
    return np.unique(clusters[np.concatenate(sides)], return_inverse=True)[1]


@dataclass(frozen=True)
class InstrumentStudy:
    """The columns as read, and `z`, `t` and `y`: what the covariates leave unexplained in them."""

    outcome: Floats
    treatment: Floats
    covariates: Floats
    z: Floats
    """Uncorrelated columns of variance 1, as the covariates are."""
    t: Floats
    y: Floats
    clusters: Ints | None
    notes: tuple[str, ...]

    @property
    def fitted(self) -> int:
        """How many coefficients were regressed out, the intercept among them."""
        return 1 + self.covariates.shape[1]

    def scores(self, values: Floats) -> Floats:
        """Each instrument times `values`, with a column for each row, or summed by cluster."""
        return (
            self.z.T * values if self.clusters is None else totals(self.z, values, self.clusters).T
        )


def read_instruments(
    data: pd.DataFrame,
    outcome: Hashable,
    treatment: Hashable,
    instruments: Covariates,
    covariates: Covariates,
    cluster: Hashable,
    treated: Hashable,
    event: Hashable,
    max_levels: int,
) -> InstrumentStudy:
    """Read a study in which the instruments and the treatment vary, given the covariates."""
    names, adjusted = covariate_names(data, instruments), covariate_names(data, covariates)
    # In "won:C(site)" only `won` is an instrument. What multiplies it has to be adjusted for.
    modifiers = (
        _covariate_parts(str(instruments), adjusted) if is_formula(data, instruments) else []
    )
    if is_formula(data, instruments) and (own := [name for name in names if name not in adjusted]):
        names = own
    check_names(
        data, outcome=[outcome], treatment=[treatment], instrument=names, covariate=adjusted
    )
    if not names:
        raise DataError("No instrument was given. Name one with instruments=[...].")
    y, t = read_outcome(data, outcome, event), _read_dose(data, treatment, treated)
    columns, added = read_in_turn(data, [covariates, *modifiers, instruments], max_levels)
    x, z = np.hsplit(columns, [sum(added[:-1])])
    notes = [
        f"Also adjusted for {term}, which is part of an instrument."
        for term in compress(modifiers, added[1:])
    ]
    if not z.size:
        varies = read_design(data, instruments, max_levels).names
        where = "once the covariates are held fixed" if varies else f"over the {len(y)} rows"
        raise DataError(
            f"The instrument {preview(names)} does not vary {where}, so it cannot move the "
            "treatment. Check any filter on the table, and any covariate that restates it."
        )
    if len(y) <= x.shape[1] + z.shape[1] + 2:
        raise DataError(
            f"{len(y)} rows are too few for {z.shape[1]} instruments and {x.shape[1]} covariates."
        )
    if np.linalg.norm(t_left := _regress_out(x, t)) <= TOLERANCE * np.linalg.norm(t - t.mean()):
        raise DataError(
            f"The covariates determine {treatment!r} exactly, so no instrument can move it. "
            "Leave out any covariate that restates the treatment."
        )
    arms = None
    if cluster is not None:  # With one yes/no instrument, each of its arms needs two clusters.
        alone = read_design(data, instruments, max_levels).whitened
        arms = alone[:, 0] > 0 if alone.shape[1] == 1 and len(np.unique(alone)) == 2 else None
    clusters = read_clusters(data, cluster, arms)
    if clusters is not None and clusters.max() <= z.shape[1]:
        raise DataError(
            f"The {clusters.max() + 1} clusters of {cluster!r} are too few for {z.shape[1]} "
            "instruments. It takes at least two more clusters than instruments."
        )
    notes += cluster_notes(clusters, cluster)
    return InstrumentStudy(y, t, x, z, t_left, _regress_out(x, y), clusters, tuple(notes))


def _regress_out(x: Floats, values: Floats) -> Floats:
    """Residuals from a regression on covariates that are uncorrelated, with variance 1."""
    centred = values - values.mean(axis=0)
    centred -= x @ (x.T @ centred / len(x))
    return centred


def _covariate_parts(formula: str, covariates: list[Hashable]) -> list[str]:
    """From each term of a formula, the factors that use covariates alone."""
    terms = (
        ":".join(f.code for f in term.factors if set(formula_names(f.code)) <= set(covariates))
        for term in patsy.ModelDesc.from_formula(formula).rhs_termlist
    )
    return [term for term in dict.fromkeys(terms) if term]


def _read_dose(data: pd.DataFrame, treatment: Hashable, treated: Hashable) -> Floats:
    """Read a treatment that is yes/no, as 1 and 0, or a number with more than two values."""
    values = read_column(data, treatment, copy=False).values
    low, high = values.min(), values.max()
    if treated is None and ((values != low) & (values != high)).any():
        return read_numbers(data, treatment)
    if treated is None and low == high:
        raise DataError(
            f"Column {treatment!r} is the same in all {len(values)} rows. The treatment has to "
            "vary: check any filter on the table."
        )
    return read_arms(data, treatment, treated).astype(float)
