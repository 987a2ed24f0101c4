"""Make a labeler from what a user types after --with."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from judge.llm import LLMJudge
from judge.metrics import overlap
from judge.metrics.neural import bertscore, summac, unieval
from judge.metrics.rouge import rouge
from judge.panel import PanelJudge
from judge.protocol import Labeler
from judge.short_answers.local_judge import LocalJudge
from study import Study, UserError
from study.records import ROUGE

LabelerNeed = Literal["references", "local model", "endpoint", "study"]


@dataclass(frozen=True)
class LabelerMethod:
    """A way to label. `make` takes the text after the colon, and its options as keywords.

    `argument` names that text where it must be given. A local model may always be named there.
    """

    make: Callable[..., Labeler]
    needs: tuple[LabelerNeed, ...]
    argument: str = ""

    @property
    def options(self) -> set[str]:
        return set(inspect.signature(self.make).parameters)


METHODS: Mapping[str, LabelerMethod] = {
    "rouge": LabelerMethod(rouge, ("references",)),
    "local": LabelerMethod(LocalJudge, ("references", "local model")),
    "openai": LabelerMethod(LLMJudge, ("endpoint",), ":MODEL"),
    "panel": LabelerMethod(PanelJudge, ("study",), ":MEMBERS"),
    "bleu": LabelerMethod(overlap.bleu, ("references",)),
    "bertscore": LabelerMethod(bertscore, ("references", "local model")),
    "summac": LabelerMethod(summac, ("references", "local model")),
    "unieval": LabelerMethod(unieval, ("references", "local model")),
    "exact-match": LabelerMethod(overlap.exact_match, ("references",)),
    "token-f1": LabelerMethod(overlap.token_f1, ("references",)),
    "containment": LabelerMethod(overlap.containment, ("references",)),
}
LABELERS: Mapping[str, Callable[..., Labeler]] = {key: each.make for key, each in METHODS.items()}


def find_method(spec: str) -> tuple[str, LabelerMethod, str]:
    """The name of the method that a user typed, the method, and the text after the colon."""
    key, _, argument = spec.strip().partition(":")
    key = key.lower().replace("_", "-")
    if key not in METHODS:
        known = ", ".join(name + each.argument for name, each in METHODS.items())
        raise UserError(f"Unknown labeler {spec!r}. Choose one of: {known}.")
    method = METHODS[key]
    if bool(argument) != bool(method.argument) and "local model" not in method.needs:
        usage = key + method.argument
        raise UserError(f"The labeler {spec!r} is not complete as typed. Write {usage}.")
    return key, method, argument


def make_labeler(
    spec: str, *, name: str | None = None, study: Study | None = None, **options: Any
) -> Labeler:
    """Make `rouge`, `local`, `openai:MODEL`, `panel:A,B,C` or another of `LABELERS`.

    An option given as None keeps its default. Only a panel needs the `study`. No weights are
    loaded and no endpoint is asked until there is something to label.
    """
    key, method, argument = find_method(spec)
    given = {option: value for option, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - method.options):
        flag = "--" + unknown[0].replace("_", "-")
        raise UserError(f"{flag} does not apply to the labeler {key}. Leave it out.")
    if "study" in method.needs:
        if study is None:
            raise UserError("A panel reads its members' verdicts from a study. Pass study=.")
        given["study"] = study
    labeler = method.make(argument, **given) if argument else method.make(**given)
    if name is not None:
        labeler.name = name.strip()
    if not labeler.name or not labeler.name.isprintable() or "," in labeler.name:
        raise UserError(f"{labeler.name!r} cannot name a labeler. Give a --name without commas.")
    if labeler.name == ROUGE and key != ROUGE:
        raise UserError(f"The name '{ROUGE}' is kept for ROUGE. Give another --name.")
    return labeler
