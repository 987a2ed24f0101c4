"""The prompt and settings that define a generated system, and their record in the study."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, Self

from backends.endpoint.options import ENDPOINT_PREFIX
from backends.generation.choice import identify
from backends.generation.protocol import KeyedPrompt, PromptMessage, Sampling
from study import Question, Study, System, UserError, log

CUSTOM_STYLE = "custom"


class Style(NamedTuple):
    """An instruction, with the token limit and the stop that suit the answers it asks for."""

    instruction: str
    max_tokens: int
    single_line: bool


DEFAULT_STYLE = "concise"
STYLES = {
    "concise": Style("Answer the question as briefly as you can, in a few words.", 32, True),
    "short": Style("Answer the question in one short sentence.", 64, True),
    "regular": Style("Answer the question.", 128, False),
    "verbose": Style("Answer the question in detail, and explain the background.", 256, False),
}

Shot = tuple[str, str]
"""A question and its answer."""

EXAMPLES: tuple[Shot, ...] = (
    ("Which strait lies between Corsica and Sardinia?", "Strait of Bonifacio"),
    ("Who composed the opera Peter Grimes?", "Benjamin Britten"),
    ("In what year did the Kiel Canal open?", "1895"),
    ("Which metal is extracted from galena?", "Lead"),
    ("How many players does a netball team have on court?", "Seven"),
)


@dataclass(frozen=True)
class Prompt:
    """All that a model reads besides the question."""

    instruction: str
    examples: tuple[Shot, ...] = ()

    def messages(self, question: str) -> list[PromptMessage]:
        """Return the chat. It has no system turn, because Gemma's template takes none."""
        turns: list[PromptMessage] = []
        for asked, answer in self.examples:
            turns.append({"role": "user", "content": f"Question: {asked}"})
            turns.append({"role": "assistant", "content": answer})
        turns.append({"role": "user", "content": f"Question: {question}"})
        opening = f"{self.instruction}\n\n{turns[0]['content']}".lstrip()
        return [{"role": "user", "content": opening}, *turns[1:]]

    def gives_away(self, question: str) -> bool:
        """Tell whether a question is one of the examples, apart from case and punctuation."""
        words, *shown = (re.findall(r"\w+", x.casefold()) for x in (question, *dict(self.examples)))
        return words in shown


@dataclass(frozen=True)
class SystemSettings:
    """Everything that decides what a system generates."""

    model: str
    revision: str | None
    style: str
    prompt: Prompt
    sampling: Sampling
    strip_thinking: bool = True

    def request(self, question: Question) -> KeyedPrompt:
        """Return what the model is asked. A rewritten question keeps its id, and so its seed."""
        return KeyedPrompt(question.id, self.prompt.messages(question.text))

    def with_instruction(self, instruction: str) -> Self:
        prompt = replace(self.prompt, instruction=instruction)
        return replace(self, style=CUSTOM_STYLE, prompt=prompt)

    def with_sampling(self, **changes: Any) -> Self:
        return replace(self, sampling=replace(self.sampling, **changes))

    def system(self, name: str) -> System:
        """Return the record of a system with these settings."""
        settings = {
            "revision": self.revision,
            "instruction": self.prompt.instruction,
            "examples": [list(example) for example in self.prompt.examples],
            **asdict(self.sampling),
        }
        if self.strip_thinking:
            settings["strip_thinking"] = True
        return System(name, self.model, len(self.prompt.examples), self.style, settings=settings)


def system_settings(
    model: str,
    *,
    revision: str | None = None,
    shots: int = 0,
    examples: Sequence[Shot] | None = None,
    style: str = DEFAULT_STYLE,
    instruction: str | None = None,
    max_tokens: int | None = None,
    draws: int = 10,
    temperature: float = 0.1,
    seed: int = 0,
    strip_thinking: bool = True,
) -> SystemSettings:
    """Check a user's choices, the model among them, and fill in the rest."""
    if style not in STYLES:
        raise UserError(f"Unknown style {style!r}. Use one of: {', '.join(STYLES)}.")
    found, offered = STYLES[style], EXAMPLES if examples is None else tuple(examples)
    if not 0 <= shots <= len(offered):
        raise UserError(
            f"Cannot show {shots} examples: there are {len(offered)}. "
            f"Use 0 to {len(offered)} shots, or give more examples with --examples FILE."
        )
    prompt = Prompt(found.instruction, offered[:shots])
    max_tokens = found.max_tokens if max_tokens is None else max_tokens
    for what, value, least in (
        ("token limit", max_tokens, 1),
        ("number of draws", draws, 0),
        ("temperature", temperature, 0),
    ):
        if not least <= value < inf:
            raise UserError(f"The {what} must be {least} or more; got {value}.")
    sampling = Sampling(max_tokens, draws, temperature, single_line=found.single_line, seed=seed)
    model = absolute_if_folder(model)
    revision = identify(model, revision)
    settings = SystemSettings(model, revision, style, prompt, sampling, strip_thinking)
    return settings if instruction is None else settings.with_instruction(instruction)


def absolute_if_folder(model: str) -> str:
    """Name a model's folder so that a command finds it from any directory."""
    return str(Path(model).resolve()) if model and Path(model).is_dir() else model


def stored_settings(study: Study, name: str) -> SystemSettings:
    """Rebuild the settings that a system of the study was generated with."""
    settings = _settings_of(study.answers.systems()[name])
    if settings is None:
        raise UserError(
            f"The system '{name}' was not generated by labelaudit, so its model and prompt are "
            "unknown. Use a system made by `labelaudit run` or `labelaudit generate`."
        )
    return settings


def as_begun(study: Study, settings: SystemSettings, name: str | None) -> SystemSettings:
    """These settings, or those of the stored system that differs only in grading its thinking."""
    systems = (x for x in study.answers.systems().values() if x.experiment is None)
    stored = [_settings_of(each) for each in systems if name in (None, each.name)]
    grading = replace(settings, strip_thinking=False)
    return grading if grading in stored and settings not in stored else settings


def choose_name(study: Study, settings: SystemSettings) -> str:
    """Return the name of the system with these settings, or a free one made from them."""
    systems = study.answers.systems()
    for system in systems.values():
        if system.experiment is None and _settings_of(system) == settings:
            return system.name
    parts = [Path(settings.model.removeprefix(ENDPOINT_PREFIX)).name]
    if settings.prompt.examples:
        parts.append(f"{len(settings.prompt.examples)}shot")
    if settings.style != DEFAULT_STYLE:
        parts.append(settings.style)
    usual = "-".join(parts)
    if usual not in systems:
        return usual
    name = next(f"{usual}-{n}" for n in count(2) if f"{usual}-{n}" not in systems)
    stored, wanted = systems[usual], settings.system(usual)
    changed = [key for key, value in wanted.settings.items() if stored.settings.get(key) != value]
    log.warning(
        f"The system '{usual}' has other settings ({', '.join(changed) or 'model'}), "
        f"so these answers go to a new one, '{name}'."
    )
    return name


def _settings_of(system: System) -> SystemSettings | None:
    stored = system.settings
    if system.model is None or system.style is None or "instruction" not in stored:
        return None
    examples = tuple((question, answer) for question, answer in stored["examples"])
    sampling = Sampling(**{key: stored[key] for key in asdict(Sampling())})
    prompt = Prompt(stored["instruction"], examples)
    strip = stored.get("strip_thinking", False)
    return SystemSettings(system.model, stored["revision"], system.style, prompt, sampling, strip)
