"""A study's task: what is shown, and what is asked about it. Everything else follows from it."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from study.errors import UserError
from study.messages import Content
from study.records import Answer, Ask, Level
from study.scales import Scale, Value, declared_scale

_TITLES = {"question": "Question", "context": "Context", "references": "References"}
_ANSWERS = {False: {"answer": "Answer"}, True: {"answer_a": "Answer A", "answer_b": "Answer B"}}
_PRESETS = Path(__file__).with_name("presets")
PRESETS = sorted(file.name.removesuffix(".toml") for file in _PRESETS.iterdir())
WORDING_KEYS = {"prompt", "guidelines"}
"""The keys of a task file that stand in for its criterion's rubric and meanings."""
CRITERION_KEYS = WORDING_KEYS | {"abstain", "baseline", "failures", "rate", "prior", "cells"}
"""Those that only a task of one criterion can have."""


@dataclass(frozen=True)
class Criterion:
    name: str
    rubric: str
    scale: Scale
    level: Level = "answer"

    @property
    def meanings(self) -> dict[Value, str]:
        """Each value that can be chosen, and what it is said to mean."""
        return {option.value: option.meaning for option in self.scale.options}

    @property
    def wording(self) -> tuple[str, frozenset[tuple[Value, str]], Level]:
        """All that annotators are told of it, without the line breaks and the options' order."""
        return " ".join(self.rubric.split()), frozenset(self.meanings.items()), self.level


@dataclass(frozen=True)
class Exhibit:
    """One field of an answer, as a judge or an annotator is shown it."""

    name: str
    title: str
    content: Content


@dataclass(frozen=True)
class Task:
    """Make one with `Task.preset` or `study.declaring.declare_task`."""

    declaration: Mapping[str, Any]
    """The keys of a task file. This is what a study stores."""

    @classmethod
    def preset(cls, name: str) -> "Task":
        if name not in PRESETS:
            raise UserError(f"There is no task '{name}'. The presets: {', '.join(PRESETS)}.")
        return cls(tomllib.loads((_PRESETS / f"{name}.toml").read_text("utf-8")))

    @property
    def name(self) -> str:
        return str(self.declaration.get("name", "custom"))

    @property
    def plain(self) -> bool:
        """Whether questions and answers are single texts, and never whole chats."""
        return bool(self.declaration.get("plain"))

    @property
    def abstains(self) -> bool:
        """Whether its three classes are a pass, a failure, and an abstention, in that order."""
        return "abstain" in self.declaration

    @property
    def baseline(self) -> str | None:
        """The labeler that every import computes, and that the judges are compared with."""
        return self.declaration.get("baseline")

    @property
    def failures(self) -> str | None:
        """Its own word for the flagged answers."""
        return self.declaration.get("failures")

    @property
    def rate(self) -> str:
        """The metric that gives the share of the flagged answers."""
        return str(self.declaration.get("rate", "rate"))

    @cached_property
    def criteria(self) -> tuple[Criterion, ...]:
        return tuple(
            Criterion(e["name"], e.get("rubric", ""), declared_scale(e), e.get("level", "answer"))
            for e in self.declaration["criteria"]
        )

    @property
    def units(self) -> str | None:
        """Where its answers' units come from: `given` in a file, their `steps` or `sentences`."""
        return self.declaration.get("units")

    def asks(self, unit_ids: Iterable[str]) -> list[Ask]:
        """All that is asked about an answer with these units, in the order of reading."""
        of_units = [each.name for each in self.criteria if each.level == "unit"]
        whole = [Ask(name) for name in self.names if name not in of_units]
        return [*(Ask(name, unit_id) for unit_id in unit_ids for name in of_units), *whole]

    @cached_property
    def names(self) -> list[str]:
        """Those of the criteria."""
        return [each.name for each in self.criteria]

    @property
    def described(self) -> str:
        """Its name and what it asks, for a message."""
        parts = []
        for each in self.criteria:
            flagged = f", where {each.scale.failure} fails" if each.scale.failure else ""
            of = " of each unit" if each.level == "unit" else ""
            parts.append(f"{each.name}{of}: {each.scale.described}{flagged}")
        return f"{self.name} ({'; '.join(parts)})"

    @property
    def paired(self) -> bool:
        return any(criterion.scale.paired for criterion in self.criteria)

    @property
    def needs(self) -> tuple[str, ...]:
        """The optional roles that every answer must have."""
        return tuple(self.declaration.get("needs", ()))

    @property
    def show(self) -> tuple[str, ...]:
        """Further columns that the judge and the annotators see."""
        return tuple(self.declaration.get("show", ()))

    @property
    def groups(self) -> tuple[str, ...]:
        """Further columns that give subgroups, and that they never see."""
        return tuple(self.declaration.get("groups", ()))

    @cached_property
    def fields(self) -> dict[str, str]:
        """The name and title of everything that is shown, in the order of reading."""
        held = {*self.needs, *self.declaration.get("fields", ())}
        roles = {role: title for role, title in _TITLES.items() if role in held}
        return roles | {column: column for column in self.show} | _ANSWERS[self.paired]

    def exhibits(self, answer: Answer, *, swapped: bool = False) -> list[Exhibit]:
        """What is shown of an answer. With `swapped`, a pair's B stands as A."""
        source = {"answer_a": "answer_b", "answer_b": "answer_a"} if swapped else {}
        return [
            Exhibit(name, title, answer.content(source.get(name, name)))
            for name, title in self.fields.items()
        ]

    def wording(self, answer: Answer) -> dict[str, Any]:
        """All that a label on an answer is given on: its exhibits by name, and any `units`."""
        shown = {each.name: each.content for each in self.exhibits(answer)}
        return shown | ({"units": list(map(list, answer.units))} if self.units else {})

    def criterion(self, name: str | None = None) -> Criterion:
        """The one of that name; by default the first."""
        return self.criteria[self.place(name)]

    def place(self, criterion: str | None) -> int:
        names = self.names
        if criterion and criterion not in names:
            raise UserError(f"The task has no criterion '{criterion}'. It has: {', '.join(names)}.")
        return names.index(criterion) if criterion else 0

    @property
    def keys(self) -> list[str]:
        """The columns beside `id` that say what a verdict or a label is about."""
        return ["unit_id"] * bool(self.units) + ["criterion"] * (len(self.criteria) > 1)

    def checked(self, criterion: str | None, *values: Value | None) -> int:
        """A criterion's place, once these values are seen to be on its scale."""
        place = self.place(criterion)
        scale = self.criteria[place].scale
        if strays := [each for each in values if each is not None and not scale.holds(each)]:
            raise UserError(f"{strays[0]!r} is no verdict or label here. Give {scale.described}.")
        return place

    def pass_and_fail(self, criterion: str | None = None) -> tuple[Value, Value] | None:
        """The verdicts that a score's threshold stands for, where it can stand for any."""
        scale = self.criterion(criterion).scale
        flags = scale.flags(scale.steps).tolist()
        if scale.numeric or not (self.abstains or sorted(flags) == [0, 1]):
            return None
        return scale.options[flags.index(0)].value, scale.options[flags.index(1)].value

    def carried(self, edited: Mapping[str, Any]) -> dict[str, Any]:
        """An edit of its declaration, less the unchanged keys that fitted only its own criteria."""
        other, stale = Task(edited), set[str]()
        if other.criteria != self.criteria:
            stale = WORDING_KEYS
        if other.values != self.values and CRITERION_KEYS & self.declaration.keys():
            stale = {"name", *CRITERION_KEYS}
        return {k: x for k, x in edited.items() if k not in stale or x != self.declaration.get(k)}

    @property
    def values(self) -> list[tuple[list[Value], str | None]]:
        """Each criterion's values in their order, and which of them fail."""
        return [([*each.meanings], each.scale.failure) for each in self.criteria]


def not_asked(criterion: Criterion, answer_id: str, unit_id: str) -> str:
    """Why a verdict or a label with this `unit_id` cannot be on that answer and criterion."""
    if criterion.level == "answer":
        return f"'{criterion.name}' is about whole answers. Leave `unit_id` empty."
    if unit_id:
        return f"{answer_id!r} has no unit {unit_id!r}. `labelaudit export STUDY answers` has them."
    return (
        f"'{criterion.name}' is about each unit, so it goes on a row whose `unit_id` names one of "
        f'{answer_id!r}. A task file can add a criterion with `level = "answer"`.'
    )


QA = Task.preset("qa")
"""The task of a study that declares none."""


def can_generate(task: Task) -> bool:
    """Whether it has all that generated answers, their detectors and the experiments rest on."""
    return task.values == QA.values and task.abstains and task.plain and bool(task.baseline)


def migrated(declaration: Mapping[str, Any]) -> Task:
    """A declaration's task. Up to format 2, the name `qa` stood for the CRITERION_KEYS too."""
    task = Task(declaration)
    if task.name != QA.name or task.values != QA.values or CRITERION_KEYS & declaration.keys():
        return task
    return Task(QA.carried({**QA.declaration, **declaration}))
