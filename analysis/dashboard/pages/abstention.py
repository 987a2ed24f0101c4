"""What happens to each system's score when a wrong answer costs more than "I don't know"."""

import streamlit as st

from analysis.charts.curves import penalty_lines, risk_curves
from analysis.charts.style import INK
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.estimators.abstention import Reward
from analysis.tables import abstention
from analysis.tables.rows import Row
from study.records import CONSENSUS

_MOST_PENALTY = 9.0


def show(session: Session) -> None:
    if blocks.available(session, "abstention"):
        rows = session.audit.table("abstention").rows
        rates = blocks.narrow(rows, "labeler", "Graded by", CONSENSUS)
        blocks.section(
            "Right, wrong and abstained",
            "Here a refusal is a class of its own, whatever the refusal policy.",
        )
        blocks.table(session, "abstention", rates)
        _penalty(session, rates, rates[0]["labeler"])
    _risk(session)
    blocks.more(session, abstention.TABLES)


def _penalty(session: Session, rates: list[Row], labeler: str) -> None:
    blocks.section(
        "Scores against the penalty",
        "A correct answer earns 1 and an abstention 0. With no penalty, guessing always pays.",
    )
    penalty = st.slider("Points lost for a wrong answer", 0.0, _MOST_PENALTY, 1.0, 0.05, width=460)
    rule = str(Reward(wrong=-penalty))
    rows = session.choosing(rewards=(rule,)).audit.table("abstention_scores").rows
    scores = [row for row in rows if (row["labeler"], row["reward"]) == (labeler, rule)]
    if any(row["estimate"] is not None for row in scores):
        blocks.chart(session, "abstention", penalty_lines(rates, scores, penalty))
    blocks.table(session, "abstention_scores", scores)
    crossings = session.audit.table("abstention_crossings").rows
    if crossings := [row for row in crossings if row["labeler"] == labeler]:
        blocks.section("Penalties at which systems swap places")
        blocks.table(session, "abstention_crossings", crossings)


def _risk(session: Session) -> None:
    blocks.section(
        "Risk and coverage",
        "The error rate if the system abstained on a detector's highest scores. A lower curve is "
        "better; the other detectors are grey.",
    )
    if not blocks.available(session, "risk_coverage"):
        return
    rows = session.audit.table("risk_coverage").rows
    with st.container(horizontal=True):
        rows = blocks.narrow(rows, "group", "System")
        rows = blocks.narrow(rows, "labeler", "Graded by", CONSENSUS)
        detector = blocks.choose("Detector", (row["detector"] for row in rows))
    drawn = risk_curves(rows, detector, session.colours.get(rows[0]["labeler"], INK))
    blocks.chart(session, "risk_coverage", drawn)
    with st.expander(blocks.prose(f"The figures for {detector}"), expanded=drawn is None):
        blocks.table(session, "risk_coverage", [r for r in rows if r["detector"] == detector])
