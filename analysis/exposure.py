"""Which labels a labeler may have been shaped by, and so cannot be judged on."""

import numpy as np

from analysis.basis import Basis
from analysis.estimators.estimate import Mask


def unseen_answers(basis: Basis) -> dict[str, Mask]:
    """For each labeler that may have seen labels which count, the answers that it cannot have."""
    data, counted, found = basis.data, basis.evidence.rows, {}
    first, sealed = data.first_events, data.sample.loc[data.sample["holdout"], "row"]
    for name, labeler in data.labelers.items():
        if not labeler.labels_before:
            continue
        unseen = np.ones(len(data.answers), dtype=bool)
        unseen[first.loc[first["event"] <= labeler.labels_before, "row"].tolist()] = False
        if name not in data.made_after_unsealing:
            unseen[sealed] = True
        if learned := labeler.settings.get("learned_from"):
            unseen &= ~data.answers["id"].isin(learned).to_numpy()
        # A metric has only a threshold to tune, so all the labels are better than none.
        only_choice = labeler.kind == "metric" and not unseen[counted].any()
        if not (unseen[counted].all() or only_choice):
            found[name] = unseen
    return found
