"""The failure rate, and a labeler's flags against the truth. A failure is 1, and a pass is 0."""

import numpy as np

from analysis.estimators.estimate import Floats
from analysis.estimators.figures import Figures, kappa, mean, quotient, share

METRICS = ("precision", "recall", "f1", "accuracy", "kappa")
RATE = "hallucination_rate"


def rate(truth: Floats) -> Figures:
    return {RATE: mean(truth)}


def validity(truth: Floats, flags: Floats) -> Figures:
    """Precision is TP / (TP + FP), recall TP / (TP + FN), and specificity TN / (TN + FP)."""
    shares = {
        "precision": quotient(truth * flags, flags),
        "recall": quotient(truth * flags, truth),
        "f1": quotient(2 * truth * flags, truth + flags),
        "accuracy": mean(1 - abs(truth - flags)),
    }
    figures = {
        name: each.by_scikit_learn(f"{name}_score", truth, flags) for name, each in shares.items()
    }
    specificity = quotient((1 - truth) * (1 - flags), 1 - truth)
    specificity = specificity.by_scikit_learn("recall_score", 1 - truth, 1 - flags)
    return figures | {"kappa": kappa(truth, flags), "specificity": specificity}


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
