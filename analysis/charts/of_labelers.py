"""The charts of how each labeler does."""

from itertools import product

from analysis.charts.curves import grade_line, routing_curve, threshold_curve
from analysis.charts.matrices import Square, matrix
from analysis.charts.points import points
from analysis.charts.source import ChartSource, Picture
from analysis.prose import wording
from analysis.tables import Row
from study import count

_IN_GRADES = ("bias", "mae")
"""They do not belong on an axis of shares and coefficients."""
_OF_PROBES = {"moves": "moves", "shift": "shift in its favour", "beyond": "beyond repetition"}
_PLACES = dict(zip(("tp", "fp", "fn", "tn"), product(("flags", "passes"), repeat=2), strict=True))


def _summing_up(row: Row) -> bool:
    return row.get("class") is None and row["metric"] not in ("specificity", *_IN_GRADES)


def validity(name: str, source: ChartSource) -> Picture:
    table = source.shown(name).where(_summing_up)
    return points(table, source.colours, "Against the annotators' consensus")


def by_class(source: ChartSource) -> Picture:
    table = source.shown("validity_classes").where(lambda row: row["class"] is not None)
    return points(source.narrowed(table, "metric", "recall"), source.colours, down="class")


def differences(name: str, source: ChartSource) -> Picture:
    table = source.narrowed(source.shown(name).where(_summing_up), "baseline")
    title = f"Labeler minus {table.rows[0]['baseline']}" if table.rows else ""
    return points(table, source.colours, title, zero=True)


def beside_a_person(source: ChartSource) -> Picture:
    table, gaps = source.shown("human_level"), source.shown("human_level", metric="difference")
    title = f"Its kappa minus that of {wording.person(source.context)}"
    return Picture(points(gaps, source.colours, title, "labeler", zero=True).chart, table)


def judges(source: ChartSource) -> Picture:
    def band(row: Row) -> str:
        return str(row["labeler"]) + (" (contender)" if row["contender"] else "")

    table, kappas = source.shown("judges"), source.shown("judges", metric=source.leading.lead)
    return Picture(points(kappas, source.colours, down=band, legend=False).chart, table)


def bias(source: ChartSource) -> Picture:
    title = f"Its leaning minus that of {wording.people(source.context)}"
    return points(source.shown("bias"), source.colours, title, zero=True)


def probes(source: ChartSource) -> Picture:
    def band(row: Row) -> str:
        return f"{wording.sentence(row['probe'])}: {_OF_PROBES[row['metric']]}"

    table = source.shown("probes")
    title = "Share of verdicts" + "; a shift is in grades" * source.context.scale.numeric
    return points(table, source.colours, title, band, zero=True)


def routing(source: ChartSource) -> Picture:
    table = source.of_a_labeler("routing").where(lambda row: row["metric"] == "error")
    return Picture.of(table, routing_curve, source.colours, source.context.options.max_error)


def own_figures(name: str, title: str, source: ChartSource) -> Picture:
    return points(source.shown(name), source.colours, title, zero=True)


def revisions(source: ChartSource) -> Picture:
    lead = source.leading.lead
    table = source.shown("holdout", metric=lead).where(lambda row: row["baseline"])
    title = f"The gain in {wording.title(lead).lower()}"
    return points(table, source.colours, title, "{labeler} minus {baseline}".format_map, zero=True)


def confusion(name: str, source: ChartSource) -> Picture:
    """The share of the answers that have each consensus and verdict."""
    table = source.of_a_labeler(name)
    share = "unweighted" if source.audit.summary["basis"] == "unstated" else "estimate"
    if all(row[share] is None for row in table.rows):
        return Picture(None, table)
    cells = []
    for row in table.rows:
        given, true = _PLACES.get(row["metric"]) or (row["verdict"], row["class"])
        text = wording.MISSING if row[share] is None else wording.percent(row[share])
        cells.append(Square(given, true, row[share] or 0, text, count(row["labels"], "label")))
    labeler, names = table.rows[0]["labeler"], list(dict.fromkeys(x.across for x in cells))
    return Picture(matrix(cells, names, (labeler, "The consensus"), source.colours[labeler]), table)


def grades(source: ChartSource) -> Picture:
    table = source.of_a_labeler("grade_curve")
    ends = source.context.scale.steps[[0, -1]].tolist()
    return Picture.of(table, grade_line, source.colours, ends)


def thresholds(source: ChartSource) -> Picture:
    table = source.narrowed(source.of_a_labeler("thresholds"), "metric", "kappa")
    return Picture.of(table, threshold_curve, source.colours)


def by_subgroup(source: ChartSource) -> Picture:
    table = source.shown(source.leading.table, subgroups=True, **{"class": None})
    table = source.narrowed(table, "metric", source.leading.lead)
    return points(table, source.colours, down="group")
