"""A labeler's classes against the true ones. Values are the classes' places, from 0."""

from functools import partial

import numpy as np

from analysis.estimators.estimate import Floats, ratio
from analysis.estimators.figures import Figure, Figures, kappa, share, within
from analysis.estimators.unweighted import scikit_learn
from analysis.estimators.validity import validity


def validity_classes(truth: Floats, said: Floats) -> Figures:
    """Accuracy, Cohen's kappa, and the mean F1 of the classes that either side uses."""
    both = ~np.isnan(truth + said)
    each = [one_class(truth, said, place)["f1"] for place in np.union1d(truth[both], said[both])]

    def macro_f1(weights: Floats) -> Floats:
        scores = np.array([figure.value(weights) for figure in each]).reshape(
            -1, *weights.shape[:-1]
        )
        return ratio(np.nansum(scores, axis=0), (~np.isnan(scores)).sum(axis=0))

    library = partial(scikit_learn, "f1_score", truth, said, average="macro")
    return {
        "accuracy": share(truth == said, both).by_scikit_learn("accuracy_score", truth, said),
        "kappa": kappa(truth, said),
        "macro_f1": Figure(macro_f1, (both,), library=library),
    }


def one_class(truth: Floats, said: Floats, place: float) -> Figures:
    """Precision, recall and F1 of one class against the rest."""
    found = validity(
        *(within((x == place).astype(np.float64), ~np.isnan(x)) for x in (truth, said))
    )
    return {metric: found[metric] for metric in ("precision", "recall", "f1")}


def confusion_entry(truth: Floats, said: Floats, true: float, given: float) -> Figures:
    """The share of the answers judged that are of one class and were given another."""
    return {"share": share((truth == true) & (said == given), ~np.isnan(truth + said))}
