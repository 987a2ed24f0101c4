"""Two choices that a plan informs: the vote plan, and the budget that tells systems apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, permutations, product
from math import floor, isnan, nan
from statistics import NormalDist

from analysis.estimators import Estimate
from analysis.estimators.estimate import Z
from analysis.evidence import Group
from analysis.planning.plan import Plan
from analysis.tables import Inference, MetricSet, Row, metric_sets, row
from analysis.tables.inference import own_figures
from study.design.roles import allows_ties
from study.design.votes import USUAL_OVERLAP, VOTE_PLANS

_WIDTH_PER_GAP = 2 * Z / (Z + NormalDist().inv_cdf(0.8))
"""An interval this many times as wide as a true difference leaves out zero four times in five."""
_MOST_SYSTEMS = 8


def side_by_side(plan: Plan, budget: int) -> Iterator[Row]:
    """Each vote plan on `budget` answers, and on as many as the chosen one's hours would buy."""
    design, size = plan.frame.design, len(plan.frame.rows)
    for votes in VOTE_PLANS:
        if votes != "ties" or allows_ties(plan.context.data.task):
            other = plan if votes == design.votes else plan.under(votes, USUAL_OVERLAP[votes])
            cheaper = plan.votes_per_answer / other.votes_per_answer
            bought = plan.done + floor((budget - plan.done) * cheaper + 1e-9)
            yield from other.rows([budget, min(max(bought, plan.least), size)])


@dataclass(frozen=True)
class Gaps:
    plan: Plan
    difference: float | None = None
    """The gap to plan for. By default the estimated one, or before any label the judge's."""

    def named(self, metric: str) -> tuple[MetricSet, Group, Group] | None:
        """The difference that a user writes as SYSTEM-OTHER.METRIC."""
        context, pairs = self.plan.context, list(permutations(self._systems, 2))
        for metric_set in metric_sets.summing_up(context):
            for name, (group, other) in product(metric_set.metrics, pairs):
                names = (name, "rate") if name == context.data.task.rate else (name,)
                if metric in (f"{group.name}-{other.name}.{each}" for each in names):
                    return metric_set.only(name), group, other
        return None

    def of_neighbours(self) -> list[Row]:
        """The budget that tells each system from the next in rank."""
        wanted = metric_sets.of_population(self.plan.context)[-1:]
        if not wanted or len(self._systems) > _MOST_SYSTEMS:
            return []
        ranked = sorted(self._systems, key=partial(self._value, wanted[0]))
        rows = (self.row(wanted[0], group, other) for other, group in pairwise(ranked))
        return [each for each in rows if each["estimate"] or each["notes"]]

    def row(
        self, metric_set: MetricSet, group: Group, other: Group, width: float | None = None
    ) -> Row:
        """The budget, as `estimate`, that shows the gap; or that gives it this `width`."""
        [metric], plan = metric_set.metrics, self.plan
        value = partial(self._value, metric_set)
        gap = self.difference or abs(value(group) - value(other))
        wanted = _WIDTH_PER_GAP * gap if width is None else width
        figure = plan.expectation.difference(metric_set, group, other)
        budget = nan if isnan(wanted) else plan.budget_for(wanted, metric, [figure])
        notes = [plan.out_of_reach(metric, [figure])] if budget is None else []
        keys: Row = {"baseline": other.name, "difference": gap, "width": width}
        keys |= {"describes": plan.context.options.describe, "hours": plan.hours(budget or nan)}
        return row(metric, Estimate(budget or nan), group, notes, **keys)

    @property
    def _systems(self) -> list[Group]:
        answers, names = self.plan.context.data.answers, self.plan.frame.answers["system"].unique()
        groups = [Group(x, (answers["system"] == x).to_numpy(), {"system": x}) for x in names]
        return groups if len(groups) > 1 and not self.plan.context.data.contestants[0] else []

    def _value(self, metric_set: MetricSet, group: Group) -> float:
        [metric], context = metric_set.metrics, self.plan.context
        found, labeler = Inference.of(context, metric_set, group), context.roles.judge
        if len(self.plan.labelled) and not isnan(value := found.result.point(metric)):
            return value
        own = own_figures(context, metric_set, labeler or context.roles.baseline, group.members)
        return own.get(metric, nan)


def in_words(gap: Row) -> str:
    pair = f"{gap['group']} minus {gap['baseline']}"
    if gap["estimate"] is None and not gap["notes"]:
        return f"Nothing says yet how large {pair} is. State a gap with --difference."
    if gap["width"] is None:
        aim = f"Showing a gap of {gap['difference']:.3f} in {pair}, four times in five,"
    else:
        aim = f"A width of {gap['width']} for {pair}"
    if gap["notes"]:
        return f"{aim} is beyond any budget: {gap['notes'][0]}."
    return f"{aim} takes a sample of {gap['estimate']:,} ({gap['hours']:.1f} hours)."
