"""Which answers a person must still look at, for the judge to stay within an error."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.audit import Audit
from analysis.conclusions.fitness import gaps
from analysis.evidence import Options, StudyData
from analysis.evidence.confidence import SHARES, surest
from study import Study, UserError


def uncertain_answers(study: Study, labeler: str | None = None, **options: Any) -> pd.DataFrame:
    """All that the judge cannot take alone within the options' `max_error`, with its verdicts.

    That holds what it gave no verdict on, and those of the later answers that are as doubtful.
    """
    audit = Audit(StudyData.read(study), Options(**options))
    labeler = labeler and study.verdicts.labeler(labeler).name
    parts = []
    for part in audit.parts:
        context, judge = part.finished.context, labeler or part.judge
        if lacking := gaps(context, judge):
            first = lacking[0]
            said = f"Nothing can be left to a judge yet, as {first.lacking}. Next: {first.remedy}."
            raise UserError(audit.with_path(said))
        data, said_by = context.data, context.data.said[str(judge)]
        shares = part.finished.rows("routing", labeler=judge, metric="share")
        if not shares:
            raise UserError(f"Nothing says where {judge} is sure. Add scores, or another labeler.")
        rest = data.answers["in_frame"].to_numpy() & part.context.whole.members
        if share := shares[0]["estimate"]:
            rest &= ~surest(context, str(judge))[SHARES.index(share)]
        named = data.answers.filter(["id", "unit_id"]).assign(criterion=context.criterion.name)
        verdicts = context.scale.values(said_by.positions)
        parts.append(
            named.assign(verdict=verdicts, score=said_by.scores).iloc[np.flatnonzero(rest)]
        )
    table = pd.concat(parts).reindex(columns=["id", *study.task.keys, "verdict", "score"])
    return table.merge(study.answers.table(), on="id", suffixes=("", "_column"))
