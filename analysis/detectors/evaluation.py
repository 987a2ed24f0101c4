"""The re-evaluation: each detector under each labeler, and what a change of labeler does to it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from math import nan
from typing import Any

import numpy as np
import scipy

from analysis.detectors.groups import by_system, by_system_and_dataset, systems
from analysis.detectors.views import Estimates, Grading, Subset, View
from analysis.estimators import Estimate, Evidence, UndefinedError, dense_ranks
from analysis.estimators.ranking import CHANCE, changes
from analysis.estimators.unweighted import scikit_learn
from analysis.evidence import Context, Group
from analysis.tables import VERSIONS, Row, Table, Unavailable, declare, needs, row
from study import CONSENSUS
from study.consensus import CORRECT, INCORRECT, REFUSAL_POLICIES, REFUSE

MEASURES = {"auroc": "roc_auc_score", "pr_auc": "average_precision_score"}
"""With their names in scikit-learn."""
CHANGES = ("difference", "relative_to_first", "relative_to_second", "margin_lost")
_BEHIND = ("answers", "hallucinations", "failures", *VERSIONS)
declare_scored = partial(declare, needs=[needs.GRADED_SCORES])


def _aurocs_alone(table: Table) -> Table:
    aurocs = table.where(lambda each: each["metric"] == "auroc")
    return replace(aurocs, title="Detector AUROC under each labeler")


@declare_scored(
    "Detectors under each labeler",
    keys=("detector", "metric", "labeler"),
    across="labeler",
    unprinted=_BEHIND,
    brief=_aurocs_alone,
)
def detectors(context: Context) -> Iterator[Row]:
    for subset in subsets(context):
        yield from _measure_rows(subset)


@declare(
    "Detectors under each refusal policy",
    keys=("refusals", "group", "detector", "labeler"),
    columns=_BEHIND,
    needs=[needs.ABSTAINS, needs.GRADED_SCORES],
)
def detector_refusals(context: Context) -> Iterator[Row]:
    three = Grading(context, three_classes=True)
    if not any((each[context.gold.population] == REFUSE).any() for each in three.grades.values()):
        raise Unavailable("no verdict or label is a refusal, so the three policies agree")
    for refusals in REFUSAL_POLICIES:
        grading = Grading(context.under(refusals))
        for group in by_system(context):
            yield from (each | {"refusals": refusals} for each in _measure_rows(grading.of(group)))


@declare_scored(
    "What a change of labeler does", keys=("detector", "baseline", "labeler", "measure")
)
def detector_changes(context: Context) -> Iterator[Row]:
    """The change in a detector's figures from `baseline`'s verdicts to `labeler`'s."""
    for subset in subsets(context):
        for detector, (first, second) in product(subset.detectors, _labeler_pairs(subset.grading)):
            view = subset.view(first, second, detectors=[detector])
            keys = {"detector": detector, "labeler": second, "baseline": first}
            for measure in MEASURES:
                figure, notes = partial(_change, measure, detector), subset.unscored(detector)
                yield from view.table(CHANGES, figure, notes, measure=measure, **keys)


@declare(
    "Detectors' ranks by AUROC",
    keys=("detector", "labeler"),
    across="labeler",
    needs=[needs.detectors(2)],
)
def detector_ranks(context: Context) -> Iterator[Row]:
    """Places by AUROC, 1 being the best. The interval holds the places that are not ruled out."""
    for subset in subsets(context):
        for labeler in subset.grading.labelers:
            view = subset.view(labeler, detectors=subset.detectors)
            ranked = list(_aurocs(view))
            places = view.measure(ranked, partial(_places, ranked))
            for detector in subset.detectors:
                place, notes = places.get(detector, (Estimate(), ["undefined: it has no AUROC"]))
                notes = [*notes, *subset.unscored(detector)]
                keys = {"detector": detector, "labeler": labeler}
                yield row("rank", place, subset.group, notes, "questions", **keys)


@declare(
    "How alike labelers rank the detectors",
    keys=("baseline", "labeler"),
    columns=["detectors"],
    needs=[needs.detectors(3)],
)
def rank_correlation(context: Context) -> Iterator[Row]:
    statistics = {"spearman": scipy.stats.spearmanr, "kendall": scipy.stats.kendalltau}
    for subset in subsets(context):
        views = {x: subset.view(x, detectors=subset.detectors) for x in subset.grading.labelers}
        found = {name: {} if view.withheld else _aurocs(view) for name, view in views.items()}
        for first, second in _labeler_pairs(subset.grading):
            a, b = found[first], found[second]
            both = np.array([(a[name], b[name]) for name in a if name in b]).reshape(-1, 2)
            defined = len(both) >= 3 and bool(np.ptp(both, axis=0).all())
            notes = ["describes these detectors as they stand, so it has no interval"]
            if not defined:
                withheld = list(filter(None, (views[first].withheld, views[second].withheld)))
                notes = withheld or ["undefined: needs three detectors whose AUROCs differ"]
            for metric, statistic in statistics.items():
                value = Estimate(statistic(*both.T).statistic if defined else nan)
                keys: Row = {"labeler": second, "baseline": first, "detectors": len(both)}
                yield row(metric, value, subset.group, notes, **keys)


@declare_scored(
    "Few-shot beside zero-shot",
    keys=("baseline", "group", "detector", "labeler"),
    columns=["shots"],
)
def detector_shots(context: Context) -> Iterator[Row]:
    """A model's few-shot system beside its zero-shot one, on the questions that both answered."""
    grading, known, questions = Grading(context), context.data.systems, context.data.questions
    setups = {g: (known[g.name].model, known[g.name].style) for g in systems(context)}
    pairs = [
        (zero, few)
        for zero, few in product(setups, setups)
        if known[zero.name].shots == 0 and known[few.name].shots and setups[zero] == setups[few]
    ]
    if not pairs:
        raise Unavailable("needs one model run with --shots 0 and with examples")
    for zero, few in pairs:
        shared = np.intersect1d(questions[zero.members], questions[few.members])
        members = (zero.members | few.members) & np.isin(questions, shared)
        subset = grading.of(Group(few.name, members, few.keys))
        keys = {"baseline": zero.name, "shots": known[few.name].shots}
        metrics = ("auroc_zero_shot", "auroc_few_shot", "difference")
        yield from detector_rows(subset, metrics, partial(_shots, few), **keys)


def subsets(context: Context) -> Iterator[Subset]:
    return map(Grading(context).of, by_system_and_dataset(context))


def detector_rows(
    subset: Subset, metrics: Collection[str], figure: Callable[[str, View], Estimates], **keys: Any
) -> Iterator[Row]:
    """The rows of `figure(detector, view)`, for each detector under each labeler."""
    for detector, labeler in product(subset.detectors, subset.grading.labelers):
        view, notes = subset.view(labeler, detectors=[detector]), subset.unscored(detector)
        named = {"detector": detector, "labeler": labeler, **keys}
        yield from view.table(metrics, partial(figure, detector), notes, **named)


def _measure_rows(subset: Subset) -> Iterator[Row]:
    gold, failures = subset.context.gold, subset.context.data.task.failures or "failures"
    for each in detector_rows(subset, MEASURES, both_measures):
        detector, labeler = each["detector"], each["labeler"]
        ranking = subset.view(labeler, detectors=[detector]).ranking(labeler, detector)
        used = ranking.weights > 0
        each |= {"answers": int(used.sum()), failures: int(ranking.positive[used].sum())}
        for key, evidence in zip(VERSIONS, (gold.evidence, gold.census), strict=True):
            if labeler == CONSENSUS and evidence is not None:
                each[key] = _plain(subset, detector, each["metric"], evidence)
        yield each


def both_measures(detector: str, view: View) -> Estimates:
    ranking, units = view.ranking(view.labelers[0], detector), view.units
    return {"auroc": ranking.auroc_interval(units), "pr_auc": ranking.pr_auc_interval(units)}


def _plain(subset: Subset, detector: str, measure: str, evidence: Evidence) -> float | None:
    """A measure on the labelled answers as they are, without weights."""
    scores, outcomes = subset.context.data.scores[detector], subset.context.gold.outcomes
    usable = subset.members & ~np.isnan(scores) & np.isin(outcomes, (CORRECT, INCORRECT))
    rows = evidence.rows[usable[evidence.rows]]
    wrong, ranks = 1.0 * (outcomes[rows] == INCORRECT), dense_ranks(scores[rows]).astype(float)
    if not ranks.any() or wrong.min() == wrong.max():
        return None
    return round(scikit_learn(MEASURES[measure], wrong, ranks, np.ones(len(rows))), 12)


def _change(measure: str, detector: str, view: View) -> Estimates:
    a, b = (view.ranking(labeler, detector) for labeler in view.labelers)
    first, second = (a.auroc(), b.auroc()) if measure == "auroc" else (a.pr_auc(), b.pr_auc())
    chances = (CHANCE, CHANCE) if measure == "auroc" else (a.prevalence(), b.prevalence())
    ratios = changes(first, second, chances)
    found = {name: view.units.ratio_interval(*parts) for name, parts in ratios.items()}
    if ratios["margin_lost"][1].value <= 0:
        found["margin_lost"] = Estimate()
    return {"difference": view.units.interval(second - first, (-1, 1)), **found}


def _labeler_pairs(grading: Grading) -> list[tuple[str, str]]:
    """The baseline paired with each other labeler, and the judge with the consensus."""
    baseline, judged = grading.context.roles.baseline, (grading.context.roles.judge, CONSENSUS)
    every = combinations(grading.labelers, 2)
    pairs = [pair for pair in every if pair[0] == baseline or pair == judged]
    if not pairs:
        raise Unavailable(needs.SECOND_LABELER.message)
    return pairs


def _aurocs(view: View) -> dict[str, float]:
    """The AUROCs that exist."""
    found = {}
    for name in view.subset.detectors:
        with suppress(UndefinedError):
            found[name] = view.ranking(view.labelers[0], name).auroc().value
    return found


def _places(names: Sequence[str], view: View) -> Estimates:
    found = {name: view.ranking(view.labelers[0], name).auroc() for name in names}
    best, worst = dict.fromkeys(names, 1.0), dict.fromkeys(names, float(len(names)))
    for a, b in combinations(names, 2):
        lead = view.units.interval(found[a] - found[b], tests=len(names) - 1)
        if lead.low > 1e-12 or lead.high < -1e-12:
            winner, loser = (a, b) if lead.value > 0 else (b, a)
            best[loser] += 1
            worst[winner] -= 1
    places = scipy.stats.rankdata([-round(each.value, 12) for each in found.values()]).tolist()
    return {x: Estimate(place, best[x], worst[x]) for x, place in zip(names, places, strict=True)}


def _shots(few: Group, detector: str, view: View) -> Estimates:
    both, side = view.ranking(view.labelers[0], detector), few.members[view.rows]
    a, b = (replace(both, weights=both.weights * each) for each in (~side, side))
    return {
        "auroc_zero_shot": a.auroc_interval(view.units),
        "auroc_few_shot": b.auroc_interval(view.units),
        "difference": view.units.interval(b.auroc() - a.auroc(), (-1, 1)),
    }
