"""The answers themselves, with every verdict, label, note and reply, always as plain text."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from analysis.dashboard import blocks
from analysis.dashboard.listing import SELECTIONS, Marks, search
from analysis.dashboard.session import Session
from analysis.estimators.estimate import Mask
from analysis.phrases import count
from analysis.render.markdown import escape
from analysis.render.records import spreadsheet_cell
from study.consensus import NONE
from study.records import GRADES

_PAGE = 500
# Streamlit wraps text only in rows taller than 64 pixels.
_ROW_HEIGHT = 66
_TEXTS = {"question": 260, "references": 190, "answer": 220}


def show(session: Session) -> None:
    context = session.audit.context
    keep = context.whole.members & ~_hidden(session)
    with st.container(horizontal=True):
        words = st.text_input("Search", placeholder="Questions, answers, notes and replies")
        labelers = session.audit.summary["labelers"]
        labeler = blocks.choose("Labeler", labelers, context.judge) if labelers else None
    selection = st.pills("Show", list(SELECTIONS), default="All", key="selection") or "All"
    if selection.startswith("Against") and labeler:
        st.caption(escape(f"Where {labeler} goes {selection[0].lower()}{selection[1:]}."))
    marks = Marks.of(context, labeler)
    keep &= SELECTIONS[selection](marks)
    rows = np.flatnonzero(keep)
    if words:
        rows = rows[search(session.listing.iloc[rows], words)]
    if not len(rows):
        st.info("No answer matches.")
        return
    found = _arrange(session, rows, marks, labeler)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.markdown(f"**{count(len(rows), 'answer')}.** Tick a row to read it in full below.")
        st.space("stretch")
        pages = -(-len(rows) // _PAGE)
        page = st.number_input(f"Page of {pages:,}", 1, pages, width=130) if pages > 1 else 1
        csv = partial(_csv, found)
        st.download_button("Download as CSV", csv, "answers.csv", "text/csv", on_click="ignore")
    shown = found.iloc[(page - 1) * _PAGE : page * _PAGE].fillna("")
    picked = st.dataframe(
        shown,
        hide_index=True,
        column_config={name: st.column_config.TextColumn(width=w) for name, w in _TEXTS.items()},
        row_height=_ROW_HEIGHT,
        height=min(len(shown), 6) * _ROW_HEIGHT + 38,
        on_select="rerun",
        selection_mode="single-row",
        # A new key drops a selection that was made in another list.
        key=f"answers {hash(shown.index.to_numpy().tobytes())}",
    )
    _details(shown.iloc[next(iter(picked["selection"]["rows"]), 0)])


def _hidden(session: Session) -> Mask:
    """Sealed answers, and during a round the sampled ones, unless the reader chooses to look."""
    data, study = session.audit.context.data, session.audit.summary
    sample, hidden = data.sample, np.zeros(len(data.answers), dtype=bool)
    waiting = any(each.active and each.left for each in session.progress)
    if study["sampled"] and (waiting or study["labelled"] < study["sampled"]):
        st.info(
            "The round is not over, so the sampled answers are hidden: an annotator who has seen "
            "their verdicts no longer labels blind."
        )
        if not st.toggle("I am not labelling: show the sampled answers", key="look"):
            hidden[sample["row"]] = True
    if study["sealed"]:
        hidden[sample.loc[sample["holdout"], "row"]] = True
        st.caption(
            f"The holdout of {count(study['sealed'], 'answer')} stays hidden until "
            "`labelaudit sample STUDY --unseal`."
        )
    return hidden


def _arrange(session: Session, rows: np.ndarray, marks: Marks, labeler: str | None) -> pd.DataFrame:
    """Those rows with their consensus: texts first, then verdicts and labels, then the rest."""
    listing, source = session.listing, session.audit.summary["source"]
    found = listing.iloc[rows]
    kinds = {
        kind: [name for name in listing.columns if name.startswith(f"{kind}: ")]
        for kind in ("verdict", "label", "note", "reply")
    }
    kinds["verdict"].sort(key=lambda name: name != f"verdict: {labeler}")
    agreed = []
    if source:
        agreed = ["consensus" if source == "human" else f"consensus ({source})"]
        words = pd.Series(marks.consensus[rows], found.index)
        found = found.assign(**{agreed[0]: words.map({NONE: "open", **dict(enumerate(GRADES))})})
    order = [*_TEXTS, *agreed, *(name for names in kinds.values() for name in names)]
    return found[[*order, "id", "system", "dataset"]].astype("string")


def _details(answer: pd.Series) -> None:
    with st.container(border=True, key="details"):
        left, right = st.columns([3, 2], gap="large")
        for name in _TEXTS:
            left.caption(name.capitalize())
            left.text(answer[name] or "(empty)")
        for title, column, kinds in (
            ("Verdicts", right, ("verdict: ",)),
            ("Labels", right, ("label: ", "consensus")),
            ("Notes", left, ("note: ",)),
            ("Replies", left, ("reply: ",)),
        ):
            said = [
                f"{name.removeprefix(kinds[0])}: {text}"
                for name, text in answer.items()
                if name.startswith(kinds) and text
            ]
            if said:
                column.caption(title)
                column.text("\n".join(said))


def _csv(found: pd.DataFrame) -> str:
    return str(found.fillna("").map(spreadsheet_cell).to_csv(index=False, lineterminator="\n"))
