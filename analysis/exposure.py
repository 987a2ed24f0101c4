"""Which labels a labeler may have been shaped by, and so cannot be judged on."""

import numpy as np

from analysis.basis import Basis
from analysis.estimators.estimate import Mask


def unseen_answers(basis: Basis) -> dict[str, Mask]:
    """For each labeler that may have seen labels which count, a mask of those it cannot have."""
    data, counted, found = basis.data, basis.evidence.rows, {}
    for name, labeler in data.labelers.items():
        if not len(seen := data.seen.get(name, ())):
            continue
        unseen = np.ones(len(data.answers), dtype=bool)
        unseen[seen] = False
        # A metric has only a threshold to tune, so all the labels are better than none.
        only_choice = labeler.kind == "metric" and not unseen[counted].any()
        if not (unseen[counted].all() or only_choice):
            found[name] = unseen
    return found
