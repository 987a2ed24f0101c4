"""The headline tables: the population's figures, and each labeler against the consensus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from analysis.estimators import validity as families
from analysis.estimators.classes import confusion_entry, validity_classes
from analysis.estimators.figures import paired
from analysis.estimators.grades import by_band, nearest_band
from analysis.evidence import Context, Group
from analysis.tables import VERSIONS, Inference, MetricSet, Row, Table, declare, metric_sets, needs
from analysis.tables.caveats import unjudged
from analysis.tables.needs import Need, Unavailable
from analysis.tables.table import Declaration
from study.consensus import REFUSAL_POLICIES

VALIDITY_COLUMNS = (*VERSIONS, "judged", "failed", "labels")
_MOST_BANDS = 11


@declare(
    "The population",
    columns=(*VERSIONS, "answers", "labels"),
    needs=[needs.SUMMED_UP, needs.LABELS],
)
def population(context: Context) -> Iterator[Row]:
    for group in context.groups:
        yield from population_rows(context, group)


def _in_brief(table: Table) -> Table:
    rows = [r for r in table.rows if r["metric"] != "specificity" and r.get("class") is None]
    return replace(table, rows=rows, columns=VERSIONS)


def _against_consensus(name: str, about: str, need: Need, *keys: str) -> dict[str, Declaration]:
    """The table of that name, and that of its paired differences."""

    def own(context: Context) -> list[MetricSet]:
        return [each for each in metric_sets.of_labelers(context) if each.table == name]

    @declare(
        f"Labelers against the consensus{about}",
        keys=("labeler", *keys),
        columns=VALIDITY_COLUMNS,
        needs=[need, needs.LABELS],
        brief=_in_brief,
    )
    def labelers(context: Context) -> Iterator[Row]:
        for group, labeler in product(context.groups, context.data.labelers):
            yield from validity_rows(context, own(context), labeler, group)

    @declare(
        f"Paired differences between labelers{about}",
        keys=("baseline", "labeler", *keys),
        columns=VERSIONS,
        needs=[need, needs.LABELS, needs.RIVALS],
        brief=_in_brief,
    )
    def differences(context: Context) -> Iterator[Row]:
        for group, pair in product(context.groups, context.roles.rivals):
            if pair[1] == context.roles.baseline or group is context.whole:
                yield from comparison_rows(context, own(context), pair, group)

    return {name: labelers, name.replace("validity", "comparison"): differences}


AGAINST_CONSENSUS = {
    **_against_consensus("validity", "", needs.FLAGS),
    **_against_consensus("validity_classes", ", class by class", needs.CLASSES, "class"),
    **_against_consensus("validity_scale", ", on the scale", needs.GRADES),
}


@declare(
    "Weighted confusion matrices",
    keys=["labeler"],
    columns=("unweighted", "labels"),
    needs=[needs.FLAGS, needs.LABELS],
)
def confusion(context: Context) -> Iterator[Row]:
    """Each labeler's weighted confusion matrix, as shares, with the labels behind each entry."""
    for labeler in context.data.labelers:
        found = Inference(context, families.confusion, context.whole, [labeler])
        yield from _entries(found, labeler=labeler)


@declare(
    "Weighted confusion matrices of all classes",
    keys=("labeler", "metric", "class", "verdict"),
    across="verdict",
    unprinted=("unweighted", "labels"),
    needs=[needs.FEW_CLASSES, needs.LABELS],
)
def confusion_classes(context: Context) -> Iterator[Row]:
    """The share of each consensus `class` and `verdict`; on a scale, nearest grades."""
    options, rounded = list(enumerate(context.scale.options)), context.encoded.rounded
    for labeler in context.data.labelers:
        counted = Inference(context, validity_classes, context.whole, [labeler], encoding=rounded)
        for (i, true), (j, given) in product(options, options):
            found = counted.of_family(partial(confusion_entry, true=i, given=j))
            yield from _entries(found, labeler=labeler, verdict=given.name, **{"class": true.name})


@declare(
    "The annotators' mean grade at each of a labeler's grades",
    keys=("labeler", "grade"),
    columns=["labels"],
    needs=[needs.GRADES, needs.WEIGHTED_LABELS],
)
def grade_curve(context: Context) -> Iterator[Row]:
    """The mean consensus at each grade of a labeler; on a wide scale, at each band."""
    steps = context.scale.steps
    centres = np.linspace(steps[0], steps[-1], min(len(steps), _MOST_BANDS))
    family, valued = partial(by_band, centres=centres), context.encoded.valued
    for labeler in context.data.labelers:
        said = valued.columns[labeler]
        # Where its grades count as outcomes, a doubting label must be able to fall in any band.
        corners = np.unique(nearest_band(said.levels, centres), return_index=True)[1]
        encoding = replace(valued, columns={labeler: replace(said, corners=corners)})
        found = Inference(context, family, context.whole, [labeler], encoding=encoding)
        for each, grade in zip(found.rows(labeler=labeler), centres.tolist(), strict=True):
            if labels := found.result.labels_behind(each["metric"]):
                yield each | {"metric": "mean", "grade": grade, "labels": labels}


def _entries(found: Inference, **keys: str) -> Iterator[Row]:
    for each in found.rows(["unweighted"], **keys):
        labels = (each["unweighted"] or 0) * found.result.labels_behind(each["metric"])
        yield each | {"labels": round(labels)}


@declare(
    "The answers that a labeler gave no verdict on",
    keys=["labeler"],
    columns=("answers", "labels"),
    needs=[needs.SUMMED_UP, needs.WEIGHTED_LABELS],
)
def unjudged_answers(context: Context) -> Iterator[Row]:
    """The population's figure among a labeler's unjudged answers, often hard ones."""
    rests = {
        name: (codes < 0) & context.whole.members
        for name, codes in context.data.verdicts.items()
        if name not in context.encoded.sampled and any(unjudged(context, name, context.whole))
    }
    if not rests:
        raise Unavailable("every labeler has a verdict on every answer that it was meant for")
    for (labeler, rest), metric_set in product(rests.items(), metric_sets.of_population(context)):
        found = Inference.of(context, metric_set, replace(context.whole, members=rest))
        yield from found.rows(("answers", "labels"), labeler=labeler)


@declare(
    "Figures under each refusal policy",
    keys=("refusals", "labeler"),
    columns=(*VALIDITY_COLUMNS, "answers"),
    needs=[needs.ABSTAINS, needs.LABELS],
)
def refusal_policies(context: Context) -> Iterator[Row]:
    for refusals in REFUSAL_POLICIES:
        under = context.under(refusals)
        rows = [each | {"labeler": None} for each in population_rows(under, context.whole)]
        for labeler in context.data.labelers:
            rows += validity_rows(under, metric_sets.leading(under), labeler, context.whole)
        yield from (each | {"refusals": refusals} for each in rows)


def population_rows(context: Context, group: Group) -> Iterator[Row]:
    for metric_set in metric_sets.of_population(context, group):
        found = Inference.of(context, metric_set, group)
        yield from found.rows((*VERSIONS, "answers", "labels", "unbiased"))


def validity_rows(
    context: Context, wanted: Sequence[MetricSet], labeler: str, group: Group
) -> Iterator[Row]:
    failed, unasked = unjudged(context, labeler, group)
    judged = (context.gold.population & group.members).sum() - failed - unasked
    for of_class, found in _inferences(context, wanted, group, [labeler]):
        keys: Row = {"labeler": labeler, **of_class, "judged": judged, "failed": failed}
        yield from found.rows((*VERSIONS, "labels", "unbiased"), **keys)


def comparison_rows(
    context: Context, wanted: Sequence[MetricSet], pair: tuple[str, str], group: Group
) -> Iterator[Row]:
    gains = (replace(metric_set, family=paired(metric_set.family)) for metric_set in wanted)
    for of_class, found in _inferences(context, gains, group, pair):
        yield from found.rows(VERSIONS, labeler=pair[0], baseline=pair[1], **of_class)


def _inferences(
    context: Context, wanted: Iterable[MetricSet], group: Group, labelers: Sequence[str]
) -> Iterator[tuple[Row, Inference]]:
    """Each one's key and inference. Neighbours with one encoding share their replicates."""
    first = None
    for each in wanted:
        keys = {"class": each.keys.get("class")} if each.table == "validity_classes" else {}
        if first is None or first.encoding is not each.encoding:
            first = Inference.of(context, each, group, labelers)
            yield keys, first
        else:
            yield keys, first.of_family(each.family)
