"""A scored labeler's validity if its threshold lay elsewhere."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analysis.estimators import Column, Floats
from analysis.estimators.validity import validity
from analysis.evidence import Context
from analysis.tables import Inference, Row, Unavailable, declare, estimated, needs
from study import Cutoff

_STEPS = np.arange(21) / 20
_CHOSEN = "the best kappa, chosen on these same labels and so flattered"


@declare(
    "Scored labelers at other thresholds",
    keys=("labeler", "threshold"),
    columns=("current", "best"),
    needs=[needs.FLAGS, needs.WEIGHTED_LABELS],
)
def thresholds(context: Context) -> Iterator[Row]:
    scored = [name for name, said in context.data.said.items() if not np.isnan(said.scores).all()]
    if not scored:
        raise Unavailable("needs a labeler with scores, such as `--verdicts 'COLUMN>=0.5'`")
    for labeler in scored:
        rows = list(_swept(context, labeler))
        kappas = estimated(row for row in rows if row["metric"] == "kappa")
        best = max(kappas, key=lambda row: row["estimate"])["threshold"] if kappas else None
        for each in rows:
            if each["threshold"] == best:
                each |= {"best": True, "notes": [_CHOSEN, *each["notes"]]}
            yield each


def _swept(context: Context, labeler: str) -> Iterator[Row]:
    said = context.data.said[labeler]
    own = context.data.labelers[labeler].cutoff(context.criterion.name)
    cutoff, current = own or Cutoff(">=", 0.5), [own.threshold] if own else []
    # Scores often take a few values, and thresholds that fail as many answers fail the same ones.
    by_count: dict[int, list[Row]] = {}
    for threshold in sorted({*_thresholds(said.scores).tolist(), *current}):
        fails = ~replace(cutoff, threshold=threshold).passes(said.scores)
        if (count := int(fails.sum())) not in by_count:
            flags = np.where(np.isnan(said.scores), np.minimum(said.codes, -1), fails)
            columns = {labeler: context.encoded.as_known(labeler, Column.of_flags(flags))}
            encoding = replace(context.encoded.flagged, columns=columns)
            found = Inference(context, validity, context.whole, [labeler], encoding=encoding)
            by_count[count] = list(found.rows(labeler=labeler))
        keys: Row = {"threshold": threshold, "current": threshold in current, "best": False}
        yield from (each | keys for each in by_count[count])


def _thresholds(scores: Floats) -> Floats:
    """Even steps for scores from 0 to 1, and otherwise the scores' own quantiles."""
    given = scores[~np.isnan(scores)]
    if given.min() >= 0 and given.max() <= 1:
        return _STEPS
    return np.asarray(np.quantile(given, _STEPS, method="lower").round(12))
