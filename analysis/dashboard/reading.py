"""One answer laid out as its task shows it, with all that was said about it."""

import pandas as pd

from analysis.dashboard.listing import signed_by
from analysis.dashboard.selections import consensus_words, value_words
from analysis.evidence import Context
from analysis.render.html import fragment
from study import DEFAULT_NAME, Answer, Study, Verdict


def answer_html(study: Study, context: Context, row: int, labeler: str | None) -> str:
    """An answer with its labels and verdicts as HTML. `labeler`'s verdict comes first."""
    data, id_ = context.data, context.data.answers["id"].iloc[row]
    answer = study.answers.get([id_])[id_]
    names = sorted(data.labelers, key=lambda name: name != labeler)
    verdicts = (study.verdicts.get(name, [id_], context.criterion.name).get(id_) for name in names)
    return fragment(
        "answer.html",
        facts=_facts(answer),
        exhibits=data.task.exhibits(answer),
        consensus=consensus_words(context, pd.Index([row]).to_numpy())[row],
        source=context.gold.source,
        verdicts=[_verdict(name, each) for name, each in zip(names, verdicts, strict=True) if each],
        labels=list(map(_label, data.labels[data.labels["row"] == row].to_dict("records"))),
    )


def _facts(answer: Answer) -> dict[str, str]:
    named = {"system": answer.system, "dataset": answer.question.dataset}
    given = {key: name for key, name in named.items() if name != DEFAULT_NAME}
    return {"id": answer.id, **given, **answer.groups}


def _verdict(name: str, verdict: Verdict) -> dict[str, str | None]:
    said = "no verdict" if verdict.verdict is None else value_words(verdict.verdict)
    if verdict.score is not None and verdict.score != verdict.verdict:
        said += f", score {verdict.score:z.3g}"
    if verdict.in_order != verdict.reversed:
        said += f"; {verdict.in_order} in this order, {verdict.reversed} in the other"
    told = "\n".join(dict.fromkeys(filter(None, (verdict.reason, verdict.reply))))
    return {"who": name, "said": said, "why": told}


def _label(label: dict[str, str]) -> dict[str, str | None]:
    who = signed_by(label["annotator"], label["source"])
    return {
        "who": f"{who}, ruling" if label["role"] == "adjudicator" else who,
        "said": "skipped" if pd.isna(label["label"]) else value_words(label["label"]),
        "why": None if pd.isna(label["note"]) else label["note"],
    }
