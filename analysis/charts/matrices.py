"""A square of figures, shaded by size: who said what against whom."""

from collections.abc import Sequence

import altair as alt

from analysis.charts.style import GREY, IN_LINES, INK, Chart, marks, wrapped
from analysis.tables import Row

Side = tuple[str | None, Sequence[str]]
"""An axis's title and its order."""
_LETTERS = 60


def matrix(cells: Sequence[Row], down: Side, across: Side, hue: str = GREY) -> Chart:
    """A shaded matrix of cells with `down`, `across`, `shade` (0 to 1), `text` and `detail`."""
    letters = max(_LETTERS // len(across[1]), 6)
    cells = [
        cell | {"across": wrapped(cell["across"], letters), "down": wrapped(cell["down"], 20)}
        for cell in cells
    ]
    columns, lines = [wrapped(x, letters) for x in across[1]], [wrapped(x, 20) for x in down[1]]
    x = alt.X("across:N").scale(domain=columns, paddingInner=0.03)
    y = alt.Y("down:N").scale(domain=lines, paddingInner=0.06)
    base = marks(cells).encode(
        x=x.axis(title=across[0], labelAngle=0, **IN_LINES), y=y.axis(title=down[0], **IN_LINES)
    )
    size = 15 if len(columns) < 7 else 11
    shade = alt.Opacity("shade:Q", legend=None).scale(domain=[0, 1], range=[0.05, 0.55], clamp=True)
    lift = 7 if any(cell["detail"] for cell in cells) else 0
    return alt.layer(
        base.mark_rect(color=hue).encode(opacity=shade),
        base.mark_text(fontSize=size, fontWeight="bold", color=INK, dy=-lift).encode(text="text:N"),
        base.mark_text(fontSize=size * 0.75, color=INK, dy=11).encode(text="detail:N"),
    ).properties(height=max(56, 15 * max(x.count("\n") + 1 for x in lines)) * len(lines))
