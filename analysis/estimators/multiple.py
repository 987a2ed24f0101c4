"""The price of making many comparisons."""

import numpy as np

from analysis.estimators.estimate import Floats


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjusted p-values: the kth smallest of m times m - k + 1, kept rising."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)[np.argsort(order)]
