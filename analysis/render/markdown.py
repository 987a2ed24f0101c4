"""The report as Markdown, with pipe tables."""

import re
from collections.abc import Iterator

from analysis.render.document import TITLE, Document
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
    blocks += [document.scope] if document.scope else []
    return "\n\n".join([*blocks, "## Methods", escape(document.methods)]) + "\n"


def _table(grid: Grid) -> Iterator[str]:
    yield f"## {escape(grid.title)}" + (f" ({grid.stamp})" if grid.stamp else "")
    if grid.lines:
        lines = [
            list(map(escape, grid.header)),
            ["---"] * len(grid.header),
            *([_cell(cell, line.minor) for cell in line.cells] for line in grid.lines),
        ]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if grid.notes:
        leads = {"": "", "*": "\\* "}
        yield "\n".join(
            f"- {leads.get(letter, f'({letter}) ')}{escape(note)}" for letter, note in grid.notes
        )


def _cell(cell: Box, minor: bool) -> str:
    text = escape(cell.text).replace("\\-", "-", cell.text.startswith("-"))
    if minor and text:
        return f"*{text}*"
    letters = ",".join(mark for mark in cell.marks if mark != "*")
    parts = (text + "\\*" * ("*" in cell.marks), cell.interval, letters and f"\\({letters})")
    return " ".join(filter(None, parts))
