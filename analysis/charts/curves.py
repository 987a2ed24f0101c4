"""Figures along a setting: a threshold, a grade, the label budget, a penalty and coverage."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import altair as alt

from analysis.charts.style import FAINT, GREY, INK, SPARE, Chart, Colours, colour, layered, marks
from analysis.estimators.abstention import Reward
from analysis.prose import wording
from analysis.tables import Row

_DASHED: dict[str, Any] = {"color": GREY, "strokeDash": [4, 4]}


def _banded(rows: Sequence[Row], x: alt.X, y: alt.Y, hue: str) -> list[Chart]:
    """A line of estimates over the band of their intervals."""
    bounds = [row | {"estimate": row["low"]} for row in rows if row["low"] is not None]
    tips = [alt.Tooltip(str(x.shorthand), format=".3~f"), alt.Tooltip("figure:N")]
    return [
        marks(bounds).mark_area(color=hue, opacity=0.16).encode(x=x, y=y, y2="high:Q"),
        marks(rows).mark_line(color=hue, strokeWidth=2).encode(x=x, y=y),
        marks(rows).mark_circle(color=hue, size=28, opacity=1).encode(x=x, y=y, tooltip=tips),
    ]


def threshold_curve(rows: Sequence[Row], colours: Colours) -> Chart:
    labeler, title = rows[0]["labeler"], wording.title(rows[0]["metric"])
    x = alt.X("threshold:Q", title=f"The threshold on {labeler}'s score")
    y = alt.Y("estimate:Q", title=title).axis(tickCount=6).scale(nice=False, padding=8)
    now = marks([{"threshold": row["threshold"]} for row in rows if row["current"]]).encode(x=x)
    return layered(
        *_banded(rows, x, y, colours[labeler]),
        now.mark_rule(**_DASHED),
        now.mark_text(text="in use", color=INK, align="left", dx=5, y=8),
    ).properties(height=260)


def routing_curve(rows: Sequence[Row], colours: Colours, limit: float | None) -> Chart:
    """A labeler's error as it takes more of the answers. A dashed line marks the allowed one."""
    labeler = rows[0]["labeler"]
    x = alt.X("kept:Q", title=f"The share that {labeler} takes, surest first")
    x = x.axis(format="%", values=[row["kept"] for row in rows]).scale(zero=False, padding=12)
    y = alt.Y("estimate:Q", title="Its errors among those").axis(format="%", tickCount=6)
    allowed = marks([{"estimate": limit}] if limit else []).encode(y=y).mark_rule(**_DASHED)
    return layered(*_banded(rows, x, y, colours[labeler]), allowed).properties(height=260)


def grade_line(rows: Sequence[Row], colours: Colours, ends: Sequence[float]) -> Chart:
    """The annotators' mean grade by a labeler's grade; a dashed line marks agreement."""
    labeler, scale = rows[0]["labeler"], alt.Scale(domain=list(ends), padding=12, nice=False)
    axis = alt.Axis(tickMinStep=1, format="d")
    x = alt.X("grade:Q", title=f"{labeler}'s grade", scale=scale, axis=axis)
    y = alt.Y("estimate:Q", title="The annotators' mean grade", scale=scale, axis=axis)
    alike = marks([{"grade": end, "estimate": end} for end in ends]).encode(x=x, y=y)
    band = _banded(rows, x, y, colours[labeler])
    return layered(alike.mark_line(**_DASHED), *band).properties(height=300)


def budget_curves(rows: Sequence[Row], colours: Colours) -> Chart:
    rows = [row | {"labeler": row["labeler"] or "the population"} for row in rows]
    tips = [alt.Tooltip(f"{key}:Q", format=".3~f") for key in ("budget", "estimate", "hours")]
    x = alt.X("budget:Q", title="Answers labelled").axis(tickCount=8)
    title = f"Interval width: {wording.title(rows[0]['metric'])}"
    y = alt.Y("estimate:Q", title=title).axis(tickCount=6)
    hue = colour("labeler", (row["labeler"] for row in rows), colours)
    lines = marks(rows).mark_line(point=True, strokeWidth=2)
    return lines.encode(x=x, y=y, color=hue, tooltip=tips).properties(height=260)


def penalty_lines(rates: Sequence[Row], scores: Sequence[Row], at: float) -> Chart:
    """Each system's score as the penalty grows, with `scores` marked at the penalty `at`."""
    most = max(3.0, math.ceil(at) + 1.0)
    systems = list(dict.fromkeys(row["group"] for row in scores if row["estimate"] is not None))
    rate = {(row["group"], row["metric"]): row["estimate"] for row in rates}
    known = {name: (rate[name, "accuracy"], rate[name, "error_rate"]) for name in systems}
    ends = [
        {"group": name, "penalty": penalty, "estimate": Reward(wrong=-penalty).score(*known[name])}
        for name in systems
        for penalty in (0.0, most)
    ]
    chosen = [row | {"penalty": at} for row in scores if row["group"] in systems]
    bounds = [row | {"estimate": row["low"]} for row in chosen if row["low"] is not None]
    # The labelers' own colours are left to them.
    colours = dict(zip(systems, cycle((*SPARE, INK, "#CC6677"))))
    hue = colour("group", systems, colours, legend=len(systems) > 1)
    x = alt.X("penalty:Q", title="Points lost for a wrong answer").axis(tickCount=9)
    y = alt.Y("estimate:Q", title="Mean points per question").axis(tickCount=6)
    tips = [alt.Tooltip("group:N", title="system"), alt.Tooltip("figure:N")]
    return layered(
        marks([{"estimate": 0}]).mark_rule(color=GREY).encode(y=y),
        marks([{"penalty": at}]).mark_rule(color=FAINT, strokeDash=[4, 4]).encode(x=x),
        marks(ends).mark_line(strokeWidth=2).encode(x=x, y=y, color=hue),
        marks(bounds).mark_rule(strokeWidth=2).encode(x=x, y=y, y2="high:Q", color=hue),
        marks(chosen).mark_circle(size=80, opacity=1).encode(x=x, y=y, color=hue, tooltip=tips),
    ).properties(height=280)


def risk_curves(rows: Sequence[Row], detector: str, hue: str) -> Chart:
    """One detector's curve with its interval, over the others' in grey."""
    x = alt.X("coverage:Q", title="Share of questions answered").axis(format="%", tickCount=8)
    y = alt.Y("estimate:Q", title="Errors among the answers given").axis(format="%")
    others = marks([row for row in rows if row["detector"] != detector]).mark_line(color=FAINT)
    return layered(
        others.encode(x=x, y=y, detail="detector:N", tooltip=["detector:N"]),
        *_banded([row for row in rows if row["detector"] == detector], x, y, hue),
    ).properties(height=280)
