"""The pages of the papers' tables: detectors, experiments and abstention."""

import streamlit as st

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.detectors import OF_ABSTAINING, OF_DETECTORS, OF_EXPERIMENTS, OF_LABELERS
from analysis.estimators.abstention import Reward
from analysis.evidence import Context
from analysis.tables import needs

_MOST_PENALTY = 9.0


def has_detectors(context: Context) -> bool:
    return needs.SCORES.holds(context) or bool(context.data.experiments)


def detector_ranks(session: Session) -> None:
    """Does a detector's rank depend on who labels the answers, and does it beat length?"""
    if blocks.available(session, "detectors"):
        how = "Lines that cross are detectors whose order depends on the labeler."
        blocks.charted(session, "detectors", "AUROC under each labeler", how, figures_open=True)
    if blocks.has(session, "length_baseline"):
        blocks.section("Does it beat length?", "Its AUROC minus the best length baseline's.")
        blocks.table(session.audit.shown("length_baseline"))
    for name, declared in OF_EXPERIMENTS.items():
        if blocks.has(session, name):
            blocks.section(declared.title)
            blocks.table(session.audit.shown(name, subgroups=True))
    blocks.more(session, [*OF_DETECTORS, *OF_LABELERS])


def penalties(session: Session) -> None:
    """What becomes of each system's score when a wrong answer costs more than "I don't know"?"""
    if blocks.available(session, "abstention"):
        why = "A correct answer earns 1 and an abstention 0. With no penalty, guessing always pays."
        blocks.section("Scores against the penalty", why)
        lost = st.slider("Points lost for a wrong answer", 0.0, _MOST_PENALTY, 1.0, 0.05, width=460)
        blocks.chart(session.choosing(rewards=(str(Reward(wrong=-lost)),)), "abstention")
        apart = "Here a refusal is a class of its own, whatever the refusal policy."
        blocks.section("Right, wrong and abstained", apart)
        blocks.table(session.audit.shown("abstention", subgroups=True))
    how = (
        "The error rate if the system abstained on a detector's highest scores. A lower curve is "
        "better; the other detectors are grey."
    )
    blocks.charted(session, "risk_coverage", "Risk and coverage", how)
    blocks.more(session, OF_ABSTAINING)
