"""Each batch of answers: what the labelers say of it, and what people do."""

from collections.abc import Iterator
from itertools import product

from analysis import angles
from analysis.context import Context
from analysis.estimators import Estimate
from analysis.groups import Group
from analysis.phrases import UNAUDITED
from analysis.tables.inference import Inference, own_figures
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row, row
from analysis.tables.table import declare

UNFROZEN = "(after the draw)"


@declare("Waves", keys=["labeler"], columns=["answers"], unprinted=["audited"])
def waves(context: Context) -> Iterator[Row]:
    """A row with no `labeler` is the corrected figure. The others are the labelers' own."""
    basis, groups = context.basis, context.groups_by("wave")
    newcomers = context.data.answers["in_frame"].to_numpy() & ~basis.population
    if newcomers.any():
        groups.append(Group(UNFROZEN, newcomers, {"wave": UNFROZEN}))
    if not groups:
        raise Unavailable("no answer came after the draw")
    for wave, angle in product(groups, angles.summing_up(context)):
        group = wave.within(context.whole)
        audited = bool(wave.members[basis.evidence.rows].any())
        if not group.members.any():
            continue
        if audited:
            found = Inference.of(context, angle, group)
            yield from found.rows(["answers"], labeler=None, audited=True)
        notes = ["the labeler's own figure, uncorrected" if audited else UNAUDITED]
        for labeler, codes in context.data.verdicts.items():
            judged = (group.members & (codes >= 0)).sum()
            keys: Row = {"labeler": labeler, "answers": judged, "audited": audited}
            for metric, value in own_figures(context, angle, labeler, group.members).items():
                yield row(metric, Estimate.exact(value), group, notes, **keys)
