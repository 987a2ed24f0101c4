"""The charts of detectors, and of abstaining."""

from analysis.charts.curves import penalty_lines, risk_curves
from analysis.charts.slopes import slopes
from analysis.charts.source import ChartSource, Picture, where
from analysis.charts.style import INK
from analysis.detectors.length import BASELINES
from analysis.estimators.abstention import Reward
from study import CONSENSUS

_GRADER = "graded by"


def detectors(source: ChartSource) -> Picture:
    table = source.narrowed(source.table("detectors", subgroups=True, metric="auroc"), "group")
    return Picture(slopes(table.rows, source.colours, BASELINES), table)


def abstention(source: ChartSource) -> Picture:
    """Scores by penalty, marked at the reader's last rule that pays 1 and 0, or else at 1."""
    rules = [Reward(wrong=-1.0), *map(Reward.parse, source.audit.context.options.rewards)]
    rule = [each for each in rules if each == Reward(wrong=each.wrong)][-1]
    table = source.table("abstention_scores", subgroups=True, reward=str(rule))
    table = source.narrowed(table, "labeler", CONSENSUS, _GRADER)
    if all(row["estimate"] is None for row in table.rows):
        return Picture(None, table)
    rates = source.table("abstention", subgroups=True, labeler=table.rows[0]["labeler"])
    return Picture(penalty_lines(rates.rows, table.rows, -rule.wrong), table)


def risk_coverage(source: ChartSource) -> Picture:
    table = source.narrowed(source.table("risk_coverage", subgroups=True), "group", what="system")
    table = source.narrowed(table, "labeler", CONSENSUS, _GRADER)
    if not table.rows:
        return Picture(None, table)
    detector = source.choose("detector", (row["detector"] for row in table.rows))
    drawn = risk_curves(table.rows, detector, source.colours.get(table.rows[0]["labeler"], INK))
    return Picture(drawn, where(table, lambda row: row["detector"] == detector))
