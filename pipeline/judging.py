"""The judge that labels an experiment's variants: by default, the one that the study has."""

import logging
from dataclasses import dataclass
from inspect import signature
from typing import Any

from backends.generation import Runtime
from judge import LABELERS, Labeler, make_labeler
from study import StoredLabeler, Study, UserError
from study.records import NO_JUDGE

log = logging.getLogger("labelaudit")

_REPEATABLE = ("local", "openai")


@dataclass(frozen=True)
class JudgeChoice:
    """`judge` is a stored judge's name, `local`, `openai:MODEL` or `none`."""

    judge: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None


def choose_judge(study: Study, choice: JudgeChoice, runtime: Runtime) -> Labeler | None:
    """Make the judge, and check that it is the stored one of its name. Nothing is asked yet."""
    if choice.judge == NO_JUDGE:
        return None
    stored, name = study.verdicts.labelers(), choice.judge or _usual_judge(study)
    options: dict[str, Any] = {}
    spec = name
    if name in stored:
        settings = stored[name].settings
        if settings.get("method") not in _REPEATABLE:
            raise UserError(
                f"The labeler '{name}' cannot judge new answers. "
                "Give --judge local, openai:MODEL or none."
            )
        keywords = signature(LABELERS[settings["method"]]).parameters.keys() - {"model"}
        options = {key: value for key, value in settings.items() if key in keywords}
        spec = f"{settings['method']}:{settings['model']}"
    if spec.startswith("openai:"):
        own_server = choice.base_url is not None
        options["base_url"] = choice.base_url or runtime.base_url
        options["api_key_env"] = choice.api_key_env or (
            None if own_server else runtime.key_variable
        )
    elif choice.base_url or choice.api_key_env:
        raise UserError(f"The judge {name} uses no server. Leave out its base URL and key.")
    elif spec.partition(":")[0] == "local":
        options["device"] = runtime.device
    judge = make_labeler(spec, name=name if name in stored else None, study=study, **options)
    if judge.kind != "judge":
        raise UserError(f"{name} is a metric. Give --judge local, openai:MODEL or none.")
    if name in stored and (host := stored[name].settings.get("host")) != judge.settings.get("host"):
        raise UserError(f"The judge '{name}' is served at {host}. Give its --judge-base-url.")
    study.verdicts.check(StoredLabeler(judge.name, judge.kind, judge.settings))
    return judge


def _usual_judge(study: Study) -> str:
    design = study.sample.design()
    judges = {
        name: each for name, each in study.verdicts.labelers().items() if each.kind == "judge"
    }
    usable = [name for name, each in judges.items() if each.settings.get("method") in _REPEATABLE]
    if design and design.judge in usable:
        return str(design.judge)
    if not usable:
        log.info("The study has no judge that can be asked again, so the local one is used.")
    return usable[0] if usable else "local"
