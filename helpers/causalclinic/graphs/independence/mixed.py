"""The default test, for any mixture of numbers and categories. Dependence must pass two hurdles.

Wilks' test asks whether x and y are still correlated after a linear regression on the given
variables. It needs only the correlation matrix, but skew, curves and unequal variances fool it.
The generalised covariance measure (Shah and Peters, 2020) allows for those, but rare events fool
it. The p-value is the larger of the two, so it is valid whenever either is. That pairing is ours.
"""

from .answers import Method
from .covariance_measure import covariance_measure
from .shortcuts import beyond_doubt
from .wilks import wilks

MIXED = Method(
    "mixed", wilks, lambda table, _: table.widths.mean() ** 2, covariance_measure, beyond_doubt
)
