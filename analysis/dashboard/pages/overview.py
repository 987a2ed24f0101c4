"""Can the judge be trusted? The findings, the estimates, and how far the study has come."""

from itertools import cycle

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.charts.headline import chart_of
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.prose import wording
from analysis.prose.findings import annotators_kappa, findings
from analysis.prose.methods import methods
from analysis.render.document import stamp
from analysis.render.markdown import escape
from analysis.tables.registry import TABLES
from study.records import ROUGE


def show(session: Session) -> None:
    audit = session.audit
    with st.spinner("Estimating"):
        found = findings(audit)
    _cards(session)
    blocks.sentences(found)
    stamped = stamp(audit)
    if warnings := [each for each in audit.warnings if not (stamped and stamped in each)]:
        st.warning("\n".join(f"- {blocks.prose(warning)}" for warning in warnings))
    name = "flags" if audit.summary["basis"] == "none" else "validity"
    blocks.section(TABLES[name].title)
    if blocks.available(session, name):
        blocks.chart(session, name, chart_of(audit, name))
        blocks.brief(session, name)
    _progress(session)
    blocks.more(session, TABLES)
    with st.expander("A methods paragraph for a paper"):
        st.code(methods(audit), language=None, wrap_lines=True)


def _cards(session: Session) -> None:
    cards = [
        (f"Kappa of {name}", row)
        for name in dict.fromkeys((session.audit.context.judge, ROUGE))
        for row in session.rows("validity", labeler=name, metric="kappa")
    ]
    cards += [("Kappa between annotators", row) for row in annotators_kappa(session.audit)]
    cards += [("Hallucination rate", row) for row in session.rows("population")]
    cards = [(title, row) for title, row in cards if row["estimate"] is not None]
    for column, (title, row) in zip(st.columns(4) if cards else [], cards, strict=False):
        bounds = f"95%: {wording.interval(row)}" if wording.has_interval(row) else "exact"
        name, value = escape(title), wording.number(row["estimate"])
        column.metric(name, value, bounds, delta_color="off", delta_arrow="off", border=True)


def _progress(session: Session) -> None:
    study = session.audit.summary
    if not study["sampled"]:
        return
    blocks.section("Progress")
    first, *others = st.columns(4, gap="medium")
    _bar(first, "The sample", study["labelled"], study["sampled"])
    for column, each in zip(cycle(others), session.progress):
        if each.left:
            _bar(column, each.annotator, each.total - each.left, each.total)
        else:
            column.caption(escape(f"{each.annotator}: {each.done:,} done, none waiting"))


def _bar(column: DeltaGenerator, name: str, done: int, total: int) -> None:
    column.progress(done / total, escape(f"{name}: {done:,} of {total:,}"))
