"""The task that an import's flags describe, and whether it agrees with the study's."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pipeline.importing.options import ImportOptions, items, named
from study import Study, UserError
from study.declaring import declare_task
from study.files import read_text
from study.task import PRESETS, Task

OFFER = (
    "For another task than short answers with references, say which: --task faithfulness, "
    "pass-fail or pairwise; --classes A,B,C for classes of your own; --scale 1..5 for grades; or "
    "--task FILE.toml."
)
_RANGE = re.compile(r"\s*(-?\d{1,9})\s*(?:\.\.\.?|-|\u2013|\u2026|:|,|to)\s*(-?\d{1,9})\s*")


def describes_a_task(options: ImportOptions) -> bool:
    return bool(options.task or options.classes or options.scale)


def task_for(study: Study, options: ImportOptions) -> Task:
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
    wanted = declare_task(entry)
    if fixed and (difference := _difference(stored, wanted)):
        raise contradiction(difference)
    return stored if fixed else wanted


def edited(base: Mapping[str, Any], criteria: list[dict[str, Any]]) -> dict[str, Any]:
    """A declaration with other criteria, and those of its further keys that still fit."""
    checked = declare_task({"criteria": criteria}).declaration
    return Task(base).carried({**base, **checked})


def with_roles(task: Task, roles: Collection[str]) -> Task:
    """The task, with the optional fields and the groups that the first file turns out to have."""
    optional = ("question", "context", "references")
    held = [role for role in optional if role in {*roles, *task.fields} - {*task.needs}]
    sides = [role for role in ("system_a", "system_b") if role in roles]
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
            criteria = declare_task({"criteria": task.get("criteria")}).declaration
            task = before.carried({**task, **criteria})
        return declare_task(task).declaration
    if task in PRESETS:
        return Task.preset(str(task)).declaration
    if not (file := Path(str(task))).is_file():
        raise UserError(
            f"--task {file} is neither a file nor a preset. The presets: {', '.join(PRESETS)}."
        )
    text = unicodedata.normalize("NFC", read_text(file))
    try:
        return declared(tomllib.loads(text), before)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{file.name} is not valid TOML: {error}. Correct it.") from None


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
        own = {key: own[key] for key in own.keys() & {"name", "rubric"}}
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
    if stored.criteria != wanted.criteria or stored.needs != wanted.needs:
        return "this import gives it another rubric, other meanings or other needs"
    if new := [name for name in wanted.show if name not in stored.show]:
        return f"it shows no column {new[0]!r}"
    if new := [name for name in wanted.groups if name not in stored.groups]:
        return f"it has no groups {new[0]!r}"
    return None
