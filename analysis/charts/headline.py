"""The charts that stand with a table, in the HTML report and on the dashboard alike."""

from analysis.audit import Audit
from analysis.charts.points import points
from analysis.charts.slopes import slopes
from analysis.charts.style import Chart, labeler_colours
from analysis.tables.detectors.length import BASELINES
from study.records import ROUGE


def chart_of(audit: Audit, table: str) -> Chart | None:
    """The whole study's chart for a table, if it has one and there is something to draw."""
    colours = labeler_colours(audit.summary["labelers"])
    if table == "validity":
        return points(audit.rows(table), colours, "Against the annotators' consensus")
    if table == "comparison":
        rows = audit.rows(table, baseline=ROUGE)
        return points(rows, colours, f"Labeler minus {ROUGE}, on the same answers", zero=True)
    if table == "flags":
        return points(audit.rows(table), colours, "Share of answers", zero=True)
    if table == "detectors":
        return slopes(audit.rows(table, metric="auroc"), colours, BASELINES)
    return None
