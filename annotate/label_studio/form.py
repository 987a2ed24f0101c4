"""What annotators are asked: the Label Studio form of a study's task, and their guidelines."""

from collections.abc import Sequence
from itertools import chain, islice, repeat
from pathlib import Path

from jinja2 import Environment
from markdown_it import MarkdownIt

from annotate.label_studio import screen
from study import Criterion, Study, UserError, layout
from study.files import read_text

_FILES = Path(__file__).parent
_LETTERS = ("qwertyiop", "asdfghjkl", "zxcvbnm")  # The editor keeps u for itself.
_LONGEST_HEADING = 120


def label_config(study: Study) -> str:
    """The form. It shows the HTML in each task's `_form`, in which every text is escaped."""
    task = study.task
    keys = hotkeys(task.criteria)
    controls = [
        {
            "name": screen.of_unit(name, "{{idx}}" if each.level == "unit" else None),
            "criterion": each.name,
            "level": each.level,
            "flag": screen.flag(each.name),
            "heading": _heading(each),
            "options": list(zip(each.scale.options, keys[each.name], strict=True)),
        }
        for name, each in screen.controls(task).items()
    ]
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    templates = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # Label Studio would read $name as a field of the task.
    templates.filters["literal"] = lambda text: text.replace("$", "$\N{WORD JOINER}")
    form = templates.from_string(_FILES.joinpath("form.xml").read_text("utf-8")).render(
        style=layout.STYLE + _FILES.joinpath("form.css").read_text("utf-8"),
        judged=[*screen.data_keys(task).values()][-1],
        noun={"steps": "step", "sentences": "sentence"}.get(task.units or "", "item"),
        of_units=[each for each in controls if each["level"] == "unit"],
        of_answers=[each for each in controls if each["level"] == "answer"],
        # An XML parser turns a line break in an attribute into a space.
        guidelines=markdown.render(guidelines_of(study)).translate({36: "&#36;", 10: "&#10;"}),
    )
    return form.strip()


def hotkeys(criteria: Sequence[Criterion]) -> dict[str, list[str | None]]:
    """A row of the keyboard for each criterion. Options that are digits get those digits."""
    digits = {
        each.name: [option.name for option in each.scale.options if option.name in {*"0123456789"}]
        for each in criteria
    }
    numbered = next((x for x in criteria if x.scale.options[0].name in digits[x.name]), None)
    rows: list[Sequence[str]] = [digits[numbered.name] if numbered else "1234567890", *_LETTERS]
    rows += [[f"shift+{key}" for key in row] for row in _LETTERS]
    found = {}
    for each in sorted(criteria, key=lambda criterion: criterion is not numbered):
        keys: list[str] = []
        while rows and len(keys) < len(each.scale.options):
            keys += rows.pop(0)
        found[each.name] = list(islice(chain(keys, repeat(None)), len(each.scale.options)))
    return found


def _heading(criterion: Criterion) -> str:
    """Its name, and the question with which its rubric begins."""
    question, mark, _ = " ".join(criterion.rubric.split()).partition("?")
    asks = mark and len(question) <= _LONGEST_HEADING
    return f"{criterion.name}: {question}?" if asks else criterion.name


def guidelines_of(study: Study) -> str:
    """The study's guidelines, in Markdown."""
    parts = [part for each in study.task.criteria for part in _about(each) if part]
    if own := study.notes.get("annotate", "guidelines"):
        if len(study.versions().tasks) == 1:
            return str(own)
        # They may be older than the task, whose version the labels will name.
        return "\n\n".join([*parts, own])
    parts.append("Work alone, and use no chatbot. Skip only what you cannot judge.")
    return str(study.task.declaration.get("guidelines") or "\n\n".join(parts))


def _about(criterion: Criterion) -> list[str]:
    scale = criterion.scale
    meanings = [f"- **{each.name}**: {each.meaning}" for each in scale.options if each.meaning]
    return [f"**{criterion.name}** ({scale.described})", criterion.rubric, "\n".join(meanings)]


def set_guidelines(study: Study, path: Path | None) -> None:
    if path is None:
        return
    own = read_text(path, most=200_000)  # All of it goes into the form.
    if not own.strip():
        raise UserError(f"{path} is empty. Write the guidelines in it, or leave out --guidelines.")
    study.notes.put("annotate", "guidelines", own)
