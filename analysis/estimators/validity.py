"""The failure rate, and a labeler's flags against the truth. A failure is 1, and a pass is 0."""

from dataclasses import replace
from functools import partial

import numpy as np

from analysis.estimators.estimate import Floats
from analysis.estimators.figures import Figures, kappa, mean, quotient, share
from analysis.estimators.unweighted import of_class

RATE = "hallucination_rate"


def rate(truth: Floats, name: str = RATE) -> Figures:
    return {name: mean(truth)}


def validity(truth: Floats, flags: Floats) -> Figures:
    """Those of `retrieval`, accuracy, Cohen's kappa, and specificity, which is TN / (TN + FP)."""
    specificity = quotient((1 - truth) * (1 - flags), 1 - truth)
    return retrieval(truth, flags) | {
        "accuracy": mean(1 - abs(truth - flags)).by_scikit_learn("accuracy_score", truth, flags),
        "kappa": kappa(truth, flags),
        "specificity": replace(specificity, library=partial(of_class, 1, 0, truth, flags)),
    }


def retrieval(truth: Floats, flags: Floats) -> Figures:
    """Precision is TP / (TP + FP), recall TP / (TP + FN), and F1 their harmonic mean."""
    found = {
        "precision": quotient(truth * flags, flags),
        "recall": quotient(truth * flags, truth),
        "f1": quotient(2 * truth * flags, truth + flags),
    }
    return {
        metric: replace(figure, library=partial(of_class, place, 1, truth, flags))
        for place, (metric, figure) in enumerate(found.items())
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
