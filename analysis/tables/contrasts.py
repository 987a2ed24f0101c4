"""One group minus another: systems among each other, and later waves against the first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from analysis.estimators import Column, contrasted
from analysis.estimators.multiple import holm
from analysis.evidence import Context, Group
from analysis.tables import metric_sets, needs
from analysis.tables.inference import Inference, own_figures
from analysis.tables.metric_sets import MetricSet
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row
from analysis.tables.table import declare
from analysis.tables.validity import figures_of_all

_MOST_SYSTEMS_IN_PAIRS = 8
_MANY_TESTS, _PER_TEST, _MOST_REPLICATES = 80, 50, 16_000
"""A p-value cannot fall below one over the replicates, and Holm's correction multiplies it."""


@declare(
    "Differences between systems",
    keys=("baseline", "group", "labeler"),
    needs=[needs.WEIGHTED_LABELS],
)
def system_comparison(context: Context) -> Iterator[Row]:
    """One system minus another: in its own figures, and in how well it is labelled."""
    for baseline, group in _system_pairs(context):
        yield from contrast_rows(context, group, baseline, figures_of_all(context))


@declare(
    "Which systems are shown to differ",
    keys=("baseline", "group"),
    across=None,
    columns=("by_judge", "p_value", "shown"),
    unprinted=["labeler"],
    needs=[needs.WEIGHTED_LABELS],
)
def system_differences(context: Context) -> Iterator[Row]:
    """Each pair of systems' gap, with Holm's correction, beside the judge's own gap."""
    pairs, judge = _system_pairs(context), context.roles.judge
    for metric_set in metric_sets.summing_up(context):
        rows = []
        for baseline, group in pairs:
            found = _contrast(context, group, baseline, None, metric_set)
            inside = found.group.members & context.gold.population
            own, other = (
                own_figures(context, metric_set, judge, side.members & inside)
                for side in (group, baseline)
            )
            gaps = {name: round(own[name] - other[name], 12) for name in own.keys() & other.keys()}
            for each in found.rows(["p_value"], labeler=None, baseline=baseline.name):
                rows.append(each | {"by_judge": gaps.get(each["metric"])})
        tested = np.array([1.0 if r["estimate"] is None else r["p_value"] for r in rows])
        for each, p_value in zip(rows, holm(tested).round(12).tolist(), strict=True):
            yield each | {"p_value": p_value, "shown": p_value < 0.05}


@declare(
    "Each later wave minus the first",
    keys=("baseline", "group", "labeler"),
    needs=[needs.WAVES, needs.WEIGHTED_LABELS],
)
def wave_comparison(context: Context) -> Iterator[Row]:
    first, *later = context.subgroups.by("wave")
    for group in later:
        yield from contrast_rows(context, group, first, figures_of_all(context))


def contrast_rows(
    context: Context, group: Group, baseline: Group, figures: Iterable[tuple[str | None, MetricSet]]
) -> Iterator[Row]:
    for labeler, metric_set in figures:
        if labeler and not all(_judged(context, labeler, each) for each in (group, baseline)):
            continue
        found = _contrast(context, group, baseline, labeler, metric_set)
        yield from found.rows(labeler=labeler, baseline=baseline.name)


def _judged(context: Context, labeler: str, group: Group) -> bool:
    return bool((context.data.verdicts[labeler][group.members] >= 0).any())


def _contrast(
    context: Context, group: Group, baseline: Group, labeler: str | None, metric_set: MetricSet
) -> Inference:
    """One group minus another, within the reader's subgroup if that is of another column."""
    both = group.members | baseline.members
    if context.whole.keys.keys().isdisjoint(group.keys):
        both &= context.whole.members
    names, side = [labeler] if labeler else [], [Column.of_flags(group.members)]
    family, members = contrasted(metric_set.family), replace(group, members=both)
    replicates = _replicates(context) if labeler is None and "system" in group.keys else None
    return Inference(
        context, family, members, names, side, encoding=metric_set.encoding, replicates=replicates
    )


def _replicates(context: Context) -> int | None:
    """How many replicates let a difference be shown among all that are tested."""
    tests = len(_system_pairs(context)) * len(metric_sets.summing_up(context)[0].metrics)
    return min(_PER_TEST * tests, _MOST_REPLICATES) if tests > _MANY_TESTS else None


def _system_pairs(context: Context) -> Sequence[tuple[Group, Group]]:
    """(baseline, system) for all pairs; with many systems, for the first and each other."""
    systems, whole = context.subgroups.by("system"), context.whole
    pairs = list(combinations(systems, 2))
    if len(systems) > _MOST_SYSTEMS_IN_PAIRS:
        pairs = pairs[: len(systems) - 1]
    if "system" in whole.keys:
        pairs = [(other, whole) for other in systems if other.name != whole.name]
    if not pairs:
        raise Unavailable(
            "see `leaderboard`" if context.data.contestants[0] else "needs two systems or more"
        )
    return pairs
