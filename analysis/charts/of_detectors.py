"""The charts of detectors, and of abstaining."""

from collections.abc import Sequence

import altair as alt

from analysis.charts.curves import penalty_lines, risk_curves
from analysis.charts.source import ChartSource, Picture
from analysis.charts.style import FAINT, GREY, INK, Chart, Colours, colour, marks
from analysis.detectors.length import BASELINES
from analysis.estimators.abstention import Reward
from analysis.tables import Row
from study import CONSENSUS

_GRADER = "graded by"
_LINE_HEIGHT = 15
_LENGTH, _OTHER = "length baseline", "detector"


def detectors(source: ChartSource) -> Picture:
    table = source.shown("detectors", subgroups=True, metric="auroc")
    return Picture.of(source.narrowed(table, "group"), slopes, source.colours)


def abstention(source: ChartSource) -> Picture:
    """Scores by penalty, marked at the reader's last rule that pays 1 and 0, or else at 1."""
    rules = [Reward(wrong=-1.0), *map(Reward.parse, source.context.options.rewards)]
    rule = [each for each in rules if each == Reward(wrong=each.wrong)][-1]
    table = source.shown("abstention_scores", subgroups=True, reward=str(rule))
    table = source.narrowed(table, "labeler", CONSENSUS, _GRADER)
    if all(row["estimate"] is None for row in table.rows):
        return Picture(None, table)
    rates = source.shown("abstention", subgroups=True, labeler=table.rows[0]["labeler"])
    return Picture(penalty_lines(rates.rows, table.rows, -rule.wrong), table)


def risk_coverage(source: ChartSource) -> Picture:
    table = source.shown("risk_coverage", subgroups=True)
    table = source.narrowed(table, "group", what="system")
    table = source.narrowed(table, "labeler", CONSENSUS, _GRADER)
    if not table.rows:
        return Picture(None, table)
    detector = source.choose("detector", (row["detector"] for row in table.rows))
    hue = source.colours.get(table.rows[0]["labeler"], INK)
    covered = table.where(lambda row: row["coverage"] is not None)
    drawn = Picture.of(covered, risk_curves, detector, hue).chart
    return Picture(drawn, table.where(lambda row: row["detector"] == detector))


def slopes(rows: Sequence[Row], colours: Colours) -> Chart:
    """A line for each detector. Those that only measure length are dashed."""
    rows = [row | {"measures": _LENGTH if row["detector"] in BASELINES else _OTHER} for row in rows]
    labelers = list(dict.fromkeys(row["labeler"] for row in rows))
    last = {row["detector"]: row for row in rows}
    height = max(240, 30 * len(last))
    values = [0.5, *(row["estimate"] for row in rows)]
    low, high = min(values) - 0.03, max(values) + 0.03
    slant = -25 if sum(map(len, labelers)) > 45 else 0
    x = alt.X("labeler:N").scale(type="point", domain=labelers, padding=0.08)
    x = x.axis(title="Who labels the answers", labelAngle=slant, grid=True)
    y = alt.Y("estimate:Q").scale(domain=[low, high], nice=False)
    y = y.axis(title="AUROC (0.5 is chance)", tickCount=6)
    styles = alt.Scale(domain=[_OTHER, _LENGTH], range=[[1, 0], [5, 4]])
    dashes = alt.StrokeDash("measures:N", title=None, scale=styles)
    hue = colour("labeler", labelers, colours, legend=False)
    tips = [alt.Tooltip(f"{key}:N") for key in ("detector", "labeler", "figure")]
    names = _spread(list(last.values()), (high - low) * _LINE_HEIGHT / height, high)
    base, named = marks(rows).encode(x=x, y=y), marks(names).encode(x=x, y=y)
    texts = named.mark_text(align="left", dx=30, fontSize=12, color=INK, limit=240)
    return alt.layer(
        marks([{"estimate": 0.5}]).mark_rule(color=FAINT, strokeWidth=2).encode(y=y),
        base.mark_line(color=GREY, strokeWidth=1.3).encode(detail="detector:N", strokeDash=dashes),
        base.mark_circle(size=80, opacity=1).encode(color=hue, tooltip=tips),
        named.mark_rule(color=FAINT, xOffset=27, x2Offset=7).encode(x2="labeler:N", y2="end:Q"),
        texts.encode(text="name:N"),
    ).properties(height=height)


def _spread(ends: list[Row], gap: float, top: float) -> list[Row]:
    """The lines' names at their ends, moved just enough not to overlap."""
    ends = sorted(ends, key=lambda row: row["estimate"])
    places: list[float] = []
    for row in ends:
        places.append(max(row["estimate"], places[-1] + gap) if places else row["estimate"])
    for at in reversed(range(len(places))):
        places[at] = top = min(places[at], top)
        top -= gap
    names = (f"{row['estimate']:.2f} {row['detector']}" for row in ends)
    return [
        {"name": name, "labeler": row["labeler"], "end": row["estimate"], "estimate": place}
        for row, name, place in zip(ends, names, places, strict=True)
    ]
