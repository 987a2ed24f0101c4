"""Altair charts of the tables' rows, shared by the HTML report and the dashboard."""

from analysis.charts.abstention import penalty_lines, risk_curves
from analysis.charts.curves import budget_curves, threshold_curve
from analysis.charts.matrices import matrix
from analysis.charts.points import points
from analysis.charts.slopes import slopes
from analysis.charts.style import Chart, Colours, finish, labeler_colours, svg

__all__ = [
    "Chart",
    "Colours",
    "budget_curves",
    "finish",
    "labeler_colours",
    "matrix",
    "penalty_lines",
    "points",
    "risk_curves",
    "slopes",
    "svg",
    "threshold_curve",
]
