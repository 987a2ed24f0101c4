"""A square of figures, shaded by size: confusion and pairwise agreement."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from analysis.charts.style import INK, Chart, marks
from analysis.tables.rows import Row

Side = tuple[str | None, Sequence[str]]
"""An axis's title and its order."""


def matrix(cells: Sequence[Row], down: Side, across: Side, hue: str = "#52606d") -> Chart:
    """Cells have `down`, `across`, `shade` from 0 to 1, `text`, and a smaller `detail`."""
    bare: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 6}
    x = alt.X("across:N").axis(title=across[0], orient="top", labelAngle=0, **bare)
    y = alt.Y("down:N").axis(title=down[0], **bare)
    base = marks(cells).encode(x=x.scale(domain=list(across[1])), y=y.scale(domain=list(down[1])))
    shade = alt.Opacity("shade:Q", legend=None).scale(domain=[0, 1], range=[0.05, 0.55], clamp=True)
    lift = 7 if any(cell["detail"] for cell in cells) else 0
    return alt.layer(
        base.mark_rect(color=hue, stroke="white", strokeWidth=3).encode(opacity=shade),
        base.mark_text(fontSize=15, fontWeight="bold", color=INK, dy=-lift).encode(text="text:N"),
        base.mark_text(fontSize=11, color=INK, dy=11).encode(text="detail:N"),
    ).properties(height=56 * len(down[1]))
