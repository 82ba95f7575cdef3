"""Turn covariates into a matrix of numbers with no constant or redundant column."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..collinearity import whitener
from ..errors import DataError
from .columns import MAX_LEVELS, Column, read_column, read_numbers
from .formulas import declared_categories, expand, formula_names, formula_terms
from .names import as_names
from .storage import as_text

Covariates = Sequence[Hashable] | str
"""A list of column names, which are never parsed, or one formula string."""
_Term = tuple[str, Floats, bool]
"""Name, values, and whether the term is a category's last level, which the others imply."""


@dataclass(frozen=True)
class Design:
    """Covariates as numbers, in the forms that the methods need."""

    names: list[str]
    standardised: Floats
    """One column per name, with mean 0 and SD 1. A category has a column for every level."""
    with_intercept: Floats
    """The matrix of a regression: a column of ones, then the whitened covariates."""

    @property
    def whitened(self) -> Floats:
        """Uncorrelated columns of variance 1 that span the same space.

        A regression on them makes the same predictions, whatever the units or the order of the
        covariates, and straight-line distance between their rows is the Mahalanobis distance.
        """
        return self.with_intercept[:, 1:]

    def count_indicators(self) -> int:
        """How many of the columns take only two values."""
        x = self.standardised
        return int(((x == x.min(axis=0)) | (x == x.max(axis=0))).all(axis=0).sum())


def covariate_names(data: pd.DataFrame, covariates: Covariates) -> list[Hashable]:
    """The columns that `covariates` uses, for `check_names`."""
    if isinstance(covariates, Iterator):  # It would be empty, silently, when it is next read.
        raise DataError(f"Give the columns as a list, not a {type(covariates).__name__}.")
    return formula_names(str(covariates)) if is_formula(data, covariates) else as_names(covariates)


def check_among(
    data: pd.DataFrame, covariates: Covariates, role: str, names: Sequence[Hashable]
) -> None:
    """Check that columns with a further role, such as modifiers, are covariates too."""
    adjusted = covariate_names(data, covariates)
    if extra := [name for name in names if name not in adjusted]:
        raise DataError(f"The {role} {extra[0]!r} must also be one of the covariates.")


def covariates_without(data: pd.DataFrame, covariates: Covariates, name: Hashable) -> Covariates:
    """The same covariates, less every term that uses the column `name`."""
    if not is_formula(data, covariates):
        return [other for other in as_names(covariates) if other != name]
    terms = formula_terms(str(covariates))
    return " + ".join(term for term, names in terms.items() if name not in names) or []


def read_design(data: pd.DataFrame, covariates: Covariates, max_levels: int = MAX_LEVELS) -> Design:
    """Read covariates whose names `check_names` has passed."""
    terms = _varying_terms(data, covariates, max_levels)
    x, kept, matrix = _whiten(terms, len(data))
    # The implied level of a category stays as long as the category's other levels do.
    shown = [j for j, term in enumerate(terms) if j in kept or (term[2] and j - 1 in kept)]
    return Design([terms[j][0] for j in shown], _take(x, shown), matrix)


def read_in_turn(
    data: pd.DataFrame, groups: Sequence[Covariates], max_levels: int
) -> tuple[Floats, list[int]]:
    """Whitened columns for what is new in each group of covariates, and how many each has."""
    terms = [_varying_terms(data, group, max_levels) for group in groups]
    _, kept, matrix = _whiten([term for group in terms for term in group], len(data))
    ends = np.searchsorted(kept, np.cumsum([0, *map(len, terms)]))
    return matrix[:, 1:], np.diff(ends).tolist()


def _varying_terms(data: pd.DataFrame, covariates: Covariates, max_levels: int) -> list[_Term]:
    columns = [
        read_column(data, name, max_levels=max_levels, copy=False)
        for name in covariate_names(data, covariates)
    ]
    if is_formula(data, covariates):
        matrix, names = expand(str(covariates), columns, len(data), max_levels)
        terms = [(name, values, False) for name, values in zip(names, matrix.T, strict=True)]
    else:
        terms = [term for column in columns for term in _terms(column)]
    return [term for term in terms if _varies(term[1])]


def _whiten(terms: list[_Term], rows: int) -> tuple[Floats, list[int], Floats]:
    """The terms standardised, which of them add anything, and the matrix of a regression."""
    # Each column is contiguous. Fresh memory is slow, and one block costs less than two.
    block = np.empty((rows, 2 * len(terms) + 1), order="F")
    x = block[:, : len(terms)]
    for column, (_, values, _) in zip(x.T, terms, strict=True):
        np.subtract(values, values.sum() / rows, out=column)
        column *= (column @ column / rows) ** -0.5

    candidates = [j for j, (_, _, implied) in enumerate(terms) if not implied]
    basis = _take(x, candidates)
    rotation = whitener(basis)
    kept = [j for j, row in zip(candidates, rotation, strict=True) if row.any()]
    matrix = block[:, len(terms) : len(terms) + 1 + len(kept)]
    matrix[:, 0] = 1
    np.matmul(rotation.T, basis.T, out=matrix.T[1:])
    return x, kept, matrix


def read_terms(data: pd.DataFrame, covariates: Covariates, max_levels: int) -> dict[str, Floats]:
    """Each covariate in its own units, and a category's levels as 0/1. Missing values are NaN."""
    data = with_declared_categories(data, covariates)
    names = covariate_names(data, covariates)
    columns = [read_column(data, name, incomplete=True, max_levels=max_levels) for name in names]
    return {
        name: np.where(np.isnan(column.values), np.nan, values)
        for column in columns
        for name, values, _ in _terms(column)
    }


def read_as_fitted(data: pd.DataFrame, fitted: list[Column]) -> Floats:
    """Columns as numbers, on the scales and with the levels of the rows that were fitted."""
    blocks = [np.empty((len(data), 0))]
    for column in fitted:
        if column.levels is None:
            centred = read_numbers(data, column.name) - column.values.mean()
            blocks.append(
                centred[:, None] / (column.values.std() if np.ptp(column.values) else np.inf)
            )
            continue
        codes = pd.Index(column.levels).get_indexer(data[column.name])
        if len(unknown := data[column.name][codes < 0]):
            raise DataError(
                f"Column {column.name!r} has a missing value or a label that the model has not "
                f"seen in {len(unknown)} rows, such as {unknown.iloc[0]!r}."
            )
        blocks.append(np.eye(len(column.levels))[codes])
    return np.hstack(blocks)


def with_declared_categories(data: pd.DataFrame, covariates: Covariates) -> pd.DataFrame:
    """The table, with the columns that a formula wraps in C() made categories."""
    declared = declared_categories(str(covariates)) if is_formula(data, covariates) else ()
    return data.astype(dict.fromkeys(declared, "category")) if declared else data


def _varies(values: Floats) -> bool:
    rounding = 1e-13 * abs(values[0])
    return bool(abs(values[-1] - values[0]) > rounding or np.ptp(values) > rounding)


def _take(x: Floats, columns: list[int]) -> Floats:
    return x if len(columns) == x.shape[1] else x.T[columns].T


def _terms(column: Column) -> list[_Term]:
    if column.levels is None:
        return [(str(column.name), column.values, False)]
    count = len(column.levels)
    return [
        (
            f"{column.name}={as_text(level)}",
            (column.values == i) * 1.0,
            count > 2 and i == count - 1,
        )
        for i, level in enumerate(column.levels)
        if count != 2 or i == 1
    ]


def is_formula(data: pd.DataFrame, covariates: Covariates) -> bool:
    """Whether `covariates` is a formula, and not one column name or a list of them."""
    return isinstance(covariates, str) and covariates not in getattr(data, "columns", ())
