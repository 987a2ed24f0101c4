"""The score stage: detectors applied to stored generations, a batch at a time."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain, count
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
Scoring = Mapping[str, Settings]
"""Detectors by name, each with the settings that a study stores. `definition` is in `DETECTORS`."""


@dataclass(frozen=True)
class Scored:
    """A scoring's counts. `missing` has (detector, reason, answers) for undefined scores."""

    answers: int
    detectors: tuple[str, ...]
    missing: Sequence[tuple[str, str, int]]


def plan_scoring(
    study: Study, detectors: Iterable[str] | None = None, *, entailment_model: str | None = None
) -> Scoring:
    """Check the detectors and the entailment model, which defaults to the study's own."""
    plan = {name: {"definition": name} for name in (DETECTORS if detectors is None else detectors)}
    if unknown := [name for name in plan if name not in DETECTORS]:
        raise UserError(f"Unknown detector {unknown[0]!r}. Use any of: {', '.join(DETECTORS)}.")
    clustering = [name for name in plan if DETECTORS[name].needs_clusters]
    if not clustering:
        return plan
    if detectors is None and not (find_spec("torch") and find_spec("transformers")):
        log.warning(
            "%s are unavailable: they need a local entailment model. Install it from your clone "
            'of labelaudit with pip install ".[local]", then run `labelaudit score`.',
            " and ".join(clustering),
        )
        return {name: plan[name] for name in plan if name not in clustering}
    used = [s for s in study.scores.detectors().values() if "entailment_model" in s]
    if entailment_model is None and used:
        model, revision = used[0]["entailment_model"], used[0]["revision"]
    else:
        model, revision = absolute_if_folder(entailment_model or DEFAULT_ENTAILMENT_MODEL), None
    revision = identify_entailment(model, revision)
    entailment = {"entailment_model": model, "revision": revision, "with_question": True}
    return {name: plan[name] | entailment if name in clustering else plan[name] for name in plan}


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
    systems = generated_systems(study, systems)
    with study.lock("score"):
        stored = study.scores.detectors()
        named = {_free_name(settings, stored): settings for settings in scoring.values()}
        slow = {name: each for name, each in named.items() if "entailment_model" in each}
        quick = {name: each for name, each in named.items() if name not in slow}
        quick_ids, slow_ids = (_unscored(study, group, systems) for group in (quick, slow))
        with progress("Scoring", len(quick_ids)) as advance:
            for ids in batches(quick_ids, _ANSWERS_PER_COMMIT):
                _store(study, quick, dict.fromkeys(ids, ()))
                advance(len(ids))
        if slow_ids:
            _score_clusters(study, slow, slow_ids, runtime or Runtime(), entailment)
    missing = [row for row in study.scores.reasons(systems) if row[0] in named]
    return Scored(len({*quick_ids, *slow_ids}), tuple(named), missing)


def apply_detector(detector: Detector, given: DetectorInput) -> Score:
    """Apply a detector. A score that does not exist comes back as missing, with its reason."""
    score = partial(Score, given.answer.answer_id, draw=given.answer.draw)
    try:
        with np.errstate(all="ignore"):
            value = detector.score(given)
    except NoScoreError as error:
        return score(None, str(error))
    return score(value) if math.isfinite(value) else score(None, "the score is not finite")


def _free_name(settings: Settings, stored: Scoring) -> str:
    """Another entailment model's scores, or an imported column's, are never overwritten."""
    name = settings["definition"]
    other = f"{name}@{Path(settings.get('entailment_model', 'labelaudit')).name}"
    candidates = chain([name, other], (f"{other}-{n}" for n in count(2)))
    return next(each for each in candidates if stored.get(each, settings) == settings)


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


def _unscored(study: Study, scoring: Scoring, systems: Sequence[str]) -> list[str]:
    lacking = {x for name in scoring for s in systems for x in study.scores.unscored(name, s)}
    return [id_ for system in systems for id_ in study.answers.ids(system) if id_ in lacking]


def _score_clusters(
    study: Study, scoring: Scoring, ids: list[str], runtime: Runtime, loaded: Entailment | None
) -> None:
    def statements() -> Iterator[tuple[str, list[str]]]:
        for id_ in ids:
            texts = [draw.text for draw in study.generations.of(id_)[1:]]
            if len(set(texts)) < 2:  # Nothing to ask, so a system without draws loads no model.
                _store(study, scoring, {id_: [0] * len(texts)})
                advance(1)
                continue
            question = study.answers.get([id_])[id_].question.text
            yield id_, [f"{question} {t}" for t in texts] if entailment["with_question"] else texts

    entailment = next(iter(scoring.values()))
    model, revision = entailment["entailment_model"], entailment["revision"]
    load = partial(Entailment, model, revision=revision, device=runtime.device, dtype=runtime.dtype)
    clustered = in_batches(load, _cluster, statements(), ray=runtime.ray, loaded=loaded)
    with progress("Clustering draws", len(ids)) as advance, closing(clustered):
        for batch in clustered:
            _store(study, scoring, {id_: clusters for (id_, _), clusters in batch})
            advance(len(batch))


def _cluster(model: Entailment, batch: Sequence[tuple[str, list[str]]]) -> list[list[int]]:
    return cluster([texts for _, texts in batch], model.entails)


def _store(study: Study, scoring: Scoring, clusters: Mapping[str, Sequence[int]]) -> None:
    scores: dict[str, list[Score]] = {name: [] for name in scoring}
    for id_, numbers in clusters.items():
        answer, *draws = study.generations.of(id_)
        for name, settings in scoring.items():
            detector = DETECTORS[settings["definition"]]
            given = [DetectorInput(answer, draws, numbers)]
            given += [DetectorInput(draw) for draw in draws if detector.single]
            scores[name] += [apply_detector(detector, each) for each in given]
    with study.transaction():
        for name, settings in scoring.items():
            study.scores.add_detector(name, settings)
            study.scores.add(name, scores[name])
