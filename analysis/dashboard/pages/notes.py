"""The annotators' notes, each beside its answer, for finding the kinds of failure."""

import streamlit as st

from analysis.dashboard.pages.mistakes import hidden_answers
from analysis.dashboard.reading import answer_html
from analysis.dashboard.selections import search
from analysis.dashboard.session import Session
from analysis.evidence import Context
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
        if notes.empty:
            st.info("There is no note to show. Annotators can leave one with each label.")
            return
        found = search(notes, st.text_input("Search", placeholder="Notes, ids and annotators"))
        if not found.any():
            st.info(f"No note matches, of {len(notes):,}.")
            return
        notes = notes[found]
        st.markdown(f"**{count(len(notes), 'note')}**")
        listing, pages = st.container(), -(-len(notes) // _A_PAGE)
        page = st.pagination(pages, key=f"notes in {pages}") if pages > 1 else 1
        for note in notes[(page - 1) * _A_PAGE :][:_A_PAGE].to_dict("records"):
            left, right = listing.container(border=True).columns([2, 3], gap="medium")
            left.html(fragment("note.html", note=note))
            about, row = context.of_answers, rows[note["id"]]
            if unit := note.get("unit_id"):
                units = _of_units(session)
                noted = (units.data.owners == row) & (units.data.answers["unit_id"] == unit)
                if noted.any():  # A correction may have taken the unit away.
                    about, row = units, int(noted.argmax())
            right.html(answer_html(study, about, row, about.roles.judge, fold=True))


def _of_units(session: Session) -> Context:
    """The chosen criterion by units, or if it is about whole answers, the first that has units."""
    context = session.audit.context
    criteria = (context.criterion, *context.data.task.criteria)
    name = next(each.name for each in criteria if each.level == "unit")
    return session.choosing(criterion=name, level="unit").audit.context
