"""What an annotator sees: the task's texts and controls, and nothing else."""

import hashlib
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from study import Answer, Ask, Content, Criterion, Study, Task
from study.files import column_key
from study.item_ids import item_id
from study.layout import lay_out
from study.messages import plain_text, titled

# What a sheet, a label file or an export of Label Studio uses for something else.
_TAKEN = (
    *("id", "item_id", "annotator", "annotation_id", "label", "criterion", "note", "notes"),
    *("source", "role", "event", "seconds", "lead_time", "created_at", "updated_at"),
)
UNIT_COLUMNS = ("unit_id", "preceded_by", "unit")
TaskData = dict[str, Any]
"""A task on the server: its `item_id`, each field as text, the `_form` and a `_check` of all."""


class Control(NamedTuple):
    """One row of choices on the form. `place` is that of its unit in the answer, if it has one."""

    name: str
    criterion: str
    place: int | None = None


def item_ids(study: Study, ids: Iterable[str]) -> dict[str, str]:
    """By answer id, the opaque id under which annotators see it now."""
    swapped, versions = study.answers.swapped(), study.versions()
    return {each: item_id(study, each, each in swapped, versions.present(each)) for each in ids}


def with_sides_swapped(fields: Mapping[str, Content]) -> dict[str, Content]:
    return {**fields, "answer_a": fields["answer_b"], "answer_b": fields["answer_a"]}


def as_plain(name: str, content: Content) -> str:
    """A field as the text of one cell."""
    if name != "references":
        return storable(plain_text(content))
    joint = "\n\n" if any("\n" in str(each) for each in content) else "\n"
    return storable(joint.join(map(str, content)))


def task_data(
    study: Study, ids: Iterable[str], asks: Callable[[str], Collection[Ask]] | None = None
) -> dict[str, TaskData]:
    """Each answer's blind task, by answer id. `asks` may narrow what is asked about an answer."""
    task, swapped, answers = study.task, study.answers.swapped(), study.answers.get(ids)
    found, keys, uid = {}, data_keys(task), study.uid
    for id_, item in item_ids(study, answers).items():
        data: TaskData = {"item_id": item}
        for each in task.exhibits(answers[id_], swapped=id_ in swapped):
            data[keys[each.name]] = [
                {"title": storable(title) * (each.name != "references"), "text": storable(text)}
                for title, text in titled(each.content or "")
            ]
        data["_form"] = _form(task, answers[id_], id_ in swapped, asks and set(asks(id_)))
        found[id_] = data | {"_check": checksum(uid, data)}
    return found


def checksum(study_uid: str, data: TaskData) -> str:
    """Tells a pull that a task is as it was sent, whichever release laid it out."""
    rest = json.dumps({key: x for key, x in data.items() if key != "_check"}, sort_keys=True)
    return "c" + hashlib.sha256(f"{study_uid} {rest}".encode()).hexdigest()[:15]


def _form(task: Task, answer: Answer, swapped: bool, asks: Collection[Ask] | None) -> TaskData:
    """The form's HTML. With units, each criterion has a list that is empty unless it is asked."""
    layout = lay_out(task, answer, swapped=swapped)
    form: TaskData = {"given": storable(layout.given), "judged": storable(layout.judged)}
    if not task.units:
        return form
    html = zip(answer.units, layout.units, strict=True)
    holders: dict[str, TaskData] = {unit.id: {"html": storable(each)} for unit, each in html}
    for ask in task.asks(unit.id for unit in answer.units):
        is_asked = asks is None or ask in asks
        holders.get(ask.unit_id, form)[flag(ask.criterion)] = [1] if is_asked else []
    return form | {"units": [*holders.values()]}


def flag(criterion: str) -> str:
    """The key that says whether a criterion is asked. Label Studio takes only plain words."""
    return f"ask_{zlib.crc32(criterion.encode()):x}"


def data_keys(task: Task) -> dict[str, str]:
    """Each field's name in a task's data, where Label Studio takes only plain words."""
    return {
        name: name if re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) else f"field__{number}"
        for number, name in enumerate(task.fields, 1)
    }


def controls(task: Task) -> dict[str, Criterion]:
    """The criteria, by the name of their control on the form and their column on a sheet."""
    if len(task.criteria) == 1:
        return {"label": task.criterion()}
    taken = set(map(column_key, [*_TAKEN, *task.fields, *UNIT_COLUMNS * bool(task.units)]))
    return {
        f"{each.name}_label" if column_key(each.name) in taken else each.name: each
        for each in task.criteria
    }


def of_unit(control: str, place: int | str | None) -> str:
    """The name of a control beside the unit in this place, which counts from 0."""
    return control if place is None else f"{control}__{place}"


def named_controls(task: Task, names: Iterable[str]) -> list[Control]:
    """Those of `names` that are controls on the task's form."""
    ours, found = controls(task), []
    for name in names:
        match = re.fullmatch("(.+)__([0-9]{1,3})", name)
        control, place = (match[1], int(match[2])) if match and name not in ours else (name, None)
        if control in ours and (ours[control].level == "answer") == (place is None):
            found.append(Control(name, ours[control].name, place))
    return found


def asked_controls(task: Task, form: Any) -> list[Control]:
    """The controls that a task with this `_form` shows."""
    if not task.units:
        return named_controls(task, controls(task))
    units = form.get("units") if isinstance(form, dict) else None
    holders = [*enumerate(units), (None, form)] if isinstance(units, list) else []
    return [
        Control(of_unit(name, place), each.name, place)
        for place, holder in holders
        for name, each in controls(task).items()
        if isinstance(holder, dict) and holder.get(flag(each.name))
    ]


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and one refused task rejects its whole batch."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
