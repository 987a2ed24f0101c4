"""Checks a task's declaration, whether it comes from a file or from flags."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from study.errors import UserError
from study.records import Level
from study.task import CRITERION_KEYS, Task, migrated

FieldRole = Literal["question", "context", "references"]
Identifier = Annotated[str, StringConstraints(pattern=r"^\w[\w-]{0,39}$")]
Share = Annotated[float, Field(gt=0, lt=1)]

_CELLS = 8
_NAME_RULE = "A name has up to 40 letters, digits, _ and -, and no spaces"
_SCALE_KEYS = {"classes": {"flag"}, "scale": {"flag_below", "grades"}, "preference": set[str]()}
_TAKEN = frozenset(
    {"question", "context", "references", "answer", "answer_a", "answer_b", "id", "item_id"}
    | {"labels_before", "words_b"}
    | {"system", "dataset", "label", "measure", "first", "second", "raters", "annotator"}
    | {"question_id", "in_frame", "words", "length", "note", "notes", "criterion", "class"}
    | {"group", "metric", "estimate", "low", "high", "labeler", "baseline", "source", "describes"}
    | {"answers", "labels", "cell", "arm", "weight", "detector", "threshold", "against", "row"}
    | {"wave", "votes"}
)
"""A column of the user's cannot have a name that tables and forms use."""

_OF_UNITS = ("unit", "units", "unit_id", "level")


class _CriterionEntry(BaseModel, extra="forbid"):
    name: Identifier
    rubric: str = ""
    level: Level | None = None
    classes: list[str] | dict[str, str] | None = None
    flag: list[str] = []
    scale: tuple[int, int] | None = None
    flag_below: float | None = None
    grades: dict[str, str] = {}
    preference: Literal[True] | None = None


class _CellEntry(BaseModel, extra="forbid"):
    judge: Literal["passes", "flags", "no verdict", "absent"]
    baseline: Literal["passes", "flags"]
    spread: float = Field(gt=0, le=0.5)


class _TaskEntry(BaseModel, extra="forbid"):
    name: Identifier = "custom"
    criteria: list[_CriterionEntry] = Field(min_length=1, max_length=20)
    needs: list[FieldRole] = []
    fields: list[FieldRole] = []
    show: list[str] = []
    groups: list[str] = []
    units: Literal["given", "steps", "sentences"] | None = None
    plain: bool = False
    abstain: str | None = None
    baseline: Literal["rouge"] | None = None
    failures: Identifier | None = None
    rate: Identifier | None = None
    prompt: str = ""
    guidelines: str = ""
    prior: dict[Literal["judge", "baseline"], Share] = {}
    cells: dict[Identifier, _CellEntry] = {}


def declare_task(declaration: Mapping[str, Any]) -> Task:
    """The task that the keys of a task file describe."""
    try:
        entry = _TaskEntry.model_validate(declaration)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(at + 1 if isinstance(at, int) else at) for at in first["loc"])
        fault = _NAME_RULE if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise UserError(f"The task's `{where}` is not right: {fault}.") from None
    task = Task(_with_levels(entry).model_dump(mode="json", exclude_defaults=True))
    for each in task.declaration["criteria"]:
        kinds, given = each.keys() & _SCALE_KEYS.keys(), each.keys() - {"name", "rubric", "level"}
        if len(kinds) != 1 or given - kinds - _SCALE_KEYS[min(kinds)]:
            raise UserError(
                f"The criterion '{each['name']}' needs one scale: `classes` (with `flag`), "
                "`scale` (with `flag_below` and `grades`) or `preference = true`."
            )
    for names in ([each.name for each in task.criteria], [*task.show, *task.groups]):
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"The task names '{twice[0]}' twice. Keep one.")
    if taken := [name for name in (*task.show, *task.groups) if name in _TAKEN]:
        raise UserError(
            f"'{taken[0]}' has a meaning of its own here, and cannot name a column to show or to "
            f"group by. Give it another name, as in NAME={taken[0]}."
        )
    if task.paired and not all(each.scale.paired for each in task.criteria):
        raise UserError("In a task on pairs, every criterion is a preference.")
    if task.units and not can_have_units(task):
        raise UserError(
            f"The task {task.name} is about whole answers, and has no units. Take another: --task "
            "faithfulness or pass-fail, --classes A,B,C, --scale 1..5 or --task FILE.toml."
        )
    if task.units and (taken := [x for x in (*task.show, *task.groups) if x in _OF_UNITS]):
        raise UserError(f"'{taken[0]}' is a word of units. Give the column another: NAME=COLUMN.")
    for key in sorted(CRITERION_KEYS & task.declaration.keys()):
        if need := _lacking(task, key):
            raise UserError(f"The task's `{key}` needs {need}. Change that, or leave the key out.")
    return migrated(task.declaration)


def can_have_units(task: Task) -> bool:
    return not (task.paired or task.abstains or task.baseline)


def _with_levels(entry: _TaskEntry) -> _TaskEntry:
    """Where there are units, criteria that name no level are about them, unless another is."""
    stated = any(each.level == "unit" for each in entry.criteria)
    entry.units = entry.units or ("given" if stated else None)
    for each in entry.criteria:
        usual: Level = "answer" if stated else "unit"
        each.level = each.level or (usual if entry.units else None)
    return entry


def _lacking(task: Task, key: str) -> str | None:
    """What one of the CRITERION_KEYS needs and does not have."""
    given, scale = task.declaration[key], task.criterion().scale
    if len(task.criteria) > 1:
        return "a task of one criterion"
    if key == "abstain":
        if [*scale.flags(scale.steps)] != [0, 1, 1] or scale.options[2].value != given:
            return f"three classes in this order: a pass, a flagged one, and '{given}', flagged too"
    elif key == "baseline":
        if not (task.pass_and_fail() and "references" in task.fields):
            return "references, and one passing and one flagged class"
    elif key == "cells":
        pairs = {(each["judge"], each["baseline"]) for each in given.values()}
        if not (task.baseline and len(given) == len(pairs) == _CELLS):
            return f"a `baseline`, and a cell for each of the {_CELLS} pairs of judge and baseline"
    elif key == "failures" and given in {*_TAKEN, *task.groups}:
        return f"another word than '{given}', which the tables use"
    elif key == "rate" and (given == "win_rate" or not given.endswith("_rate")):
        return "a name that ends in _rate, other than win_rate"
    return None
