"""The charts of how each labeler does."""

from dataclasses import replace

from analysis import angles
from analysis.charts.curves import grade_line, threshold_curve
from analysis.charts.easel import Easel, Picture, where
from analysis.charts.matrices import matrix
from analysis.charts.points import points
from analysis.charts.style import Chart
from analysis.phrases import count
from analysis.prose import wording
from analysis.tables.rows import Row

_IN_GRADES = ("bias", "mae")
"""They do not belong on an axis of shares and coefficients."""
_PLACES = {"tp": (0, 0), "fp": (1, 0), "fn": (0, 1), "tn": (1, 1)}
_SIDES = ("flags", "passes")


def _summing_up(row: Row) -> bool:
    return row.get("class") is None and row["metric"] not in ("specificity", *_IN_GRADES)


def against_the_consensus(name: str, easel: Easel) -> Picture:
    table = where(easel.table(name), _summing_up)
    return Picture(points(table, easel.colours, "Against the annotators' consensus"), table)


def by_class(easel: Easel) -> Picture:
    table = where(easel.table("validity_classes"), lambda row: row["class"] is not None)
    table = easel.narrowed(table, "metric", "recall")
    title = wording.title(table.rows[0]["metric"]) if table.rows else ""
    return Picture(points(table, easel.colours, title, "class"), table)


def differences(name: str, easel: Easel) -> Picture:
    table = easel.narrowed(where(easel.table(name), _summing_up), "baseline")
    title = f"Labeler minus {table.rows[0]['baseline']}" if table.rows else ""
    return Picture(points(table, easel.colours, title, zero=True), table)


def beside_a_person(easel: Easel) -> Picture:
    table = easel.table("human_level")
    gaps = where(table, lambda row: row["metric"] == "difference")
    title = f"Its kappa minus that of {wording.person(easel.audit.context)}"
    return Picture(points(gaps, easel.colours, title, "labeler", zero=True), table)


def own_figures(name: str, title: str, easel: Easel) -> Picture:
    table = easel.table(name)
    return Picture(points(table, easel.colours, title, zero=True), table)


def revisions(easel: Easel) -> Picture:
    lead = angles.leading(easel.audit.context)[-1].lead
    table = where(easel.table("holdout", metric=lead), lambda row: row["baseline"])
    drawn = points(
        table,
        easel.colours,
        f"The gain in {wording.title(lead).lower()}",
        lambda row: f"{row['labeler']} minus {row['baseline']}",
        zero=True,
    )
    return Picture(drawn, table)


def confusion(easel: Easel) -> Picture:
    table = easel.of_a_labeler(easel.table("confusion"))
    cells = [[_SIDES[at] for at in _PLACES[row["metric"]]] for row in table.rows]
    return Picture(_shares(easel, table.rows, cells), table)


def confusion_classes(easel: Easel) -> Picture:
    table = easel.of_a_labeler(easel.table("confusion_classes"))
    return Picture(
        _shares(easel, table.rows, [[r["class"], r["verdict"]] for r in table.rows]), table
    )


def _shares(easel: Easel, rows: list[Row], places: list[list[str]]) -> Chart | None:
    """`places` has each row's consensus and verdict."""
    share = "unweighted" if easel.audit.summary["basis"] == "unstated" else "estimate"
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
    return matrix(cells, (labeler, names), ("The consensus", names), easel.colours[labeler])


def grades(easel: Easel) -> Picture:
    table = easel.of_a_labeler(easel.table("grade_curve"))
    ends = easel.audit.context.scale.steps[[0, -1]].tolist()
    return Picture(grade_line(table.rows, easel.colours, ends), table)


def thresholds(easel: Easel) -> Picture:
    first, further = (easel.table(name) for name in ("thresholds", "further_thresholds"))
    table = replace(first if first.rows else further, rows=first.rows + further.rows)
    table = easel.narrowed(easel.of_a_labeler(table), "metric", "kappa")
    return Picture(threshold_curve(table.rows, easel.colours), table)


def by_subgroup(easel: Easel) -> Picture:
    angle = angles.leading(easel.audit.context)[-1]
    table = easel.table(angle.table, subgroups=True, **{"class": None})
    table = easel.narrowed(table, "metric", angle.lead)
    title = wording.title(table.rows[0]["metric"]) if table.rows else ""
    return Picture(points(table, easel.colours, title, "group"), table)
