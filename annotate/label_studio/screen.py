"""What an annotator sees: the task's texts and controls, and nothing else."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from study import Content, Criterion, Study, Task
from study.files import column_key
from study.item_ids import item_id
from study.messages import plain_text, titled

# What a sheet, a label file or an export of Label Studio uses for something else.
_TAKEN = (
    *("id", "item_id", "annotator", "annotation_id", "label", "criterion", "note", "notes"),
    *("source", "role", "event", "seconds", "lead_time", "created_at", "updated_at"),
)


def shown(study: Study, ids: Iterable[str]) -> dict[str, dict[str, Content]]:
    """By answer id, the item id and each field as annotators see it now."""
    task, swapped, versions = study.task, study.answers.swapped(), study.versions()
    return {
        id_: {"item_id": item_id(study, id_, id_ in swapped, versions.present(id_))}
        | {each.name: each.content for each in task.exhibits(answer, swapped=id_ in swapped)}
        for id_, answer in study.answers.get(ids).items()
    }


def with_sides_swapped(fields: Mapping[str, Content]) -> dict[str, Content]:
    return {**fields, "answer_a": fields["answer_b"], "answer_b": fields["answer_a"]}


def as_plain(name: str, content: Content) -> str:
    """A field as the text of one cell."""
    return _storable("\n".join(map(str, content)) if name == "references" else plain_text(content))


def as_parts(name: str, content: Content) -> list[dict[str, str]]:
    """A field as the form lays it out: a text, numbered passages, or turns under their roles."""
    return [
        {"title": "" if name == "references" else _storable(title), "text": _storable(text)}
        for title, text in titled(content or "")
    ]


def task_data(study: Study, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each answer's blind task, by answer id."""
    task = study.task
    return {
        id_: {"item_id": fields["item_id"]} | laid_out(task, fields)
        for id_, fields in shown(study, ids).items()
    }


def laid_out(
    task: Task, fields: Mapping[str, Content], lay_out: Callable[[str, Content], Any] = as_parts
) -> dict[str, Any]:
    """The fields as the data of a task on the server.

    A pull compares it with the server's, so any change here sets aside a running round's labels.
    """
    return {key: lay_out(name, fields[name]) for name, key in data_keys(task).items()}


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
    taken = set(map(column_key, [*_TAKEN, *task.fields]))
    return {
        f"{each.name}_label" if column_key(each.name) in taken else each.name: each
        for each in task.criteria
    }


def _storable(text: str) -> str:
    """PostgreSQL refuses NUL, and one refused task rejects its whole batch."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
