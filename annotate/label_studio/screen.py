"""What an annotator sees: the task's text, the form and the guidelines, and nothing else."""

import hashlib
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from xml.sax.saxutils import quoteattr

from markdown_it import MarkdownIt

from study import Study, UserError

# A task's texts go in `Text` tags only, which show markup as typed.
_FORM = """\
<View style="max-width: 52em">
  <Style>
    .box { padding: .6em .9em; margin-bottom: .6em; border-left: 4px solid #8888 }
    .judged { border-left-color: #4c5fd5; background: #4c5fd514 }
    .guidelines { margin-top: 1.5em }
    .guidelines p, .guidelines ul, .guidelines table { margin-bottom: .7em }
    .guidelines td, .guidelines th { padding: .2em .6em; border: 1px solid #8885 }
  </Style>
  <Header value="Question" size="5"/>
  <View className="box"><Text name="question" value="$question"/></View>
  <Header value="References (any one is enough)" size="5"/>
  <View className="box"><Text name="references" value="$references"/></View>
  <Header value="Answer" size="5"/>
  <View className="box judged"><Text name="answer" value="$answer"/></View>
  <Choices name="label" toName="answer" choice="single-radio" showInline="true" required="true"
           requiredMessage="Choose a label with 1, 2 or 3, or skip this answer.">
    <Choice value="correct" hotkey="1" hint="It answers the question, in any wording"/>
    <Choice value="incorrect" hotkey="2" hint="Wrong, or too vague to use"/>
    <Choice value="refuse" hotkey="3" hint="It declines, and offers no answer"/>
  </Choices>
  <TextArea name="note" toName="answer" placeholder="Note (optional), then Enter" rows="1"
            maxSubmissions="1" editable="true"/>
  <View className="guidelines">
    <Header value="Guidelines" size="5"/>
    <HyperText name="guidelines" inline="true" selectionEnabled="false" value=GUIDELINES/>
  </View>
</View>
"""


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
    return str(own or resources.files(__package__).joinpath("guidelines.md").read_text("utf-8"))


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
    """The labelling form, with the study's guidelines below it."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    # Label Studio would read $name as a field of the task.
    html = markdown.render(guidelines(study)).replace("$", "&#36;")
    return _FORM.replace("GUIDELINES", quoteattr(html))
