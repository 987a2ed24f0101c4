"""One group minus another: systems among each other, and later waves against the first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from analysis.estimators import Column, contrasted, holm
from analysis.evidence import Context, Group
from analysis.tables import Inference, MetricSet, Row, Unavailable, declare, metric_sets, needs
from analysis.tables.inference import own_figures

_MOST_SYSTEMS_IN_PAIRS = 8
_MANY_TESTS, _PER_TEST, _MOST_REPLICATES = 80, 50, 16_000
"""A p-value cannot fall below one over the replicates, and Holm's correction multiplies it."""
_KEYS = ("baseline", "group", "labeler")


@declare("Differences between systems", keys=_KEYS, needs=[needs.WEIGHTED_LABELS])
def system_comparison(context: Context) -> Iterator[Row]:
    """One system minus another: in its own figures, and in how well it is labelled."""
    for baseline, group in _system_pairs(context):
        yield from contrast_rows(context, group, baseline, metric_sets.of_all(context))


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
        rows: list[Row] = []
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
        tested = [1.0 if each["estimate"] is None else each["p_value"] for each in rows]
        for each, p_value in zip(rows, holm(tested), strict=True):
            yield each | {"p_value": p_value, "shown": p_value < 0.05}


@declare("Each later wave minus the first", keys=_KEYS, needs=[needs.WAVES, needs.WEIGHTED_LABELS])
def wave_comparison(context: Context) -> Iterator[Row]:
    first, *later = context.subgroups.by("wave")
    for group in later:
        yield from contrast_rows(context, group, first, metric_sets.of_all(context))


def contrast_rows(
    context: Context, group: Group, baseline: Group, figures: Iterable[tuple[str | None, MetricSet]]
) -> Iterator[Row]:
    verdicts, both = context.data.verdicts, (group, baseline)
    for labeler, metric_set in figures:
        if not labeler or all((verdicts[labeler][each.members] >= 0).any() for each in both):
            found = _contrast(context, group, baseline, labeler, metric_set)
            yield from found.rows(labeler=labeler, baseline=baseline.name)


def _contrast(
    context: Context, group: Group, baseline: Group, labeler: str | None, metric_set: MetricSet
) -> Inference:
    """One group minus another, within the reader's subgroup if that is of another column."""
    both = group.members | baseline.members
    if context.whole.keys.keys().isdisjoint(group.keys):
        both &= context.whole.members
    names, side = [labeler] if labeler else [], [Column.of_flags(group.members)]
    family, members = contrasted(metric_set.family), replace(group, members=both)
    found = Inference(context, family, members, names, side, encoding=metric_set.encoding)
    if labeler is None and "system" in group.keys:
        tests = len(_system_pairs(context)) * len(metric_sets.summing_up(context)[0].metrics)
        if tests > _MANY_TESTS:
            return replace(found, replicates=min(_PER_TEST * tests, _MOST_REPLICATES))
    return found


def _system_pairs(context: Context) -> Sequence[tuple[Group, Group]]:
    """(baseline, system) for all pairs; with many systems, for the first and each other."""
    systems, whole = context.subgroups.by("system"), context.whole
    pairs = list(combinations(systems, 2))
    if len(systems) > _MOST_SYSTEMS_IN_PAIRS:
        pairs = pairs[: len(systems) - 1]
    if "system" in whole.keys:
        pairs = [(other, whole) for other in systems if other.name != whole.name]
    if not pairs:
        why = "see `leaderboard`" if context.data.contestants[0] else "needs two systems or more"
        raise Unavailable(why)
    return pairs
