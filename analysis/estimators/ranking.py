"""How well scores rank hallucinations above the rest: AUROC, PR-AUC and correlations.

Scores come as `dense_ranks`, so that one sort serves every labeler. An answer that a figure leaves
out has the weight zero.
"""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
import scipy

from analysis.estimators.estimate import Estimate, Floats, Ints, Mask, Z
from analysis.estimators.linearised import Linear, UndefinedError, Units, effective_count, mean
from analysis.estimators.unweighted import wilson

CHANCE = 0.5
_FEW = 30
"""With fewer answers than this in a class, or in error, influences alone understate the doubt."""


def dense_ranks(scores: Floats | Ints) -> Ints:
    """Number the distinct scores from 0 upwards.

    >>> dense_ranks(np.array([0.7, 0.1, 0.7, 2.0])).tolist()
    [1, 0, 1, 2]
    """
    return np.asarray(np.unique(scores, return_inverse=True)[1], dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Answers with a score, a class and a weight."""

    ranks: Ints
    positive: Mask
    weights: Floats
    sampled: int = 0
    """How many of the answers, the last ones, have their class from a sample."""

    def auroc(self) -> Linear:
        """The weighted Mann-Whitney statistic, with ties as one half."""
        totals = self._totals()
        negative, positive = totals.T
        beaten = (np.cumsum(negative) - negative / 2) / negative.sum()
        beating = 1 - (np.cumsum(positive) - positive / 2) / positive.sum()
        value = float(positive @ beaten / positive.sum())
        slopes = (np.column_stack([beating, beaten]) - value) / totals.sum(axis=0)
        return self._linear(value, slopes)

    def pr_auc(self) -> Linear:
        """Average precision: a step at each distinct score, with no interpolation."""
        totals = self._totals()[::-1]
        flagged = np.maximum(np.cumsum(totals.sum(axis=1)), np.finfo(float).tiny)
        precision = np.cumsum(totals[:, 1]) / flagged
        positives = totals[:, 1].sum()
        recall_step = totals[:, 1] / positives
        value = float(recall_step @ precision)
        # An answer is flagged at its own score and at every lower one, and moves each precision.
        pull = (recall_step / flagged)[::-1]
        precision = precision[::-1]
        of_negative = -np.cumsum(pull * precision)
        of_positive = of_negative + np.cumsum(pull) + (precision - value) / positives
        return self._linear(value, np.column_stack([of_negative, of_positive]))

    def auroc_within(self, blocks: Ints) -> Linear:
        """AUROC over the pairs of answers that share a block, such as a question or a length."""
        levels = int(self.ranks.max(initial=0)) + 1
        keys, ranks = np.unique(blocks * levels + self.ranks, return_inverse=True)
        inner = replace(self, ranks=ranks)
        self._totals()
        totals, block = inner._by_rank(), dense_ranks(keys // levels)
        of_block = np.column_stack([np.bincount(block, column) for column in totals.T])
        pairs = float(of_block[:, 0] @ of_block[:, 1])
        if not pairs:
            raise UndefinedError("no failure has another answer to be compared with")
        before = np.cumsum(of_block, axis=0) - of_block
        below, held = np.cumsum(totals, axis=0) - totals / 2 - before[block], of_block[block]
        value = float(totals[:, 1] @ below[:, 0] / pairs)
        concordant = np.column_stack([held[:, 1] - below[:, 1], below[:, 0]])
        return inner._linear(value, (concordant - value * held[:, ::-1]) / pairs)

    def in_mixed_block(self, blocks: Ints) -> Mask:
        """The answers whose block holds both classes, on which `auroc_within` rests."""
        held = (np.bincount(blocks, each) > 0 for each in self._class_weights())
        return np.asarray(np.logical_and(*held)[blocks] & (self.weights > 0))

    def prevalence(self) -> Linear:
        """The share of hallucinations, which is the PR-AUC of a score that knows nothing."""
        found = mean(self.positive.astype(np.float64), self.weights)
        return replace(found, flips=self._flips(1 / self.weights.sum()))

    def auroc_interval(self, units: Units, figure: Linear | None = None) -> Estimate:
        """On the logit scale; where little is known, it also spans Newcombe's (2006) interval."""
        found = units.logit_interval(figure or self.auroc())
        counts = list(map(effective_count, self._class_weights()))
        misranked = min(found.value, 1 - found.value) * min(counts)
        if min(counts) >= _FEW and misranked >= 3:
            return found
        return found.spanning([_newcombe(found.value, *counts)])

    def pr_auc_interval(self, units: Units) -> Estimate:
        """On the logit scale; where little is known, it also spans a binomial interval."""
        found = units.logit_interval(self.pr_auc())
        negatives, positives = map(effective_count, self._class_weights())
        if min(negatives, positives) >= _FEW and (1 - found.value) * positives >= 3:
            return found
        return found.spanning([wilson(found.value * positives, positives)])

    def _class_weights(self) -> tuple[Floats, Floats]:
        return self.weights * ~self.positive, self.weights * self.positive

    def _by_rank(self) -> Floats:
        size = 2 * (int(self.ranks.max(initial=0)) + 1)
        totals = np.bincount(2 * self.ranks + self.positive, self.weights, size)
        return np.asarray(totals, dtype=np.float64).reshape(-1, 2)

    def _totals(self) -> Floats:
        """Weights as distinct scores x (negative, positive), if they allow a ranking."""
        totals = self._by_rank()
        negatives, positives = totals[:, 0].any(), totals[:, 1].any()
        if not (negatives or positives):
            raise UndefinedError("no answer has both a score and a class")
        if not (negatives and positives):
            which = "every" if positives else "no"
            raise UndefinedError(f"one class only, as {which} answer is a failure")
        if np.count_nonzero(totals[:, 0] + totals[:, 1]) == 1:
            raise UndefinedError("the score is constant")
        return totals

    def _linear(self, value: float, slopes: Floats) -> Linear:
        of_sampled = slopes[self.ranks[len(self.ranks) - self.sampled :]]
        flips = self._flips(of_sampled[:, 1] - of_sampled[:, 0])
        return Linear(value, self.weights * slopes.ravel()[2 * self.ranks + self.positive], flips)

    def _flips(self, towards_positive: Floats | float) -> Floats | float:
        if not self.sampled:
            return 0.0
        last = slice(-self.sampled, None)
        signs = np.where(self.positive[last], -1.0, 1.0)
        return np.asarray(self.weights[last] * signs * towards_positive)


def changes(
    first: Linear, second: Linear, chances: tuple[Linear | float, Linear | float] = (CHANCE, CHANCE)
) -> dict[str, tuple[Linear, Linear]]:
    """The three ways to state a change from `first` to `second`, each as (top, bottom)."""
    margin = first - chances[0]
    return {
        "relative_to_first": (second - first, first),
        "relative_to_second": (second - first, second),
        "margin_lost": (margin - (second - chances[1]), margin),
    }


def pearson(first: Floats, second: Floats, weights: Floats) -> Linear:
    return _correlation(first, second, weights)[0]


def spearman(first: Ints, second: Ints, weights: Floats) -> Linear:
    """Spearman's rho of two sets of dense ranks, with ties at their mean rank."""
    grades = [_below(ranks, weights) for ranks in (first, second)]
    plain, slopes = _correlation(grades[0], grades[1], weights)
    # An answer also moves the rank of every answer above it.
    moved = sum(-_below(ranks, each) for ranks, each in zip((first, second), slopes, strict=True))
    return Linear(plain.value, plain.influence + weights * moved)


def _below(ranks: Ints, weights: Floats) -> Floats:
    totals = np.bincount(ranks, weights)
    return np.asarray((np.cumsum(totals) - totals / 2)[ranks], dtype=np.float64)


def _correlation(first: Floats, second: Floats, weights: Floats) -> tuple[Linear, list[Floats]]:
    """Pearson's r, and its derivatives by each of the two values of each answer."""
    used = weights > 0
    if not used.any():
        raise UndefinedError("no answer has both values")
    shares, scaled, deviations = weights / weights.sum(), [], []
    for values in (first, second):
        kept = values[used]
        if kept.min() == kept.max():
            raise UndefinedError("one of the two is constant")
        centred = np.where(used, values, 0.0) / (size := float(np.abs(kept).max()))
        centred -= shares @ centred
        deviation = sqrt(shares @ centred**2)
        scaled.append(centred / deviation)
        deviations.append(deviation * size)
    a, b = scaled
    value = float(shares @ (a * b))
    slopes = [shares * (b - value * a) / deviations[0], shares * (a - value * b) / deviations[1]]
    return Linear(value, shares * (a * b - value * (a**2 + b**2) / 2)), slopes


def _newcombe(value: float, negatives: float, positives: float) -> Estimate:
    """The AUROCs within 1.96 of their own standard errors of `value` (Newcombe's method 5)."""
    others = (negatives + positives) / 2 - 1

    def excess(at: float) -> float:
        shape = 1 + others * ((1 - at) / (2 - at) + at / (1 + at))
        return (value - at) ** 2 - Z**2 * at * (1 - at) * shape / (negatives * positives)

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low, high = (
        float(scipy.optimize.brentq(excess, inside, end)) if excess(end) > 1e-15 else end
        for end in (0.0, 1.0)
    )
    return Estimate(value, low, high)
