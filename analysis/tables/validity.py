"""The headline tables: the hallucination rate, and each labeler against the consensus."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from analysis.context import Context
from analysis.estimators import METRICS, RATE, Confusion, Estimator, Evidence, Result
from analysis.estimators.metrics import difference
from analysis.estimators.unweighted import plain_confusion, plain_rate
from analysis.groups import ALL, Group
from analysis.tables import needs
from analysis.tables.caveats import labeler_notes, reported, unjudged
from analysis.tables.needs import Unavailable
from analysis.tables.rows import VERSIONS, Row, row
from analysis.tables.table import declare
from study.consensus import REFUSAL_POLICIES
from study.records import ROUGE

VALIDITY_COLUMNS = (*VERSIONS, "judged", "failed", "labels")
_EXACTLY_UNBIASED = (RATE, "precision", "accuracy")
_MOST_SYSTEMS_IN_PAIRS = 8


@declare("Hallucination rate", columns=(*VERSIONS, "answers", "labels"), needs=[needs.LABELS])
def population(context: Context) -> Iterator[Row]:
    for group in context.groups:
        yield rate_row(context, group)


@declare(
    "Labelers against the consensus",
    keys=["labeler"],
    columns=VALIDITY_COLUMNS,
    needs=[needs.LABELS],
    brief=lambda table: replace(table, columns=VERSIONS),
)
def validity(context: Context) -> Iterator[Row]:
    for group in context.groups:
        for labeler in context.flags:
            yield from validity_rows(context, labeler, group)


@declare(
    "Paired differences between labelers",
    keys=("baseline", "labeler"),
    columns=VERSIONS,
    needs=[needs.LABELS, needs.SECOND_LABELER],
)
def comparison(context: Context) -> Iterator[Row]:
    """Each labeler minus ROUGE, and each later one minus the primary judge."""
    baselines = [name for name in (ROUGE, context.judge) if name in context.flags]
    pairs = [
        (labeler, baseline)
        for place, baseline in enumerate(baselines)
        for labeler in context.flags
        if labeler not in baselines[: place + 1]
    ]
    if not pairs:
        raise Unavailable(needs.SECOND_LABELER.message)
    for group in context.groups:
        for labeler, baseline in pairs:
            if baseline == ROUGE or group is context.whole:
                yield from comparison_rows(context, labeler, baseline, group)


@declare(
    "Weighted confusion matrices",
    keys=["labeler"],
    columns=("unweighted", "labels"),
    needs=[needs.LABELS],
)
def confusion(context: Context) -> Iterator[Row]:
    """Each labeler's weighted confusion matrix, as shares, with the labels behind each entry."""
    group = context.whole
    for labeler, flags in context.flags.items():
        result = context.estimator().confusion(flags, group.members)
        plain = _plain(context.basis.evidence, group, flags)
        for metric, unweighted in plain.shares().items():
            estimate, notes = reported(context, result, metric)
            notes += labeler_notes(context, labeler, group, result)
            keys: Row = {"unweighted": unweighted, "labels": int(getattr(plain, metric))}
            yield row(metric, estimate, group, notes, labeler=labeler, **keys)


@declare(
    "Figures under each refusal policy",
    keys=("refusals", "labeler"),
    columns=(*VALIDITY_COLUMNS, "answers"),
    needs=[needs.LABELS],
)
def refusal_policies(context: Context) -> Iterator[Row]:
    """The headline figures under each way of counting refusals."""
    for refusals in REFUSAL_POLICIES:
        under = context.under(refusals)
        yield rate_row(under, context.whole) | {"labeler": None, "refusals": refusals}
        for labeler in context.flags:
            for each in validity_rows(under, labeler, context.whole):
                yield each | {"refusals": refusals}


@declare(
    "Differences between systems",
    keys=("baseline", "group", "labeler"),
    needs=[needs.WEIGHTED_LABELS],
)
def system_comparison(context: Context) -> Iterator[Row]:
    """One system minus another: in its hallucination rate, and in how well it is labelled."""
    systems = [group for group in context.subgroups if "system" in group.keys]
    pairs = list(combinations(systems, 2))
    if len(systems) > _MOST_SYSTEMS_IN_PAIRS:
        pairs = pairs[: len(systems) - 1]
    whole, within = context.whole, context.whole.members
    if "system" in whole.keys:
        pairs = [(other, whole) for other in systems if other is not whole]
        within = np.ones_like(within)
    if not pairs:
        raise Unavailable("needs two systems or more")
    for baseline, group in pairs:
        members = (group.members & within, baseline.members & within)
        for labeler in (None, *context.flags):
            flags = None if labeler is None else context.flags[labeler]
            result = context.estimator().contrast(*members, flags)
            for metric in result.estimates:
                estimate, notes = reported(context, result, metric)
                yield row(metric, estimate, group, notes, labeler=labeler, baseline=baseline.name)


def rate_row(context: Context, group: Group) -> Row:
    evidence = context.basis.evidence
    result, census = _estimate(context, lambda estimator: estimator.rate(group.members))
    estimate, notes = reported(context, result, RATE)
    return row(
        RATE,
        estimate,
        group,
        notes,
        unweighted=plain_rate(evidence.outcomes[group.members[evidence.rows]]).value,
        **census[RATE],
        answers=result.tally.size.sum(),
        labels=result.tally.labelled.sum(),
        unbiased=_is_unbiased(context, result, group, RATE),
    )


def validity_rows(
    context: Context, labeler: str, group: Group, holdout: Evidence | None = None
) -> Iterator[Row]:
    flags = context.flags[labeler]
    result, census = _estimate(
        context, lambda estimator: estimator.validity(flags, group.members), holdout
    )
    unweighted = _plain(holdout or context.basis.evidence, group, flags).metrics()
    about = list(labeler_notes(context, labeler, group, result, holdout=holdout is not None))
    in_design = labeler in (ROUGE, context.data.design and context.data.design.judge)
    failed, unasked = unjudged(context, labeler, group)
    judged = (context.basis.population & group.members).sum() - failed - unasked
    for metric in METRICS:
        estimate, notes = reported(context, result, metric)
        yield row(
            metric,
            estimate,
            group,
            notes + about,
            labeler=labeler,
            unweighted=unweighted[metric],
            **census[metric],
            judged=judged,
            failed=failed,
            labels=result.tally.labelled.sum(),
            unbiased=in_design and _is_unbiased(context, result, group, metric),
        )


def comparison_rows(
    context: Context, labeler: str, baseline: str, group: Group, holdout: Evidence | None = None
) -> Iterator[Row]:
    first, second = context.flags[labeler], context.flags[baseline]
    result, census = _estimate(
        context, lambda estimator: estimator.comparison(first, second, group.members), holdout
    )
    both = (first >= 0) & (second >= 0)
    unweighted = difference(
        *(
            _plain(holdout or context.basis.evidence, group, np.where(both, flags, -1)).metrics()
            for flags in (first, second)
        )
    )
    about = list(labeler_notes(context, labeler, group, result, holdout=holdout is not None))
    for metric in METRICS:
        estimate, notes = reported(context, result, metric)
        keys: Row = {"labeler": labeler, "baseline": baseline, "unweighted": unweighted[metric]}
        yield row(metric, estimate, group, notes + about, **keys, **census[metric])


def _estimate(
    context: Context, figure: Callable[[Estimator], Result], evidence: Evidence | None = None
) -> tuple[Result, dict[str, Row]]:
    """A figure, and per metric the key `census` where every answer is labelled besides."""
    result = figure(context.estimator(evidence))
    census = context.basis.census
    if census is None or result.sample_only:
        return result, {metric: {} for metric in result.estimates}
    full = figure(context.estimator(census)).estimates
    return result, {metric: {"census": each.value} for metric, each in full.items()}


def _plain(evidence: Evidence, group: Group, flags: np.ndarray) -> Confusion:
    inside = group.members[evidence.rows]
    return plain_confusion(flags, evidence.rows[inside], evidence.outcomes[inside])


def _is_unbiased(context: Context, result: Result, group: Group, metric: str) -> bool:
    """Whether the figure is a fixed linear function of whole cells that all have a label."""
    tally = result.tally
    return bool(
        metric in _EXACTLY_UNBIASED
        and group.name == ALL
        and context.basis.kind in ("sample", "census")
        and context.options.refusals != "exclude"
        and len(np.unique(tally.cell)) == len(tally.cell)
        and not (result.sample_only or (tally.open | tally.empty | tally.borrowed).any())
    )
