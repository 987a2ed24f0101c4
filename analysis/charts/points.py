"""Estimates as points with their intervals, and the unweighted and census figures beside them."""

from collections.abc import Callable

import altair as alt

from analysis.charts.source import Picture
from analysis.charts.style import GREY, IN_LINES, Colours, colour, layered, marks, wrapped
from analysis.prose import wording
from analysis.tables import Row, Table

_BESIDE = {"unweighted": "diamond", "census": "M0,-1.3V1.3"}
_LETTERS = 32
_CENTRED = r"-7 * (length(split(datum.label, '\n')) - 1)"


def points(
    table: Table,
    colours: Colours,
    title: str = "",
    down: str | Callable[[Row], str] = "metric",
    *,
    zero: bool = False,
    legend: bool = True,
) -> Picture:
    """A band for each value of the key `down`, with a line in it for each labeler.

    `down` may be a function that names a row's band. `zero` draws that line. The title is by
    default that of the first row's metric.
    """
    band = down if callable(down) else lambda row: wording.named(down, row[down])
    rows = [
        row | {"band": wrapped(band(row), _LETTERS), "labeler": row.get("labeler") or ""}
        for row in table.rows
    ]
    estimates = [row | {"value": row["estimate"]} for row in rows if row["estimate"] is not None]
    beside = [
        row | {"value": row[key], "version": key}
        for row in rows
        for key in _BESIDE
        if key in table.columns and row.get(key) not in (None, row["estimate"])
    ]
    ends = [row | {"value": row["low"]} for row in estimates if wording.has_interval(row)]
    if not (estimates or beside):
        return Picture(None, table)
    title = title or wording.title(rows[0]["metric"])
    bands, labelers = (list(dict.fromkeys(row[key] for row in rows)) for key in ("band", "labeler"))
    versions = [key for key in _BESIDE if any(row["version"] == key for row in beside)]
    y = alt.Y("band:N").scale(domain=bands, paddingInner=0.4, paddingOuter=0.2)
    most = max(each.count("\n") for each in bands)
    y = y.axis(title=None, labelOffset=alt.ExprRef(_CENTRED), **IN_LINES)
    apart = len({(row["band"], row["labeler"]) for row in rows}) > len(bands)
    x = alt.X("value:Q", title=f"{title}, with 95% intervals" if ends else title)
    x = x.scale(zero=zero, padding=16, nice=False).axis(tickCount=8)
    if rows[0]["metric"] == "rank":
        last = int(max((row["high"] or row["value"] for row in estimates), default=1))
        x = x.axis(values=list(range(1, last + 1, 1 + last // 20)), format="d")
    keyed = legend and any(labelers) and down != "labeler"
    hue = colour("labeler", labelers, colours, legend=keyed)
    shared = x, y, hue, *([alt.YOffset("labeler:N").scale(domain=labelers)] if apart else [])
    shapes = alt.Scale(domain=versions, range=[_BESIDE[key] for key in versions])
    shape = alt.Shape("version:N", title=None, scale=shapes)
    shape = shape.legend(symbolStrokeColor=GREY, symbolOpacity=1)
    # Altair is slow to read a channel that is given as a string.
    whose = alt.Tooltip("labeler:N")
    tips = [whose, alt.Tooltip("version:N"), alt.Tooltip("value:Q", format=".3f")]
    dots = marks(estimates).mark_circle(size=80, opacity=1)
    others = marks(beside).mark_point(size=70, strokeWidth=1.4, opacity=1)
    figures = ["estimate", *versions]
    blank = [row for row in rows if all(row.get(key) is None for key in figures)]
    missing = marks(blank).mark_text(text=wording.MISSING, align="left", x=4)
    drawn = layered(
        missing.encode(*shared[1:]),
        marks([{"value": 0}] if zero else []).mark_rule(color=GREY).encode(x=x),
        marks(ends).mark_rule(strokeWidth=2).encode(*shared, x2=alt.X2("high:Q")),
        dots.encode(*shared, tooltip=[whose, alt.Tooltip("figure:N")]),
        others.encode(*shared, shape=shape, tooltip=tips),
    ).properties(height=len(bands) * max(15 * (len(labelers) if apart else 1) + 16, 15 * most + 24))
    return Picture(drawn, table)
