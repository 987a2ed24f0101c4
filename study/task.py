"""A study's task: what is shown, and what is asked about it. Everything else follows from it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from study.errors import UserError
from study.records import Answer, Content
from study.scales import Scale, Value, declared_scale

_TITLES = {"question": "Question", "context": "Context", "references": "References"}
_ANSWERS = {False: {"answer": "Answer"}, True: {"answer_a": "Answer A", "answer_b": "Answer B"}}
_PRESETS = Path(__file__).with_name("presets")
PRESETS = sorted(file.name.removesuffix(".toml") for file in _PRESETS.iterdir())


@dataclass(frozen=True)
class Criterion:
    name: str
    rubric: str
    scale: Scale

    @property
    def meanings(self) -> dict[Value, str]:
        """Each value that can be chosen, and what it is said to mean."""
        return {option.value: option.meaning for option in self.scale.options}

    @property
    def wording(self) -> tuple[str, frozenset[tuple[Value, str]]]:
        """All that annotators are told of it, without the line breaks and the options' order."""
        return " ".join(self.rubric.split()), frozenset(self.meanings.items())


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
    def is_qa(self) -> bool:
        """Short answers with references: the task of ROUGE, refusals and generation."""
        return self.name == "qa"

    @cached_property
    def criteria(self) -> tuple[Criterion, ...]:
        entries = self.declaration["criteria"]
        return tuple(Criterion(e["name"], e.get("rubric", ""), declared_scale(e)) for e in entries)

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
            parts.append(f"{each.name}: {each.scale.described}{flagged}")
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

    def criterion(self, name: str | None = None) -> Criterion:
        """The one of that name; by default the first."""
        return self.criteria[self.place(name)]

    def place(self, criterion: str | None) -> int:
        names = self.names
        if criterion and criterion not in names:
            raise UserError(f"The task has no criterion '{criterion}'. It has: {', '.join(names)}.")
        return names.index(criterion) if criterion else 0

    def with_criteria(self, table: pd.DataFrame) -> pd.DataFrame:
        """A stored table, with names for the places in its column `criterion`."""
        names = dict(enumerate(self.names))
        return table.assign(criterion=table["criterion"].map(names))

    def checked(self, criterion: str | None, *values: Value | None) -> int:
        """A criterion's place, once these values are seen to be on its scale."""
        place = self.place(criterion)
        scale = self.criteria[place].scale
        if strays := [each for each in values if each is not None and not scale.holds(each)]:
            raise UserError(f"{strays[0]!r} is no verdict or label here. Give {scale.described}.")
        return place

    def pass_and_fail(self, criterion: str | None = None) -> tuple[Value, Value] | None:
        """The verdicts that a score's threshold stands for, where it can stand for any."""
        return (
            ("correct", "incorrect")
            if self.is_qa
            else self.criterion(criterion).scale.pass_and_fail
        )


QA = Task.preset("qa")
