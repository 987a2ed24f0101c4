"""The report as Markdown, with pipe tables."""

import re
from collections.abc import Iterator
from dataclasses import replace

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
    for title, items in (("Findings", document.findings), ("Warnings", document.warnings)):
        if items:
            blocks += [f"## {title}", "\n".join(f"- {escape(item)}" for item in items)]
    for grid in document.grids:
        blocks += _table(grid)
    if document.scope:
        blocks.append(document.scope)
    return "\n\n".join([*blocks, "## Methods", escape(document.methods)]) + "\n"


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
