"""A chart as a file: SVG or PDF."""

from collections.abc import Sequence

from analysis.audit import Audit
from analysis.charts.registry import CHARTS
from analysis.charts.source import ChartSource, Picture
from analysis.charts.style import drawn
from analysis.prose import wording
from analysis.tables import joined, metric_sets
from study import UserError


def chart_file(audit: Audit, format: str, name: str | None, choices: Sequence[str]) -> bytes:
    """A chart as SVG or PDF; by default, the labelers against the consensus."""
    if len(audit.parts) > 1:
        names = ", ".join(audit.summary["criteria"])
        raise UserError(f"A chart shows one criterion. Choose with --criterion among: {names}.")
    name = name or metric_sets.leading(audit.context)[-1].table
    if name not in CHARTS:
        raise UserError(f"There is no chart '{name}'. --chart takes one of: {', '.join(CHARTS)}.")
    left, offered = list(choices), []

    def ask(what: str, options: Sequence[str], usual: str) -> str:
        offered.append(f"{what}: {', '.join(options)}")
        chosen = next((each for each in left if each in options), None)
        return usual if chosen is None else left.pop(left.index(chosen))

    picture = CHARTS[name](ChartSource(audit.parts[0], ask))
    if picture.chart is None:
        raise UserError(f"The chart {name} has nothing to show: {why_blank(picture)}.")
    taken = {str(value) for row in picture.table.rows for value in row.values()}
    if strays := [each for each in left if each not in taken]:
        raise UserError(
            f"--of '{strays[0]}' is no choice of the chart {name}. "
            f"It offers {'; '.join(offered) or 'none'}."
        )
    return saved(picture, format)


def saved(picture: Picture, format: str) -> bytes:
    """A chart as a file, with a caption that names the choices that its figures rest on."""
    table = picture.table
    described = dict.fromkeys(row["describes"] for row in table.rows)
    caption = [wording.choices(table), *(wording.DESCRIBES[each] for each in described)]
    return drawn(picture.chart, format, table.stamp, caption)


def why_blank(picture: Picture) -> str:
    reasons = (joined(row["notes"]) for row in picture.table.rows if row["estimate"] is None)
    return next(reasons, picture.table.why_empty)
