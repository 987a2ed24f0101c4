"""What repeating an answer does to its label, and through the label to each detector."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analysis.detectors.experiments.variants import Variant, declare_variants, variants
from analysis.estimators import Estimate, Floats, Ints, Mask
from analysis.estimators.linearised import Units, mean
from analysis.estimators.ranking import Ranking, dense_ranks
from analysis.evidence import Context
from analysis.tables import Row, leaves_out
from study.consensus import INCORRECT, REFUSE, apply_policy


@declare_variants("Repeating the answer", ("labeler", "detector", "scores"), ["copies"])
def experiment_repetition(context: Context) -> Iterator[Row]:
    """Labels and AUROCs after repeating. `scores` says if a detector scored the new text."""
    for variant in variants(context, "repetition"):
        for labeler, pairs, notes in variant.judged():
            grades = apply_policy(context.data.verdicts[labeler], context.options.refusals)
            pairs = pairs.only((grades[pairs.rows] != REFUSE) & (grades[pairs.before] != REFUSE))
            wrong, units = grades == INCORRECT, pairs.units
            keys = {"copies": variant.facts["copies"], "labeler": labeler}
            figure = partial(_labels, wrong[pairs.before], wrong[pairs.rows], units)
            metrics = ("hallucination_rate", "relabelled")
            yield from pairs.table(metrics, figure, notes, **keys, detector=None, scores=None)
            for detector, scores in context.data.scores.items():
                for which, rows in (("original", pairs.before), ("rescored", pairs.rows)):
                    scored = ~np.isnan(scores[pairs.before] + scores[rows])
                    if not scored.any():
                        continue
                    said = notes + leaves_out((~scored).sum(), "answer", "score")
                    figure = partial(_aurocs, pairs, units, scores, rows, wrong, 1.0 * scored)
                    more = {"detector": detector, "scores": which}
                    yield from pairs.table(("auroc", "auroc_change"), figure, said, **keys, **more)


def _labels(before: Mask, after: Mask, units: Units) -> dict[str, Estimate]:
    shares = {
        "hallucination_rate_before": before,
        "hallucination_rate": after,
        "relabelled": before != after,
    }
    return {
        name: units.share_interval(mean(1.0 * each, np.ones(len(each))), len(each))
        for name, each in shares.items()
    }


def _aurocs(
    pairs: Variant, units: Units, scores: Floats, scored: Ints, wrong: Mask, weights: Floats
) -> dict[str, Estimate]:
    first = Ranking(dense_ranks(scores[pairs.before]), wrong[pairs.before], weights)
    second = Ranking(dense_ranks(scores[scored]), wrong[pairs.rows], weights)
    before, after = first.auroc(), second.auroc()
    return {
        "auroc_before": Estimate(before.value),
        "auroc": second.auroc_interval(units, after),
        "auroc_change": units.interval(after - before, (-1, 1)),
    }
