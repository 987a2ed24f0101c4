"""Runs a grid through the stages: generate, then score, then label with its judge."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from backends.endpoint.options import ENDPOINT_PREFIX, EndpointOptions
from backends.generation.protocol import Runtime
from backends.loading import release_memory
from judge import Labeler, make_labeler
from judge.registry import METHODS, find_method
from pipeline.generation.datasets import load_questions
from pipeline.generation.stage import Generated, generate_answers
from pipeline.generation.systems import SystemSettings, as_begun, system_settings
from pipeline.labelling import Labelled, add_rouge, label_study, labeler_record
from pipeline.run_config import ModelEntry, PromptEntry, RunConfig
from pipeline.scoring import Scored, plan_scoring, score_answers
from study import NO_JUDGE, Scope, StoredLabeler, Study, UserError, log
from study.design.roles import default_judge

CHOICES = "Give --judge local, openai:MODEL or none."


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
    questions = []
    for entry in grid.datasets:
        reading = entry.model_dump(exclude={"questions", "name"})
        questions += load_questions(entry.questions, dataset=entry.name, **reading)
    systems = []
    for model, prompt in product(grid.models, grid.prompts):
        endpoint = runtime.endpoint.given(base_url=model.base_url, api_key_env=model.api_key_env)
        settings = _settings(study, grid, model, prompt, name)
        systems.append((settings, replace(runtime, endpoint=endpoint)))
    if name is not None and len(systems) > 1:
        raise UserError("--system names one system, and this makes several. Leave it out.")
    return [generate_answers(study, questions, each, name=name, runtime=on) for each, on in systems]


def _settings(
    study: Study, grid: RunConfig, model: ModelEntry, prompt: PromptEntry, name: str | None
) -> SystemSettings:
    examples = None
    if prompt.examples is not None:
        if not prompt.shots:
            raise UserError("Examples were given, but no shots. Say how many, as in --shots 5.")
        examples = [(each.text, each.references[0]) for each in load_questions(prompt.examples)]
    # The commit of a model that the study began with holds, even if the hub's has moved on.
    used = (each.settings for each in study.answers.systems().values() if each.model == model.model)
    settings = system_settings(
        model.model,
        revision=model.revision or next((each.get("revision") for each in used), None),
        examples=examples,
        **prompt.model_dump(exclude={"examples"}, exclude_none=True),
        draws=grid.draws,
        temperature=grid.temperature,
        seed=grid.seed,
    )
    return as_begun(study, settings, name) if prompt.strip_thinking is None else settings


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


def make_judge(
    study: Study, name: str, runtime: Runtime, base_url: str | None, api_key_env: str | None
) -> Labeler | None:
    """The judge of that name or spec, or None for `none`. Nothing is asked yet.

    Without a `base_url` of its own, the judge shares the generator's server and key.
    """
    if name == NO_JUDGE:
        return None
    stored = study.verdicts.labelers().get(name)
    spec, options = recipe(stored) if stored and stored.kind == "judge" else (name, {})
    _, method, _ = find_method(spec)
    if "endpoint" in method.needs:
        endpoint = EndpointOptions() if base_url else runtime.endpoint
        options |= asdict(endpoint.given(base_url=base_url, api_key_env=api_key_env))
    elif base_url or api_key_env:
        raise UserError(
            f"The judge {name} uses no server. Write the judge as openai:MODEL, "
            "or leave out its base URL and key."
        )
    elif "local model" in method.needs and not runtime.ray:
        options["device"] = runtime.device
    judge = make_labeler(spec, study=study, **options)
    if stored and (host := stored.settings.get("host")) != judge.settings.get("host"):
        raise UserError(f"The judge '{name}' is served at {host}. Give its --judge-base-url.")
    labeler_record(study, judge)
    return judge


def usual_judge(study: Study) -> str:
    """Among the judges that can be asked again, the sample's or else the default one."""
    stored = study.verdicts.labelers().items()
    usable = {name: each for name, each in stored if each.kind == "judge" and _repeatable(each)}
    design = study.sample.design()
    if design and design.judge in usable:
        return str(design.judge)
    if not usable:
        log.info("The study has no judge that can be asked again, so the local one is used.")
    return default_judge(usable) or "local"


def _repeatable(stored: StoredLabeler) -> bool:
    method = METHODS.get(stored.settings.get("method", ""))
    return method is not None and "study" not in method.needs


def recipe(stored: StoredLabeler) -> tuple[str, dict[str, Any]]:
    """What makes a stored labeler again: its spec and its options."""
    if not _repeatable(stored):
        raise UserError(
            f"The labeler '{stored.name}' cannot judge new answers: its verdicts were imported, or "
            "made of others'. Name one that `labelaudit label` runs, such as openai:MODEL."
        )
    settings, method = stored.settings, stored.settings["method"]
    options = {key: settings[key] for key in settings.keys() & METHODS[method].options - {"model"}}
    if len(criteria := settings.get("criteria", ())) == 1:
        options["criterion"] = criteria[0]
    spec = f"{method}:{settings['model']}" if "model" in settings else method
    return spec, {"name": stored.name} | options
