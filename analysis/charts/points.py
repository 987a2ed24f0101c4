"""Estimates as points with their intervals, and the unweighted and census figures beside them."""

from collections.abc import Sequence

import altair as alt

from analysis.charts.style import GREY, Chart, Colours, colour, layered, marks
from analysis.prose import wording
from analysis.tables.rows import Row

_BESIDE = {"unweighted": "diamond", "census": "M0,-1.3V1.3"}


def points(
    rows: Sequence[Row], colours: Colours, title: str, down: str = "metric", *, zero: bool = False
) -> Chart | None:
    """One band per value of `down`, with a line in it for each labeler. `zero` draws that line."""
    name = wording.title if down == "metric" else wording.plain
    rows = [row | {"band": name(row[down]), "labeler": row.get("labeler") or ""} for row in rows]
    estimates = [row | {"value": row["estimate"]} for row in rows if row["estimate"] is not None]
    beside = [
        row | {"value": row[key], "kind": key}
        for row in rows
        for key in _BESIDE
        if row.get(key) not in (None, row["estimate"])
    ]
    ends = [row | {"value": row["low"]} for row in rows if wording.has_interval(row)]
    if not (estimates or beside):
        return None
    bands, labelers = (list(dict.fromkeys(row[key] for row in rows)) for key in ("band", "labeler"))
    kinds = {key: shape for key, shape in _BESIDE.items() if key in {s["kind"] for s in beside}}
    y = alt.Y("band:N").scale(domain=bands, paddingInner=0.4, paddingOuter=0.2)
    y = y.axis(title=None, ticks=False, domain=False, labelPadding=10)
    x = alt.X("value:Q", title=f"{title}: estimates with 95% intervals" if ends else title)
    x = x.scale(zero=zero, padding=16, nice=False).axis(tickCount=8)
    hue = colour("labeler", labelers, colours, legend=any(labelers))
    shared = x, y, hue, alt.YOffset("labeler:N").scale(domain=labelers)
    shape = alt.Shape("kind:N", title=None).scale(domain=list(kinds), range=list(kinds.values()))
    shape = shape.legend(symbolStrokeColor=GREY, symbolOpacity=1)
    tips = ["labeler:N", "kind:N", alt.Tooltip("value:Q", format=".3f")]
    dots = marks(estimates).mark_circle(size=80, opacity=1)
    others = marks(beside).mark_point(size=70, strokeWidth=1.4, opacity=1)
    return layered(
        marks([{"value": 0}] if zero else []).mark_rule(color=GREY).encode(x=x),
        marks(ends).mark_rule(strokeWidth=2).encode(*shared, x2="high:Q"),
        dots.encode(*shared, tooltip=["labeler:N", "figure:N"]),
        others.encode(*shared, shape=shape, tooltip=tips),
    ).properties(height=len(bands) * (15 * len(labelers) + 18))
