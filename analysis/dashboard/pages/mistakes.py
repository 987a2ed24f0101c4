"""The answers themselves, a list beside the open one, always as plain text."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from analysis.dashboard import address, blocks
from analysis.dashboard.selections import (
    Marks,
    column_words,
    consensus_words,
    search,
    selections,
    signed_by,
    value_words,
)
from analysis.dashboard.session import Session
from analysis.estimators import Ints, Mask
from analysis.evidence import Context
from analysis.render.html import fragment
from analysis.render.markdown import escape, prose
from analysis.render.records import spreadsheet_cell
from study import DEFAULT_NAME, Answer, Study, Verdict, count

_IN_THE_LIST = 9
_LETTERS = 90
_SHORT = 40
_DOT = " \N{MIDDLE DOT} "


def show(session: Session) -> None:
    context = session.audit.context
    keep = context.whole.members & ~hidden_answers(session)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names, labeler = {name: name for name in context.data.labelers}, None
        if names:
            labeler = address.choice("Labeler", "labeler", names, context.roles.judge)
        offered = selections(marks := Marks(context, labeler))
        shown = address.choice("Show", "show", {name: x[0] for name, x in offered.items()})
        words, where = st.query_params.get("search", ""), "Texts, ids, notes and replies"
        st.text_input("Search", placeholder=where, **address.bound("search", words))
    if shown != "all" and (refusals := int((marks.excluded & context.whole.members).sum())):
        st.caption(f"This leaves out {count(refusals, 'refusal')}, which only All answers lists.")
        keep &= ~marks.excluded
    rows = np.flatnonzero(keep & offered[shown][1]())
    if words:
        rows = rows[search(session.listing.iloc[rows], words)]
    if not len(rows):
        whole = keep[context.whole.members].all()
        st.info("No answer matches." if whole else "No answer matches, of those shown.")
        return
    ids = context.data.answers["id"].to_numpy()[rows]
    at = int(np.argmax(ids == st.query_params.get("answer")))
    left, right = st.columns([2, 3], gap="medium")
    with Study.open(session.folder) as study:
        with left:
            _list(session, study, rows, at, labeler)
        with right:
            _steps(ids.tolist(), at)
            with st.container(height=480, key="reading"):
                st.html(answer_html(study, context, int(rows[at]), labeler))


def hidden_answers(session: Session) -> Mask:
    """The answers to keep from the reader: sealed ones, and in a round the sampled ones."""
    data = session.audit.context.data
    sample, hidden = data.sample, np.zeros(len(data.answers), dtype=bool)
    if session.under_way:
        st.info(
            "The round is not over, so the sampled answers are hidden: an annotator who has seen "
            "their verdicts no longer labels blind."
        )
        # Not in the address: whoever gets a link must choose for themselves.
        look = "I am not labelling: show the sampled answers"
        if not st.toggle(look, key="look", persist_state="session"):
            hidden[sample["row"]] = True
    if sealed := session.audit.summary["sealed"]:
        hidden[sample.loc[sample["holdout"], "row"]] = True
        unseal = session.audit.with_path("`labelaudit sample STUDY --unseal`")
        st.caption(prose(f"The holdout of {count(sealed, 'answer')} stays hidden until {unseal}."))
    return hidden


def _list(session: Session, study: Study, rows: Ints, at: int, labeler: str | None) -> None:
    """Show the stretch of the list that holds the open answer."""
    context, page = session.audit.context, at // _IN_THE_LIST
    every = context.data.answers["id"].to_numpy()
    near = rows[page * _IN_THE_LIST :][:_IN_THE_LIST]
    with blocks.row():
        st.markdown(f"**{count(len(rows), 'pair' if context.scale.paired else 'answer')}**")
        csv = partial(_csv, session, rows)
        st.download_button("Download as CSV", csv, "answers.csv", "text/csv", on_click="ignore")
    answers = study.answers.get(ids := every[near].tolist())
    # Streamlit tells rows apart by their text, and two answers may read alike.
    numbered = enumerate(ids, page * _IN_THE_LIST + 1)
    texts = {id_: f":gray[{number:,}] &nbsp;{_glimpse(answers[id_])}" for number, id_ in numbered}
    said = consensus_words(context, near).map(lambda words: words and f"consensus {words}")
    if labeler:
        given = context.scale.values(context.data.said[labeler].positions[near]).set_axis(near)
        said = ("says " + column_words(given, "no verdict") + _DOT + said).str.rstrip(_DOT)
    st.radio(
        "Answers",
        ids,
        format_func=texts.get,
        captions=list(map(escape, said)),
        label_visibility="collapsed",
        width="stretch",
        **address.bound("answer", every[rows[at]]),
    )
    if (pages := -(-len(rows) // _IN_THE_LIST)) > 1:
        # A new key for each stretch, as Previous and Next may have led here.
        key, firsts = f"stretch {page} of {pages}", every[rows[::_IN_THE_LIST]]
        st.pagination(
            pages,
            default=page + 1,
            key=key,
            max_visible_pages=5,
            on_change=lambda: address.put("answer", firsts[st.session_state[key] - 1]),
        )


def _glimpse(answer: Answer) -> str:
    """An answer's line in the list. A short answer comes before its question."""
    chat = (turn for turn in answer.fields.get("answer", ()) if isinstance(turn, dict))
    turns = (turn["content"] for turn in chat if turn["role"] == "user")
    texts = answer.question.text or next(turns, ""), answer.text
    asked, said = (escape(text[:_LETTERS]) for text in texts)
    if asked and said and len(answer.text) <= _SHORT and "answer_b" not in answer.fields:
        return f"**{said}** &nbsp;{asked}"
    return asked or said or escape(answer.id)


def _steps(ids: list[str], at: int) -> None:
    with blocks.row():
        for label, to in (("Previous", at - 1), ("Next", at + 1)):
            there = 0 <= to < len(ids)
            go = partial(address.put, "answer", ids[to] if there else "")
            st.button(label, key=label.lower(), on_click=go, disabled=not there)
        st.caption(f"{at + 1:,} of {len(ids):,}")


def _csv(session: Session, rows: Ints) -> bytes:
    """The list as CSV, with the byte order mark by which Excel knows UTF-8."""
    found, source = session.listing.iloc[rows], session.audit.summary["source"]
    if source:
        name = "consensus" if source == "human" else f"consensus ({source})"
        found = found.assign(**{name: consensus_words(session.audit.context, rows)})
    cells = found.astype("string").fillna("").map(spreadsheet_cell).rename(columns=spreadsheet_cell)
    return str(cells.to_csv(index=False, lineterminator="\n")).encode("utf-8-sig")


def answer_html(study: Study, context: Context, row: int, labeler: str | None) -> str:
    """An answer with its labels and verdicts as HTML. `labeler`'s verdict comes first."""
    data, id_ = context.data, context.data.answers["id"].iloc[row]
    answer = study.answers.get([id_])[id_]
    names = sorted(data.labelers, key=lambda name: name != labeler)
    verdicts = (study.verdicts.get(name, [id_], data.criterion).get((id_, 0, "")) for name in names)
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
