"""The charts of detectors, and of abstaining."""

from analysis.charts.curves import penalty_lines, risk_curves
from analysis.charts.easel import Easel, Picture, where
from analysis.charts.slopes import slopes
from analysis.charts.style import INK
from analysis.estimators.abstention import Reward
from analysis.tables.detectors.length import BASELINES
from study.records import CONSENSUS

_GRADER = "graded by"


def detectors(easel: Easel) -> Picture:
    table = easel.narrowed(easel.table("detectors", subgroups=True, metric="auroc"), "group")
    return Picture(slopes(table.rows, easel.colours, BASELINES), table)


def abstention(easel: Easel) -> Picture:
    """The last of the reader's reward rules that pays 1 and 0 is marked, or else a penalty of 1."""
    rules = [Reward(wrong=-1.0), *map(Reward.parse, easel.audit.context.options.rewards)]
    rule = [each for each in rules if each == Reward(wrong=each.wrong)][-1]
    table = easel.table("abstention_scores", subgroups=True, reward=str(rule))
    table = easel.narrowed(table, "labeler", CONSENSUS, _GRADER)
    if all(row["estimate"] is None for row in table.rows):
        return Picture(None, table)
    rates = easel.table("abstention", subgroups=True, labeler=table.rows[0]["labeler"])
    return Picture(penalty_lines(rates.rows, table.rows, -rule.wrong), table)


def risk_coverage(easel: Easel) -> Picture:
    table = easel.narrowed(easel.table("risk_coverage", subgroups=True), "group", what="system")
    table = easel.narrowed(table, "labeler", CONSENSUS, _GRADER)
    if not table.rows:
        return Picture(None, table)
    detector = easel.choose("detector", (row["detector"] for row in table.rows))
    drawn = risk_curves(table.rows, detector, easel.colours.get(table.rows[0]["labeler"], INK))
    return Picture(drawn, where(table, lambda row: row["detector"] == detector))
