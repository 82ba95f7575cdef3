"""Read a table for causal discovery, where every column is a variable."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..arrays import Floats, Ints, rough_order
from ..errors import DataError
from . import Column, check_names, read_column
from .names import preview

Data: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame]
"""One table, or the completed tables that `cc.mice` returns."""

MIN_ROWS = 10
FEW_VALUES = 5
"""A numeric column with no more values than this can be cross-tabulated."""


@dataclass(frozen=True)
class Table:
    """Checked columns. One that takes two values is a category, however it was coded."""

    source: pd.DataFrame
    rows: Ints
    """The positions in `source` of the rows that the columns hold."""
    columns: list[Column]

    def take(self, rows: Ints, variables: Sequence[int] | Ints | None = None) -> "Table":
        """These rows, of all the variables or only some."""
        columns = self.columns if variables is None else [self.columns[j] for j in variables]
        return Table(
            self.source, self.rows[rows], [replace(c, values=c.values[rows]) for c in columns]
        )

    @cached_property
    def widths(self) -> Ints:
        """How many terms each variable has in a regression."""
        return np.array([len(c.levels) - 1 if c.levels else 1 for c in self.columns])

    @cached_property
    def terms(self) -> Floats:
        """One row per term, centred and of length 1. A constant is all 0."""
        terms = np.concatenate([_terms(column) for column in self.columns])
        terms -= terms[:, :1].copy()  # Makes a constant exactly zero, which its mean may not.
        terms -= terms.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.vecdot(terms, terms))
        terms *= 1 / np.where(lengths > 0, lengths, 1)[:, None]
        return terms

    @cached_property
    def correlation(self) -> Floats:
        """The correlations of the terms."""
        return self.terms @ self.terms.T

    @cached_property
    def padded_correlation(self) -> Floats:
        """The same with a last term that is always zero, so that lists of terms can be padded."""
        padded = np.zeros(np.add(self.correlation.shape, 1))
        padded[:-1, :-1] = self.correlation
        return padded

    @cached_property
    def term_positions(self) -> Ints:
        """Row j has the positions of the terms of variable j, and then padding."""
        widths, step = self.widths[:, None], np.arange(self.widths.max())
        return np.where(step < widths, widths.cumsum(axis=0) - widths + step, widths.sum())

    def terms_of(self, variable: int) -> Floats:
        """The rows of `terms` that belong to one variable."""
        first = self.term_positions[variable, 0]
        return self.terms[first : first + self.widths[variable]]

    def quantiles(self, variable: int) -> Floats:
        """Each row's rank in one variable, scaled to lie between 0 and 1. Ties share a rank."""
        return _twice_rank(self.columns[variable].values) / (2 * len(self.rows))

    def normal_scores(self, variable: int) -> Floats:
        """The standard normal values that have those quantiles."""
        if variable not in self._scores:
            ranks = _twice_rank(self.columns[variable].values)
            self._scores[variable] = _normal_grid(len(ranks)).take(ranks)
        return self._scores[variable]

    @cached_property
    def _scores(self) -> dict[int, Floats]:
        return {}


def _twice_rank(values: Floats) -> Ints:
    """1, 3, 5, ... from the smallest value up. Tied values get the mean of theirs."""
    order, ranks = rough_order(values), np.empty(len(values), dtype=np.intp)
    ascending = values.take(order)
    if (ascending[1:] > ascending[:-1]).all():
        ranks[order] = np.arange(1, 2 * len(values), 2)
        return ranks
    exact = ascending.argsort(kind="stable")  # Quick, since they are all but sorted.
    ends = np.flatnonzero(np.diff(ascending.take(exact), prepend=-np.inf, append=np.inf))
    ranks[order.take(exact)] = (ends[1:] + ends[:-1]).repeat(np.diff(ends))
    return ranks


@lru_cache(maxsize=8)
def _normal_grid(rows: int) -> Floats:
    return ndtri(np.arange(2 * rows) / (2 * rows))


def as_tables(data: Data) -> list[pd.DataFrame]:
    """The one table, or the imputed ones, as a list."""
    several = isinstance(data, Sequence) and len(data) and isinstance(data[0], pd.DataFrame)
    frames: list[pd.DataFrame] = list(data) if several else [data]
    for frame in frames:
        check_names(frame)
        if len(frame) != len(frames[0]) or not frame.columns.equals(frames[0].columns):
            raise DataError("Imputed tables must all have the same rows and columns.")
    return frames


def read_table(data: pd.DataFrame, *, allow_missing: bool, max_levels: int) -> Table:
    """Apply the input rules to every column."""
    check_names(data, variable=(names := data.columns.tolist()))
    if data.shape[1] < 2 or len(data) < MIN_ROWS:
        raise DataError(
            f"The table has {len(data)} rows and {data.shape[1]} columns. Tests of independence "
            f"need at least {MIN_ROWS} rows and 2 columns."
        )
    columns = [_read_variable(data, name, allow_missing, max_levels) for name in names]
    table = Table(data, np.arange(len(data)), columns)
    _check_collinear(table)
    return table


def few_values(column: Column, most: int = FEW_VALUES) -> Floats | None:
    """The distinct values of a column, or None if it has more than `most`."""
    if len({v for v in column.values[: 3 * most].tolist() if v == v}) > most:
        return None  # The first rows nearly always settle it, which saves sorting the rest.
    values = np.unique(column.values)
    values = values[~np.isnan(values)]
    return values if len(values) <= most else None


def _as_category(column: Column, values: Floats) -> Column:
    """The column as a category with these values."""
    codes = np.where(np.isnan(column.values), np.nan, np.searchsorted(values, column.values))
    return Column(column.name, codes, tuple(values.tolist()))


def as_categories(table: Table, max_levels: int) -> Table:
    """The table with every column as a category, to be cross-tabulated."""
    columns = []
    for column in table.columns:
        values = few_values(column, max_levels)
        if values is None:
            raise DataError(
                f"A contingency table needs categories, and column {column.name!r} has over "
                f"{max_levels} values. Use test='mixed', group it with pd.qcut(), or raise "
                "max_levels=."
            )
        columns.append(column if column.levels else _as_category(column, values))
    return replace(table, columns=columns)


def _read_variable(
    data: pd.DataFrame, name: Hashable, allow_missing: bool, max_levels: int
) -> Column:
    column = read_column(data, name, incomplete=True, max_levels=max_levels, copy=False)
    if not allow_missing and (absent := np.count_nonzero(np.isnan(column.values))):
        raise DataError(
            f"Column {name!r} is missing in {absent} of {len(data)} rows. Drop them with dropna(), "
            "pass the result of cc.mice() in place of the table, or give missing='testwise' to run "
            "each test on the rows that it can use."
        )
    values = few_values(column, most=2)
    if values is not None and len(values) < 2:
        raise DataError(
            f"Column {name!r} is {'constant' if len(values) else 'missing'} in all {len(data)} "
            "rows, so it cannot depend on anything. Leave it out."
        )
    return column if values is None or column.levels else _as_category(column, values)


def _terms(column: Column) -> Floats:
    if column.levels is None or len(column.levels) == 2:
        return column.values[None]
    return (column.values == np.arange(1, len(column.levels))[:, None]) * 1.0


def _check_collinear(table: Table) -> None:
    """Refuse a column that others determine: given them, it is independent of its true effects."""
    if np.isnan(table.correlation).any():
        complete = ~np.isnan(np.array([column.values for column in table.columns])).any(axis=0)
        if complete.sum() < MIN_ROWS:
            return
        table = table.take(np.flatnonzero(complete))
    correlation, rows = table.correlation, len(table.rows)
    owner = np.repeat(np.arange(len(table.columns)), table.widths)
    varies = correlation.diagonal() > 0
    if rows > len(owner) + min(len(owner), 20):
        if np.linalg.eigvalsh(correlation)[0] > 1e-11:
            return
        sizes, directions = np.linalg.eigh(correlation)
        null = directions[:, sizes <= 1e-11] * varies[:, None]
        involved = np.unique(owner[np.abs(null).max(axis=1, initial=0) > 1e-5])
        # Two categories may share a level by chance. The fault is a variable with nothing its own.
        ranks = [np.linalg.matrix_rank(null[owner == j], tol=1e-5) for j in involved]
        if not np.any(ranks == table.widths[involved]):
            return
    else:  # So few rows are collinear by chance, and only a copy of a measurement is a fault.
        numeric = np.array([column.levels is None for column in table.columns])[owner]
        copies = (np.abs(correlation) > 1 - 1e-11) & np.outer(numeric, numeric)
        involved = owner[copies.sum(axis=1) > 1]
    if len(involved):
        names = [table.columns[j].name for j in involved]
        raise DataError(
            f"The {len(names)} columns {preview(names, 12)} are collinear: one is fixed "
            "by the others, as a total, a change or a recoding is. Leave out the derived one."
        )
