"""The score stage: detectors applied to stored generations, a batch at a time."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import numpy as np

from backends.entailment import DEFAULT_ENTAILMENT_MODEL, Entailment, identify_entailment
from backends.generation.protocol import Runtime
from backends.workers import batches, in_batches
from pipeline.detectors import DETECTORS, Detector, DetectorInput, NoScoreError, cluster
from pipeline.generation.systems import absolute_if_folder
from study import Score, Settings, Study, UserError, log
from study.progress import progress

_ANSWERS_PER_COMMIT = 64


@dataclass(frozen=True)
class Scoring:
    """A checked choice of detectors. `entailment` is empty unless one of them needs clusters."""

    detectors: tuple[str, ...]
    entailment: Settings


@dataclass(frozen=True)
class Scored:
    """A scoring's counts. `missing` has (detector, reason, answers) for undefined scores."""

    answers: int
    detectors: tuple[str, ...]
    missing: Sequence[tuple[str, str, int]]


def plan_scoring(
    study: Study,
    detectors: Iterable[str] | None = None,
    *,
    entailment_model: str | None = None,
    with_question: bool = True,
) -> Scoring:
    """Check the detectors and the entailment model, which defaults to the study's own."""
    names = tuple(DETECTORS if detectors is None else dict.fromkeys(detectors))
    if unknown := [name for name in names if name not in DETECTORS]:
        raise UserError(f"Unknown detector {unknown[0]!r}. Use any of: {', '.join(DETECTORS)}.")
    clustering = [name for name in names if DETECTORS[name].needs_clusters]
    if not clustering:
        return Scoring(names, {})
    if detectors is None and not (find_spec("torch") and find_spec("transformers")):
        log.warning(
            "%s are unavailable: they need a local entailment model. Install it from your clone "
            'of labelaudit with pip install ".[local]", then run `labelaudit score`.',
            " and ".join(clustering),
        )
        return Scoring(tuple(name for name in names if name not in clustering), {})
    used = [s for s in study.scores.detectors().values() if "entailment_model" in s]
    if entailment_model is None and used:
        model, revision = used[0]["entailment_model"], used[0]["revision"]
    else:
        model, revision = absolute_if_folder(entailment_model or DEFAULT_ENTAILMENT_MODEL), None
    revision = identify_entailment(model, revision)
    settings = {"entailment_model": model, "revision": revision, "with_question": with_question}
    return Scoring(names, settings)


def score_answers(
    study: Study,
    scoring: Scoring,
    *,
    systems: Sequence[str] | None = None,
    runtime: Runtime | None = None,
    entailment: Entailment | None = None,
) -> Scored:
    """Add the missing scores of these systems; by default, of all.

    `entailment` is the plan's entailment model, for a caller that has loaded it already.
    """
    runtime = runtime or Runtime()
    systems = generated_systems(study, systems)
    with study.lock("score"):
        stored = study.scores.detectors()
        scorers = [_Scorer.named(name, scoring, stored) for name in scoring.detectors]
        quick = [scorer for scorer in scorers if not scorer.detector.needs_clusters]
        slow = [scorer for scorer in scorers if scorer.detector.needs_clusters]
        quick_ids, slow_ids = (_unscored(study, group, systems) for group in (quick, slow))
        with progress("Scoring", len(quick_ids)) as advance:
            for ids in batches(quick_ids, _ANSWERS_PER_COMMIT):
                _store(study, quick, dict.fromkeys(ids, ()))
                advance(len(ids))
        _score_clusters(study, slow, slow_ids, scoring.entailment, runtime, entailment)
    names = tuple(scorer.name for scorer in scorers)
    missing = [row for row in study.scores.reasons(systems) if row[0] in names]
    return Scored(len({*quick_ids, *slow_ids}), names, missing)


def apply_detector(detector: Detector, given: DetectorInput) -> Score:
    """Apply a detector. A score that does not exist comes back as missing, with its reason."""
    score = partial(Score, given.answer.answer_id, draw=given.answer.draw)
    try:
        with np.errstate(all="ignore"):
            value = detector.score(given)
    except NoScoreError as error:
        return score(None, str(error))
    return score(value) if math.isfinite(value) else score(None, "the score is not finite")


@dataclass(frozen=True)
class _Scorer:
    """A detector under the name that the study knows these settings by."""

    name: str
    detector: Detector
    settings: Settings

    @classmethod
    def named(cls, name: str, scoring: Scoring, stored: Mapping[str, Settings]) -> "_Scorer":
        detector = DETECTORS[name]
        entailment = scoring.entailment if detector.needs_clusters else {}
        settings = {"definition": name, **entailment}
        # Another entailment model, or an imported column of this name, is never overwritten.
        other = f"{name}@{Path(entailment.get('entailment_model', 'labelaudit')).name}"
        candidates = (name if n == 0 else other if n == 1 else f"{other}-{n}" for n in count())
        free = next(each for each in candidates if stored.get(each, settings) == settings)
        return cls(free, detector, settings)


def generated_systems(study: Study, wanted: Sequence[str] | None) -> list[str]:
    """Check that the wanted systems have generations; by default, return all that do."""
    generated = study.generations.systems()
    if not generated:
        raise UserError(
            "The study has no generations to score. Run `labelaudit generate` first; for imported "
            "answers, bring your detectors' scores with `labelaudit import --scores`."
        )
    for name in wanted or ():
        if name not in generated:
            raise UserError(
                f"The study has no generated system '{name}'. It has: {', '.join(generated)}."
            )
    return generated if wanted is None else list(dict.fromkeys(wanted))


def _unscored(study: Study, scorers: Sequence[_Scorer], systems: Sequence[str]) -> list[str]:
    lacking = {x for each in scorers for s in systems for x in study.scores.unscored(each.name, s)}
    return [id_ for system in systems for id_ in study.answers.ids(system) if id_ in lacking]


def _score_clusters(
    study: Study,
    scorers: Sequence[_Scorer],
    ids: list[str],
    entailment: Settings,
    runtime: Runtime,
    loaded: Entailment | None,
) -> None:
    def statements() -> Iterator[tuple[str, list[str]]]:
        for id_ in ids:
            texts = [draw.text for draw in study.generations.of(id_)[1:]]
            if len(set(texts)) < 2:  # Nothing to ask, so a system without draws loads no model.
                _store(study, scorers, {id_: [0] * len(texts)})
                advance(1)
                continue
            question = study.answers.get([id_])[id_].question.text
            yield id_, [f"{question} {t}" for t in texts] if entailment["with_question"] else texts

    if not ids:
        return
    model, revision = entailment["entailment_model"], entailment["revision"]
    load = partial(Entailment, model, revision=revision, device=runtime.device, dtype=runtime.dtype)
    clustered = in_batches(load, _cluster, statements(), ray=runtime.ray, loaded=loaded)
    with progress("Clustering draws", len(ids)) as advance, closing(clustered):
        for batch in clustered:
            _store(study, scorers, {id_: clusters for (id_, _), clusters in batch})
            advance(len(batch))


def _cluster(model: Entailment, batch: Sequence[tuple[str, list[str]]]) -> list[list[int]]:
    return cluster([texts for _, texts in batch], model.entails)


def _store(study: Study, scorers: Sequence[_Scorer], clusters: Mapping[str, Sequence[int]]) -> None:
    scores: dict[str, list[Score]] = {scorer.name: [] for scorer in scorers}
    for id_, numbers in clusters.items():
        answer, *draws = study.generations.of(id_)
        for scorer in scorers:
            given = [DetectorInput(answer, draws, numbers)]
            given += [DetectorInput(draw) for draw in draws if scorer.detector.single]
            scores[scorer.name] += [apply_detector(scorer.detector, each) for each in given]
    with study.transaction():
        for scorer in scorers:
            study.scores.add_detector(scorer.name, scorer.settings)
            study.scores.add(scorer.name, scores[scorer.name])
