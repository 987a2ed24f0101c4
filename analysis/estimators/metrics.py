"""A labeler's metrics from its confusion counts. Hallucination is the positive class."""

from typing import NamedTuple

import numpy as np

from analysis.estimators.completion import Totals
from analysis.estimators.estimate import Floats, Mask, ratio

METRICS = ("precision", "recall", "f1", "accuracy", "kappa")
RATE = "hallucination_rate"


class Confusion(NamedTuple):
    """Counts, or arrays of them."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of_totals(cls, totals: Totals, flags: Mask, among: Mask | None = None) -> "Confusion":
        """Sum sub-cells by their flag. Refusals that are still a class have left the population."""
        among = np.ones_like(flags) if among is None else among
        flagged, passed = (flags & among) * 1.0, (~flags & among) * 1.0
        wrong, right = totals.incorrect, totals.correct
        return cls(wrong @ flagged, right @ flagged, wrong @ passed, right @ passed)

    @classmethod
    def of_answers(cls, flags: Mask, hallucinations: Mask) -> "Confusion":
        tn, fn, fp, tp = np.bincount(2 * flags + hallucinations, minlength=4).astype(np.float64)
        return cls(tp, fp, fn, tn)

    def metrics(self) -> dict[str, Floats]:
        """NaN where a metric does not exist.

        >>> round(float(Confusion(67, 24, 3, 106).metrics()["kappa"]), 3)
        0.723
        """
        tp, fp, fn, tn = self
        flagged, true, size = tp + fp, tp + fn, tp + fp + fn + tn
        return {
            "precision": ratio(tp, flagged),
            "recall": ratio(tp, true),
            "f1": ratio(2 * tp, flagged + true),
            "accuracy": ratio(tp + tn, size),
            "kappa": ratio(2 * (tp * tn - fp * fn), flagged * (fp + tn) + true * (fn + tn)),
        }

    def shares(self) -> dict[str, Floats]:
        return {name: ratio(count, sum(self)) for name, count in self._asdict().items()}


def difference(first: dict[str, Floats], second: dict[str, Floats]) -> dict[str, Floats]:
    return {name: first[name] - second[name] for name in first}


def hallucination_rate(totals: Totals, among: Mask | None = None) -> dict[str, Floats]:
    weights = np.ones(totals.correct.shape[-1]) if among is None else among * 1.0
    wrong = totals.incorrect @ weights
    return {RATE: ratio(wrong, wrong + totals.correct @ weights)}
