"""What an annotator sees: the task's text, the form and the guidelines, and nothing else."""

import hashlib
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from xml.sax.saxutils import quoteattr

from markdown_it import MarkdownIt

from study import Study, UserError

_FILES = resources.files("annotate.label_studio")


def item_id(study: Study, answer_id: str) -> str:
    """An id to show in place of the answer's own, which can name the system that wrote it."""
    # The letter stops spreadsheets from reading an id such as 12e4 as a number.
    return "i" + hashlib.sha256(f"{study.uid}\0{answer_id}".encode()).hexdigest()[:15]


def answers_by_item(study: Study) -> dict[str, str]:
    return {item_id(study, answer_id): answer_id for answer_id in study.answers.ids()}


def task_data(study: Study, ids: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each answer's blind task, by answer id."""
    return {
        answer.id: {
            "item_id": item_id(study, answer.id),
            "question": _storable(answer.question.text),
            "references": _storable("\n".join(answer.question.references)),
            "answer": _storable(answer.text),
        }
        for answer in study.answers.get(ids).values()
    }


def _storable(text: str) -> str:
    """PostgreSQL refuses NUL, and one refused task rejects its whole batch."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def guidelines(study: Study) -> str:
    """The study's guidelines, in Markdown."""
    own = study.notes.get("annotate", "guidelines")
    return str(own or _FILES.joinpath("guidelines.md").read_text("utf-8"))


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
