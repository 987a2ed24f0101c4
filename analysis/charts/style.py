"""What every chart shares: colours, type, and the way from rows to marks."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import altair as alt

from analysis import wording
from analysis.tables.rows import Row

Chart = Any
"""Altair has a class for each way of composing charts, and no common one."""
Colours = dict[str, str]

INK, GREY, FAINT = "#1f2933", "#616e7c", "#c3cad2"
# Okabe and Ito's colour-blind-safe set without its yellow, then three of Tol's muted set.
PALETTE = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
PALETTE_REST = ("#332288", "#999933", "#882255")
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"


def labeler_colours(labelers: Iterable[str]) -> Colours:
    """By the study's order, so that a new labeler changes no other's colour."""
    return dict(zip(labelers, cycle((*PALETTE, *PALETTE_REST))))


def colour(field: str, names: Iterable[str], colours: Colours, *, legend: bool = True) -> alt.Color:
    """Whatever has no colour of its own, the consensus above all, is drawn in ink."""
    domain = list(dict.fromkeys(names))
    scale = alt.Scale(domain=domain, range=[colours.get(name, INK) for name in domain])
    key = alt.Legend(symbolOpacity=1, columns=6) if legend else None
    return alt.Color(f"{field}:N", scale=scale, title=None, legend=key)


def marks(rows: Sequence[Row]) -> alt.Chart:
    """A chart of these rows, each with its `figure` in words for a tooltip."""
    values = [row | {"figure": wording.figure(row)} if "low" in row else row for row in rows]
    return alt.Chart({"values": values})


def layered(*layers: Chart) -> Chart:
    """The layers that have anything to draw, the first at the bottom."""
    return alt.layer(*(layer for layer in layers if layer.data["values"]))


def finish(chart: Chart, stamp: str | None = None) -> Chart:
    """Apply the house style. The stamp is drawn in, so that it stays with a saved picture."""
    if stamp:
        title = alt.Title(stamp.capitalize(), color="#9a3412", fontSize=11, fontWeight="normal")
        chart = chart.properties(title=title)
    return (
        chart.configure(font=_FONT, background="white")
        .configure_view(stroke=None)
        .configure_title(anchor="end")
        .configure_axis(
            labelFontSize=12,
            labelColor=INK,
            labelLimit=220,
            titleFontSize=12,
            titleFontWeight="normal",
            titleColor=GREY,
            titlePadding=8,
            gridColor="#e9ecef",
            domainColor=FAINT,
            tickColor=FAINT,
        )
        .configure_legend(orient="top", labelFontSize=12, labelColor=INK, labelLimit=220)
    )


def svg(chart: Chart, stamp: str | None = None, width: int = 680) -> str:
    """A chart drawn in this process, with no browser and no network."""
    import vl_convert

    spec = finish(chart.properties(width=width), stamp).to_dict()
    return str(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
