"""The pages that end in a decision."""

import streamlit as st

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.prose import decisions, wording


def choose(session: Session) -> None:
    _judges(session)
    how = "It is asked again about answers: unchanged, said twice, and reformatted."
    blocks.section("Is it stable?", how)
    if blocks.available(session, "probes"):
        blocks.sentences(decisions.about_probes(session.audit))
        blocks.chart(session, "probes")


def _judges(session: Session) -> None:
    """Which judge is best, where is it biased, and which answers can it take alone?"""
    if not blocks.available(session, "judges"):
        return
    with st.expander("Prices, families and the error that you allow"):
        price = st.text_area("Prices of a million tokens", placeholder="NAME=IN,OUT on each line")
        family = st.text_area("Families", placeholder="JUDGE=SYSTEM,.. on each line")
        most = st.number_input("The most errors, in percent", 1.0, 99.0, None, 1.0)
    lines = (tuple(filter(str.strip, each.splitlines())) for each in (price, family))
    session = session.choosing(price=next(lines), family=next(lines), max_error=most and most / 100)
    audit = session.audit
    biases = (wording.leaning(audit.context, row) for row in audit.rows("bias", shown=True))
    said = (*decisions.about_judges(audit), *biases, *decisions.about_routing(audit))
    blocks.sentences(map(audit.with_path, said), "lead")
    how = "A contender is not shown to be worse than the best, on the same answers."
    blocks.charted(session, "judges", "Which judge?", how, figures_open=True)
    how = "Its leaning minus the people's, so that a longer answer which is better does not count."
    blocks.charted(session, "bias", "Where is it biased?", how, figures_open=True)
    how = "Answers are ordered by its score, or else by how many other labelers agree."
    blocks.charted(session, "routing", "When should a person look?", how)


def leaderboard(session: Session) -> None:
    """How do the systems rank, and where does the judge misplace one?"""
    if blocks.available(session, "leaderboard"):
        leader = decisions.leader(session.audit, session.audit.judge)
        blocks.sentences((*leader, *decisions.about_misplaced(session.audit)), "lead")
        blocks.chart(session, "leaderboard", figures_open=True)
