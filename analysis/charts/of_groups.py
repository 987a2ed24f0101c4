"""The charts of systems and waves, and of what a larger sample would buy."""

from dataclasses import replace

from analysis.charts.curves import budget_curves
from analysis.charts.points import points
from analysis.charts.source import ChartSource, Picture, where
from analysis.prose import wording
from analysis.tables import Table, metric_sets


def systems(source: ChartSource) -> Picture:
    table = source.table("corrected", subgroups=True)
    return _corrected(source, where(table, lambda row: "system" in row))


def waves(source: ChartSource) -> Picture:
    return _corrected(source, source.table("waves", subgroups=True))


def _corrected(source: ChartSource, table: Table) -> Picture:
    table = source.narrowed(table, "metric")
    named = [row | {"labeler": row["labeler"] or "corrected"} for row in table.rows]
    table = replace(table, rows=named, across="labeler", columns=())
    title = wording.title(named[0]["metric"]) if named else ""
    return Picture(points(table, source.colours, title, "group"), table)


def system_differences(source: ChartSource) -> Picture:
    table = source.narrowed(source.table("system_differences", subgroups=True), "metric")
    named = (wording.population_figure(source.audit.context, row["metric"]) for row in table.rows)
    title = f"The gap in the {next(named, 'figure')}"
    drawn = points(table, {}, title, lambda r: f"{r['group']} minus {r['baseline']}", zero=True)
    return Picture(drawn, table)


def wave_comparison(source: ChartSource) -> Picture:
    table = where(source.table("wave_comparison", subgroups=True), lambda row: row["labeler"])
    table = source.narrowed(table, "metric", metric_sets.leading(source.audit.context)[-1].lead)
    title = (
        f"{wording.title(table.rows[0]['metric'])}, minus the first wave's" if table.rows else ""
    )
    return Picture(points(table, source.colours, title, "group", zero=True), table)


def plan(source: ChartSource) -> Picture:
    table = source.table("plan", subgroups=True)
    table = source.narrowed(table, "metric", metric_sets.leading(source.audit.context)[-1].lead)
    if any(row["labeler"] for row in table.rows):
        table = replace(table, across="labeler")
    return Picture(budget_curves(table.rows, source.colours), table)
