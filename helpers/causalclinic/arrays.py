"""The arrays that the library passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # Always float64, which NumPy's stubs spell differently in each release.
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def take_rows(x: Floats, rows: Bools) -> Floats:
    """x[rows], keeping each column contiguous in memory, which makes a regression twice as fast."""
    return x.T.compress(rows, axis=1).T


def part_of(weights: Floats | None, rows: Bools) -> Floats | None:
    """The weights of these rows, if there are any."""
    return None if weights is None else weights[rows]


def rough_order(values: Floats) -> Ints:
    """A quicker argsort that may swap near-ties: each value's last bits carry its position."""
    bits = (1 << len(values).bit_length()) - 1
    tagged = values.view(np.int64) & ~bits
    tagged |= np.arange(len(values))
    tagged.view(float).sort()
    return tagged & bits
