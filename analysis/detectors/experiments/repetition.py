"""What repeating an answer does to its label, and through the label to each detector."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analysis.detectors.experiments.variants import Variant, declare_variants, variants
from analysis.detectors.views import Estimates
from analysis.estimators import Estimate, Floats, Ints, Mask, Ranking, dense_ranks
from analysis.estimators.linearised import mean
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
            wrong = grades == INCORRECT
            keys = {"copies": variant.facts["copies"], "labeler": labeler}
            metrics, figure = ("hallucination_rate", "relabelled"), partial(_labels, pairs, wrong)
            yield from pairs.table(metrics, figure, notes, **keys, detector=None, scores=None)
            for detector, scores in context.data.scores.items():
                for which, rows in (("original", pairs.before), ("rescored", pairs.rows)):
                    scored = ~np.isnan(scores[pairs.before] + scores[rows])
                    if not scored.any():
                        continue
                    said = notes + leaves_out((~scored).sum(), "answer", "score")
                    figure = partial(_aurocs, pairs, scores, rows, wrong, 1.0 * scored)
                    more = {"detector": detector, "scores": which}
                    yield from pairs.table(("auroc", "auroc_change"), figure, said, **keys, **more)


def _labels(pairs: Variant, wrong: Mask) -> Estimates:
    def share(holds: Mask) -> Estimate:
        return pairs.units.share_interval(mean(holds.astype(np.float64)), len(holds))

    before, after = wrong[pairs.before], wrong[pairs.rows]
    return {
        "hallucination_rate_before": share(before),
        "hallucination_rate": share(after),
        "relabelled": share(before != after),
    }


def _aurocs(pairs: Variant, scores: Floats, rows: Ints, wrong: Mask, weights: Floats) -> Estimates:
    first = Ranking(dense_ranks(scores[pairs.before]), wrong[pairs.before], weights)
    second = Ranking(dense_ranks(scores[rows]), wrong[pairs.rows], weights)
    before, after, units = first.auroc(), second.auroc(), pairs.units
    return {
        "auroc_before": Estimate(before.value),
        "auroc": second.auroc_interval(units, after),
        "auroc_change": units.interval(after - before, (-1, 1)),
    }
