"""Can the judge be trusted? The answer first, then the estimates and how far the round has come."""

from collections.abc import Iterator
from itertools import cycle

import streamlit as st

from analysis.conclusions import Conclusion, conclusions, side
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.prose import wording
from analysis.prose.findings import findings
from analysis.prose.labeler_findings import single_votes
from analysis.prose.lead import lead
from analysis.prose.methods import methods
from analysis.prose.reasons import marked
from analysis.prose.terms import TERMS
from analysis.registry import TABLES
from analysis.render.document import ranking, warnings_beside_stamp
from analysis.render.html import fragment
from analysis.render.markdown import escape, prose
from analysis.tables import metric_sets

_Card = tuple[str, str, str]
"""A question, its answer, and the figures behind that."""
_AS_GOOD = {
    "as good": "Yes",
    "worse": "No",
    "undecided": "Not shown either way",
    "no yardstick": "People agree too little to say",
}


def show(session: Session) -> None:
    audit, context = session.audit, session.audit.context
    with blocks.estimating():
        _every_criterion(session)
        blocks.sentences(lead(audit.shortened), "lead conclusion")
        [conclusion] = conclusions(audit.shortened)
        if cards := list(_cards(conclusion)):
            st.html(fragment("cards.html", cards=cards))
            if not context.gold.alone:
                st.caption(escape(f"Consensus: {TERMS['consensus']}."))
    if warnings := warnings_beside_stamp(audit):
        st.warning("\n".join(f"- {prose(warning)}" for warning in warnings))
    if session.under_way:
        _progress(session)
    name = metric_sets.leading(context)[-1].table
    if audit.summary["basis"] == "none":
        name = "flags" if context.scale.failure else "verdict_shares"
    if context.data.labelers:
        blocks.section(TABLES[name].title)
        blocks.chart(session, name, figures_open=True, finished=True)
    with blocks.estimating():
        if found := findings(audit):
            blocks.section("In detail")
            blocks.sentences(found)
    blocks.more(session, TABLES)
    with st.expander("A methods paragraph for a paper"):
        st.code(methods(audit), language=None, wrap_lines=True)


def _cards(conclusion: Conclusion) -> Iterator[_Card]:
    context, judge = conclusion.context, conclusion.labeler
    if kappa := conclusion.kappa:
        yield (
            f"The conclusion on {judge}",
            wording.title(conclusion.rating),
            f"Its {wording.kappa_name(kappa)} with the consensus is {marked(kappa)}.",
        )
    if (gap := conclusion.against_a_person) and conclusion.beside_a_person:
        yield (
            f"Is {judge} as good as {wording.person(context)}?",
            _AS_GOOD[conclusion.beside_a_person],
            f"{wording.sentence(single_votes(conclusion))}. The gap is {marked(gap, [0])}.",
        )
    if gain := conclusion.against_the_baseline:
        yield (
            f"Is {judge} better than {gain['baseline']}?",
            ("Not shown either way", "Yes", "No, worse")[side(gain)],
            f"Its kappa with the consensus, minus {gain['baseline']}'s, is {marked(gain, [0])}.",
        )
    if corrected := conclusion.corrected:
        figure, own, form = corrected.figure, corrected.own, wording.form_of(corrected.figure)
        bounds = f"From {form(figure['low'])} to {form(figure['high'])}."
        yield (
            f"The corrected {wording.population_figure(context, figure['metric'])}",
            form(figure["estimate"]),
            (bounds if wording.has_interval(figure) else "Every answer is labelled.")
            + (f" {judge} alone says {form(own['estimate'])}." if own else ""),
        )


def _every_criterion(session: Session) -> None:
    """Show the weakest criterion and the ranking, above the chosen criterion."""
    every = session.on_all_criteria.audit.shortened
    if len(every.parts) > 1:
        blocks.sentences(lead(every)[:1], "lead conclusion")
        for grid in ranking(every):
            blocks.grid(grid)
        blocks.section(f"On {session.audit.summary['criterion']}")


def _progress(session: Session) -> None:
    study = session.audit.summary
    blocks.section("Progress")
    first, *others = st.columns(4, gap="medium")
    done, total = study["labelled"], study["sampled"]
    first.progress(done / max(total, 1), f"The sample: {done:,} of {total:,}")
    for column, each in zip(cycle(others), session.pace):
        if each.left:
            done, total = each.total - each.left, each.total
            column.progress(done / total, escape(f"{each.annotator}: {done:,} of {total:,}"))
        else:
            column.caption(escape(f"{each.annotator}: {each.done:,} done, none waiting"))
