"""The charts of how each labeler does."""

from analysis.charts.curves import grade_line, threshold_curve
from analysis.charts.matrices import matrix
from analysis.charts.points import points
from analysis.charts.source import ChartSource, Picture, where
from analysis.charts.style import Chart
from analysis.prose import wording
from analysis.tables import Row, metric_sets
from study import count

_IN_GRADES = ("bias", "mae")
"""They do not belong on an axis of shares and coefficients."""
_PLACES = {"tp": (0, 0), "fp": (1, 0), "fn": (0, 1), "tn": (1, 1)}
_SIDES = ("flags", "passes")


def _summing_up(row: Row) -> bool:
    return row.get("class") is None and row["metric"] not in ("specificity", *_IN_GRADES)


def against_the_consensus(name: str, source: ChartSource) -> Picture:
    table = where(source.table(name), _summing_up)
    return Picture(points(table, source.colours, "Against the annotators' consensus"), table)


def by_class(source: ChartSource) -> Picture:
    table = where(source.table("validity_classes"), lambda row: row["class"] is not None)
    table = source.narrowed(table, "metric", "recall")
    title = wording.title(table.rows[0]["metric"]) if table.rows else ""
    return Picture(points(table, source.colours, title, "class"), table)


def differences(name: str, source: ChartSource) -> Picture:
    table = source.narrowed(where(source.table(name), _summing_up), "baseline")
    title = f"Labeler minus {table.rows[0]['baseline']}" if table.rows else ""
    return Picture(points(table, source.colours, title, zero=True), table)


def beside_a_person(source: ChartSource) -> Picture:
    table = source.table("human_level")
    gaps = where(table, lambda row: row["metric"] == "difference")
    title = f"Its kappa minus that of {wording.person(source.audit.context)}"
    return Picture(points(gaps, source.colours, title, "labeler", zero=True), table)


def own_figures(name: str, title: str, source: ChartSource) -> Picture:
    table = source.table(name)
    return Picture(points(table, source.colours, title, zero=True), table)


def revisions(source: ChartSource) -> Picture:
    lead = metric_sets.leading(source.audit.context)[-1].lead
    table = where(source.table("holdout", metric=lead), lambda row: row["baseline"])
    drawn = points(
        table,
        source.colours,
        f"The gain in {wording.title(lead).lower()}",
        lambda row: f"{row['labeler']} minus {row['baseline']}",
        zero=True,
    )
    return Picture(drawn, table)


def confusion(source: ChartSource) -> Picture:
    table = source.of_a_labeler(source.table("confusion"))
    cells = [[_SIDES[at] for at in _PLACES[row["metric"]]] for row in table.rows]
    return Picture(_shares(source, table.rows, cells), table)


def confusion_classes(source: ChartSource) -> Picture:
    table = source.of_a_labeler(source.table("confusion_classes"))
    return Picture(
        _shares(source, table.rows, [[r["class"], r["verdict"]] for r in table.rows]), table
    )


def _shares(source: ChartSource, rows: list[Row], places: list[list[str]]) -> Chart | None:
    """A confusion matrix of shares. `places` has each row's consensus and verdict."""
    share = "unweighted" if source.audit.summary["basis"] == "unstated" else "estimate"
    if all(row[share] is None for row in rows):
        return None
    most, labeler = max(row[share] or 0 for row in rows) or 1, rows[0]["labeler"]
    cells = [
        {
            "across": true,
            "down": given,
            "shade": (row[share] or 0) / most,
            "text": wording.MISSING if row[share] is None else wording.percent(row[share]),
            "detail": count(row["labels"], "label"),
        }
        for row, (true, given) in zip(rows, places, strict=True)
    ]
    names = list(dict.fromkeys(true for true, _ in places))
    return matrix(cells, (labeler, names), ("The consensus", names), source.colours[labeler])


def grades(source: ChartSource) -> Picture:
    table = source.of_a_labeler(source.table("grade_curve"))
    ends = source.audit.context.scale.steps[[0, -1]].tolist()
    return Picture(grade_line(table.rows, source.colours, ends), table)


def thresholds(source: ChartSource) -> Picture:
    table = source.narrowed(source.of_a_labeler(source.table("thresholds")), "metric", "kappa")
    return Picture(threshold_curve(table.rows, source.colours), table)


def by_subgroup(source: ChartSource) -> Picture:
    metric_set = metric_sets.leading(source.audit.context)[-1]
    table = source.table(metric_set.table, subgroups=True, **{"class": None})
    table = source.narrowed(table, "metric", metric_set.lead)
    title = wording.title(table.rows[0]["metric"]) if table.rows else ""
    return Picture(points(table, source.colours, title, "group"), table)
