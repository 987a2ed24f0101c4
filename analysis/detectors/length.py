"""Does a detector know more than the answer's length, and more than the question's difficulty?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from analysis.detectors.evaluation import both_measures, declare_scored, detector_rows, subsets
from analysis.detectors.groups import by_system
from analysis.detectors.views import Estimates, Grading, Subset, View, attempt
from analysis.estimators import Estimate, Floats, Ints, Ranking, UndefinedError, Units, dense_ranks
from analysis.estimators.ranking import CHANCE, pearson, spearman
from analysis.evidence import Context, Group, groups
from analysis.tables import Row, Unavailable, declare, leaves_out, needs, row
from study.consensus import INCORRECT, REFUSE, apply_policy

TOKENS = "len"
BASELINES = (TOKENS, "mean_len", "std_len", "len_words")
_BANDS = 10
"""Within thirds, length alone would still rank the answers well."""
_WITHIN = ("auroc", "auroc_within", "difference")
_LENGTH = needs.Need(
    lambda context: context.data.detectors.keys() & BASELINES,
    "needs a length baseline: `labelaudit score STUDY --detectors len`",
)
_RIVAL = needs.Need(
    lambda context: context.data.detectors.keys() - BASELINES,
    "needs a detector that is not a length",
)


@declare(
    "Does it beat length?",
    keys=("labeler", "baseline", "detector"),
    columns=["beats_length"],
    needs=[needs.GRADED_SCORES, _LENGTH, _RIVAL],
)
def length_baseline(context: Context) -> Iterator[Row]:
    """Each detector's AUROC less that of the best length baseline, on the same answers."""
    for subset in subsets(context):
        for labeler in subset.grading.labelers:
            best, backwards = _best_baseline(subset, labeler)
            for detector in (name for name in subset.detectors if name not in BASELINES):
                lead, notes = Estimate(), ["undefined: no length baseline has an AUROC here"]
                view = subset.view(labeler, detectors=[detector])
                if best is not None:
                    figure = partial(_lead, detector, best, backwards)
                    [(lead, notes)] = view.measure(["difference"], figure).values()
                    notes += [*subset.unscored(detector), *subset.unscored(best)]
                    if backwards:
                        notes.append(f"{best} is reversed, as shorter answers are worse")
                keys: Row = {"detector": detector, "labeler": labeler, "baseline": best}
                keys["beats_length"] = None if np.isnan(lead.low) else lead.low > 1e-12
                yield row("difference", lead, subset.group, notes, "questions", **keys)


@declare_scored("Detectors against length", keys=("unit", "detector"), uses_labels=False)
def length_correlation(context: Context) -> Iterator[Row]:
    for subset in subsets(context):
        lengths, unit = _lengths(subset)
        ranks = dense_ranks(lengths[subset.rows])
        for detector in subset.detectors:
            figure = partial(correlations, context.data.scores[detector], lengths, ranks)
            notes, keys = subset.unscored(detector), {"detector": detector, "unit": unit}
            yield from subset.view().table(("pearson", "spearman"), figure, notes, **keys)


@declare_scored("AUROC within length bands", keys=("detector", "labeler"), columns=["bands"])
def within_length(context: Context) -> Iterator[Row]:
    """AUROC over all pairs, beside that over the pairs of answers in one length band."""
    for subset in subsets(context):
        bands = _bands(subset)
        blocks = np.zeros(len(subset.members), dtype=np.int64)
        for number, band in enumerate(bands):
            blocks[band.members] = number
        figure = partial(_within_bands, blocks)
        yield from detector_rows(subset, _WITHIN, figure, bands=max(len(bands), 1))


@declare_scored("AUROC in each length band", keys=("detector", "labeler"), across="labeler")
def length_bands(context: Context) -> Iterator[Row]:
    grading = Grading(context)
    bands = _bands(grading.of(context.whole))
    if not bands:
        raise Unavailable("the answers' lengths allow only one band")
    for band in bands:
        yield from detector_rows(grading.of(band), ["auroc"], both_measures)


@declare(
    "AUROC within questions",
    keys=("labeler", "detector", "group"),
    columns=("draws", "mixed_questions"),
    uses_labels=False,
)
def within_question(context: Context) -> Iterator[Row]:
    """AUROC over all labelled draws, beside that over the pairs of draws for one question."""
    data, found = context.data, False
    for labeler, detector in product(data.draw_verdicts, data.draw_scores):
        verdicts, scores = data.draw_verdicts[labeler], data.draw_scores[detector]
        if verdicts.empty or scores.empty:
            continue
        draws = verdicts.merge(scores, on=["row", "draw"])
        keys = {"detector": detector, "labeler": labeler}
        for group in by_system(context):
            inside = (group.members & context.gold.population)[draws["row"]]
            if inside.any():
                found = True
                yield from _draw_rows(context, draws[inside], group, **keys)
    if not found:
        raise Unavailable("needs labelled draws: `labelaudit label STUDY --with local --draws`")


def correlations(values: Floats, lengths: Ints, ranks: Ints, view: View) -> Estimates:
    """Pearson's and Spearman's correlation of values with lengths, whose `ranks` are given."""
    own = values[view.rows]
    weights = view.joint * ~np.isnan(own)
    found = {
        "pearson": pearson(own, lengths[view.rows].astype(np.float64), weights),
        "spearman": spearman(dense_ranks(own), ranks[view.places], weights),
    }
    return {name: view.units.fisher_interval(each) for name, each in found.items()}


def _lengths(subset: Subset) -> tuple[Ints, str]:
    """Each answer's length: in tokens, as detectors see it, if all have that; else in words."""
    data = subset.context.data
    counted = TOKENS in data.scores and data.detectors[TOKENS].get("definition") == TOKENS
    if counted and not np.isnan(data.scores[TOKENS][subset.rows]).any():
        return np.nan_to_num(data.scores[TOKENS]).astype(np.int64), "tokens"
    return data.answers["words"].to_numpy(), "words"


def _bands(subset: Subset) -> list[Group]:
    lengths, unit = _lengths(subset)
    bands = groups.length_bands(lengths, subset.members, _BANDS)
    named = {band.name.replace("word", unit.removesuffix("s")): band.members for band in bands}
    return [Group(name, each & subset.members, {"length": name}) for name, each in named.items()]


def _best_baseline(subset: Subset, labeler: str) -> tuple[str | None, bool]:
    """The length that is furthest from chance, among those that the most answers have."""
    view, found = subset.view(labeler), []
    for name in (name for name in subset.detectors if name in BASELINES):
        ranking = view.ranking(labeler, name)
        with suppress(UndefinedError):
            margin = ranking.auroc().value - CHANCE
            found.append(((np.count_nonzero(ranking.weights), abs(margin)), name, margin < 0))
    return max(found, key=lambda each: each[0])[1:] if found else (None, False)


def _lead(detector: str, baseline: str, backwards: bool, view: View) -> Estimates:
    [labeler] = view.labelers
    own = view.ranking(labeler, detector, baseline).auroc()
    length = view.ranking(labeler, baseline, detector).auroc()
    length = length * -1.0 + 1.0 if backwards else length
    return {"difference": view.units.interval(own - length, (-1, 1))}


def _within_bands(blocks: Ints, detector: str, view: View) -> Estimates:
    return _within(view.ranking(view.labelers[0], detector), blocks[view.rows], view.units)


def _within(ranking: Ranking, blocks: Ints, units: Units) -> Estimates:
    overall, within = ranking.auroc(), ranking.auroc_within(blocks)
    compared = replace(ranking, weights=ranking.weights * ranking.in_mixed_block(blocks))
    return {
        "auroc": ranking.auroc_interval(units, overall),
        "auroc_within": compared.auroc_interval(units, within),
        "difference": units.interval(within - overall, (-1, 1)),
    }


def _draw_rows(context: Context, draws: pd.DataFrame, group: Group, **keys: str) -> Iterator[Row]:
    grades = apply_policy(draws["code"].to_numpy(dtype=np.int8), context.options.refusals)
    scores = draws["score"].to_numpy(dtype=np.float64, na_value=np.nan)
    usable = (grades >= 0) & (grades != REFUSE) & ~np.isnan(scores)
    ranking = Ranking(dense_ranks(scores), grades == INCORRECT, 1.0 * usable)
    # Two systems' draws for one question differ in difficulty too, so only one answer's are paired.
    blocks, rows = pd.factorize(draws["row"])
    units = Units(dense_ranks(context.data.questions[rows])[blocks])
    notes = leaves_out((~usable).sum(), "draw", "score or class")
    mixed = len(np.unique(blocks[ranking.in_mixed_block(blocks)]))
    found = attempt(_WITHIN, partial(_within, ranking, blocks, units))
    counts = {"draws": usable.sum(), "mixed_questions": mixed}
    for metric, (estimate, why) in found.items():
        yield row(metric, estimate, group, why + notes, "questions", **keys, **counts)
