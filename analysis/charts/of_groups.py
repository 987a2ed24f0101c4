"""The charts of systems and waves, and of what a larger sample would buy."""

from dataclasses import replace

from analysis.charts.curves import budget_curves
from analysis.charts.points import points
from analysis.charts.source import ChartSource, Picture
from analysis.prose import wording
from analysis.tables import Table


def systems(source: ChartSource) -> Picture:
    if source.context.data.contestants[0]:
        return leaderboard(source, "win_rate")
    table = source.shown("corrected", subgroups=True)
    return _corrected(source, table.where(lambda row: "system" in row))


def waves(source: ChartSource) -> Picture:
    return _corrected(source, source.shown("waves", subgroups=True))


def _corrected(source: ChartSource, table: Table) -> Picture:
    table = source.narrowed(table, "metric")
    named = [row | {"labeler": row["labeler"] or "corrected"} for row in table.rows]
    table = replace(table, rows=named, across="labeler", columns=())
    return points(table, source.colours, wording.sentence(_figure(source, table)), "group")


def _figure(source: ChartSource, table: Table) -> str:
    named = (wording.population_figure(source.context, row["metric"]) for row in table.rows)
    return next(named, "figure")


def leaderboard(source: ChartSource, metric: str = "rating") -> Picture:
    """The ratings, or the like, by the labels beside those by one labeler."""
    table = source.narrowed(source.shown("leaderboard"), "metric", metric)
    names = list(filter(None, (row["labeler"] for row in table.rows)))
    whose = (None, source.choose("labeler", names, source.audit.judge) if names else None)
    rows = [x | {"labeler": x["labeler"] or "labels"} for x in table.rows if x["labeler"] in whose]
    table = replace(table, rows=rows, keys=("system", "labeler", "metric"), across="labeler")
    gap = any(row["metric"] == "difference" for row in rows)
    title = f"The rating by {whose[1]} minus that by the labels" if gap else ""
    return points(table.without("battles", "shown"), source.colours, title, "system", zero=gap)


def system_differences(source: ChartSource) -> Picture:
    table = source.narrowed(source.shown("system_differences", subgroups=True), "metric")
    title = f"The gap in the {_figure(source, table)}"
    return points(table, {}, title, lambda r: f"{r['group']} minus {r['baseline']}", zero=True)


def wave_comparison(source: ChartSource) -> Picture:
    table = source.shown("wave_comparison", subgroups=True).where(lambda row: row["labeler"])
    table = source.narrowed(table, "metric", source.leading.lead)
    title = wording.title(table.rows[0]["metric"]) if table.rows else ""
    return points(table, source.colours, f"{title}, minus the first wave's", "group", zero=True)


def plan(source: ChartSource) -> Picture:
    table = source.shown("plan", subgroups=True)
    table = source.narrowed(table, "metric", source.leading.lead)
    if any(row["labeler"] for row in table.rows):
        table = replace(table, across="labeler")
    return Picture.of(table, budget_curves, source.colours)
