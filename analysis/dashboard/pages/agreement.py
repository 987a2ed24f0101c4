"""Do the annotators agree with each other, and may a labeler stand in for one?"""

import streamlit as st

from analysis.charts.matrices import matrix
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.prose import wording
from analysis.render.grid import Box, Grid, Line
from analysis.tables.rows import Row, joined
from study.records import GRADES

_EPSILONS = {0.2: "experts (0.2)", 0.15: "skilled (0.15)", 0.1: "crowd workers (0.1)"}


def show(session: Session) -> None:
    if blocks.available(session, "agreement"):
        left, right = st.columns(2, gap="large")
        with left:
            blocks.section("Cohen's kappa for each pair", "Hallucination or not, weighted.")
            _kappas(session, "agreement")
        with right:
            blocks.section("Confusion between annotators", "Counts of the labelled answers.")
            _confusion(session)
        blocks.section("All coefficients")
        blocks.brief(session, "agreement")
        _alt_test(session)
    _pace(session)
    if session.rows("labeler_agreement"):
        blocks.section("Cohen's kappa between labelers", "This needs no labels.")
        _kappas(session, "labeler_agreement")
    blocks.more(session, ["agreement", "agreement_three_class", "annotators", "labeler_agreement"])


def _kappas(session: Session, table: str) -> None:
    """The lower triangle, since the matrix is symmetric."""
    rows = session.rows(table, metric="cohen_kappa")
    if not rows:
        return
    cells = [
        {
            "across": row["raters"][0],
            "down": row["raters"][1],
            "shade": 0 if row.get("tie_breaker") else row["estimate"] or 0,
            "text": wording.number(row["estimate"]),
            "detail": "on ties only" if row.get("tie_breaker") else wording.interval(row),
        }
        for row in rows
    ]
    down, across = (list(dict.fromkeys(cell[key] for cell in cells)) for key in ("down", "across"))
    drawn = matrix(cells, (None, down), (None, across))
    blocks.chart(session, table, drawn, width=110 + 190 * len(across))
    for note in dict.fromkeys(joined(row["notes"]) for row in rows if row["estimate"] is None):
        st.caption(blocks.prose(f"{wording.MISSING}: {note}"))


def _confusion(session: Session) -> None:
    if not blocks.available(session, "annotator_confusion"):
        return
    pairs: dict[str, list[Row]] = {}
    for row in session.rows("annotator_confusion"):
        pairs.setdefault(" and ".join(row["raters"]), []).append(row)
    place = st.container()
    rows = pairs[blocks.choose("Pair", pairs)]
    most = max(row["estimate"] for row in rows) or 1
    cells = [
        {
            "down": row["first"],
            "across": row["second"],
            "shade": row["estimate"] / most,
            "text": wording.number(row["estimate"]),
            "detail": "",
        }
        for row in rows
    ]
    down, across = ((rater, GRADES) for rater in rows[0]["raters"])
    with place:
        blocks.chart(session, "annotator_confusion", matrix(cells, down, across))


def _alt_test(session: Session) -> None:
    blocks.section(
        "May a labeler replace an annotator?",
        "The alt-test (Calderon, Reichart and Dror, 2025) leaves out one annotator at a time, and "
        "asks whether the labeler matches the others about as well. It passes at a winning rate "
        "of 0.5.",
    )
    if not blocks.available(session, "alt_test"):
        return
    rows = session.rows("alt_test")
    if all(row["estimate"] is None for row in rows):
        st.info(blocks.prose(wording.sentence(joined(rows[0]["notes"]))))
        return
    epsilon = st.radio("The annotators are", _EPSILONS, 1, _EPSILONS.__getitem__, horizontal=True)
    session = session.choosing(epsilon=epsilon)
    blocks.table(session, "alt_test", session.rows("alt_test", metric="winning_rate"))
    with st.expander("Against each annotator"):
        blocks.table(session, "alt_test", session.rows("alt_test", metric="advantage_probability"))


def _pace(session: Session) -> None:
    if not session.progress:
        return
    blocks.section("Pace")
    header = ["Annotator", "Source", "Role", "Done", "Skipped", "Left"]
    pace = Grid("pace", "Pace", header=[*header, "Median seconds", "Minutes left"], keys=1)
    for each in session.progress:
        median = "not timed" if each.median_seconds is None else f"{each.median_seconds:.1f}"
        minutes = "" if each.seconds_left is None else f"{each.seconds_left / 60:.0f}"
        values = (each.annotator, each.source, each.role, each.done, each.skipped, each.left)
        pace.lines.append(Line([Box(wording.plain(v)) for v in (*values, median, minutes)]))
    blocks.grid(pace)
    for each in session.progress:
        if each.too_fast and each.source == "human":
            st.warning(blocks.prose(f"{each.annotator} labels faster than anyone can read."))
