"""The answers themselves, a list beside the open one, always as plain text."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from analysis.dashboard import address, blocks
from analysis.dashboard.reading import answer_html
from analysis.dashboard.selections import Marks, column_words, consensus_words, search, selections
from analysis.dashboard.session import Session
from analysis.estimators import Ints, Mask
from analysis.evidence import Context
from analysis.render.markdown import escape, prose
from analysis.render.records import spreadsheet_cell
from study import Answer, Study, count
from study.messages import is_chat, turns

_IN_THE_LIST = 7
_LETTERS = 90
_DOT = " \N{MIDDLE DOT} "


def show(session: Session) -> None:
    context = session.audit.context
    hidden = hidden_answers(session)
    keep = context.whole.members & ~hidden
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labelers, labeler = {name: name for name in context.data.labelers}, None
        if labelers:
            labeler = address.choice("Labeler", "labeler", labelers, context.roles.judge)
        offered = selections(marks := Marks(context, labeler))
        shown = address.choice("Show", "show", {name: x[0] for name, x in offered.items()})
        words, where = st.query_params.get("search", ""), "Texts, ids, notes and replies"
        st.text_input("Search", placeholder=where, **address.bound("search", words))
    if shown != "all" and (refusals := int((marks.excluded & context.whole.members).sum())):
        st.caption(f"This leaves out {count(refusals, 'refusal')}, which only All answers lists.")
        keep &= ~marks.excluded
    rows = np.flatnonzero(keep & offered[shown][1]())
    if words.strip():
        rows = rows[search(session.listing.iloc[rows], words)]
    at = _place(context, rows, hidden)
    if not len(rows):
        whole = keep[context.whole.members].all()
        st.info("No answer matches." if whole else "No answer matches, of those shown.")
        return
    names = _names(context.data.answers.iloc[rows])
    left, right = st.columns([1, 2], gap="medium")
    with Study.open(session.folder) as study:
        with left.container(key="list"):
            _list(session, study, rows, names, at, labeler)
        with right:
            _steps(names, at)
            st.html(answer_html(study, context, int(rows[at]), labeler))


def _names(answers: pd.DataFrame) -> list[str]:
    """What the address calls each row: its answer's id, and any unit's after a `#`."""
    names = answers["id"] + "#" + answers["unit_id"] if "unit_id" in answers else answers["id"]
    return list(names)


def _place(context: Context, rows: Ints, hidden: Mask) -> int:
    """Where in the list the answer of the address stands. If nowhere, the page says why."""
    answers, wanted = context.data.answers, st.query_params.get("answer")
    if not wanted:
        return 0
    named = (answers["id"] == wanted).to_numpy()
    if "unit_id" in answers and not named.any():
        named = np.array(_names(answers)) == wanted
    elif context.data.task.units and not named.any():  # A unit's name stands for its answer.
        owners = (each for each in answers["id"] if wanted.startswith(f"{each}#"))
        wanted = max(owners, key=len, default=wanted)
        named = (answers["id"] == wanted).to_numpy()
    if named[rows].any():
        return int(named[rows].argmax())
    instead = ", so the first of the list is open." if len(rows) else "."
    if not named.any():
        st.warning(escape(f"The study has no {context.level} '{wanted}'{instead}"))
    elif hidden[named].any():
        st.warning(escape(f"'{wanted}' is hidden{instead}"))
    else:
        st.caption(escape(f"'{wanted}' is not in this list{instead}"))
    return 0


def hidden_answers(session: Session) -> Mask:
    """The answers to keep from the reader: sealed ones, and in a round the sampled ones."""
    data = session.audit.context.data
    sample, hidden = data.sample, np.zeros(len(data.answers), dtype=bool)
    if session.under_way:
        banner = st.empty()
        # Not in the address: whoever gets a link must choose for themselves.
        look = "I am not labelling: show the sampled answers"
        if not st.toggle(look, key="look", persist_state="session"):
            hidden[sample["row"]] = True
            banner.info(
                "The round is not over, so the sampled answers are hidden: an annotator who has "
                "seen their verdicts no longer labels blind."
            )
    if sealed := session.audit.summary["sealed"]:
        hidden[sample.loc[sample["holdout"], "row"]] = True
        unseal = session.audit.with_path("`labelaudit sample STUDY --unseal`")
        st.caption(prose(f"The holdout of {count(sealed, 'answer')} stays hidden until {unseal}."))
    return hidden


def _list(
    session: Session, study: Study, rows: Ints, names: list[str], at: int, labeler: str | None
) -> None:
    """Show the stretch of the list that holds the open answer."""
    context, page = session.audit.context, at // _IN_THE_LIST
    near = rows[page * _IN_THE_LIST :][:_IN_THE_LIST]
    with blocks.row():
        st.markdown(f"**{count(len(rows), 'pair' if context.scale.paired else context.level)}**")
        csv = partial(_csv, session, rows)
        st.download_button("Download as CSV", csv, "answers.csv", "text/csv", on_click="ignore")
    stretch, texts = context.data.answers.iloc[near], {}
    answers = study.answers.get(stretch["id"].unique())
    for place, row in enumerate(stretch.to_dict("records"), page * _IN_THE_LIST):
        # Streamlit tells rows apart by their text, and two answers may read alike.
        glimpse = _glimpse(answers[row["id"]], row.get("unit_id"))
        texts[names[place]] = f":gray[{place + 1:,}] &nbsp;{glimpse}"
    said = consensus_words(context, near).map(lambda words: words and f"consensus {words}")
    if labeler:
        given = context.scale.values(context.data.said[labeler].positions[near]).set_axis(near)
        said = ("says " + column_words(given, "no verdict") + _DOT + said).str.rstrip(_DOT)
    st.radio(
        "Answers",
        list(texts),
        format_func=texts.get,
        captions=list(map(escape, said)),
        label_visibility="collapsed",
        width="stretch",
        **address.bound("answer", names[at]),
    )
    if (pages := -(-len(rows) // _IN_THE_LIST)) > 1:
        # A new key for each stretch, as Previous and Next may have led here.
        key, firsts = f"stretch {page} of {pages}", names[::_IN_THE_LIST]
        st.pagination(
            pages,
            default=page + 1,
            key=key,
            max_visible_pages=5,
            on_change=lambda: address.put("answer", firsts[st.session_state[key] - 1]),
        )


def _glimpse(answer: Answer, unit_id: str | None) -> str:
    """A row of the list: the question, and below it the answer, a chat's end or the unit."""
    asked, said = answer.question.text, answer.text
    if is_chat(chat := answer.content("answer")):
        messages = turns(chat)
        asked = asked or next((each.text for each in messages if each.role == "user"), "")
        said = next((each.text for each in messages[::-1] if each.role == "assistant"), said)
    said = dict(answer.units).get(unit_id or "", said)
    asked, said = (escape(text[:_LETTERS]) for text in (asked, said))
    return "  \n".join(filter(None, (asked, said and f"**{said}**"))) or escape(answer.id)


def _steps(ids: list[str], at: int) -> None:
    with blocks.row(key="steps"):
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
