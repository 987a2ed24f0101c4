"""Estimates as points with their intervals, and the unweighted and census figures beside them."""

from collections.abc import Sequence

import altair as alt

from analysis import wording
from analysis.charts.style import GREY, Chart, Colours, colour, marks
from analysis.tables.rows import Row

_SHAPES = {
    "estimate": ("estimate, 95% interval", "circle"),
    "unweighted": ("unweighted", "diamond"),
    "census": ("census", "M0,-1.3V1.3"),
}


def points(
    rows: Sequence[Row], colours: Colours, title: str, down: str = "metric", *, zero: bool = False
) -> Chart | None:
    """One band per value of `down`, with a line in it for each labeler. `zero` draws that line."""
    name = wording.title if down == "metric" else wording.plain
    rows = [row | {"band": name(row[down]), "labeler": row.get("labeler") or ""} for row in rows]
    spots = [
        row | {"value": row[key], "kind": kind}
        for row in rows
        for key, (kind, _) in _SHAPES.items()
        if row.get(key) is not None and (key == "estimate" or row[key] != row["estimate"])
    ]
    if not spots:
        return None
    bands, labelers = (list(dict.fromkeys(row[key] for row in rows)) for key in ("band", "labeler"))
    kinds = {kind: shape for kind, shape in _SHAPES.values() if kind in {s["kind"] for s in spots}}
    placed = {
        "y": alt.Y(
            "band:N",
            scale=alt.Scale(domain=bands, paddingInner=0.3, paddingOuter=0.15),
            axis=alt.Axis(title=None, ticks=False, domain=False, labelPadding=10),
        ),
        "yOffset": alt.YOffset("labeler:N", scale=alt.Scale(domain=labelers)),
    }
    hue = colour("labeler", labelers, colours, legend=any(labelers))
    x = alt.X(
        "value:Q", title=title, scale=alt.Scale(zero=zero, padding=12), axis=alt.Axis(tickCount=8)
    )
    shape = alt.Shape(
        "kind:N",
        title=None,
        scale=alt.Scale(domain=list(kinds), range=list(kinds.values())),
        legend=alt.Legend(symbolStrokeColor=GREY, symbolFillColor="white", symbolOpacity=1),
    )
    tips = [alt.Tooltip(f"{key}:N") for key in ("labeler", "kind", "figure")]
    ends = [row | {"value": row["low"]} for row in rows if wording.has_interval(row)]
    main = _SHAPES["estimate"][0]
    layers = [
        marks(ends).mark_rule(strokeWidth=2).encode(x=x, x2="high:Q", color=hue, **placed),
        marks([spot for spot in spots if spot["kind"] != main])
        .mark_point(size=60, strokeWidth=1.4, opacity=1, fill="white")
        .encode(x=x, color=hue, shape=shape, tooltip=[*tips[:2], _VALUE], **placed),
        marks([spot for spot in spots if spot["kind"] == main])
        .mark_circle(size=80, opacity=1)
        .encode(x=x, color=hue, tooltip=[tips[0], tips[2]], **placed),
    ]
    if zero:
        layers.insert(0, marks([{"value": 0}]).mark_rule(color=GREY).encode(x=x))
    return alt.layer(*layers).properties(height=len(bands) * (14 * len(labelers) + 16))


_VALUE = alt.Tooltip("value:Q", format=".3f")
