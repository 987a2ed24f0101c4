"""What another prompt does to the same questions: its style, its wording, a confidence target."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analysis.detectors.experiments.variants import Variant, declare_variants, variants
from analysis.detectors.views import Estimates
from analysis.estimators import Estimate, Floats, Mask, Ranking, UndefinedError, dense_ranks, wilson
from analysis.estimators.abstention import Reward
from analysis.estimators.linearised import mean
from analysis.estimators.paired import share_change
from analysis.evidence import Context
from analysis.tables import Row, leaves_out
from study import count
from study.consensus import CORRECT, INCORRECT, REFUSE, apply_policy

_BRIEFEST = "concise"
_TARGET_METRICS = (
    "accuracy_attempted",
    "abstention_rate",
    "abstention_rate_change",
    "score",
    "score_change",
)


@declare_variants("Asking for longer answers", ("baseline", "labeler"))
def experiment_verbosity(context: Context) -> Iterator[Row]:
    """Each style, and its change from the concise one."""
    found = variants(context, "verbosity")
    briefest = [each for each in found if each.facts["condition"] == _BRIEFEST]
    for variant in found:
        peers = [each for each in briefest if each.facts["system"] == variant.facts["system"]]
        if variant.facts["condition"] == _BRIEFEST or not peers:
            yield from _effects(variant.against(variant), None)
        else:
            draws = _draws(variant)
            baseline = max(peers, key=lambda peer: (_draws(peer) == draws, len(peer.rows)))
            yield from _effects(variant.against(baseline), baseline.name)


@declare_variants("Ambiguity and misleading context", ("baseline", "origin", "labeler"))
def experiment_perturbation(context: Context) -> Iterator[Row]:
    """Each perturbation, and its change from the system's answers to the same questions."""
    for variant in variants(context, "perturbation"):
        yield from _effects(variant, variant.facts["system"], origin=variant.facts["origin"])


@declare_variants("Stating a confidence target", ("target", "labeler"), ["meets_target"])
def experiment_confidence(context: Context) -> Iterator[Row]:
    """Each confidence target's answers. `meets_target` is null while that is undecided."""
    for variant in variants(context, "confidence"):
        target, judged = variant.facts["target"], list(variant.judged())
        by_judges = [each for each in judged if each[0] in context.roles.judges]
        for labeler, pairs, notes in by_judges or judged:
            if labeler not in context.roles.judges:
                notes = [*notes, f"{labeler} counts a refusal as wrong: add a judge"]
            figure = partial(_under_target, pairs, labeler, target)
            for each in pairs.table(_TARGET_METRICS, figure, notes, labeler=labeler, target=target):
                yield each | {"meets_target": _meets(each, target)}


@declare_variants("Detectors under other prompts", ("experiment", "detector", "labeler"))
def experiment_detectors(context: Context) -> Iterator[Row]:
    """Each detector's mean score and AUROC on the answers to another prompt."""
    for variant in variants(context, "verbosity", "perturbation", "confidence"):
        for detector, scores in context.data.scores.items():
            scored = variant.only(~np.isnan(scores[variant.rows]))
            if not len(scored.rows):
                continue
            notes = leaves_out(len(variant.rows) - len(scored.rows), "answer", "score")
            keys = {"experiment": variant.facts["experiment"], "detector": detector}
            figure = partial(_mean_score, scored, scores)
            yield from scored.table(["mean_score"], figure, notes, **keys, labeler=None)
            for labeler, pairs, more in scored.against(scored).judged():
                figure = partial(_auroc, pairs, scores, labeler)
                yield from pairs.table(["auroc"], figure, notes + more, **keys, labeler=labeler)


def _meets(figure: Row, target: float) -> bool | None:
    if figure["metric"] != "accuracy_attempted" or figure["low"] is None:
        return None
    return None if figure["low"] < target <= figure["high"] else figure["low"] >= target


def _draws(variant: Variant) -> int:
    return int(variant.facts["settings"]["sampling"]["draws"])


def _effects(variant: Variant, baseline: str | None, **keys: str) -> Iterator[Row]:
    data = variant.context.data
    cut = data.truncated.get(variant.name, 0)
    cut_off = [f"the token limit cut off {count(cut, 'answer')}"] if cut else []

    def rows(pairs: Variant, metric: str, labeler: str | None, notes: list[str]) -> Iterator[Row]:
        def figure() -> Estimates:
            if labeler is None:
                found = _means(pairs, metric, 1.0 * data.answers["words"].to_numpy(), (0, np.inf))
            else:
                grade = CORRECT if metric == "accuracy" else REFUSE
                found = _shares(pairs, metric, data.verdicts[labeler] == grade)
            return found if baseline else {metric: found[metric]}

        metrics = [metric, f"{metric}_change"][: 2 if baseline else 1]
        return pairs.table(metrics, figure, notes, labeler=labeler, baseline=baseline, **keys)

    yield from rows(variant, "mean_words", None, cut_off)
    for labeler, pairs, notes in variant.judged():
        yield from rows(pairs, "accuracy", labeler, notes)
        if labeler in variant.context.roles.judges:
            yield from rows(pairs, "abstention_rate", labeler, notes)


def _shares(pairs: Variant, metric: str, holds: Mask) -> Estimates:
    before, after = holds[pairs.before], holds[pairs.rows]
    if not len(after):
        raise UndefinedError("no question has both answers graded")
    return {
        metric: wilson(int(after.sum()), len(after)),
        f"{metric}_before": Estimate(float(before.mean())),
        f"{metric}_change": share_change(before, after),
    }


def _means(pairs: Variant, metric: str, values: Floats, limits: tuple[float, float]) -> Estimates:
    units, before, after = pairs.units, mean(values[pairs.before]), mean(values[pairs.rows])
    return {
        metric: units.interval(after, limits),
        f"{metric}_before": Estimate(before.value),
        f"{metric}_change": units.interval(after - before),
    }


def _under_target(pairs: Variant, labeler: str, target: float) -> Estimates:
    grades, reward = pairs.context.data.verdicts[labeler], Reward.at_target(target)
    points = reward.score(1.0 * (grades == CORRECT), 1.0 * (grades == INCORRECT))
    before, after = (
        wilson(int((grades[rows] == CORRECT).sum()), int((grades[rows] != REFUSE).sum()))
        for rows in (pairs.before, pairs.rows)
    )
    return {
        "accuracy_attempted": after,
        "accuracy_attempted_before": before,
        **_shares(pairs, "abstention_rate", grades == REFUSE),
        **_means(pairs, "score", points, (reward.wrong, reward.correct)),
    }


def _mean_score(variant: Variant, scores: Floats) -> Estimates:
    return {"mean_score": variant.units.interval(mean(scores[variant.rows]))}


def _auroc(variant: Variant, scores: Floats, labeler: str) -> Estimates:
    context = variant.context
    grades = apply_policy(context.data.verdicts[labeler][variant.rows], context.options.refusals)
    ranks, weights = dense_ranks(scores[variant.rows]), 1.0 * (grades != REFUSE)
    return {"auroc": Ranking(ranks, grades == INCORRECT, weights).auroc_interval(variant.units)}
