"""Altair charts of the tables' rows, shared by the HTML report and the dashboard."""

from analysis.charts.abstention import penalty_lines, risk_curves
from analysis.charts.curves import budget_curves, threshold_curve
from analysis.charts.matrices import matrix
from analysis.charts.points import points
from analysis.charts.slopes import slopes
from analysis.charts.style import Chart, Colours, labeler_colours, specification, svg

__all__ = [
    "Chart",
    "Colours",
    "budget_curves",
    "labeler_colours",
    "matrix",
    "penalty_lines",
    "points",
    "risk_curves",
    "slopes",
    "specification",
    "svg",
    "threshold_curve",
]
