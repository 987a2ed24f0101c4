"""The plain figures of a set of labels, with the intervals that suit a simple random sample."""

from math import nan, sqrt

import numpy as np
from scipy.special import ndtri

from analysis.estimators.estimate import TAILS, Codes, Estimate, Ints
from analysis.estimators.metrics import Confusion
from study.consensus import CORRECT, INCORRECT

Z = float(ndtri(TAILS[1]))


def plain_confusion(flags: Codes, rows: Ints, outcomes: Codes) -> Confusion:
    """Counts over the `rows` that have a verdict and a consensus that is not a refusal."""
    usable = (flags[rows] >= 0) & ((outcomes == CORRECT) | (outcomes == INCORRECT))
    return Confusion.of_answers(flags[rows][usable] > 0, outcomes[usable] == INCORRECT)


def plain_rate(outcomes: Codes) -> Estimate:
    wrong = int((outcomes == INCORRECT).sum())
    return wilson(wrong, wrong + int((outcomes == CORRECT).sum()))


def wilson(successes: float, trials: float) -> Estimate:
    """A proportion with Wilson's (1927) score interval."""
    if not trials:
        return Estimate()
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return Estimate(successes / trials, max(centre - half, 0.0), min(centre + half, 1.0))


def plain_metrics(confusion: Confusion) -> dict[str, Estimate]:
    """Wilson intervals, F1's through the Jaccard index, and a delta-method one for kappa."""
    tp, fp, fn, tn = map(float, confusion)
    jaccard = wilson(tp, tp + fp + fn)
    return {
        "precision": wilson(tp, tp + fp),
        "recall": wilson(tp, tp + fn),
        "f1": Estimate(*(2 * j / (1 + j) for j in (jaccard.value, jaccard.low, jaccard.high))),
        "accuracy": wilson(tp + tn, tp + fp + fn + tn),
        "kappa": _kappa(tp, fp, fn, tn),
    }


def _kappa(tp: float, fp: float, fn: float, tn: float) -> Estimate:
    counts = np.array([tp, fp, fn, tn])
    step = 1e-5
    kappas = Confusion(*(counts + step * np.eye(5, 4, k=-1)).T).metrics()["kappa"]
    value = float(kappas[0])
    # Kappa does not change with the scale of the counts, so they can be treated as Poisson.
    half = Z * sqrt(counts @ ((kappas[1:] - value) / step) ** 2) if counts.any() else nan
    return Estimate(value, *np.clip([value - half, value + half], -1, 1).tolist())
