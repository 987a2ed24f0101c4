"""Runs a grid through the stages: generate, then score, then label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from backends.endpoint.options import ENDPOINT_PREFIX
from backends.generation.protocol import Runtime
from backends.loading import release_memory
from pipeline.generation.datasets import load_questions
from pipeline.generation.stage import Generated, generate_answers
from pipeline.generation.systems import SystemSettings, as_begun, system_settings
from pipeline.judging import make_judge
from pipeline.labelling import Labelled, add_rouge, label_study
from pipeline.run_config import ModelEntry, PromptEntry, RunConfig
from pipeline.scoring import Scored, plan_scoring, score_answers
from study import NO_JUDGE, Study, UserError
from study.verdicts import Scope


@dataclass(frozen=True)
class StagesRun:
    """What each stage did. `judged` is None without a judge."""

    generated: Sequence[Generated]
    scored: Scored
    judged: Labelled | None


def run_grid(study: Study, grid: RunConfig, runtime: Runtime, name: str | None = None) -> StagesRun:
    """Generate, score and label what the grid lacks, with one model in memory at a time."""
    study.require_qa("Answers are generated")
    scoring = plan_scoring(study, grid.detectors, entailment_model=grid.entailment_model)
    judge = make_judge(study, grid.judge, runtime, grid.judge_base_url, grid.judge_api_key_env)
    generated = generate_grid(study, grid, runtime, name, grid.judge)
    systems = list(dict.fromkeys(each.system for each in generated))
    add_rouge(study)
    scored = score_answers(study, scoring, systems=systems, runtime=runtime)
    judged = None if judge is None else label_study(study, judge, Scope(systems=systems))
    del judge
    release_memory()
    return StagesRun(generated, scored, judged)


def generate_grid(
    study: Study, grid: RunConfig, runtime: Runtime, name: str | None = None, judge: str = NO_JUDGE
) -> list[Generated]:
    """Generate what the grid lacks. Every file and model is checked before the first answer."""
    study.require_qa("Answers are generated")
    _check_base_url(grid, runtime, judge)
    questions = [
        question
        for entry in grid.datasets
        for question in load_questions(
            entry.questions, dataset=entry.name, **entry.model_dump(exclude={"questions", "name"})
        )
    ]
    systems = [
        (_settings(study, grid, model, prompt, name), _runtime(model, runtime))
        for model, prompt in product(grid.models, grid.prompts)
    ]
    if name is not None and len(systems) > 1:
        raise UserError("--system names one system, and this makes several. Leave it out.")
    return [
        generate_answers(study, questions, settings, name=name, runtime=where)
        for settings, where in systems
    ]


def _settings(
    study: Study, grid: RunConfig, model: ModelEntry, prompt: PromptEntry, name: str | None
) -> SystemSettings:
    examples = None
    if prompt.examples is not None:
        if not prompt.shots:
            raise UserError("Examples were given, but no shots. Say how many, as in --shots 5.")
        examples = [(each.text, each.references[0]) for each in load_questions(prompt.examples)]
    settings = system_settings(
        model.model,
        revision=model.revision or _revision_in_use(study, model.model),
        examples=examples,
        **prompt.model_dump(exclude={"examples"}, exclude_none=True),
        draws=grid.draws,
        temperature=grid.temperature,
        seed=grid.seed,
    )
    return as_begun(study, settings, name) if prompt.strip_thinking is None else settings


def _revision_in_use(study: Study, model: str) -> str | None:
    """The commit of a model that the study began with, even if the hub's has moved on."""
    used = (each for each in study.answers.systems().values() if each.model == model)
    return next((each.settings.get("revision") for each in used), None)


def _check_base_url(grid: RunConfig, runtime: Runtime, judge: str) -> None:
    """Refuse a base URL that no model would use, since it means a forgotten `openai:`."""
    local = [entry for entry in grid.models if not entry.model.startswith(ENDPOINT_PREFIX)]
    served = local != grid.models or judge.startswith(ENDPOINT_PREFIX)
    for entry in local:
        if entry.base_url or (runtime.endpoint.base_url and not served):
            raise UserError(
                f"A base URL was given, but {entry.model} would run on this machine. "
                f"To use the server, write the model as {ENDPOINT_PREFIX}{entry.model}."
            )


def _runtime(model: ModelEntry, runtime: Runtime) -> Runtime:
    endpoint = runtime.endpoint.given(base_url=model.base_url, api_key_env=model.api_key_env)
    return replace(runtime, endpoint=endpoint)
