"""The charts of how annotators agree with each other, and labelers with each other."""

from analysis.charts.matrices import Square, matrix
from analysis.charts.points import points
from analysis.charts.source import ChartSource, Picture
from analysis.prose import wording
from analysis.tables import Row

_MOST_PAIRS = 15


def _pair(row: Row) -> str:
    return " and ".join(row["raters"])


def pairs(name: str, source: ChartSource) -> Picture:
    """The agreement of each pair of raters or, where there are many, of one rater's pairs."""
    table = source.shown(name, tie_breaker=None)
    present = {row["metric"] for row in table.rows}
    metric = "weighted_kappa" if "weighted_kappa" in present else "cohen_kappa"
    table = table.where(lambda row: row["metric"] == metric)
    if len(table.rows) > _MOST_PAIRS:
        raters = (each for row in table.rows for each in row["raters"])
        rater = source.choose("rater", raters, source.context.roles.judge)
        table = table.where(lambda row: rater in row["raters"])
    return points(table, {}, wording.title(metric), _pair, zero=True)


def annotators(source: ChartSource) -> Picture:
    table = source.shown("annotators")
    return points(table, {}, "Mean kappa with the others", "annotator", zero=True)


def annotator_confusion(source: ChartSource) -> Picture:
    table = source.shown("annotator_confusion")
    if not table.rows:
        return Picture(None, table)
    chosen = source.choose("pair", map(_pair, table.rows))
    table = table.where(lambda row: _pair(row) == chosen)
    cells = [
        Square(row["first"], row["second"], row["estimate"], wording.number(row["estimate"]))
        for row in table.rows
    ]
    names = [option.name for option in source.context.scale.options]
    return Picture(matrix(cells, names, table.rows[0]["raters"]), table)
