"""Do the annotators agree with each other, and how does a labeler do beside them?"""

import streamlit as st

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.prose import wording
from analysis.prose.findings import about_annotators
from analysis.render.grid import Box, Grid, Line
from analysis.render.markdown import prose
from analysis.tables import joined

_EPSILONS = {0.2: "experts (0.2)", 0.15: "skilled (0.15)", 0.1: "crowd workers (0.1)"}
_MORE = ("agreement", "agreement_classes", "annotator_apart", "alt_test")


def show(session: Session) -> None:
    if blocks.available(session, "agreement"):
        _annotators(session)
    _pace(session)
    blocks.charted(session, "labeler_agreement", "Between labelers", "This needs no labels.")
    blocks.more(session, _MORE)


def _annotators(session: Session) -> None:
    context = session.audit.context
    if not any(row["labels"] for row in session.audit.rows("agreement")):
        st.info("No answer was labelled by two annotators, so their agreement is unknown.")
        return
    blocks.sentences(about_annotators(session.audit), "lead")
    blocks.table(session.audit.brief("agreement"))
    if len(context.gold.raters) - len(context.gold.tie_breakers) > 2:
        blocks.charted(session, "annotators", "Each annotator against the others")
        blocks.charted(session, "agreement", "Pair by pair")
    counts = "Counts of the answers that both labelled."
    blocks.charted(session, "annotator_confusion", "Where two annotators differ", counts)
    if blocks.has(session, "alt_test"):
        _alt_test(session)


def _alt_test(session: Session) -> None:
    blocks.section(
        "The alt-test",
        "The alt-test (Calderon, Reichart and Dror, 2025) leaves out one annotator at a time, and "
        "asks whether the labeler matches the others about as well. It passes at a winning rate "
        "of 0.5, however little the annotators agree, so the conclusion does not rest on it.",
    )
    rows = session.audit.rows("alt_test")
    if all(row["estimate"] is None for row in rows):
        st.info(prose(wording.sentence(joined(rows[0]["notes"]))))
        return
    epsilon = st.radio("The annotators are", _EPSILONS, 1, _EPSILONS.__getitem__, horizontal=True)
    blocks.table(session.choosing(epsilon=epsilon).audit.shown("alt_test", annotator=None))


def _pace(session: Session) -> None:
    if not (members := session.pace):
        return
    blocks.section("Pace")
    header = ["Annotator", "Source", "Role", "Done", "Skipped", "Left"]
    pace = Grid("pace", "Pace", header=[*header, "Median seconds", "Minutes left"], keys=1)
    for each in members:
        median = "not timed" if each.median_seconds is None else f"{each.median_seconds:.1f}"
        minutes = "" if each.seconds_left is None else f"{each.seconds_left / 60:.0f}"
        values = (each.annotator, each.source, each.role, each.done, each.skipped, each.left)
        pace.lines.append(Line([Box(wording.plain(v)) for v in (*values, median, minutes)]))
    blocks.grid(pace)
    for each in members:
        if each.too_fast and each.source == "human":
            st.warning(prose(f"{each.annotator} labels faster than anyone can read."))
