"""The charts of systems and waves, and of what a larger sample would buy."""

from dataclasses import replace

from analysis import angles
from analysis.charts.curves import budget_curves
from analysis.charts.easel import Easel, Picture, where
from analysis.charts.points import points
from analysis.prose import wording
from analysis.tables.table import Table


def systems(easel: Easel) -> Picture:
    table = easel.table("corrected", subgroups=True)
    return _corrected(easel, where(table, lambda row: "system" in row))


def waves(easel: Easel) -> Picture:
    return _corrected(easel, easel.table("waves", subgroups=True))


def _corrected(easel: Easel, table: Table) -> Picture:
    table = easel.narrowed(table, "metric")
    named = [row | {"labeler": row["labeler"] or "corrected"} for row in table.rows]
    table = replace(table, rows=named, across="labeler", columns=())
    title = wording.title(named[0]["metric"]) if named else ""
    return Picture(points(table, easel.colours, title, "group"), table)


def system_differences(easel: Easel) -> Picture:
    table = easel.narrowed(easel.table("system_differences", subgroups=True), "metric")
    named = (wording.population_figure(easel.audit.context, row["metric"]) for row in table.rows)
    title = f"The gap in the {next(named, 'figure')}"
    drawn = points(table, {}, title, lambda r: f"{r['group']} minus {r['baseline']}", zero=True)
    return Picture(drawn, table)


def wave_comparison(easel: Easel) -> Picture:
    table = where(easel.table("wave_comparison", subgroups=True), lambda row: row["labeler"])
    table = easel.narrowed(table, "metric", angles.leading(easel.audit.context)[-1].lead)
    title = (
        f"{wording.title(table.rows[0]['metric'])}, minus the first wave's" if table.rows else ""
    )
    return Picture(points(table, easel.colours, title, "group", zero=True), table)


def plan(easel: Easel) -> Picture:
    table = easel.table("plan", subgroups=True)
    table = easel.narrowed(table, "metric", angles.leading(easel.audit.context)[-1].lead)
    if any(row["labeler"] for row in table.rows):
        table = replace(table, across="labeler")
    return Picture(budget_curves(table.rows, easel.colours), table)
