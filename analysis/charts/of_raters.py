"""The charts of how annotators agree with each other, and labelers with each other."""

from analysis.charts.easel import Easel, Picture, where
from analysis.charts.matrices import matrix
from analysis.charts.points import points
from analysis.prose import wording
from analysis.tables.rows import Row

_MOST_PAIRS = 15


def _pair(row: Row) -> str:
    return " and ".join(row["raters"])


def pairs(name: str, easel: Easel) -> Picture:
    """Where there are many pairs, those of one rater."""
    table = easel.table(name, tie_breaker=None)
    present = {row["metric"] for row in table.rows}
    metric = "weighted_kappa" if "weighted_kappa" in present else "cohen_kappa"
    table = where(table, lambda row: row["metric"] == metric)
    if len(table.rows) > _MOST_PAIRS:
        raters = (each for row in table.rows for each in row["raters"])
        rater = easel.choose("rater", raters, easel.audit.context.judge)
        table = where(table, lambda row: rater in row["raters"])
    return Picture(points(table, {}, wording.title(metric), _pair, zero=True), table)


def annotators(easel: Easel) -> Picture:
    table = easel.table("annotators")
    return Picture(points(table, {}, "Mean kappa with the others", "annotator", zero=True), table)


def annotator_confusion(easel: Easel) -> Picture:
    table = easel.table("annotator_confusion")
    if not table.rows:
        return Picture(None, table)
    chosen = easel.choose("pair", map(_pair, table.rows))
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
    names = [option.name for option in easel.audit.context.scale.options]
    down, across = ((rater, names) for rater in table.rows[0]["raters"])
    return Picture(matrix(cells, down, across), table)
