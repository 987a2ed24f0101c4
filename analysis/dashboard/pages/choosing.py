"""The pages that end in a decision."""

import streamlit as st

from analysis.dashboard import address, blocks
from analysis.dashboard.session import Session
from analysis.prose import decisions, wording
from analysis.render.markdown import prose
from study import UserError

_BY_NAME = {
    "price": ("Prices of a million tokens", "NAME=IN,OUT on each line"),
    "family": ("Families", "JUDGE=SYSTEM,.. on each line"),
}
_PERCENTS = (1.0, 99.0)


def with_settings(session: Session) -> Session:
    """The session under Choose's settings in the address. A wrong one is left out, and said so."""
    session = session.choosing(max_error=(most := _most_errors()) and most / 100)
    for key in _BY_NAME:
        chosen = session.choosing(**{key: tuple(filter(str.strip, st.query_params.get_all(key)))})
        try:
            chosen.audit  # noqa: B018 (an audit checks its options)
        except UserError as error:
            st.error(prose(f"The {key} on Choose is not used: {error}"))
        else:
            session = chosen
    return session


def _most_errors() -> float | None:
    try:
        most = float(st.query_params.get("errors", ""))
    except ValueError:
        return None
    return most if _PERCENTS[0] <= most <= _PERCENTS[1] else None


def choose(session: Session) -> None:
    _judges(session)
    how = "It is asked again about answers: unchanged, said twice, and reformatted."
    blocks.section("Is it stable?", how)
    if all("imported" in each.settings for each in session.audit.context.data.labelers.values()):
        st.info("Not available: these verdicts were imported, so no labeler can be asked again.")
    elif blocks.available(session, "probes"):
        blocks.sentences(decisions.about_probes(session.audit))
        blocks.chart(session, "probes")


def _judges(session: Session) -> None:
    """Which judge is best, where is it biased, and which answers can it take alone?"""
    if not blocks.available(session, "judges"):
        return
    with st.expander("Prices, families and the error that you allow"):
        for key, (label, form) in _BY_NAME.items():
            lines = "\n".join(st.query_params.get_all(key))
            st.text_area(label, placeholder=form, **address.bound(key, lines, str.splitlines))
        kept = address.bound("errors", _most_errors(), lambda most: most and f"{most:g}")
        st.number_input("The most errors, in percent", *_PERCENTS, None, 1.0, **kept)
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
        st.caption(
            "Each interval holds by itself. The sentences above call a difference shown only after "
            "Holm's correction for the number of systems."
        )
        blocks.chart(session, "leaderboard", figures_open=True)
