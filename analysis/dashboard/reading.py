"""One answer in the layout that annotators read, with all that was said about it."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from analysis.dashboard.selections import consensus_words, signed_by, value_words
from analysis.evidence import Context
from analysis.render.html import fragment
from study import DEFAULT_NAME, Answer, Study, Verdict
from study.labels import worded_notes
from study.layout import lay_out, text_html

_LONG = 2500
"""The length of an answer's HTML that fills about a screen."""
_Opinion = dict[str, str]
"""`who` said what, and `why`, which is HTML."""


def answer_html(
    study: Study, context: Context, row: int, labeler: str | None, *, fold: bool = False
) -> str:
    """A row's answer or unit as HTML, with labels and verdicts. `labeler`'s verdict comes first.

    With `fold`, a long answer, or the answer around a unit, starts folded.
    """
    data, named = context.data, context.data.answers.iloc[row]
    answer, own = study.answers.get([named["id"]])[named["id"]], named.get("unit_id", "")
    verdicts, labels = (defaultdict[str, list[_Opinion]](list) for _ in range(2))
    for name in sorted(data.labelers, key=lambda name: name != labeler):
        for each in study.verdicts.get(name, [answer.id], data.criterion).values():
            verdicts[each.unit_id] += [] if each.draw else [_verdict(name, each)]
    given = (data.units or data).labels
    given = given[given["id"] == answer.id]
    for label in given.assign(note=worded_notes(given)).to_dict("records"):
        labels[label["unit_id"]].append(_label(label))
    layout = lay_out(data.task, answer)
    units = dict(zip((each.id for each in answer.units), layout.units, strict=True))
    long = sum(map(len, (layout.given, layout.judged, *layout.units))) > _LONG
    said = verdicts[own][:1]
    if data.units and labeler:  # The verdict on the answer follows from those on its units.
        value = context.scale.values(data.said[labeler].positions[[row]]).dropna()
        said = [{"who": labeler, "said": value_words(each)} for each in value]
    return fragment(
        "answer.html",
        facts=_facts(answer) | ({"unit": own} if own else {}),
        layout=layout,
        units=units,
        own=own,
        folded=fold and (own or long),
        said=said,
        consensus=consensus_words(context, np.array([row]))[row],
        source=context.gold.source,
        verdicts=verdicts,
        labels=labels,
    )


def _facts(answer: Answer) -> dict[str, str]:
    named = {"system": answer.system, "dataset": answer.question.dataset}
    given = {key: name for key, name in named.items() if name != DEFAULT_NAME}
    return {"id": answer.id, **given, **answer.groups}


def _verdict(name: str, verdict: Verdict) -> _Opinion:
    said = "no verdict" if verdict.verdict is None else value_words(verdict.verdict)
    if verdict.score is not None and verdict.score != verdict.verdict:
        said += f", score {verdict.score:z.3g}"
    if verdict.in_order != verdict.reversed:
        said += f"; {verdict.in_order} in this order, {verdict.reversed} in the other"
    told = "\n".join(dict.fromkeys(filter(None, (verdict.reason, verdict.reply))))
    return {"who": name, "said": said, "why": told and text_html(told)}


def _label(label: dict[str, Any]) -> _Opinion:
    who = signed_by(label["annotator"], label["source"])
    return {
        "who": f"{who}, ruling" if label["role"] == "adjudicator" else who,
        "said": "skipped" if pd.isna(label["label"]) else value_words(label["label"]),
        "why": "" if pd.isna(label["note"]) else text_html(label["note"]),
    }
