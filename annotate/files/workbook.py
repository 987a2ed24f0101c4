"""Lay out one annotator's sheet as an .xlsx workbook, with a drop-down and the guidelines."""

import re
from pathlib import Path

from xlsxwriter import Workbook

from study import GRADES
from study.files.formulas import TEXT_STAYS_TEXT

_CELL_LIMIT = 32_000  # Excel refuses a longer text.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The prefix keeps =1+1 text when someone edits the cell.
_STYLE = {"text_wrap": True, "valign": "top", "quote_prefix": True}
_CHOICES = [*GRADES, "skip"]


def write_workbook(
    path: Path, widths: dict[str, int], rows: list[list[str]], guidelines: str
) -> None:
    """`widths` names the columns, of which one is the label."""
    with path.open("wb") as file, Workbook(file, TEXT_STAYS_TEXT) as book:
        page = book.add_worksheet("labels")
        page.freeze_panes(1, 0)
        for at, (name, width) in enumerate(widths.items()):
            style = _STYLE
            if name == "label":
                style = _STYLE | {"bg_color": "#FFF8DC"}
                error = f"Choose one of: {', '.join(_CHOICES)}."
                menu = {"validate": "list", "source": _CHOICES, "error_message": error}
                page.data_validation(1, at, len(rows), at, menu)
            page.set_column(at, at, width)
            page.write(0, at, name, book.add_format(style | {"bold": True}))
            page.write_column(1, at, [_cell(row[at]) for row in rows], book.add_format(style))

        page = book.add_worksheet("guidelines")
        page.set_column(0, 0, 140)
        page.write_column(0, 0, map(_cell, _plain_lines(guidelines)), book.add_format(_STYLE))


def _plain_lines(markdown: str) -> list[str]:
    paragraphs = [re.sub(r"\n(?![-|*#\d])", " ", text) for text in markdown.split("\n\n")]
    lines = [line.replace("**", "") for text in paragraphs for line in (*text.splitlines(), "")]
    return [line.strip("| ") for line in lines if not line.startswith("|--")]


def _cell(text: str) -> str:
    if len(text) > _CELL_LIMIT:
        text = f"{text[:_CELL_LIMIT]} [cut here: too long for a cell]"
    return _NOT_XML.sub("\ufffd", text)
