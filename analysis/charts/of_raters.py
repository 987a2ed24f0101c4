"""The charts of how annotators agree with each other, and labelers with each other."""

from analysis.charts.matrices import matrix
from analysis.charts.points import points
from analysis.charts.source import ChartSource, Picture, where
from analysis.prose import wording
from analysis.tables import Row

_MOST_PAIRS = 15


def _pair(row: Row) -> str:
    return " and ".join(row["raters"])


def pairs(name: str, source: ChartSource) -> Picture:
    """The agreement of each pair of raters or, where there are many, of one rater's pairs."""
    table = source.table(name, tie_breaker=None)
    present = {row["metric"] for row in table.rows}
    metric = "weighted_kappa" if "weighted_kappa" in present else "cohen_kappa"
    table = where(table, lambda row: row["metric"] == metric)
    if len(table.rows) > _MOST_PAIRS:
        raters = (each for row in table.rows for each in row["raters"])
        rater = source.choose("rater", raters, source.audit.context.roles.judge)
        table = where(table, lambda row: rater in row["raters"])
    return Picture(points(table, {}, wording.title(metric), _pair, zero=True), table)


def annotators(source: ChartSource) -> Picture:
    table = source.table("annotators")
    return Picture(points(table, {}, "Mean kappa with the others", "annotator", zero=True), table)


def annotator_confusion(source: ChartSource) -> Picture:
    table = source.table("annotator_confusion")
    if not table.rows:
        return Picture(None, table)
    chosen = source.choose("pair", map(_pair, table.rows))
    table = where(table, lambda row: _pair(row) == chosen)
    most = max(row["estimate"] for row in table.rows) or 1
    cells = [
        {
            "down": row["first"],
            "across": row["second"],
            "shade": row["estimate"] / most,
            "text": wording.number(row["estimate"]),
            "detail": "",
        }
        for row in table.rows
    ]
    names = [option.name for option in source.audit.context.scale.options]
    down, across = ((rater, names) for rater in table.rows[0]["raters"])
    return Picture(matrix(cells, down, across), table)
