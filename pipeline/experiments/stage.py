"""Runs an experiment: make its variants, score and label them. A rerun does what is missing."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from backends.generation.protocol import Runtime
from pipeline.detectors import DETECTORS
from pipeline.experiments.is_it_valid import validity
from pipeline.experiments.perturbation import perturbation
from pipeline.experiments.setup import Setup
from pipeline.experiments.variants import confidence, repetition, verbosity
from pipeline.labelling import add_rouge, label_study
from pipeline.running import CHOICES, make_judge, usual_judge
from pipeline.scoring import plan_scoring, score_answers
from study import Scope, Study, UserError

EXPERIMENTS: Mapping[str, Callable[..., None]] = {
    "repetition": repetition,
    "verbosity": verbosity,
    "perturbation": perturbation,
    "confidence": confidence,
    "validity": validity,
}
"""An experiment's keyword parameters are its options."""


def run_experiment(
    study: Study,
    name: str,
    runtime: Runtime,
    *,
    system: str | None = None,
    limit: int | None = None,
    in_frame: bool = False,
    judge: str | None = None,
    judge_base_url: str | None = None,
    judge_api_key_env: str | None = None,
    **options: Any,
) -> dict[str, tuple[int, int]]:
    """Run an experiment on one system. An option given as None keeps its default.

    Returns, per variant, how many answers it has and how many of them are new.
    """
    study.require_qa("Experiments run")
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
    system, judge = _base_system(study, system), judge or usual_judge(study)
    labeler = make_judge(study, judge, runtime, judge_base_url, judge_api_key_env)
    if labeler is not None and labeler.kind != "judge":
        raise UserError(f"{judge} is a metric, so it cannot judge new answers. {CHOICES}")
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
            label_study(study, labeler, Scope(systems=[system, *variants]))
    sizes = {each: len(study.answers.ids(each)) for each in variants}
    return {each: (size, size - before.get(each, 0)) for each, size in sizes.items()}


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
