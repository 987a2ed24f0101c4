"""A figure's value with its interval."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import ceil, floor, isnan, nan
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int8]
Mask = NDArray[np.bool_]
Describes = Literal["questions", "answers"]
"""What an interval holds for: new questions like the study's, or the study's own answers."""

LEVEL = 0.95
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
Z = NormalDist().inv_cdf(TAILS[1])


@dataclass(frozen=True)
class Estimate:
    """NaN stands for a part that does not exist."""

    value: float = nan
    low: float = nan
    high: float = nan
    signs: tuple[float, float] = field(default=(1.0, 1.0), compare=False, repr=False, kw_only=True)
    """The shares of replicates that allow it to be zero or less, and zero or more."""

    @property
    def p_value(self) -> float:
        """1 minus the highest level at which the interval would leave out zero."""
        return min(2 * min(self.signs), 1.0)

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        signs = (float(not value > 1e-12), float(not value < -1e-12))
        return cls(value, value, value, signs=signs)

    @classmethod
    def from_replicates(
        cls,
        value: float,
        replicates: Floats,
        margin: float,
        limits: tuple[float, float],
        tail: float = TAILS[0],
    ) -> "Estimate":
        """Their central interval, extended to `value`, widened by `margin` and clipped."""
        ordered = np.sort(replicates)
        # Undefined replicates sort last. Each end is the replicate at or just beyond its quantile.
        last = int(ordered.searchsorted(nan)) - 1
        if last < 0:
            return cls(value)
        low, high = float(ordered[floor(tail * last)]), float(ordered[ceil((1 - tail) * last)])
        if not isnan(value):
            low, high = min(low, value), max(high, value)
        at_most = int(ordered.searchsorted(margin, side="right"))
        at_least = last + 1 - int(ordered.searchsorted(-margin))
        signs = ((at_most + 1) / (last + 2), (at_least + 1) / (last + 2))
        return cls(value, max(low - margin, limits[0]), min(high + margin, limits[1]), signs=signs)

    def spanning(self, others: Iterable["Estimate"]) -> "Estimate":
        """This value, with an interval that also holds the others' intervals."""
        every = (self, *others)
        ends = [end for each in every for end in (each.low, each.high) if not isnan(end)]
        signs = (max(each.signs[0] for each in every), max(each.signs[1] for each in every))
        return replace(self, low=min(ends), high=max(ends), signs=signs) if ends else self

    def widened(self, values: Floats, settled: Callable[[Ints], "Estimate"]) -> "Estimate":
        """Allow for open answers, which are not missing at random.

        They come in lots, and `values` (lots x choices) has the figure if one lot went one way.
        The interval spans those of `settled` where every lot raises, and lowers, the figure most.
        """
        corners = [settled(pulls(values, sign).argmax(axis=1)) for sign in (1, -1)]
        if isnan(self.value) or not any(isnan(each.low) for each in (self, *corners)):
            return self.spanning(corners)
        return Estimate(self.value)


def pulls(values: Floats, sign: int) -> Floats:
    """Values to maximise in one direction. Rounding lets equal ones tie, and NaN never wins."""
    return np.asarray(np.fmax(np.round(sign * values, 12), -np.inf))


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, and NaN where `bottom` is zero but for rounding."""
    return np.asarray(np.divide(top, np.where(np.abs(bottom) > 1e-12, bottom, nan)))
