"""The report as Markdown, with pipe tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.prose.wording import COMMAND
from analysis.render.document import TITLE, Document
from analysis.render.fitting import flat
from analysis.render.grid import Box, Grid
from analysis.render.terminal import printable

# Markup, and what GitHub and Streamlit would turn into a link, a formula or an emoji.
_ACTIVE = re.compile(r"[\\`*\[\]<>|&~$#@!]|(?<!\w)_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=>]")
_LIST_START = re.compile(r"^(\d+)([.)])(?= )")


def escape(text: str) -> str:
    r"""
    >>> print(escape("a|b <i> len_words _c_"))
    a\|b \<i\> len_words \_c\_
    """
    line = printable(" ".join(text.split()))
    return _LIST_START.sub(r"\1\\\2", _ACTIVE.sub(r"\\\g<0>", line))


def markdown(document: Document) -> str:
    blocks = [f"# {TITLE}", escape(document.facts) + "."]
    if document.stamp:
        blocks.append(f"> **These figures rest on {document.stamp}.**")
    blocks.append(_list(document.lead))
    blocks += [block for grid in document.ranking for block in _table(grid)]
    for title, items in (("Warnings", document.warnings), ("Findings", document.findings)):
        if items:
            blocks += [f"## {title}", _list(items)]
    blocks += [block for grid in document.grids for block in _table(grid)]
    if document.notes:
        blocks += ["## Notes", "\n".join(f"- {escape(note)}" for note in document.notes)]
    if document.key:
        blocks += ["## Key", _list(document.key)]
    return "\n\n".join([*blocks, "## Methods", escape(document.methods)]) + "\n"


def prose(text: str) -> str:
    """Text in which only `commands` are markup."""
    parts = COMMAND.split(" ".join(text.split()))
    return "".join(f"`{printable(x)}`" if at % 2 else _spaced(x) for at, x in enumerate(parts))


def _spaced(words: str) -> str:
    return re.sub(r"\S(.*\S)?", lambda match: escape(match[0]), words)


def _list(items: Sequence[str]) -> str:
    return "\n".join(f"- {prose(item)}" for item in items)


def _table(grid: Grid) -> Iterator[str]:
    yield f"## {escape(grid.caption)}"
    if grid.lines:
        body = ([_box(box, line.minor) for box in line.boxes] for line in grid.lines)
        lines = [list(map(escape, grid.header)), ["---"] * len(grid.header), *body]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if grid.notes:
        leads = {"": "", "*": "\\* "}
        notes = (leads.get(letter, f"({letter}) ") + escape(note) for letter, note in grid.notes)
        yield "\n".join(f"- {note}" for note in notes)


def _box(box: Box, minor: bool) -> str:
    text = re.sub(r"^\\-", "-", escape(box.text))
    if minor and text:
        return f"*{text}*"
    return flat(replace(box, text=text), escape="\\")
