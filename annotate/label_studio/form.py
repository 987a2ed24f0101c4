"""The Label Studio form of a study's task."""

from collections.abc import Sequence
from itertools import chain, repeat
from pathlib import Path

from jinja2 import Environment
from markdown_it import MarkdownIt

from annotate.label_studio import screen
from annotate.label_studio.guidelines import guidelines_of
from study import Criterion, Study

_FILES = Path(__file__).parent
_LETTERS = ("qwertyiop", "asdfghjkl", "zxcvbnm")  # The editor keeps u for itself.
_LONGEST_HEADING = 120


def label_config(study: Study) -> str:
    """Texts go only in tags that show markup as typed."""
    task = study.task
    titles = dict(task.fields)
    if "references" in task.needs:
        titles["references"] += " (any one is enough)"
    fields = [{"key": key, "title": titles[name]} for name, key in screen.data_keys(task).items()]
    sides = 2 if task.paired else 1
    keys = hotkeys(task.criteria)
    controls = [
        {
            "name": name,
            "heading": _heading(each),
            "reminder": f"Choose a label for {each.name}, or skip this answer.",
            "options": list(zip(each.scale.options, keys[each.name], strict=True)),
        }
        for name, each in screen.controls(task).items()
    ]
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    templates = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # Label Studio would read $name as a field of the task.
    templates.filters["literal"] = lambda text: text.replace("$", "$\N{WORD JOINER}")
    form = templates.from_string(_FILES.joinpath("form.xml").read_text("utf-8")).render(
        style=_FILES.joinpath("form.css").read_text("utf-8"),
        beside="context" in task.fields and not task.paired,
        given=fields[:-sides],
        judged=[each | {"kind": "judged"} for each in fields[-sides:]],
        controls=controls,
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
        given = chain(keys, repeat(None))
        found[each.name] = [next(given) for _ in each.scale.options]
    return found


def _heading(criterion: Criterion) -> str:
    """Its name, and the question with which its rubric begins."""
    question, mark, _ = " ".join(criterion.rubric.split()).partition("?")
    asks = mark and len(question) <= _LONGEST_HEADING
    return f"{criterion.name}: {question}?" if asks else criterion.name
