"""Intervals by linearisation: a figure carries each answer's influence on it.

The variance has two parts. Questions are a sample of the questions one could ask, and answers to
one question move together. Where only a stratified sample has labels, drawing it adds the second
(two-phase sampling: Särndal, Swensson and Wretman, 1992, chapter 9).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan, nan, sqrt, tanh

import numpy as np
import scipy

from analysis.estimators.estimate import TAILS, Estimate, Floats, Ints, Z
from analysis.estimators.figures import UNBOUNDED, Limits
from analysis.estimators.unweighted import wilson

_NEGLIGIBLE = 1e-12
_FEWEST_DEGREES = 3.0


class UndefinedError(Exception):
    """A figure does not exist for these answers; the message says why."""


@dataclass(frozen=True, eq=False)
class Linear:
    """A value, and per unit its weight times the value's derivative by that weight."""

    value: float
    influence: Floats
    flips: Floats | float = 0.0
    """Per sampled unit, how the value would move if it had the other class."""

    def __add__(self, other: "Linear | float") -> "Linear":
        if isinstance(other, Linear):
            flips = self.flips + other.flips
            return Linear(self.value + other.value, self.influence + other.influence, flips)
        return Linear(self.value + other, self.influence, self.flips)

    def __sub__(self, other: "Linear | float") -> "Linear":
        return self + other * -1.0

    def __mul__(self, factor: float) -> "Linear":
        return Linear(self.value * factor, self.influence * factor, self.flips * factor)


def mean(values: Floats, weights: Floats | None = None) -> Linear:
    """The weighted mean. A value with weight zero may be anything finite."""
    weights = np.ones(len(values)) if weights is None else weights
    total = weights.sum()
    if not total:
        raise UndefinedError("no answer to compute it on")
    value = float(weights @ values / total)
    return Linear(value, weights * (values - value) / total)


def of_shares(
    figure: Callable[[Floats], Mapping[str, Floats]], classes: Ints, weights: Floats, width: int
) -> dict[str, Linear]:
    """Any smooth functions of the shares of `width` classes, given as .. x classes."""
    totals = np.bincount(classes, weights, minlength=width)
    if not totals.sum():
        raise UndefinedError("no answer to compute it on")
    shares, step = totals / totals.sum(), 1e-7
    moved = shares + step * np.vstack([np.zeros(width), np.eye(width) - shares])
    scaled = weights / totals.sum()
    return {
        name: Linear(float(each[0]), ((each[1:] - each[0]) / step)[classes] * scaled)
        for name, each in figure(moved).items()
    }


@dataclass(frozen=True, eq=False)
class Units:
    """The answers that influences refer to. Those of a stratified sample come last."""

    questions: Ints
    """Each unit's question, numbered from 0."""
    strata: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """Each sampled unit's stratum."""
    taken: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """Per stratum, the size of its sample, which a subgroup holds only a part of."""
    sizes: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """Per stratum, the number of its answers."""

    @cached_property
    def question_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.questions)))

    @cached_property
    def _doubt(self) -> Floats:
        """Each stratum gets the variance of one more label that goes against the rest.

        A stratum whose labels all agree would otherwise pass for certain, and it is often the
        largest. This is the sampled units' share of that label.
        """
        unseen = 1 - self.taken[self.strata] / self.sizes[self.strata]
        return np.asarray(unseen / np.bincount(self.strata)[self.strata])

    def variance(self, figure: Linear) -> float:
        return self._spread(figure)[0]

    def interval(self, figure: Linear, limits: Limits = UNBOUNDED, tests: int = 1) -> Estimate:
        """A symmetric interval; with `tests`, one of so many that hold together (Bonferroni)."""
        half = self._half_width(figure, tests)
        low, high = np.clip([figure.value - half, figure.value + half], *limits).tolist()
        return Estimate(figure.value, low, high)

    def logit_interval(self, figure: Linear) -> Estimate:
        """For a figure between 0 and 1. At either end it has no width."""
        value = min(max(figure.value, 0.0), 1.0)
        if value * (1 - value) < _NEGLIGIBLE:
            return Estimate.exact(value)
        half = self._half_width(figure) / (value * (1 - value))
        ends = scipy.special.logit(value) + np.array([-half, half])
        return Estimate(value, *scipy.special.expit(ends).tolist())

    def fisher_interval(self, figure: Linear) -> Estimate:
        """For a correlation."""
        value = min(max(figure.value, -1.0), 1.0)
        if 1 - value**2 < _NEGLIGIBLE:
            return Estimate.exact(value)
        centre, half = float(np.arctanh(value)), self._half_width(figure) / (1 - value**2)
        return Estimate(value, tanh(centre - half), tanh(centre + half))

    def share_interval(self, figure: Linear, trials: float) -> Estimate:
        """Wilson's interval at the effective sample size, which is at most `trials`."""
        value, variance = figure.value, self.variance(figure)
        if isnan(value):
            return Estimate()
        value = min(max(value, 0.0), 1.0)
        if variance > _NEGLIGIBLE**2 and 0 < value < 1:
            trials = min(trials, value * (1 - value) / variance)
        found = wilson(value * trials, trials)
        return Estimate(value, min(found.low, value), max(found.high, value))

    def ratio_interval(self, top: Linear, bottom: Linear) -> Estimate:
        """Fieller's (1954) interval, which has no ends where `bottom` may well be zero."""
        if abs(bottom.value) < _NEGLIGIBLE:
            return Estimate()
        value = top.value / bottom.value
        rest = top - bottom * value
        of_rest, degrees = self._spread(rest)
        of_bottom = self.variance(bottom)
        scale = _quantile(degrees) ** 2
        both = (self.variance(rest + bottom) - of_rest - of_bottom) / 2
        lead = bottom.value**2 - scale * of_bottom
        if not lead > 0:
            return Estimate(value)
        half = sqrt((scale * both) ** 2 + lead * scale * of_rest)
        return Estimate(value, *(value + (side - scale * both) / lead for side in (-half, half)))

    def _half_width(self, figure: Linear, tests: int = 1) -> float:
        variance, degrees = self._spread(figure)
        return _quantile(degrees, tests) * sqrt(variance)

    def _spread(self, figure: Linear) -> tuple[float, float]:
        """The variance, and its degrees of freedom: few if it rests on a handful of questions."""
        count = self.question_count
        if count < 2:
            return nan, nan
        squares = np.bincount(self.questions, figure.influence) ** 2
        plain = float(squares.sum())
        variance = plain * count / (count - 1)
        if len(self.strata):
            sampled = figure.influence[-len(self.strata) :]
            sums = np.bincount(self.strata, sampled, len(self.taken))
            own = np.bincount(self.strata, sampled**2, len(self.taken))
            unseen = (1 - self.taken / np.maximum(self.sizes, 1)) * (self.taken > 1)
            between = unseen / np.maximum(self.taken - 1, 1)
            drawing = float(between @ (self.taken * own - sums**2))
            variance = max(variance - float(unseen @ own), 0.0) + max(drawing, 0.0)
            variance += float(np.sum(self._doubt * figure.flips**2))
        # Satterthwaite's rule, from how much the questions' squared influences vary.
        scatter = float(squares @ squares) - plain**2 / count
        degrees = 2 * plain**2 / scatter if scatter > 0 else count
        return variance, min(max(degrees, _FEWEST_DEGREES), count - 1)


def effective_count(weights: Floats) -> float:
    """How many equally weighted answers are as precise as these (Kish, 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def _quantile(degrees: float, tests: int = 1) -> float:
    return max(float(scipy.special.stdtrit(degrees, 1 - TAILS[0] / tests)), Z)
