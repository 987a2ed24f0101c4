"""The annotators' notes, each beside its answer, for finding the kinds of failure."""

import streamlit as st

from analysis.dashboard.pages.mistakes import hidden_answers
from analysis.dashboard.reading import answer_html
from analysis.dashboard.selections import search
from analysis.dashboard.session import Session
from analysis.render.html import fragment
from study import Study, count
from study.exporting import unsealed_notes

_A_PAGE = 20


def show(session: Session) -> None:
    context = session.audit.context
    shown = context.whole.members
    # One person with no verdicts to see stays blind, and may read their notes as they go.
    if context.data.labelers or len(session.progress) > 1:
        shown = shown & ~hidden_answers(session)
    rows = dict(zip(context.data.answers["id"][shown], context.data.owners[shown], strict=True))
    with Study.open(session.folder) as study:
        notes = unsealed_notes(study)
        notes = notes[notes["id"].isin(rows)]
        if words := st.text_input("Search", placeholder="Notes, ids and annotators"):
            notes = notes[search(notes, words)]
        if notes.empty:
            st.info("There is no note to show. Annotators can leave one with each label.")
            return
        st.markdown(f"**{count(len(notes), 'note')}**")
        listing, pages = st.container(), -(-len(notes) // _A_PAGE)
        page = st.pagination(pages, key=f"notes in {pages}") if pages > 1 else 1
        for note in notes[(page - 1) * _A_PAGE :][:_A_PAGE].to_dict("records"):
            left, right = listing.container(border=True).columns([2, 3], gap="medium")
            left.html(fragment("note.html", note=note))
            answer = answer_html(study, context.of_answers, rows[note["id"]], context.roles.judge)
            right.container(height=240, border=False).html(answer)
