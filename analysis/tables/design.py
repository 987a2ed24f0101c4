"""What is known before anyone labels: the labelers' flags, and the sample's cells."""

from collections.abc import Iterator
from itertools import product, zip_longest

import numpy as np

from analysis.estimators import Column, Estimate
from analysis.evidence import Context, Group
from analysis.tables import Row, declare, metric_sets, needs, row
from analysis.tables.inference import own_result, verdict_rows
from analysis.tables.phrases import UNAUDITED
from study import count
from study.design.stopping import TAILS


@declare(
    "Answers that each labeler flags",
    keys=["labeler"],
    columns=("judged", "flagged"),
    needs=[needs.FLAGS, needs.VERDICTS],
    uses_labels=False,
)
def flags(context: Context) -> Iterator[Row]:
    for group in context.groups:
        for labeler, flagged in context.encoded.flags.items():
            counted = context.gold.population & group.members & ~context.encoded.refused([labeler])
            given = flagged[counted & (flagged >= 0)]
            share, notes = flag_rate(context, labeler, group)
            keys: Row = {"labeler": labeler, "judged": len(given), "flagged": given.sum()}
            if "wave" in group.keys and not group.members[context.gold.evidence.rows].any():
                notes.append(UNAUDITED)
            yield row("flag_rate", share, group, notes, **keys)


def flag_rate(context: Context, labeler: str, group: Group) -> tuple[Estimate, list[str]]:
    inside, refused = context.gold.population & group.members, context.encoded.refused([labeler])
    flags = context.encoded.flags[labeler][inside & ~refused]
    left_out = int((flags < 0).sum())
    if left_out == len(flags):
        other = " other than a refusal" if refused[inside].any() else ""
        return Estimate(), [f"undefined: no answer has a verdict{other}"]
    if labeler in context.encoded.sampled:
        return Estimate(), [f"{labeler} was asked only about the sample"]
    notes = [f"{labeler} has no verdict on {count(left_out, context.level)}"] if left_out else []
    if refusals := int(refused[inside].sum()):
        notes.append(f"leaves out {count(refusals, 'refusal')} by {labeler}")
    found = own_result(context, metric_sets.failure_rate(context), labeler, inside)
    return found[context.data.task.rate], notes


@declare("What each labeler says", keys=["labeler"], needs=[needs.VERDICTS], uses_labels=False)
def verdict_shares(context: Context) -> Iterator[Row]:
    """Each labeler's own mean grade or win rate, and its share of each class."""
    scale = context.scale
    families = [metric_sets.of_population(context)[-1].family] if scale.average else []
    if not scale.numeric:
        families.append(metric_sets.class_shares(context))
    for group, (labeler, said) in product(context.groups, context.data.said.items()):
        values = Column.of_values(said.positions, said.codes, scale.steps)
        turned = metric_sets.from_its_side(context, group, values)
        for at, family in enumerate(families):
            own = turned if scale.average and not at else values
            yield from verdict_rows(context, family, labeler, [own], group)


@declare(
    "The sample's cells",
    keys=["cell"],
    columns=("answers", "uniform", "stratified", "labels"),
    needs=[needs.SAMPLE],
    uses_labels=False,
)
def cells(context: Context) -> Iterator[Row]:
    """Per cell: its answers, how many each arm drew, how many are resolved, and the mean weight."""
    gold, group, sample = context.gold, context.whole, context.data.sample
    of = np.where(group.members, gold.drawn.cells, -1)
    resolved = np.intersect1d(gold.evidence.rows, gold.consensus["consensus"].dropna().index)
    for code, cell in enumerate(gold.design.named_cells):
        arms, size = sample["arm"][of[sample["row"]] == code], (of == code).sum()
        keys: Row = {"cell": cell.name, "answers": size}
        keys |= {arm: (arms == arm).sum() for arm in ("uniform", "stratified")}
        keys["labels"] = (of[resolved] == code).sum()
        if len(arms):
            yield row("weight", Estimate.exact(size / len(arms)), group, (), "answers", **keys)
        elif size:
            why = "undefined: none of these answers was drawn"
            yield row("weight", Estimate(), group, [why], "answers", **keys)


@declare(
    "The stopping rule's looks",
    keys=("test", "look"),
    across=None,
    columns=("labels", "tail", "lower", "upper", "outcome"),
    needs=[needs.RULE, needs.WHOLE_STUDY],
)
def looks(context: Context) -> Iterator[Row]:
    """Each test at each look as it was stored, with its bounds at the one-sided level `tail`."""
    rule, here = context.gold.design.until, (context.criterion.name, context.level)
    assert rule
    taken = rule.taken(context.gold.source)
    planned = rule.sizes[: len(taken)] if taken and taken[-1].final else rule.sizes
    numbered = zip_longest(range(len(planned)), taken)
    for (place, test), (at, look) in product(enumerate(rule.tests), numbered):
        own = look.figures[place] if look and look.figures else {}
        outcome = own.get("outcome", "skipped" if look else "to come")
        why = (look.why_skipped or "no figure on these labels") if look else "awaits its labels"
        notes = [] if "estimate" in own else [why]
        keys: Row = {"test": test, "look": at + 1, "labels": planned[at], "tail": TAILS[at]}
        keys |= {"lower": own.get("low"), "upper": own.get("high"), "outcome": outcome}
        if notes or (own["criterion"], own["level"]) == here:
            value = Estimate(own.get("estimate", np.nan))
            yield row("figure", value, context.whole, notes, "questions", **keys)
