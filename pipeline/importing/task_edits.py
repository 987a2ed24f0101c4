"""The task that the flags of `labelaudit task` make of a study's, and any task as a task file."""

import json
from collections.abc import Mapping
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tasks import declared, edited, with_flags
from study import Study, UserError
from study.declaring import declare_task
from study.task import Task, can_generate

_FIELD_KEYS = ("needs", "fields", "show", "groups", "plain")


def edited_task(study: Study, options: ImportOptions, criterion: str | None = None) -> Task:
    """`options.task` gives all the criteria, and the other flags then change `criterion`.

    The fields and groups stay, since they were read with the answers.
    """
    stored = study.task
    base = declared(options.task, stored) if options.task else stored.declaration
    criteria = list(base["criteria"])
    names = [each["name"] for each in criteria]
    if (
        options.rubric
        or options.classes
        or options.flag
        or options.scale
        or options.flag_below is not None
    ):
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
    tables = [_lines(each) for each in entry.pop("criteria")]
    return "\n\n".join(filter(None, [_lines(entry), *(f"[[criteria]]\n{x}" for x in tables)]))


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
    held_columns = {*stored.fields, *stored.groups}
    if lacking := [name for name in (*given.fields, *given.groups) if name not in held_columns]:
        raise UserError(
            f"The study's answers were imported without '{lacking[0]}'. Leave it out of the task, "
            "or import them into a new study."
        )
    if moved := [x for x in given.show if x in stored.groups] + [
        x for x in given.groups if x in stored.show
    ]:
        raise UserError(
            f"The first import decided whether annotators see '{moved[0]}'. Leave it where it is, "
            "or import the answers into a new study."
        )


def _lines(entry: Mapping[str, Any]) -> str:
    return "\n".join(f"{key} = {_value(value)}" for key, value in entry.items())


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_value(k)} = {_value(x)}" for k, x in value.items()) + " }"
    if isinstance(value, str) and "\n" in value:
        return '"""\n' + "\n".join(_value(line)[1:-1] for line in value.split("\n")) + '"""'
    # JSON's other values are TOML too, which also wants this one character escaped.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
