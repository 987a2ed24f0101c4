"""Guessing and abstaining: each system's three rates, and its score when errors cost something."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from math import isnan

import numpy as np

from analysis.detectors.groups import systems
from analysis.detectors.views import Estimates, Grading, Noted, Subset, View
from analysis.estimators import Describes, Estimate, Figure, Figures, Floats
from analysis.estimators.abstention import Reward, rates
from analysis.estimators.linearised import Linear, effective_count, mean, of_shares
from analysis.evidence import Context, Group
from analysis.tables import Inference, Row, Unavailable, declare, needs, row
from study.consensus import CORRECT, INCORRECT, REFUSE
from study.records import CONSENSUS, GRADES

USUAL_REWARDS = (Reward(), *map(Reward.at_target, (0.5, 0.75, 0.9)), Reward(1, 0.5, -1))
_RATES = ("accuracy", "error_rate")
_MOST_SYSTEMS_IN_PAIRS = 12
_CURVE = np.arange(1, 21) / 20

UnitFigures = Callable[[Floats], Mapping[str, Floats]]
"""From class totals (.. x grade codes) to figures between 0 and 1."""


@declare("Right, wrong and abstained", keys=["labeler"], needs=[needs.JUDGE_OR_LABELS])
def abstention(context: Context) -> Iterator[Row]:
    for subset, labeler, describes in _systems_and_judges(context):
        for metric, (estimate, notes) in class_figures(subset, labeler).items():
            yield row(metric, estimate, subset.group, notes, describes, labeler=labeler)


@declare("Scores under each reward rule", keys=("labeler", "reward"), needs=[needs.JUDGE_OR_LABELS])
def abstention_scores(context: Context) -> Iterator[Row]:
    rewards = {str(r): r for r in (*USUAL_REWARDS, *map(Reward.parse, context.options.rewards))}

    def scaled(totals: Floats) -> dict[str, Floats]:
        found = rates(totals)
        return {
            name: (rule.score(found["accuracy"], found["error_rate"]) - min(rule)) / np.ptp(rule)
            for name, rule in rewards.items()
        }

    for subset, labeler, describes in _systems_and_judges(context):
        for name, (share, notes) in class_figures(subset, labeler, scaled).items():
            least, most = min(rewards[name]), max(rewards[name])
            ends = (least + (most - least) * end for end in (share.value, share.low, share.high))
            keys = {"labeler": labeler, "reward": name}
            yield row("score", Estimate(*ends), subset.group, notes, describes, **keys)


@declare(
    "Penalties at which systems swap",
    keys=("baseline", "group", "labeler"),
    columns=("ahead_below", "ahead_above"),
    needs=[needs.JUDGE_OR_LABELS],
)
def abstention_crossings(context: Context) -> Iterator[Row]:
    """The cost of a wrong answer, beside +1 and 0, at which two systems swap places."""
    grading, groups = Grading(context, three_classes=True), systems(context)
    if len(groups) < 2:
        raise Unavailable("needs two systems or more")
    found: dict[str, dict[str, Noted]] = {group.name: {} for group in groups}
    for subset, labeler, _ in _systems_and_judges(context):
        found[subset.group.name][labeler] = class_figures(subset, labeler)
    most = len(groups) - 1 if len(groups) > _MOST_SYSTEMS_IN_PAIRS else None
    for baseline, group in islice(combinations(groups, 2), most):
        subset = grading.of(Group(group.name, baseline.members | group.members, group.keys))
        for labeler, ours in found[group.name].items():
            theirs = found[baseline.name][labeler]
            leads = [ours[rate][0].value - theirs[rate][0].value for rate in _RATES]
            yield _crossing_row(subset.view(labeler), group, baseline, leads)


@declare(
    "Refusals per system",
    keys=["labeler"],
    columns=("answers", "graded", "seen"),
    needs=[needs.JUDGE_OR_LABELS],
)
def refusals(context: Context) -> Iterator[Row]:
    """How many of each system's answers are refusals; from a sample, that is an estimate."""
    for subset, labeler, describes in _systems_and_judges(context):
        grades = subset.grading.grades[labeler][subset.rows]
        size, seen, graded = len(grades), int((grades == REFUSE).sum()), int((grades >= 0).sum())
        estimate, notes = class_figures(subset, labeler)["abstention_rate"]
        if subset.grading.follows_sample(labeler) and graded < size:
            estimate = Estimate(estimate.value * size, estimate.low * size, estimate.high * size)
        elif graded:
            estimate, describes = Estimate.exact(seen), "answers"
        keys = {"labeler": labeler, "answers": size, "graded": graded, "seen": seen}
        yield row("refusals", estimate, subset.group, notes, describes, **keys)


@declare(
    "Risk and coverage of abstaining",
    keys=("detector", "labeler", "threshold"),
    columns=["coverage"],
    needs=[needs.ABSTAINS, needs.GRADED_SCORES],
)
def risk_coverage(context: Context) -> Iterator[Row]:
    """The error rate among the answers given, had the system abstained above each threshold."""
    grading = Grading(context, three_classes=True)
    labelers = [name for name in (context.roles.judge, CONSENSUS) if name in grading.grades]
    for subset in map(grading.of, systems(context)):
        for detector in subset.detectors:
            scores = context.data.scores[detector][subset.rows]
            scores, notes = scores[~np.isnan(scores)], subset.unscored(detector)
            cuts = np.quantile(scores, _CURVE, method="inverted_cdf") if len(scores) else scores
            for labeler in labelers or grading.labelers[:1]:
                view = subset.view(labeler, detectors=[detector])
                own = context.data.scores[detector][view.rows]
                scored = view.joint * ~np.isnan(own)
                given = scored * (view.classes != REFUSE)
                known = scored.any() and not view.withheld
                for cut in np.unique(cuts):
                    keys = {"detector": detector, "labeler": labeler, "threshold": cut}
                    keys["coverage"] = given @ (own <= cut) / scored.sum() if known else None
                    yield from view.table(["risk"], partial(_risk, detector, cut), notes, **keys)


def class_figures(subset: Subset, labeler: str, figures: UnitFigures = rates) -> Noted:
    """Figures of a labeler's three classes in a subset that keeps them, each with its notes."""
    context, view = subset.context, subset.view(labeler)
    grades, metrics = subset.grading.grades[labeler], list(figures(np.ones(len(GRADES))))
    more = []
    if subset.grading.follows_sample(labeler):
        family, rounded = partial(_of_classes, figures), context.encoded.rounded
        inference = Inference(context, family, subset.group, encoding=rounded)
        if labeler != CONSENSUS:
            own = replace(rounded, truth=rounded.columns[labeler])
            inference = replace(inference, encoding=own, evidence=context.gold.drawn)
            more = view.notes[:1]
        found = {metric: inference.reported(metric) for metric in metrics}
    else:
        found = view.measure(metrics, partial(_shares, figures))
    if labeler != CONSENSUS and not (grades == REFUSE).any():
        more.append(f"{labeler} called no answer a refusal, and may count refusals as wrong")
    return {name: (each, notes + more) for name, (each, notes) in found.items()}


def _systems_and_judges(context: Context) -> Iterator[tuple[Subset, str, Describes]]:
    """With what the intervals hold for: the reader's choice, if they rest on the sample."""
    grading, chosen = Grading(context, three_classes=True), context.options.describe
    for subset in map(grading.of, systems(context)):
        for name in (x for x in grading.labelers if x in (*context.roles.judges, CONSENSUS)):
            yield subset, name, chosen if grading.follows_sample(name) else "questions"


def _of_classes(figures: UnitFigures, classes: Floats) -> Figures:
    one_hot = 1.0 * (classes[:, None] == np.arange(len(GRADES)))

    def formula(metric: str, totals: Floats) -> Floats:
        return figures(totals.T)[metric]

    graded, metrics = (~np.isnan(classes),), figures(np.ones(len(GRADES)))
    return {name: Figure(one_hot.T, partial(formula, name), graded) for name in metrics}


def _shares(figures: UnitFigures, view: View) -> Estimates:
    grades = np.maximum(view.classes, 0).astype(np.int64)
    found = of_shares(figures, grades, view.joint, len(GRADES))
    trials = {"accuracy_attempted": effective_count(view.joint * (grades != REFUSE))}
    return {
        name: view.units.share_interval(each, trials.get(name, effective_count(view.joint)))
        for name, each in found.items()
    }


def _leads(group: Group, view: View) -> list[Linear]:
    """A system's accuracy and error rate, less those of the view's other system."""
    side = group.members[view.rows]
    classes = (1.0 * (view.classes == code) for code in (CORRECT, INCORRECT))
    return [mean(each, view.joint * side) - mean(each, view.joint * ~side) for each in classes]


def _crossing_row(whole: View, group: Group, baseline: Group, leads: Sequence[float]) -> Row:
    """The row of two systems' crossing. `leads` come from the table `abstention`."""

    def figure(view: View) -> Estimates:
        versions = zip(_leads(group, view), _leads(group, whole), leads, strict=True)
        accuracy, errors = (
            replace(each, value=lead + (each.value - plain.value)) for each, plain, lead in versions
        )
        return {
            "penalty": view.units.ratio_interval(accuracy, errors),
            "accuracy": Estimate(round(accuracy.value, 12)),
            "errors": Estimate(round(errors.value, 12)),
        }

    found = whole.measure(("penalty", "accuracy", "errors"), figure)
    penalty, notes = found["penalty"]
    accuracy, errors = found["accuracy"][0].value, found["errors"][0].value
    below = above = None
    if not isnan(accuracy):
        if accuracy or errors:
            below = group.name if (accuracy or -errors) > 0 else baseline.name
            above = group.name if (-errors or accuracy) > 0 else baseline.name
        if below == above:
            why = f"{above} is ahead at every penalty" if above else "they tie at every penalty"
            penalty, notes = Estimate(), [f"no crossing: {why}", *whole.notes]
    keys = {"baseline": baseline.name, "ahead_below": below, "ahead_above": above}
    return row("penalty", penalty, group, notes, "questions", labeler=whole.labelers[0], **keys)


def _risk(detector: str, threshold: float, view: View) -> Estimates:
    below = view.data.scores[detector][view.rows] <= threshold
    given = view.joint * (below & (view.classes != REFUSE))
    risk = mean(1.0 * (view.classes == INCORRECT), given)
    return {"risk": view.units.share_interval(risk, effective_count(given))}
