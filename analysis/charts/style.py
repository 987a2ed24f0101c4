"""What every chart shares: colours, type, and the way from rows to marks."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt

from analysis.prose import wording
from analysis.tables import Row

Chart = Any
"""Altair has a class for each way of composing charts, and no common one."""
Colours = dict[str, str]

# Ink is the page's text colour and the greys are translucent, so one chart suits light and dark.
INK, GREY, FAINT = "currentColor", "#7f8893", "#7f889366"
# Okabe and Ito's colour-blind-safe set without its yellow, then three of Tol's muted set.
PALETTE = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
SPARE = ("#AA4499", "#999933", "#44AA99")
_STAMP = {"color": PALETTE[0], "fontSize": 11, "fontWeight": "normal", "anchor": "end"}
_CAPTION = _STAMP | {"color": INK, "anchor": "start", "orient": "bottom", "offset": 12}
_WIDTH = 600
_ROOM = {"left": 40, "right": 40, "top": 5, "bottom": 5}
"""An SVG's text is set by the reader's machine, whose font may be a fifth wider than ours."""
IN_LINES: dict[str, Any] = {
    "labelExpr": r"split(datum.label, '\n')",
    "ticks": False,
    "domain": False,
    "labelPadding": 8,
}
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}
_PICTURES |= dict.fromkeys((0xFFFE, 0xFFFF), 0xFFFD)
_LABELS = {"labelFontSize": 12, "labelColor": INK, "labelLimit": 420}
_LEGEND_LETTERS = 72
_STYLE = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": "transparent",
    "view": {"stroke": None},
    "legend": {"orient": "top", **_LABELS},
    "axis": {
        **_LABELS,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": INK,
        "titlePadding": 8,
        "gridColor": "#7f889329",
        "domainColor": FAINT,
        "tickColor": FAINT,
    },
}


def colour(field: str, names: Iterable[str], colours: Colours, *, legend: bool = True) -> alt.Color:
    """The colour channel of a chart. A name without a colour, such as the consensus, is in ink."""
    domain = list(dict.fromkeys(names))
    scale = alt.Scale(domain=domain, range=[colours.get(name, INK) for name in domain])
    columns = max(_LEGEND_LETTERS // (max(map(len, domain), default=0) + 5), 1)
    key = alt.Legend(symbolOpacity=1, columns=columns) if legend else None
    return alt.Color(f"{field}:N", scale=scale, title=None, legend=key)


def wrapped(name: str, letters: int) -> str:
    """A name in lines, for an axis that has `IN_LINES`."""
    return "\n".join(textwrap.wrap(name, letters))


def marks(rows: Sequence[Row]) -> alt.Chart:
    """A chart of these rows, each with its `figure` in words for a tooltip."""
    values = [row | {"figure": wording.figure(row)} if "low" in row else row for row in rows]
    return alt.Chart({"values": values})


def layered(*layers: Chart) -> Chart:
    """The layers that have anything to draw, the first at the bottom."""
    return alt.layer(*(layer for layer in layers if layer.data["values"]))


def specification(
    chart: Chart, stamp: str | None = None, caption: Sequence[str] = ()
) -> dict[str, Any]:
    """Vega-Lite in the house style. The stamp and the caption's lines are drawn in."""
    # Validating costs more than drawing; the tests draw every chart.
    spec: dict[str, Any] = chart.to_dict(validate=False) | {"config": _STYLE}
    if caption:
        title = {"text": list(caption), **_CAPTION}
        if stamp:
            title |= {"subtitle": stamp.capitalize(), "subtitleColor": _STAMP["color"]}
        return spec | {"title": title}
    return spec | {"title": {"text": stamp.capitalize(), **_STAMP}} if stamp else spec


def drawn(
    chart: Chart, format: str, stamp: str | None = None, caption: Sequence[str] = ()
) -> bytes:
    """A chart as SVG or PDF, drawn in this process with no browser and no network."""
    import vl_convert

    spec = _drawable({"width": _WIDTH} | specification(chart, stamp, caption))
    if format == "pdf":
        return bytes(vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[]))
    return str(vl_convert.vegalite_to_svg(spec | {"padding": _ROOM}, allowed_base_urls=[])).encode()


def _drawable(part: Any) -> Any:
    """A text without control characters, which would abort the process that draws XML."""
    if isinstance(part, dict):
        return {key: _drawable(each) for key, each in part.items()}
    if isinstance(part, list | tuple):
        return [_drawable(each) for each in part]
    return part.translate(_PICTURES) if isinstance(part, str) else part
