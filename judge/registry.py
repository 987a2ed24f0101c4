"""Make a labeler from what a user types after --with."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from judge.llm import LLMJudge
from judge.metrics import overlap
from judge.metrics.neural import bertscore, summac, unieval
from judge.metrics.rouge import rouge
from judge.panel import PanelJudge
from judge.protocol import Labeler
from judge.short_answers.local_judge import LocalJudge
from study import Study, UserError
from study.records import ROUGE

LABELERS: Mapping[str, Callable[..., Labeler]] = {
    "rouge": rouge,
    "local": LocalJudge,
    "openai": LLMJudge,
    "panel": PanelJudge,
    "bleu": overlap.bleu,
    "bertscore": bertscore,
    "summac": summac,
    "unieval": unieval,
    "exact-match": overlap.exact_match,
    "token-f1": overlap.token_f1,
    "containment": overlap.containment,
}
"""A maker's positional parameter is the text after the colon; its keywords are its options."""


def make_labeler(
    spec: str, *, name: str | None = None, study: Study | None = None, **options: Any
) -> Labeler:
    """Make `rouge`, `local`, `openai:MODEL`, `panel:A,B,C` or another of `LABELERS`.

    An option given as None keeps its default. Only a panel needs the `study`. No weights are
    loaded and no endpoint is asked until there is something to label.
    """
    method, _, argument = spec.strip().partition(":")
    method = method.lower().replace("_", "-")
    if method not in LABELERS:
        known = ", ".join(map(_usage, LABELERS))
        raise UserError(f"Unknown labeler {spec!r}. Choose one of: {known}.")
    parameters = inspect.signature(LABELERS[method]).parameters
    first = next(iter(parameters.values()))
    takes_argument = first.kind is not first.KEYWORD_ONLY
    if (argument and not takes_argument) or (not argument and first.default is first.empty):
        raise UserError(f"The labeler {spec!r} is not complete as typed. Write {_usage(method)}.")
    given = {key: value for key, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - parameters.keys()):
        flag = "--" + unknown[0].replace("_", "-")
        raise UserError(f"{flag} does not apply to the labeler {method}. Leave it out.")
    if "study" in parameters:
        if study is None:
            raise UserError("A panel reads its members' verdicts from a study. Pass study=.")
        given["study"] = study
    labeler = LABELERS[method](*([argument] if argument else []), **given)
    if name is not None:
        labeler.name = name.strip()
    if not labeler.name or not labeler.name.isprintable() or "," in labeler.name:
        raise UserError(f"{labeler.name!r} cannot name a labeler. Give a --name without commas.")
    if labeler.name == ROUGE and method != ROUGE:
        raise UserError(f"The name '{ROUGE}' is kept for ROUGE. Give another --name.")
    return labeler


def _usage(method: str) -> str:
    first = next(iter(inspect.signature(LABELERS[method]).parameters.values()))
    return f"{method}:{first.name.upper()}" if first.default is first.empty else method
