"""The judge that `run` and the experiments label their answers with."""

import logging
from dataclasses import asdict
from typing import Any

from backends.endpoint.options import EndpointOptions
from backends.generation.protocol import Runtime
from judge import Labeler, make_labeler
from judge.registry import METHODS, find_method
from pipeline.labelling import labeler_record
from study import NO_JUDGE, StoredLabeler, Study, UserError
from study.design.roles import default_judge

log = logging.getLogger("labelaudit")

CHOICES = "Give --judge local, openai:MODEL or none."


def make_judge(
    study: Study, name: str, runtime: Runtime, base_url: str | None, api_key_env: str | None
) -> Labeler | None:
    """The judge of that name or spec, or None for `none`. Nothing is asked yet.

    Without a `base_url` of its own, the judge shares the generator's server and key.
    """
    if name == NO_JUDGE:
        return None
    stored = study.verdicts.labelers().get(name)
    spec, options = _recipe(stored) if stored and stored.kind == "judge" else (name, {})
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
    usable = {name: each for name, each in study.verdicts.labelers().items() if _repeatable(each)}
    design = study.sample.design()
    if design and design.judge in usable:
        return str(design.judge)
    if not usable:
        log.info("The study has no judge that can be asked again, so the local one is used.")
    return default_judge(usable) or "local"


def _repeatable(stored: StoredLabeler) -> bool:
    method = METHODS.get(stored.settings.get("method", ""))
    return stored.kind == "judge" and method is not None and "study" not in method.needs


def _recipe(stored: StoredLabeler) -> tuple[str, dict[str, Any]]:
    """What makes a stored judge again: its spec and its options."""
    if not _repeatable(stored):
        raise UserError(f"The labeler '{stored.name}' cannot judge new answers. {CHOICES}")
    method, model = stored.settings["method"], stored.settings["model"]
    kept = stored.settings.keys() & METHODS[method].options - {"model"}
    return f"{method}:{model}", {"name": stored.name} | {key: stored.settings[key] for key in kept}
