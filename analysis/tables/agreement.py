"""Agreement among annotators and among labelers, and whether a labeler may replace a person."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, product

import numpy as np

from analysis.context import Context
from analysis.estimators import Estimate
from analysis.estimators.agreement import all_raters, fleiss, shared_answers
from analysis.estimators.alt_test import FEWEST_ANNOTATORS, FEWEST_ITEMS, alt_test
from analysis.estimators.validity import validity
from analysis.tables import needs
from analysis.tables.inference import Inference
from analysis.tables.needs import Unavailable
from analysis.tables.panel import Panel
from analysis.tables.rows import Row, row
from analysis.tables.table import Table, declare
from study.records import GRADES

_MOST_RATERS_IN_ALL_PAIRS = 6


def _in_brief(table: Table) -> Table:
    """Without the tie-breakers, and with raw agreement for all annotators together only."""
    rows = [each for each in table.rows if not each.get("tie_breaker")]
    most = max((len(each["raters"]) for each in rows), default=0)
    rows = [r for r in rows if r["metric"] != "raw_agreement" or len(r["raters"]) == most]
    return replace(table, rows=rows or table.rows)


_among_annotators = partial(
    declare,
    keys=["raters"],
    across=None,
    columns=("unweighted", "labels"),
    unprinted=["tie_breaker"],
    needs=[needs.ANNOTATORS],
)


@_among_annotators("Agreement between annotators", brief=_in_brief)
def agreement(context: Context) -> Iterator[Row]:
    return _agreement_rows(Panel.of_annotators(context))


@_among_annotators("Agreement on three classes")
def agreement_three_class(context: Context) -> Iterator[Row]:
    return _agreement_rows(Panel.of_annotators(context, len(GRADES)))


def _agreement_rows(everyone: Panel) -> Iterator[Row]:
    panel = everyone.without_tie_breakers()
    raters, pairs = list(panel.names), panel.pairs
    few, kappas = len(raters) <= _MOST_RATERS_IN_ALL_PAIRS, {}
    for pair in combinations(range(len(raters)), 2) if few else pairs:
        kappas[pair], raw = panel.pair_rows(pair)
        yield kappas[pair]
        # With two raters, the rows for all raters hold the raw agreement.
        if len(raters) > 2:
            yield raw
    for pair in combinations(range(len(everyone.names)), 2):
        breakers = [name for place in pair if (name := everyone.names[place]) not in raters]
        marks = [f"{n} only broke ties, so this says nothing of the population" for n in breakers]
        if marks:
            yield from (each | {"tie_breaker": True} for each in everyone.pair_rows(pair, marks))
    if len(raters) < 2:
        return
    if len(pairs) > 1:
        yield panel.mean_kappa({pair: kappas[pair] for pair in pairs}, raters=raters)
    usual = 2 + int(np.bincount(panel.cast.sum(axis=1), minlength=3)[2:].argmax())
    yield from panel.rows(partial(fleiss, classes=panel.classes), votes=usual, raters=raters)
    yield from panel.rows(partial(all_raters, classes=panel.classes), raters=raters)


@declare(
    "Each annotator against the others",
    keys=["annotator"],
    columns=("unweighted", "labels"),
    needs=[needs.ANNOTATORS],
)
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
    "Confusion between annotators",
    keys=("raters", "first", "second"),
    across="second",
    needs=[needs.ANNOTATORS],
)
def annotator_confusion(context: Context) -> Iterator[Row]:
    """Per pair of annotators, how many answers got each pair of labels."""
    panel, group = Panel.of_annotators(context, len(GRADES)), context.whole
    votes = panel.votes[group.members[panel.evidence.rows]]
    for a, b in shared_answers(votes):
        for (i, first), (j, second) in product(enumerate(GRADES), repeat=2):
            answers = Estimate.exact(int(((votes[:, a] == i) & (votes[:, b] == j)).sum()))
            raters = [panel.names[a], panel.names[b]]
            yield row("answers", answers, group, raters=raters, first=first, second=second)


@declare(
    "Agreement between labelers",
    keys=["raters"],
    columns=("unweighted", "labels"),
    needs=[needs.SECOND_LABELER],
    uses_labels=False,
)
def labeler_agreement(context: Context) -> Iterator[Row]:
    """Labeler against labeler. It needs no labels, and is exact where both judged everything."""
    nobody = np.zeros(len(context.data.answers), dtype=bool)
    for names in combinations(context.flags, 2):
        yield from Panel.of_labelers(context, list(names), nobody).pair_rows((0, 1))


@declare(
    "May a labeler replace an annotator?",
    keys=("epsilon", "labeler", "annotator"),
    across=None,
    columns=("passes", "recall", "p_value", "labels"),
    needs=[needs.WEIGHTED_LABELS, needs.ANNOTATORS],
)
def alternative_annotator(context: Context) -> Iterator[Row]:
    """The alt-test, on the uniform arm or a census."""
    panel = Panel.of_annotators(context).without_tie_breakers()
    rows, group, epsilon = panel.evidence.rows, context.whole, context.options.epsilon
    for labeler, flags in context.flags.items():
        arm = context.basis.uniform(context.columns[labeler].reached(rows))
        keep = group.members[rows] & np.isin(rows, arm)
        test = alt_test(panel.votes[keep], flags[rows[keep]], epsilon)
        keys: Row = {"labeler": labeler, "epsilon": epsilon}
        if test is None:
            why = (
                f"not tested: needs {FEWEST_ANNOTATORS} annotators, tie-breakers aside, with "
                f"{FEWEST_ITEMS} answers each in the uniform arm"
            )
            yield row("winning_rate", Estimate(), group, [why], annotator=None, passes=None, **keys)
            continue
        verdict = (
            f"{labeler} {'may' if test.passes else 'is not shown fit to'} replace an annotator: "
            f"it holds its own against {sum(test.rejected)} of {len(test.rejected)}"
        )
        if test.passes is None:
            verdict = "no verdict, as a labeler that always says the same would pass too"
        recall = Inference(context, validity, group, [labeler]).result["recall"].value
        facts: Row = {"annotator": None, "passes": test.passes, "recall": recall}
        yield row("winning_rate", Estimate(test.winning_rate), group, [verdict], **facts, **keys)
        for place, annotator in enumerate(test.annotators):
            yield row(
                "advantage_probability",
                Estimate(test.advantage[place]),
                group,
                annotator=panel.names[annotator],
                passes=test.rejected[place],
                **keys,
                p_value=test.p_values[place],
                labels=test.items[place],
            )
