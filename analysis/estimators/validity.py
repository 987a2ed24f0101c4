"""The failure rate, and a labeler's flags against the truth. A failure is 1, and a pass is 0."""

from dataclasses import replace
from functools import partial

import numpy as np

from analysis.estimators.estimate import Floats
from analysis.estimators.figures import Figure, Figures, kappa, mean, quotient, share
from analysis.estimators.unweighted import of_class

METRICS = ("precision", "recall", "f1", "accuracy", "kappa")
RATE = "hallucination_rate"


def rate(truth: Floats) -> Figures:
    return {RATE: mean(truth)}


def validity(truth: Floats, flags: Floats) -> Figures:
    """Precision is TP / (TP + FP), recall TP / (TP + FN), and specificity TN / (TN + FP)."""

    def of(figure: Figure, place: int, label: int) -> Figure:
        return replace(figure, library=partial(of_class, place, label, truth, flags))

    return {
        "precision": of(quotient(truth * flags, flags), 0, label=1),
        "recall": of(quotient(truth * flags, truth), 1, label=1),
        "f1": of(quotient(2 * truth * flags, truth + flags), 2, label=1),
        "accuracy": mean(1 - abs(truth - flags)).by_scikit_learn("accuracy_score", truth, flags),
        "kappa": kappa(truth, flags),
        "specificity": of(quotient((1 - truth) * (1 - flags), 1 - truth), 1, label=0),
    }


def confusion(truth: Floats, flags: Floats) -> Figures:
    """True and false positives and negatives, as shares of the answers judged."""
    return {
        "tp": mean(truth * flags),
        "fp": mean((1 - truth) * flags),
        "fn": mean(truth * (1 - flags)),
        "tn": mean((1 - truth) * (1 - flags)),
    }


def errors(truth: Floats, flags: Floats) -> Figures:
    judged = ~np.isnan(truth + flags)
    return {
        "error_rate": share(truth != flags, judged),
        "false_positive_rate": share(flags == 1, judged & (truth == 0)),
        "false_negative_rate": share(flags == 0, judged & (truth == 1)),
    }
