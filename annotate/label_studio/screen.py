"""What an annotator sees: the task's text, the form and the guidelines, and nothing else."""

import hashlib
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from markdown_it import MarkdownIt

from study import Study, UserError
from study.files import column_key
from study.records import Content, transcript
from study.task import Criterion, Task

_FILES = resources.files("annotate.label_studio")
# What a sheet, a label file or an export of Label Studio uses for something else.
_TAKEN = (
    *("id", "item_id", "annotator", "annotation_id", "label", "criterion", "note", "notes"),
    *("source", "role", "event", "seconds", "lead_time", "created_at", "updated_at", "guidelines"),
)


def item_id(study: Study, answer_id: str, swapped: bool = False, version: int = 0) -> str:
    """An id to show in place of the answer's own, which can name the system that wrote it.

    It also stands for the order of a pair's sides, so no label can be read in the other order,
    and for the version of a replaced text, so none can be read as a label of a later one.
    """
    named = f"{study.uid}\0{answer_id}" + ("\0swapped" if swapped else "")
    named += f"\0{version}" if version else ""
    # The letter stops spreadsheets from reading an id such as 12e4 as a number.
    return "i" + hashlib.sha256(named.encode()).hexdigest()[:15]


def answers_by_item(study: Study) -> dict[str, str]:
    swapped, versions = study.answers.swapped(), study.corrections.versions()
    return {
        item_id(study, each, each in swapped, version): each
        for each in study.answers.ids()
        for version in range(versions.get(each, 0) + 1)
    }


def shown(study: Study, ids: Iterable[str]) -> dict[str, dict[str, Content]]:
    """By answer id, the opaque id and each field as annotators see it."""
    task, swapped, versions = study.task, study.answers.swapped(), study.corrections.versions()
    return {
        id_: {"item_id": item_id(study, id_, id_ in swapped, versions.get(id_, 0))}
        | {each.name: each.content for each in task.exhibits(answer, swapped=id_ in swapped)}
        for id_, answer in study.answers.get(ids).items()
    }


def as_plain(name: str, content: Content) -> str:
    """A field as the text of one cell."""
    if name == "references":
        return _storable("\n".join(map(str, content)))
    if len(content) > 1 and isinstance(content, list) and isinstance(content[0], str):
        content = [f"[{number}] {passage}" for number, passage in enumerate(content, 1)]
    return _storable(transcript(content))


def task_data(study: Study, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each answer's blind task, by answer id."""
    return {
        id_: {name: as_plain(name, content) for name, content in fields.items()}
        for id_, fields in shown(study, ids).items()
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


def guidelines(study: Study) -> str:
    """The study's guidelines, in Markdown."""
    if own := study.notes.get("annotate", "guidelines"):
        return str(own)
    if study.task.is_qa:
        return _FILES.joinpath("guidelines.md").read_text("utf-8")
    parts = [part for each in study.task.criteria for part in _about(each) if part]
    return "\n\n".join([*parts, "Work alone, and use no chatbot. Skip only what you cannot judge."])


def _about(criterion: Criterion) -> list[str]:
    scale = criterion.scale
    meanings = [f"- **{each.name}**: {each.meaning}" for each in scale.options if each.meaning]
    return [f"**{criterion.name}** ({scale.described})", criterion.rubric, "\n".join(meanings)]


def read_guidelines(path: Path | None) -> str | None:
    if path is None:
        return None
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"Cannot read the guidelines in {path}: {error}. Give a UTF-8 Markdown or text file."
        ) from None
    if not text.strip():
        raise UserError(f"{path} is empty. Write the guidelines in it, or leave out --guidelines.")
    return text


def set_guidelines(study: Study, text: str | None) -> None:
    if text is not None:
        study.notes.put("annotate", "guidelines", text)


def label_config(study: Study) -> str:
    """The form and the guidelines. Texts go in `Text` tags only, which show markup as typed."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    # Label Studio would read $name as a field of the task.
    html = markdown.render(guidelines(study)).replace("$", "&#36;")
    return _FILES.joinpath("form.xml").read_text("utf-8").replace("GUIDELINES", quoteattr(html))
