"""Agreement among annotators and among labelers, and the alt-test."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, product

import numpy as np

from analysis.estimators import Estimate, ratio
from analysis.estimators.agreement import apart, shared_answers
from analysis.estimators.alt_test import FEWEST_ANNOTATORS, FEWEST_ITEMS, alt_test
from analysis.estimators.validity import validity
from analysis.evidence import Context
from analysis.tables import Inference, Row, Table, Unavailable, declare, may_be_tuned, needs, row
from analysis.tables.caveats import figure_notes
from analysis.tables.panel import Panel

_MOST_RATERS_IN_ALL_PAIRS = 6
_MOST_RATERS_IN_BRIEF_PAIRS = 3
_OF_BOTH = ("krippendorff_alpha", "raw_agreement")


def _in_brief(table: Table) -> Table:
    """Kappa by pair while there are few, and the figures of all annotators but the tie-breakers."""
    rows = [each for each in table.rows if not each.get("tie_breaker")]
    most = max((len(each["raters"]) for each in rows), default=0)

    def wanted(each: Row) -> bool:
        if len(each["raters"]) == most:
            return each["metric"] not in ("fleiss_kappa", "gwet_ac1")
        return each["metric"] != "raw_agreement" and most <= _MOST_RATERS_IN_BRIEF_PAIRS

    return replace(table, rows=list(filter(wanted, rows)) or table.rows)


_of_raters = partial(declare, keys=["raters"], columns=("unweighted", "labels"))
_of_annotators = partial(_of_raters, across=None, unprinted=["tie_breaker"])


@_of_annotators("Agreement between annotators", needs=[needs.ANNOTATORS], brief=_in_brief)
def agreement(context: Context) -> Iterator[Row]:
    rows = list(_agreement_rows(Panel.of_annotators(context)))
    if context.scale.numeric and context.scale.failure:
        on_grades = list(_agreement_rows(Panel.of_annotators(context, own=True)))
        on_flags = (each for each in rows if each["metric"] not in _OF_BOTH)
        note = "on flagged against not flagged"
        rows = on_grades + [each | {"notes": [note, *each["notes"]]} for each in on_flags]
    return iter(rows)


@_of_annotators("Agreement on all classes", needs=[needs.CLASSES, needs.ANNOTATORS])
def agreement_classes(context: Context) -> Iterator[Row]:
    return _agreement_rows(Panel.of_annotators(context, own=True))


def _agreement_rows(everyone: Panel) -> Iterator[Row]:
    panel = everyone.without_tie_breakers()
    raters, pairs = list(panel.names), panel.pairs
    few, kappas = len(raters) <= _MOST_RATERS_IN_ALL_PAIRS, {}
    for pair in combinations(range(len(raters)), 2) if few else pairs:
        if panel.context.short and not few and len(pairs) > _MOST_RATERS_IN_ALL_PAIRS:
            kappas[pair] = panel.pair_point(pair)
            continue
        kappas[pair], raw = panel.pair_rows(pair)
        yield kappas[pair]
        # With two raters, the rows for all raters hold the raw agreement.
        if len(raters) > 2 or panel.numeric:
            yield raw
    for pair in () if panel.context.short else combinations(range(len(everyone.names)), 2):
        breakers = [name for place in pair if (name := everyone.names[place]) not in raters]
        marks = [f"{n} only broke ties, so this says nothing of the population" for n in breakers]
        if marks:
            yield from (each | {"tie_breaker": True} for each in everyone.pair_rows(pair, marks))
    if len(pairs) > 1:
        yield panel.mean_kappa({pair: kappas[pair] for pair in pairs}, raters=raters)
    if len(raters) > 1:
        yield from panel.rows_of_all()


@_of_raters("Each annotator against the others", keys=["annotator"], needs=[needs.ANNOTATORS])
def annotators(context: Context) -> Iterator[Row]:
    """The mean of each annotator's pairwise kappas."""
    panel = Panel.of_annotators(context).without_tie_breakers()
    kappas = {pair: panel.pair_rows(pair)[0] for pair in panel.pairs}
    if not kappas:
        raise Unavailable("no answer was labelled by two annotators")
    for place, name in enumerate(panel.names):
        if own := {pair: each for pair, each in kappas.items() if place in pair}:
            labels = int(panel.cast[:, place].sum())
            yield panel.mean_kappa(own, annotator=name) | {"labels": labels}


@declare(
    "The annotator who agrees least with the others",
    keys=["annotator"],
    columns=("own", "others", "p_value", "shown"),
    needs=[needs.WEIGHTED_LABELS, needs.ANNOTATORS],
)
def annotator_apart(context: Context) -> Iterator[Row]:
    """The mean kappa of their pairs minus that of the other pairs. Someone is always the lowest,
    so the p-value is multiplied by the number of annotators."""
    panel = Panel.of_annotators(context).without_tie_breakers()
    kappas = {pair: panel.pair_point(pair) for pair in panel.pairs}
    shared = {pair: each["labels"] for pair, each in kappas.items() if each["estimate"] is not None}
    totals = np.zeros((2, len(panel.names)))
    for pair, labels in shared.items():
        totals[:, pair] += [[labels * kappas[pair]["estimate"]], [labels]]
    means = np.where(totals[1] < sum(shared.values()), ratio(*totals), np.nan)
    if np.isnan(means).all():
        raise Unavailable("needs three annotators whose pairs have a kappa")
    lowest = int(np.nanargmin(means))
    result, _ = panel.inferred(partial(apart, shared=shared, rater=lowest, of_pair=panel.of_pair))
    gap, notes = figure_notes(context, result, "difference")
    p_value = min(gap.p_value * len(panel.names), 1.0)
    facts: Row = {key: result.point(key) for key in ("own", "others")}
    facts |= {"p_value": p_value, "shown": bool(p_value < 0.05 and gap.value < 0)}
    yield row("difference", gap, context.whole, notes, annotator=panel.names[lowest], **facts)


@declare(
    "Confusion between annotators",
    keys=("raters", "first", "second"),
    across="second",
    needs=[needs.FEW_CLASSES, needs.ANNOTATORS],
)
def annotator_confusion(context: Context) -> Iterator[Row]:
    """Per pair of annotators, how many answers got each pair of labels."""
    panel, group = Panel.of_annotators(context, own=True), context.whole
    votes = panel.votes[group.members[panel.evidence.rows]]
    names = [option.name for option in context.scale.options]
    codes = context.scale.nearest(votes)
    for a, b in shared_answers(votes):
        for (i, first), (j, second) in product(enumerate(names), repeat=2):
            answers = Estimate.exact(int(((codes[:, a] == i) & (codes[:, b] == j)).sum()))
            keys = {"raters": [panel.names[a], panel.names[b]], "first": first, "second": second}
            yield row("answers", answers, group, (), "answers", **keys)


@_of_raters("Agreement between labelers", needs=[needs.SECOND_LABELER], uses_labels=False)
def labeler_agreement(context: Context) -> Iterator[Row]:
    for names in combinations(context.encoded.flags, 2):
        yield from Panel.of_labelers(context, list(names)).pair_rows((0, 1))


@declare(
    "The alt-test: each labeler against each annotator",
    keys=("epsilon", "labeler", "annotator"),
    across=None,
    columns=("passes", "recall", "p_value", "labels"),
    needs=[needs.WEIGHTED_LABELS, needs.ANNOTATORS],
)
def alternative_annotator(context: Context) -> Iterator[Row]:
    """The alt-test, on the uniform arm or a census."""
    if context.level == "unit":
        raise Unavailable("its items must be independent, so it is only for whole answers")
    panel = Panel.of_annotators(context).without_tie_breakers()
    rows, group, epsilon = panel.evidence.rows, context.whole, context.options.epsilon
    for labeler, said in context.data.said.items():
        arm = context.gold.uniform(context.encoded.rounded.columns[labeler].reached(rows))
        given = context.encoded.flag(said.deciding) if panel.flags else said.positions
        keep = group.members[rows] & np.isin(rows, arm)
        if (unseen := context.leakage.unseen([labeler])) is not None:
            keep &= unseen[rows]
        if context.gold.design.votes != "all":
            keep &= panel.cast.sum(axis=1) > 2
        test = alt_test(panel.votes[keep], given[rows[keep]], epsilon, panel.numeric)
        keys: Row = {"labeler": labeler, "epsilon": epsilon}
        if test is None:
            why = (
                f"not tested: needs {FEWEST_ANNOTATORS} annotators, tie-breakers aside, with "
                f"{FEWEST_ITEMS} answers each in the uniform arm that all of them label"
            )
            if late := context.leakage.untestable(labeler):
                why = f"withheld, as {may_be_tuned(late)}"
            yield row("winning_rate", Estimate(), group, [why], annotator=None, passes=None, **keys)
            continue
        verdict = f"holds its own against {sum(test.rejected)} of {len(test.rejected)} annotators"
        if test.passes is None:
            verdict = "no verdict, as a labeler that always says the same would pass too"
        facts: Row = {"annotator": None, "passes": test.passes}
        if panel.flags:
            facts["recall"] = Inference(context, validity, group, [labeler]).result.point("recall")
        yield row("winning_rate", Estimate(test.winning_rate), group, [verdict], **facts, **keys)
        for place, annotator in enumerate(test.annotators):
            facts = {"annotator": panel.names[annotator], "passes": test.rejected[place], **keys}
            facts |= {"p_value": test.p_values[place], "labels": test.items[place]}
            yield row("advantage_probability", Estimate(test.advantage[place]), group, **facts)
