"""Where and how each labeler goes wrong."""

import streamlit as st

from analysis.charts.curves import threshold_curve
from analysis.charts.matrices import matrix
from analysis.charts.points import points
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.estimators import METRICS
from analysis.phrases import count
from analysis.prose import wording
from analysis.tables.rows import joined
from study.records import ROUGE

_PLACES = {
    "tp": ("flags", "hallucination"),
    "fp": ("flags", "none"),
    "fn": ("passes", "hallucination"),
    "tn": ("passes", "none"),
}
_MORE = (
    "validity",
    "comparison",
    "confusion",
    "errors_by_length",
    "disagreements",
    "thresholds",
    "system_comparison",
    "refusal_policies",
    "holdout",
    "classes",
    "flags",
)


def show(session: Session) -> None:
    if blocks.available(session, "validity"):
        _confusion(session)
        _differences(session)
        _thresholds(session)
        _subgroups(session)
    elif session.rows("flags"):
        blocks.section("Answers that each labeler flags")
        blocks.table(session, "flags")
    blocks.more(session, _MORE)


def _confusion(session: Session) -> None:
    weighted = session.audit.summary["basis"] != "unstated"
    share, whose = ("estimate", "all") if weighted else ("unweighted", "the labelled")
    blocks.section("Confusion matrices", f"Shares of {whose} answers, and the labels behind each.")
    across = 2 if len(session.colours) in (1, 2, 4) else 3
    for at, (name, hue) in enumerate(session.colours.items()):
        if at % across == 0:
            columns = st.columns(across, gap="large")
        cells = [
            {
                "down": f"{name} {_PLACES[row['metric']][0]}",
                "across": _PLACES[row["metric"]][1],
                "shade": 2 * (row[share] or 0),
                "text": wording.MISSING if row[share] is None else wording.percent(row[share]),
                "detail": count(row["labels"], "label"),
            }
            for row in session.rows("confusion", labeler=name)
        ]
        down = None, [f"{name} flags", f"{name} passes"]
        drawn = matrix(cells, down, ("consensus", ["hallucination", "none"]), hue)
        with columns[at % across]:
            blocks.chart(session, "confusion", drawn)
    withheld = [joined(row["notes"]) for row in session.rows("confusion") if row[share] is None]
    if why := next(filter(None, withheld), None):
        st.caption(blocks.prose(f"{wording.MISSING}: {why}"))


def _differences(session: Session) -> None:
    blocks.section(
        "Paired differences", "Where an interval holds zero, neither labeler is shown to be better."
    )
    if not blocks.available(session, "comparison"):
        return
    rows = blocks.narrow(session.rows("comparison"), "baseline", "Baseline")
    title = f"Labeler minus {rows[0]['baseline']}, on the same answers"
    blocks.chart(session, "comparison", points(rows, session.colours, title, zero=True))
    with st.expander("The figures"):
        blocks.table(session, "comparison", rows)


def _thresholds(session: Session) -> None:
    blocks.section(
        "ROUGE at other thresholds",
        "A threshold picked from this curve is tuned to these labels, and its figure flatters it.",
    )
    if blocks.available(session, "thresholds"):
        metric = blocks.choose_metric(METRICS, "kappa", "thresholds")
        rows = session.rows("thresholds", metric=metric)
        drawn = threshold_curve(rows, session.colours[ROUGE], wording.title(metric))
        blocks.chart(session, "thresholds", drawn)


def _subgroups(session: Session) -> None:
    blocks.section(
        "Errors by length and subgroup",
        "Low precision means false alarms; low recall means missed hallucinations.",
    )
    metric = blocks.choose_metric(METRICS, "accuracy", "subgroups")
    rows = [row for row in session.audit.table("validity").rows if row["metric"] == metric]
    hidden = {"unweighted": None, "census": None}
    bare = [row if row["estimate"] is None else row | hidden for row in rows]
    blocks.chart(session, "validity", points(bare, session.colours, wording.title(metric), "group"))
    with st.expander("The figures"):
        blocks.table(session, "validity", rows)
