"""What people say of some answers, beside what each labeler says of them by itself."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from analysis.estimators import Mask
from analysis.estimators.figures import overstated
from analysis.evidence import ALL, Context, Group
from analysis.tables import Inference, MetricSet, Row, Unavailable, declare, metric_sets, needs, row
from analysis.tables.inference import own_result
from analysis.tables.phrases import UNAUDITED

UNFROZEN = "(after the draw)"


@declare(
    "The corrected figure, beside each labeler's own",
    keys=["labeler"],
    columns=["answers"],
    unprinted=["audited"],
    needs=[needs.WEIGHTED_LABELS],
)
def corrected(context: Context) -> Iterator[Row]:
    groups = context.groups
    if context.with_subgroups and context.options.group != ALL and "system" not in groups[0].keys:
        systems = (each.within(context.whole) for each in context.subgroups.by("system"))
        groups += [each for each in systems if (each.members & context.gold.population).any()]
    for group, metric_set in _with_figures(context, groups):
        yield from _rows(context, metric_set, group.members & context.gold.population, group, True)


@declare(
    "Each labeler's own figure minus the corrected one",
    keys=["labeler"],
    columns=["labels"],
    needs=[needs.VERDICTS, needs.WEIGHTED_LABELS],
)
def corrected_differences(context: Context) -> Iterator[Row]:
    """They are paired on the answers that the labeler judged."""
    labelers = [name for name in context.data.verdicts if name not in context.encoded.sampled]
    if not labelers:
        raise Unavailable("needs a labeler that was asked about more than the sample")
    for (group, each), labeler in product(_with_figures(context, context.groups), labelers):
        judged = replace(group, members=group.members & (context.data.verdicts[labeler] >= 0))
        gap = replace(each.reading(each.encoding.own), family=overstated(each.family))
        yield from Inference.of(context, gap, judged, [labeler]).rows(["labels"], labeler=labeler)


@declare("Waves", keys=["labeler"], columns=["answers"], unprinted=["audited"])
def waves(context: Context) -> Iterator[Row]:
    gold, groups = context.gold, context.subgroups.by("wave")
    if context.gold.newcomers.any():
        groups.append(Group(UNFROZEN, context.gold.newcomers, {"wave": UNFROZEN}))
    if not groups:
        raise Unavailable("no answer came after the draw")
    for wave, metric_set in product(groups, metric_sets.summing_up(context)):
        group = wave.within(context.whole)
        if group.members.any():
            audited = bool(wave.members[gold.evidence.rows].any())
            yield from _rows(context, metric_set, group.members, group, audited)


def _with_figures(context: Context, groups: list[Group]) -> Iterator[tuple[Group, MetricSet]]:
    return ((group, x) for group in groups for x in metric_sets.summing_up(context, group))


def _rows(
    context: Context, metric_set: MetricSet, members: Mask, group: Group, audited: bool
) -> Iterator[Row]:
    """A group's corrected figure, in a row with no `labeler`, and each labeler's own."""
    if audited:
        found = Inference.of(context, metric_set, group)
        yield from found.rows(["answers"], labeler=None, audited=True)
    notes = ["the labeler's own figure, uncorrected" if audited else UNAUDITED]
    for labeler, codes in context.data.verdicts.items():
        judged = (members & (codes >= 0) & ~context.encoded.refused([labeler])).sum()
        keys: Row = {"labeler": labeler, "answers": judged, "audited": audited}
        if judged and labeler not in context.encoded.sampled:
            own = own_result(context, metric_set, labeler, members)
            yield from (row(metric, own[metric], group, notes, **keys) for metric in own.figures)
