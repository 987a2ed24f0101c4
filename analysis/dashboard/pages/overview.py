"""Can the judge be trusted? The answer first, then the estimates and how far the round has come."""

from collections.abc import Iterator
from itertools import cycle

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis import angles
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.prose import wording
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.methods import methods
from analysis.prose.standing import Standing, as_good, side
from analysis.prose.terms import TERMS
from analysis.prose.wording import number, ranged
from analysis.render.document import SCOPE, warnings_beside_stamp
from analysis.render.html import fragment
from analysis.render.markdown import escape, prose
from analysis.tables.registry import TABLES

_Card = tuple[str, str, str]
"""A question, its answer, and the figures behind that."""


def show(session: Session) -> None:
    audit, context = session.audit, session.audit.context
    with st.spinner("Estimating", show_time=True):
        blocks.sentences(lead(session.short), "lead")
        if cards := list(_cards(Standing(session.short))):
            st.html(fragment("cards.html", cards=cards))
            kappa = angles.leading(context)[-1].lead
            terms = (f"{wording.title(x)}: {TERMS[x]}." for x in (kappa, "consensus"))
            st.caption(escape(" ".join([*terms, SCOPE])))
    if warnings := warnings_beside_stamp(audit):
        st.warning("\n".join(f"- {prose(warning)}" for warning in warnings))
    if session.under_way:
        _progress(session)
    name = angles.leading(context)[-1].table
    if audit.summary["basis"] == "none":
        name = "flags" if context.scale.failure else "verdict_shares"
    blocks.section(TABLES[name].title)
    blocks.chart(session, name, figures_open=True)
    with st.spinner("Estimating", show_time=True):
        if found := findings(audit):
            blocks.section("In detail")
            blocks.sentences(found)
        _other_criteria(session)
    blocks.more(session, TABLES)
    with st.expander("A methods paragraph for a paper"):
        st.code(methods(audit), language=None, wrap_lines=True)


def _cards(standing: Standing) -> Iterator[_Card]:
    context, judge = standing.audit.context, standing.judge
    if gap := standing.against_a_person:
        rows = standing.audit.rows("human_level", labeler=judge)
        own, theirs = (number(row["estimate"]) for row in rows if row["metric"] != "difference")
        yield (
            f"Is {judge} as good as {wording.person(context)}?",
            {True: "Yes", False: "No", None: "Not shown either way"}[as_good(gap)],
            f"Its kappa with one annotator is {own}, and theirs with each other {theirs}. "
            f"The gap is {ranged(gap)}.",
        )
    if gain := standing.against_the_baseline:
        yield (
            f"Is {judge} better than {gain['baseline']}?",
            ("Not shown either way", "Yes", "No, worse")[side(gain)],
            f"Its kappa with the consensus, minus {gain['baseline']}'s, is {ranged(gain)}.",
        )
    if standing.corrected:
        figure, raw = standing.corrected
        form = number if figure["metric"] == "mean" else wording.percent
        bounds = f"From {form(figure['low'])} to {form(figure['high'])}."
        yield (
            f"The corrected {wording.population_figure(context, figure['metric'])}",
            form(figure["estimate"]),
            (bounds if wording.has_interval(figure) else "Every answer is labelled.")
            + (f" {judge} alone says {form(raw['estimate'])}." if raw else ""),
        )


def _other_criteria(session: Session) -> None:
    for each in session.audit.context.data.task.criteria:
        if each.name != session.audit.summary["criterion"]:
            blocks.section(f"On {each.name}")
            blocks.sentences(lead(session.choosing(criterion=each.name).short)[:-1])


def _progress(session: Session) -> None:
    study = session.audit.summary
    blocks.section("Progress")
    first, *others = st.columns(4, gap="medium")
    _bar(first, "The sample", study["labelled"], study["sampled"])
    for column, each in zip(cycle(others), session.progress):
        if each.left:
            _bar(column, each.annotator, each.total - each.left, each.total)
        else:
            column.caption(escape(f"{each.annotator}: {each.done:,} done, none waiting"))


def _bar(column: DeltaGenerator, name: str, done: int, total: int) -> None:
    column.progress(done / max(total, 1), escape(f"{name}: {done:,} of {total:,}"))
