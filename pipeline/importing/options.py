"""What a user can say about a file: one field for each flag of `labelaudit import`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal

from study import UserError
from study.files import column_key

_TEXTS = ("scale", "system", "dataset", "id_prefix", "sheet")


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """Items of `verdicts`, `scores` and the other lists of columns are `COLUMN` or `NAME=COLUMN`.

    `task` is a preset's name, the path of a task file, or that file's keys. `rubric` is the path
    of a text file. Unless `strip_thinking` is given, thinking is taken out of every answer that the
    study does not already hold with it.
    """

    verdicts: Sequence[str] = ()
    scores: Sequence[str] = ()
    confidences: Sequence[str] = ()
    swapped: Sequence[str] = ()
    reasons: Sequence[str] = ()
    show: Sequence[str] = ()
    not_labels: Sequence[str] = ()
    groups: Sequence[str] = ()
    task: str | os.PathLike[str] | Mapping[str, Any] | None = None
    classes: Sequence[str] = ()
    flag: Sequence[str] = ()
    scale: str | tuple[int, int] | None = None
    flag_below: float | None = None
    rubric: str | os.PathLike[str] | None = None
    units: Literal["steps", "sentences"] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    mapping: Mapping[str, str] = field(default_factory=dict)
    system: str | None = None
    dataset: str | None = None
    id_prefix: str = ""
    reference_separator: str | None = None
    answer_lists: Literal["join", "first"] | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    filter: str | None = None
    strip_thinking: bool | None = None
    replace: bool = False
    keep_labels: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        """Names and values become texts, as flags give them. In Python they may be numbers."""
        for each in fields(self):
            given = getattr(self, each.name)
            if each.name == "classes" and isinstance(given, str):  # One class alone is no task.
                given = tuple(filter(None, map(str.strip, given.split(","))))
            elif each.default == ():
                given = tuple(items(given))
            elif each.default_factory is dict:
                given = _as_texts(each.name, {} if given is None else given)
            elif each.name in _TEXTS and isinstance(given, Real):
                given = str(given)
            object.__setattr__(self, each.name, given)

    def asked_columns(self) -> set[str]:
        """The columns that the flags name beside the roles, each as its `column_key`."""
        lists = (self.verdicts, self.scores, self.confidences, self.show, self.groups)
        asked = (re.sub(r"[<>]=?[^=<>]*$", "", item) for each in lists for item in items(each))
        return {column_key(_name_and_column(item)[1]) for item in asked}


def _as_texts(name: str, pairs: Any) -> dict[str, str]:
    if not hasattr(pairs, "items"):
        raise UserError(f"`{name}` takes a dict, not {pairs!r}.")
    return {str(key): str(value) for key, value in pairs.items()}


def items(given: object) -> list[str]:
    """None, one or several names, as texts."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(str, given))
    return [] if given is None else [str(given)]


def named(given: Sequence[str] | str) -> dict[str, str]:
    """`["gpt4", "bem=Acceptable?"]` as {"gpt4": "gpt4", "bem": "Acceptable?"}."""
    pairs: dict[str, str] = {}
    for item in items(given):
        name, column = _name_and_column(item)
        if not (name and column) or pairs.setdefault(name, column) != column:
            raise UserError(f"{item!r} needs a name of its own. Write COLUMN or NAME=COLUMN.")
    return pairs


def _name_and_column(item: str) -> tuple[str, str]:
    """An = in brackets is part of a column's name, as in Ragas' `rouge_score(mode=recall)`."""
    parts = re.split(r"=(?![^(]*\))", item, maxsplit=1)
    return parts[0].strip(), parts[-1].strip()
