"""The price of making many comparisons."""

from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values: the kth smallest of m times m - k + 1, kept rising."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1.0)[np.argsort(order)].round(12).tolist())
