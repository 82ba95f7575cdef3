"""Cross-tabulate x by y within each stratum of the given variables, for many questions at once."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ...inputs.variables import Table
from .answers import Answers, Tester, alike, in_parts

_FEW_CELLS = 128


def expected_counts(observed: Floats) -> tuple[Floats, Ints, Floats]:
    """The counts under independence, each stratum's degrees of freedom, and each test's sign."""
    by_x, by_y = observed.sum(axis=1), observed.sum(axis=0)
    expected = by_x[:, None] * (by_y / np.maximum(by_x.sum(axis=0), 1))
    df = np.maximum((by_x > 0).sum(axis=0) - 1, 0) * ((by_y > 0).sum(axis=0) - 1)
    signed = observed.shape[:2] == (2, 2) and observed.shape[3] == 1
    return expected, df, np.sign(observed[0, 0, :, 0] - expected[0, 0, :, 0]) * signed


def cross_tabulated(judge: Callable[[Floats], Answers], table: Table) -> Tester:
    """Set up a test on categories. `judge` gets counts with axes x, y, question and stratum."""
    codes = np.array([column.values for column in table.columns], dtype=np.int32)
    levels, rows = table.widths + 1, len(table.rows)
    # For each level and variable, the rows that have it, as the bits of 64-bit words.
    padded = np.pad(codes, [(0, 0), (0, -rows % 64)], constant_values=-1)
    packed = [np.packbits(padded == level, axis=1) for level in range(levels.max())]
    bits = np.stack(packed).view(np.uint64)

    def tester(x: Ints, y: Ints, given: Ints) -> Answers:
        variables = np.column_stack([given, x, y])
        answers = np.empty((3, len(x)))
        for group in alike(levels[variables]):
            shape = levels[variables[group[0]]].tolist()
            small = prod(shape) <= min(_FEW_CELLS, rows)
            cells = min(prod(shape[:-2]), rows) * shape[-2] * shape[-1]
            for part in in_parts(group, cells):
                if small:
                    pieces = in_parts(part, cells * bits.shape[2])
                    counts = np.vstack([_count_bits(bits, variables[q], shape) for q in pieces])
                else:
                    counts = np.array([_count(codes[v], shape, cells) for v in variables[part]])
                stacked = counts.reshape(len(part), -1, *shape[-2:]).transpose(2, 3, 0, 1)
                answers[:, part] = judge(np.ascontiguousarray(stacked, dtype=float))
        return Answers(*answers)

    return tester


def _count_bits(bits: NDArray[np.uint64], variables: Ints, shape: list[int]) -> Ints:
    """Cross-tabulate 64 rows at a stroke. The work grows with the cells, so they must be few."""
    members = _members(bits, variables, shape)
    return np.einsum("cqw->qc", np.bitwise_count(members), dtype=np.uint32)


def _members(bits: NDArray[np.uint64], variables: Ints, shape: list[int]) -> NDArray[np.uint64]:
    """The rows in each cell of each table: those in one cell of each half of its variables."""
    if not (half := len(shape) // 2):
        return bits[: shape[0]].take(variables[:, 0], axis=1)
    first = _members(bits, variables[:, :half], shape[:half])
    second = _members(bits, variables[:, half:], shape[half:])
    return (first[:, None] & second).reshape(-1, *second.shape[1:])


def _count(codes: NDArray[np.int32], shape: list[int], cells: int) -> Ints:
    """Cross-tabulate row by row. The last two variables are x and y."""
    stratum, possible = np.zeros_like(codes[0]), 1
    for values, count in zip(codes[:-2], shape, strict=False):
        stratum, possible = stratum * count + values, possible * count
        if possible > len(values):  # Number only the strata that occur: at most one to a row.
            stratum, possible = np.unique(stratum, return_inverse=True)[1], len(values)
    return np.bincount((stratum * shape[-2] + codes[-2]) * shape[-1] + codes[-1], minlength=cells)
