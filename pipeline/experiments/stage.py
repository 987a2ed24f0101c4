"""Runs an experiment: make its variants, score and label them. A rerun does what is missing."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from backends.generation import Runtime
from pipeline.detectors import DETECTORS
from pipeline.experiments.confidence import confidence
from pipeline.experiments.is_it_valid import validity
from pipeline.experiments.perturbation import perturbation
from pipeline.experiments.repetition import repetition
from pipeline.experiments.setup import Setup
from pipeline.experiments.verbosity import verbosity
from pipeline.judging import JudgeChoice, choose_judge
from pipeline.labelling import add_rouge, label_study
from pipeline.scoring import plan_scoring, score_answers
from study import Study, UserError

EXPERIMENTS: Mapping[str, Callable[..., None]] = {
    "repetition": repetition,
    "verbosity": verbosity,
    "perturbation": perturbation,
    "confidence": confidence,
    "validity": validity,
}
"""An experiment's keyword parameters are its options."""


@dataclass(frozen=True)
class ExperimentRun:
    system: str
    variants: Mapping[str, tuple[int, int]]
    """Per variant, how many answers it has and how many of them are new."""
    judge: str | None


def run_experiment(
    study: Study,
    name: str,
    *,
    system: str | None = None,
    limit: int | None = None,
    judge: JudgeChoice | None = None,
    in_frame: bool = False,
    runtime: Runtime | None = None,
    **options: Any,
) -> ExperimentRun:
    """Run an experiment on one system. An option given as None keeps its default."""
    if name not in EXPERIMENTS:
        raise UserError(f"Unknown experiment {name!r}. Choose one of: {', '.join(EXPERIMENTS)}.")
    given = {key: value for key, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - inspect.signature(EXPERIMENTS[name]).parameters.keys()):
        flag = "--" + unknown[0].replace("_", "-")
        raise UserError(f"{flag} does not apply to the experiment {name}. Leave it out.")
    if limit is not None and limit < 1:
        raise UserError(f"--limit takes 1 or more, not {limit}.")
    if in_frame and study.sample.design() is not None:
        raise UserError(
            "The sample is drawn and its frame is frozen, so variants cannot join it. "
            "Leave out --in-frame."
        )
    runtime, system = runtime or Runtime(), _base_system(study, system)
    labeler = choose_judge(study, judge or JudgeChoice(), runtime)
    with study.lock("experiment"):
        before = {each: len(study.answers.ids(each)) for each in study.answers.systems()}
        with closing(Setup(study, name, system, limit, runtime)) as setup:
            EXPERIMENTS[name](setup, **given)
        variants = [each for each in setup.variants if each in study.answers.systems()]
        if in_frame:
            study.answers.set_in_frame(variants)
        add_rouge(study)
        _score(study, variants, runtime)
        if labeler is not None:
            label_study(study, labeler, systems=[system, *variants])
    sizes = {each: len(study.answers.ids(each)) for each in variants}
    counts = {each: (size, size - before.get(each, 0)) for each, size in sizes.items()}
    return ExperimentRun(system, counts, None if labeler is None else labeler.name)


def _base_system(study: Study, wanted: str | None) -> str:
    names = [name for name, each in study.answers.systems().items() if each.experiment is None]
    if not names:
        raise UserError("The study has no answers. Add some with `labelaudit run` or `import`.")
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted is None or wanted not in names:
        problem = "several systems" if wanted is None else f"no system '{wanted}' to vary"
        raise UserError(f"The study has {problem}. Choose one with --system: {', '.join(names)}.")
    return wanted


def _score(study: Study, variants: list[str], runtime: Runtime) -> None:
    """A variant without draws gets only the detectors that read a single generation."""
    systems, generated = study.answers.systems(), study.generations.systems()
    single = [name for name, detector in DETECTORS.items() if detector.single]
    for variant in (each for each in variants if each in generated):
        detectors = None if systems[variant].settings.get("draws") else single
        score_answers(study, plan_scoring(study, detectors), systems=[variant], runtime=runtime)
