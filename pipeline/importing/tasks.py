"""The task that the flags of `import` and `task` describe, and any task as a task file."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pipeline.importing.options import ImportOptions, items, named
from study import SIDES, Study, UserError
from study.declaring import can_have_units, declare_task
from study.files import read_text, read_toml
from study.task import PRESETS, Task, can_generate

OFFER = (
    "For another task than short answers with references, say which: --task faithfulness, "
    "pass-fail or pairwise; --classes A,B,C for classes of your own; --scale 1..5 for grades; or "
    "--task FILE.toml."
)
_RANGE = re.compile(r"\s*(-?\d{1,9})\s*(?:\.\.\.?|-|\u2013|\u2026|:|,|to)\s*(-?\d{1,9})\s*")
_FIELD_KEYS = ("needs", "fields", "show", "groups", "plain", "units")


def describes_a_task(options: ImportOptions) -> bool:
    return bool(options.task or options.classes or options.scale)


def task_for(study: Study, options: ImportOptions, *, gives_units: bool = False) -> Task:
    """The task to read a file by. Flags may repeat what the first import fixed, and no more."""
    stored, fixed = study.task, bool(study.answers.count())
    base = stored.declaration
    if options.task:
        base = declared(options.task)
    elif describes_a_task(options) and not fixed:
        base = {"criteria": [{"name": "quality" if options.scale else "category"}]}
    entry = edited(base, with_flags(base["criteria"], options))
    for key, given in (("show", options.show), ("groups", options.groups)):
        entry[key] = list(dict.fromkeys([*base.get(key, ()), *named(given)]))
    in_file = "given" if gives_units and can_have_units(Task(entry)) else None
    entry["units"] = options.units or (stored.units if fixed else entry.get("units") or in_file)
    wanted = declare_task(entry)
    if fixed and (difference := _difference(stored, wanted)):
        raise contradiction(difference)
    return stored if fixed else wanted


def edited(base: Mapping[str, Any], criteria: list[dict[str, Any]]) -> dict[str, Any]:
    """A declaration with other criteria, and those of its further keys that still fit."""
    checked = declare_task({"criteria": criteria, "units": base.get("units")}).declaration
    return Task(base).carried({**base, **checked})


def with_roles(task: Task, roles: Collection[str]) -> Task:
    """The task, with the optional fields and the groups that the first file turns out to have."""
    optional = ("question", "context", "references")
    held = [role for role in optional if role in {*roles, *task.fields} - {*task.needs}]
    sides = [role for role in SIDES if role in roles]
    groups = list(dict.fromkeys([*task.groups, *sides]))
    return declare_task({**task.declaration, "fields": held, "groups": groups})


def contradiction(difference: str) -> UserError:
    return UserError(
        f"The study's first import fixed its task, and {difference}. Leave out the flags that "
        "describe a task, change its criteria with `labelaudit task`, or import into a new study."
    )


def declared(task: object, before: Task | None = None) -> Mapping[str, Any]:
    """A preset, a task file or its keys. They may be an edit of the task that stood `before`."""
    if isinstance(task, Mapping):
        if before:
            own = {"criteria": task.get("criteria"), "units": task.get("units")}
            criteria = declare_task(own).declaration
            task = before.carried({**task, **criteria})
        return declare_task(task).declaration
    if task in PRESETS:
        return Task.preset(str(task)).declaration
    if not (file := Path(str(task))).is_file():
        raise UserError(
            f"--task {file} is neither a file nor a preset. The presets: {', '.join(PRESETS)}."
        )
    return declared(read_toml(file), before)


def with_flags(criteria: list[dict[str, Any]], options: ImportOptions) -> list[dict[str, Any]]:
    given: dict[str, Any] = {
        "classes": items(options.classes) or None,
        "flag": items(options.flag) or None,
        "scale": options.scale and _grades(options.scale),
        "flag_below": options.flag_below,
        "rubric": options.rubric and read_text(Path(options.rubric)).strip(),
    }
    given = {key: value for key, value in given.items() if value is not None}
    if not given:
        return criteria
    if len(criteria) > 1:
        flag = min(given).replace("_", "-")
        raise UserError(f"The task has several criteria. Put what --{flag} says into its file.")
    [own] = criteria
    if any(list(own.get(key, ())) != given[key] for key in given.keys() & {"classes", "scale"}):
        own = {key: own[key] for key in own.keys() & {"name", "rubric", "level"}}
    elif "classes" in given:
        del given["classes"]  # The same names again keep their meanings.
    entry = own | given
    if {"classes", "scale"} <= entry.keys():
        raise UserError("Give --classes or --scale, not both. Two criteria need --task FILE.toml.")
    for key, partner in (("flag", "classes"), ("flag_below", "scale")):
        if key in entry and partner not in entry:
            raise UserError(f"--{key.replace('_', '-')} goes with --{partner}.")
    return [entry]


def _grades(scale: str | tuple[int, int]) -> list[int]:
    if not isinstance(scale, str):
        return list(scale)
    if match := _RANGE.fullmatch(scale):
        return [int(match[1]), int(match[2])]
    raise UserError(f"--scale takes the lowest and highest whole grade, as in 1..5; not {scale!r}.")


def _difference(stored: Task, wanted: Task) -> str | None:
    if stored.described != wanted.described:
        return f"that is {stored.described}; this import asks for {wanted.described}"
    if stored.units != wanted.units:
        return f"its units are {stored.units}, not {wanted.units}"
    if stored.criteria != wanted.criteria or stored.needs != wanted.needs:
        return "this import gives it another rubric, other meanings or other needs"
    if new := [name for name in wanted.show if name not in stored.show]:
        return f"it shows no column {new[0]!r}"
    if new := [name for name in wanted.groups if name not in stored.groups]:
        return f"it has no groups {new[0]!r}"
    return None


def edited_task(study: Study, options: ImportOptions, criterion: str | None = None) -> Task:
    """`options.task` gives all the criteria, and the other flags then change `criterion`.

    The fields and groups stay, since they were read with the answers.
    """
    stored = study.task
    base = declared(options.task, stored) if options.task else stored.declaration
    criteria = list(base["criteria"])
    names = [each["name"] for each in criteria]
    edits = (options.rubric, options.classes, options.flag, options.scale)
    if any(edits) or options.flag_below is not None:
        if criterion is None and len(names) > 1:
            raise UserError(
                f"The task has several criteria. Give --criterion one of: {', '.join(names)}."
            )
        if criterion and criterion not in names:
            if not (options.classes or options.scale):
                raise UserError(
                    f"The task has no criterion '{criterion}'. It has: {', '.join(names)}. To add "
                    "one, give its --classes or --scale too."
                )
            names.append(criterion)
            criteria.append({"name": criterion})
        place = names.index(criterion or names[0])
        criteria[place] = _with_edits(criteria[place], options)
    entry = {key: x for key, x in edited(base, criteria).items() if key not in _FIELD_KEYS}
    entry |= {key: x for key, x in stored.declaration.items() if key in _FIELD_KEYS}
    _check_fields(stored, Task(base), Task(entry))
    task = declare_task(stored.carried({"name": stored.name, **entry}))
    if not can_generate(task) and any(each.model for each in study.answers.systems().values()):
        raise UserError(
            "labelaudit generated answers in this study, and their detectors and experiments rest "
            "on the classes of qa. Change only the rubric, or import the answers into a new study."
        )
    return task


def task_file(task: Task) -> str:
    """The task as TOML that `labelaudit task STUDY FILE` reads."""
    entry = dict(task.declaration)
    tables = (entry, *entry.pop("criteria"))
    texts = ("\n".join(f"{key} = {_value(x)}" for key, x in each.items()) for each in tables)
    return "\n\n[[criteria]]\n".join(texts).lstrip()


def _with_edits(own: dict[str, Any], options: ImportOptions) -> dict[str, Any]:
    """A class that stays keeps its meaning and its flag."""
    [entry] = with_flags([own], options)
    if "classes" in own and "classes" in entry and entry["classes"] != own["classes"]:
        names = entry["classes"]
        if isinstance(own["classes"], dict) and len(set(names)) == len(names):
            entry["classes"] = {name: own["classes"].get(name, "") for name in names}
        flagged = [name for name in own.get("flag", ()) if name in names]
        entry.setdefault("flag", flagged if len(flagged) < len(names) else [])
    return entry


def _check_fields(stored: Task, given: Task, task: Task) -> None:
    if task.paired != stored.paired:
        held = "pairs, on which every criterion is a preference" if stored.paired else "no pairs"
        raise UserError(f"The study holds {held}. Import the answers into a new study.")
    if given.units and not stored.units:
        raise UserError("The study's answers have no units. Import them into a new study.")
    held_columns = {*stored.fields, *stored.groups}
    if lacking := [name for name in (*given.fields, *given.groups) if name not in held_columns]:
        raise UserError(
            f"The study's answers were imported without '{lacking[0]}'. Leave it out of the task, "
            "or import them into a new study."
        )
    if moved := sorted({*given.show} & {*stored.groups} | {*given.groups} & {*stored.show}):
        raise UserError(
            f"The first import decided whether annotators see '{moved[0]}'. Leave it where it is, "
            "or import the answers into a new study."
        )


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_value(k)} = {_value(x)}" for k, x in value.items()) + " }"
    if isinstance(value, str) and "\n" in value:
        return '"""\n' + "\n".join(_value(line)[1:-1] for line in value.split("\n")) + '"""'
    # JSON's other values are TOML too, which also wants this one character escaped.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
