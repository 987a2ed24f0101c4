"""A square of figures, shaded by size: who said what against whom."""

from collections.abc import Sequence
from typing import NamedTuple

import altair as alt

from analysis.charts.style import GREY, IN_LINES, INK, Chart, marks, wrapped

_LETTERS = 60


class Square(NamedTuple):
    down: str
    across: str
    size: float
    text: str
    detail: str = ""


def matrix(cells: list[Square], names: list[str], titles: Sequence[str], hue: str = GREY) -> Chart:
    """A shaded matrix with `names` along both axes. `titles` are the axes', down and across."""
    letters, most = max(_LETTERS // len(names), 6), max(cell.size for cell in cells) or 1
    columns, lines = ({x: wrapped(x, width) for x in names} for width in (letters, 20))
    rows = [
        x._asdict() | {"across": columns[x.across], "down": lines[x.down], "shade": x.size / most}
        for x in cells
    ]
    x = alt.X("across:N").scale(domain=[*columns.values()], paddingInner=0.03)
    y = alt.Y("down:N").scale(domain=[*lines.values()], paddingInner=0.06)
    base = marks(rows).encode(
        x=x.axis(title=titles[1], labelAngle=0, **IN_LINES), y=y.axis(title=titles[0], **IN_LINES)
    )
    size = 15 if len(columns) < 7 else 11
    shade = alt.Opacity("shade:Q", legend=None).scale(domain=[0, 1], range=[0.05, 0.55], clamp=True)
    lift = 7 if any(cell.detail for cell in cells) else 0
    return alt.layer(
        base.mark_rect(color=hue).encode(opacity=shade),
        base.mark_text(fontSize=size, fontWeight="bold", color=INK, dy=-lift).encode(text="text:N"),
        base.mark_text(fontSize=size * 0.75, color=INK, dy=11).encode(text="detail:N"),
    ).properties(height=max(56, 15 * max(x.count("\n") + 1 for x in lines.values())) * len(lines))
