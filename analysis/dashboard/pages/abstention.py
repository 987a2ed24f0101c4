"""What happens to each system's score when a wrong answer costs more than "I don't know"."""

import streamlit as st

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.detectors import OF_ABSTAINING
from analysis.estimators.abstention import Reward

_MOST_PENALTY = 9.0


def show(session: Session) -> None:
    if blocks.available(session, "abstention"):
        blocks.section(
            "Scores against the penalty",
            "A correct answer earns 1 and an abstention 0. With no penalty, guessing always pays.",
        )
        lost = st.slider("Points lost for a wrong answer", 0.0, _MOST_PENALTY, 1.0, 0.05, width=460)
        blocks.chart(session.choosing(rewards=(str(Reward(wrong=-lost)),)), "abstention")
        blocks.section(
            "Right, wrong and abstained",
            "Here a refusal is a class of its own, whatever the refusal policy.",
        )
        blocks.table(session.audit.shown("abstention", subgroups=True))
    if blocks.has(session, "risk_coverage"):
        blocks.section(
            "Risk and coverage",
            "The error rate if the system abstained on a detector's highest scores. A lower curve "
            "is better; the other detectors are grey.",
        )
        blocks.chart(session, "risk_coverage")
    blocks.more(session, OF_ABSTAINING)
