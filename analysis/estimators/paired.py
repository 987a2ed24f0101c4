"""The change in a share between two conditions on the same questions."""

from math import sqrt

from analysis.estimators.estimate import Estimate, Mask, Z


def share_change(before: Mask, after: Mask) -> Estimate:
    """With Bonett and Price's (2012) interval, which keeps its width when no answer changes.

    Each pair must come from a question of its own.
    """
    if not len(before):
        return Estimate()
    gained, lost, size = int((after & ~before).sum()), int((before & ~after).sum()), len(before)
    up, down, value = (gained + 1) / (size + 2), (lost + 1) / (size + 2), (gained - lost) / size
    half = Z * sqrt((up + down - (up - down) ** 2) / (size + 2))
    low, high = min(up - down - half, value), max(up - down + half, value)
    return Estimate(value, max(low, -1.0), min(high, 1.0))
