"""The labelers themselves: how length sways them, and how well metrics do as labelers."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from analysis.detectors.groups import by_system
from analysis.detectors.length import correlations
from analysis.detectors.views import Estimates, Grading, View
from analysis.estimators import Estimate, Ranking, UndefinedError, dense_ranks
from analysis.estimators.linearised import mean
from analysis.estimators.validity import errors, validity
from analysis.evidence import Context, Group, length_bands
from analysis.tables import Inference, Row, Unavailable, declare, needs, row
from analysis.tables.design import flag_rate
from analysis.tables.panel import Panel
from study import CONSENSUS, ROUGE
from study.consensus import INCORRECT, REFUSE

_ROUGE_BANDS = 10


@declare(
    "ROUGE against answer length",
    keys=["labeler"],
    columns=["answers"],
    needs=[needs.WITH_ROUGE],
    uses_labels=False,
)
def rouge_by_length(context: Context) -> Iterator[Row]:
    """ROUGE's correlation with length, and its mean and flagged share in each length band."""
    grading, scores = Grading(context), context.data.said[ROUGE].scores
    words = context.data.answers["words"].to_numpy()
    for subset in map(grading.of, by_system(context)):
        figure = partial(correlations, scores, words, dense_ranks(words[subset.rows]))
        yield from subset.view(ROUGE).table(("pearson", "spearman"), figure, labeler=ROUGE)
    for band in _bands(context, _ROUGE_BANDS):
        view = grading.of(band).view(ROUGE)
        keys: Row = {"labeler": ROUGE, "answers": len(view.subset.rows)}
        yield from view.table(["mean_score"], _rouge_in_band, **keys)
        share, notes = flag_rate(context, ROUGE, band)
        yield row("flag_rate", share, band, notes, **keys)


@declare("Answer length by label", keys=("labeler", "label"), across="label", needs=[needs.GRADING])
def length_by_label(context: Context) -> Iterator[Row]:
    """The mean number of words in the answers of each class."""
    grading, options = Grading(context, three_classes=True), context.scale.options
    refusing = {name for name, grades in grading.grades.items() if (grades == REFUSE).any()}
    for subset in map(grading.of, by_system(context)):
        for labeler, (code, option) in product(grading.labelers, enumerate(options)):
            if code != REFUSE or labeler in refusing:
                view, figure = subset.view(labeler), partial(_mean_words, code)
                yield from view.table(["mean_words"], figure, labeler=labeler, label=option.name)


@declare(
    "Labelers' errors by answer length",
    keys=["labeler"],
    needs=[needs.FLAGS, needs.WEIGHTED_LABELS],
)
def errors_by_length(context: Context) -> Iterator[Row]:
    """Each labeler's errors against the consensus, in thirds of the answers by length."""
    for group in (context.whole, *_bands(context, 3)):
        for labeler in context.encoded.flags:
            yield from Inference(context, errors, group, [labeler]).rows(labeler=labeler)


@declare(
    "Metrics as labelers",
    keys=("labeler", "against"),
    needs=[needs.FLAGS],
    unprinted=("unweighted", "labels"),
)
def metric_labelers(context: Context) -> Iterator[Row]:
    """Each metric against the primary judge and against the consensus."""
    grading, group = Grading(context), context.whole
    metrics = [name for name, each in context.data.labelers.items() if each.kind == "metric"]
    standards = [name for name in (context.roles.judge, CONSENSUS) if name in grading.grades]
    if not metrics or not standards:
        raise Unavailable("needs a metric such as rouge, and labels or a judge")
    subset = grading.of(group)
    for labeler in metrics:
        for standard in (name for name in standards if name != labeler):
            view = subset.view(labeler, standard)
            keys: Row = {"labeler": labeler, "against": standard}
            yield from view.table(["auroc"], _metric_auroc, **keys)
            if standard == CONSENSUS:
                yield from Inference(context, validity, group, [labeler]).rows(**keys)
                continue
            panel = Panel.of_labelers(context, (labeler, standard))
            for each in panel.rows(lambda votes: validity(votes[:, 1], votes[:, 0]), **keys):
                yield each | {"notes": list(dict.fromkeys([*each["notes"], *view.notes]))}


def _bands(context: Context, bands: int) -> list[Group]:
    words, inside = context.data.answers["words"], context.whole.members & context.gold.population
    return [band.within(context.whole) for band in length_bands(words.to_numpy(), inside, bands)]


def _rouge_in_band(view: View) -> Estimates:
    scores = view.data.said[ROUGE].scores[view.rows]
    score = mean(np.nan_to_num(scores), view.joint * ~np.isnan(scores))
    return {"mean_score": view.units.interval(score, (0, 1))}


def _mean_words(code: int, view: View) -> Estimates:
    words = view.data.answers["words"].to_numpy()[view.rows]
    weights = view.joint * (view.classes == code)
    found = view.units.interval(mean(1.0 * words, weights), (0, np.inf))
    return {"mean_words": found if np.count_nonzero(weights) > 1 else Estimate(found.value)}


def _metric_auroc(view: View) -> Estimates:
    metric, standard = view.labelers
    scores = view.data.said[metric].scores[view.rows]
    if np.isnan(scores).all():
        raise UndefinedError(f"{metric} has no scores")
    # A labeler's score rises with correctness, so it ranks hallucinations from the bottom.
    weights = view.joint * ~np.isnan(scores)
    wrong, sampled = view.grades[standard] == INCORRECT, len(view.units.strata)
    ranking = Ranking(dense_ranks(-scores), wrong, weights, sampled)
    return {"auroc": ranking.auroc_interval(view.units)}
