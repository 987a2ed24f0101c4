"""The answers that a labeler is surest of. No label has a say in that."""

import numpy as np
import pandas as pd

from analysis.estimators import Floats, Mask
from analysis.evidence.context import Context

SHARES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def surest(context: Context, labeler: str) -> list[Mask]:
    """For each of `SHARES` of the audited answers that it judged, a mask of all that are as sure.

    The masks hold later answers too. Ties are broken by a hash of the id. There are none if
    nothing says how sure it is.
    """
    data, judged = context.data, context.data.verdicts[labeler] >= 0
    inside = judged & context.gold.population & context.whole.members
    inside &= context.leakage.late.get(labeler, True)
    signs = [each for each in (_margin(context, labeler), _support(context, labeler)) if each.any()]
    if labeler in context.encoded.sampled or not (signs and inside.any()):
        return []
    chance = pd.util.hash_pandas_object(data.answers.filter(["id", "unit_id"]), index=False)
    ranks = np.argsort(np.lexsort([chance.to_numpy(), *(-each for each in reversed(signs))]))
    last = np.quantile(ranks[inside], SHARES, method="inverted_cdf")
    return [judged & (ranks <= each) for each in last]


def _margin(context: Context, labeler: str) -> Floats:
    """How far its score lies from its threshold or, as a chance, from one half."""
    scores = context.data.said[labeler].scores
    cutoff = context.data.labelers[labeler].cutoff(context.criterion.name)
    if not cutoff and (context.scale.numeric or (abs(scores - 0.5) > 0.5).any()):
        return np.zeros(len(scores))
    return np.asarray(np.nan_to_num(abs(scores - (cutoff.threshold if cutoff else 0.5))).round(12))


def _support(context: Context, labeler: str) -> Floats:
    """How many other labelers agree, of those that know nothing of the labels or the sample."""
    said = context.encoded.flags if context.scale.failure else context.data.verdicts
    apart = {labeler, *context.leakage.late, *context.encoded.sampled}
    agreeing = [(each == said[labeler]) & (each >= 0) for x, each in said.items() if x not in apart]
    return np.asarray(np.sum([np.zeros(len(said[labeler])), *agreeing], axis=0))
