"""Gives a verdict its first moment back, if it was taken out after the labels and then put back.

Such a verdict owes nothing to the labels, so it must not make its labeler late.
"""

import json

import pandas as pd

from study.database import Database

STAMPS = (
    "'moment', r.moment, 'until', (SELECT clock FROM study), 'labeler_moment', m.moment, "
    "'answer_version', (SELECT coalesce(max(version), 0) FROM answer_version WHERE answer = a.key)"
)
"""What the history keeps for this purpose of a verdict `r`, by labeler `m` on answer `a`."""
_MEANING = "(SELECT meaning FROM answer_version m WHERE m.answer = h.answer {} ORDER BY key DESC)"
_THEN = _MEANING.format("AND version = json_extract(before, '$.answer_version')")
_TAKEN_OUT = f"""
    SELECT v.rowid AS verdict, json_extract(before, '$.moment') AS moment,
        json_extract(before, '$.until') AS until, json_extract(before, '$.corrected') AS corrected,
        json_extract(before, '$.labeler_moment') AS labeler_moment,
        (SELECT min(moment) FROM label WHERE answer = h.answer) AS labelled,
        {_THEN} IS {_MEANING.format("")} AS same_text,
        v.rowid AND json_array(v.verdict, v.score, v.reversed)
            = json_extract(before, '$.verdict', '$.score', '$.reversed') AS same
    FROM replaced h LEFT JOIN verdict v ON v.labeler = (SELECT key FROM labeler WHERE name = ?1)
        AND v.criterion = (SELECT key FROM json_each(?2) WHERE value = h.criterion)
        AND v.answer = h.answer AND v.draw = 0 AND v.unit_id = json_extract(before, '$.unit_id')
    WHERE kind = 'verdict' AND name = ?1 AND until IS NOT NULL
        AND h.rowid > (
            SELECT coalesce(max(rowid), 0) FROM replaced WHERE kind = 'labeler' AND name = ?1)
    ORDER BY h.rowid
"""
_LAST_BUILT_ON = """
    SELECT coalesce(max(moment), -1) FROM verdict WHERE labeler IN (
        SELECT l.key FROM labeler l, json_each(settings, '$.members') WHERE value = ?)
"""
_SET = "UPDATE {} SET moment = ?1 WHERE {} = ?2 AND moment > ?1"


def restore_moments(database: Database, labeler: str) -> None:
    """The labeler gets its own moment back too, once every correction since the labels is undone.

    Nothing is restored if a panel or a fit has meanwhile taken in the other verdicts.
    """
    began = database.value("SELECT min(moment) FROM label")
    if began is None:
        return
    taken = database.table(_TAKEN_OUT, [labeler, json.dumps(database.task.names)])
    since = taken[taken["until"] >= began]
    if database.value(_LAST_BUILT_ON, [labeler]) > since["until"].min():
        return
    undone = since.query("same_text == 1").drop_duplicates("verdict").query("same == 1")
    corrected = since.query("corrected == 1")
    if len(corrected) and corrected["verdict"].isin(undone["verdict"]).all():
        first = int(corrected["labeler_moment"].min())
        database.write(_SET.format("labeler", "name"), [(first, labeler)])
    made = database.value("SELECT moment FROM labeler WHERE name = ?", [labeler])
    taken = taken[(taken["same_text"] == 1) & (taken["labeler_moment"] == made)]
    # Of an answer's earlier verdicts, the last before its label, or else the first.
    unaided = taken[taken["moment"] < taken["labelled"].astype(float)]
    back = pd.concat([unaided[::-1], taken]).drop_duplicates("verdict").query("same == 1")
    rows = back[["moment", "verdict"]].dropna().astype(int).to_numpy().tolist()
    database.write(_SET.format("verdict", "rowid"), rows)
