"""A labeler's classes against the true ones. Values are the classes' places, from 0."""

from functools import partial

import numpy as np

from analysis.estimators.estimate import Floats, ratio
from analysis.estimators.figures import Figure, Figures, kappa, share, within
from analysis.estimators.unweighted import scikit_learn
from analysis.estimators.validity import retrieval


def validity_classes(truth: Floats, said: Floats) -> Figures:
    """Accuracy, Cohen's kappa, and the mean F1 of the classes that either side uses."""
    both = ~np.isnan(truth + said)
    places = np.union1d(truth[both], said[both])[:, None]
    true, given = (1.0 * ((each == places) & both) for each in (truth, said))

    def macro_f1(sums: Floats) -> Floats:
        scores = ratio(*np.split(sums, 2))
        return ratio(np.nansum(scores, axis=0), (~np.isnan(scores)).sum(axis=0))

    terms = np.vstack([2 * true * given, true + given])
    library = partial(scikit_learn, "f1_score", truth, said, average="macro")
    return {
        "accuracy": share(truth == said, both).by_scikit_learn("accuracy_score", truth, said),
        "kappa": kappa(truth, said),
        "macro_f1": Figure(terms, macro_f1, (both,), library=library),
    }


def one_class(truth: Floats, said: Floats, place: float) -> Figures:
    """Precision, recall and F1 of one class against the rest."""
    return retrieval(*(within(1.0 * (each == place), ~np.isnan(each)) for each in (truth, said)))


def confusion_entry(truth: Floats, said: Floats, true: float, given: float) -> Figures:
    """The share of the answers judged that are of one class and were given another."""
    return {"share": share((truth == true) & (said == given), ~np.isnan(truth + said))}
