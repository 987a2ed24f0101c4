"""The sampler and the estimator on plain arrays, for any strata and any outcomes."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.estimators import Column, Describes, Estimate, Evidence, Floats, Ints, Mask, infer
from analysis.estimators.evidence import UNSEEN
from analysis.estimators.figures import Figure, Figures, mean
from analysis.estimators.validity import validity
from study import Design, UserError
from study.design.cells import Cell
from study.design.frame import Frame, no_sample

OwnFigure = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class StratifiedSample:
    """One entry per sampled answer, in the order in which to label them."""

    rows: Ints
    uniform: Mask
    """Whether it is in the uniform arm."""
    weights: Floats
    """N_h / n_h."""


def stratified_sample(
    strata: ArrayLike,
    n: int,
    *,
    spreads: Mapping[Hashable, float] | None = None,
    disagreements: Collection[Hashable] = (),
    disagreement_share: float = 0.5,
    seed: int = 0,
) -> StratifiedSample:
    """A two-arm sample of `n` answers, given each answer's stratum by any name.

    Half is drawn uniformly. Each stratum h of H is then raised to max(1, n // max(10, 2 H))
    labels, and each further one goes where N_h s_h / sqrt(n_h (n_h + 1)) is largest.
    `spreads` holds the assumed standard deviations s_h, by default 0.4. The strata named
    in `disagreements` get `disagreement_share` of the second half, as far as they go.
    """
    places, names = _numbered(strata)
    spreads, one_in = spreads or {}, max(10, 2 * len(names))
    if unknown := [name for name in (*spreads, *disagreements) if name not in names]:
        raise UserError(f"No answer is in the stratum {unknown[0]!r}. Check its name.")
    cells = [
        Cell(str(h), spreads.get(h, 0.4), disagrees=h in disagreements, one_in=one_in)
        for h in names
    ]
    design = Design(seed=seed, disagreement_share=disagreement_share, baseline=None, cells=cells)
    order = np.random.default_rng(seed).permutation(len(places))
    frame = Frame(design, pd.DataFrame(index=range(len(places))), places, order)
    frame.strata.check_budget(n)
    drawn = frame.weighed(frame.draw(n, no_sample()))
    uniform = drawn["arm"] == "uniform"
    return StratifiedSample(drawn["row"].to_numpy(), uniform.to_numpy(), drawn["weight"].to_numpy())


def stratified_estimate(
    strata: ArrayLike,
    rows: ArrayLike,
    labels: ArrayLike,
    *,
    outcomes: Sequence[float] = (0, 1),
    flags: ArrayLike | None = None,
    figures: Mapping[str, OwnFigure] | None = None,
    among: ArrayLike | None = None,
    describe: Describes = "questions",
    questions: ArrayLike | None = None,
    seed: int = 0,
) -> dict[str, Estimate]:
    """Population figures with 95% intervals, from the `labels` of a stratified sample's `rows`.

    The population holds T_k = sum over h of N_h n_hk / n_h answers with the outcome k. `mean` is
    sum(k T_k) / N. With `flags`, a labeler's 1, 0 or NaN for every answer, there are also
    `precision`, `recall`, `f1`, `accuracy` and `kappa`. Each of `figures` is a function of your
    own, from the totals T_k (on the last axis) and the outcomes k to a number.
    `outcomes` lists what a label may be, or a scale's ends; `among` is a mask that picks a
    subgroup. A label of NaN is an open answer. The intervals are those of the doubting label. They
    hold for new questions like these, of which `questions` names each answer's if some share one,
    or with `describe="answers"` for these answers alone.
    """
    cells, rows, labels = _numbered(strata)[0], np.asarray(rows), np.asarray(labels, dtype=float)
    if rows.dtype.kind not in "iu" or rows.shape != labels.shape or len(set(rows)) < len(rows):
        raise UserError("`rows` takes distinct places in `strata`, one for each of `labels`.")
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(cells):
        raise UserError(f"`rows` takes places from 0 to {len(cells) - 1}.")
    limits, given = (float(min(outcomes)), float(max(outcomes))), ~np.isnan(labels)
    if ((labels < limits[0]) | (labels > limits[1])).any():
        raise UserError("A label lies outside `outcomes`. List what a label may be.")
    levels, codes = np.union1d(outcomes, labels[given]), np.full(len(cells), UNSEEN)
    codes[rows] = np.where(given, np.searchsorted(levels, labels), -1)
    truth = Column(codes, levels, revealed=True, corners=np.searchsorted(levels, outcomes))

    def own(values: Floats) -> Figures:
        found, every = {"mean": mean(values, limits)}, (~np.isnan(values),)
        for name, figure in (figures or {}).items():
            of_totals = partial(_of_totals, figure, values)
            found[name] = Figure(np.eye(len(values)), of_totals, every, (-np.inf, np.inf))
        return found

    evidence = Evidence(cells, rows, questions=_clusters(describe, questions, len(cells)))
    inside = None if among is None else _per_answer(among, "among", len(cells)) == 1
    results = [infer(evidence, own, [truth], inside, seed=seed)]
    if flags is not None:
        if levels.tolist() != [0, 1]:
            raise UserError("With `flags`, each label is 1 for a failure or 0.")
        said = Column.of_flags(np.nan_to_num(_per_answer(flags, "flags", len(cells)), nan=-1))
        results.append(infer(evidence, validity, [truth, said], inside, seed=seed))
    return {metric: result[metric] for result in results for metric in result.figures}


def _clusters(describe: Describes, questions: ArrayLike | None, answers: int) -> Ints | None:
    if describe not in get_args(Describes):
        raise UserError(f"`describe` takes 'questions' or 'answers', not {describe!r}.")
    named = pd.Series(range(answers) if questions is None else questions)
    if len(named) != answers or named.isna().any():
        raise UserError(f"`questions` takes a name for each of the {answers:,} answers.")
    return pd.factorize(named)[0] if describe == "questions" else None


def _of_totals(figure: OwnFigure, outcomes: Floats, totals: Floats) -> Floats:
    return np.asarray(figure(totals.T, outcomes))


def _numbered(strata: ArrayLike) -> tuple[Ints, list[Hashable]]:
    places, names = pd.factorize(pd.Series(strata), sort=True)
    if not len(places) or (places < 0).any():
        raise UserError("`strata` takes a stratum for every answer of the population.")
    return places, names.tolist()


def _per_answer(values: ArrayLike, name: str, answers: int) -> Floats:
    numbers = np.asarray(values, dtype=np.float64)
    if numbers.shape != (answers,) or not np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
        raise UserError(f"`{name}` takes a 1 or a 0 for each of the {answers:,} answers.")
    return numbers
