"""Figures along a setting: ROUGE's threshold, and the label budget."""

from collections.abc import Sequence

import altair as alt

from analysis.charts.style import GREY, INK, Chart, Colours, colour, layered, marks
from analysis.tables.rows import Row


def banded(rows: Sequence[Row], x: alt.X, y: alt.Y, hue: str) -> list[Chart]:
    """A line of estimates over the band of their intervals."""
    bounds = [row | {"estimate": row["low"]} for row in rows if row["low"] is not None]
    tips = [alt.Tooltip(str(x.shorthand), format=".3~f"), alt.Tooltip("figure:N")]
    return [
        marks(bounds).mark_area(color=hue, opacity=0.16).encode(x=x, y=y, y2="high:Q"),
        marks(rows).mark_line(color=hue, strokeWidth=2).encode(x=x, y=y),
        marks(rows).mark_circle(color=hue, size=28, opacity=1).encode(x=x, y=y, tooltip=tips),
    ]


def threshold_curve(rows: Sequence[Row], hue: str, title: str) -> Chart | None:
    rows = [row for row in rows if row["estimate"] is not None]
    if not rows:
        return None
    x = alt.X("threshold:Q", title="Scores below this threshold are flagged")
    y = alt.Y("estimate:Q", title=title).axis(tickCount=6).scale(nice=False, padding=8)
    now = marks([{"threshold": row["threshold"]} for row in rows if row["current"]]).encode(x=x)
    return layered(
        *banded(rows, x, y, hue),
        now.mark_rule(color=GREY, strokeDash=[4, 4]),
        now.mark_text(text="in use", color=INK, align="left", dx=5, y=8),
    ).properties(height=260)


def budget_curves(rows: Sequence[Row], colours: Colours, title: str) -> Chart | None:
    rows = [
        row | {"labeler": row["labeler"] or "hallucination rate"}
        for row in rows
        if row["estimate"] is not None
    ]
    if not rows:
        return None
    tips = [alt.Tooltip(f"{key}:Q", format=".3~f") for key in ("budget", "estimate", "hours")]
    x = alt.X("budget:Q", title="Answers labelled").axis(tickCount=8)
    y = alt.Y("estimate:Q", title=title).axis(tickCount=6)
    hue = colour("labeler", (row["labeler"] for row in rows), colours)
    lines = marks(rows).mark_line(point=True, strokeWidth=2)
    return lines.encode(x=x, y=y, color=hue, tooltip=tips).properties(height=260)
