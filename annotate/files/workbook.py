"""Lay out one annotator's sheet as an .xlsx workbook, with drop-downs and the guidelines."""

import re
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs

from study.files.writing import is_formula, text_sheet

_CELL_LIMIT = 32_000  # Excel refuses a longer text.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The prefix keeps =1+1 text when someone edits the cell.
_STYLE = {"text_wrap": True, "valign": "top", "quote_prefix": True}
_MENU_LIMIT = 255  # The longest list, and the longest message, that a drop-down can hold.


def write_workbook(
    path: Path,
    widths: dict[str, int],
    rows: list[list[str]],
    menus: dict[str, list[str]],
    guidelines: str,
) -> None:
    """Write a sheet. `widths` names its columns, and `menus` has the label columns' choices."""
    with path.open("wb") as file, Workbook(file) as book:
        page = text_sheet(book, "labels")
        page.freeze_panes(1, 0)
        for at, (name, width) in enumerate(widths.items()):
            style = _STYLE
            if name in menus:
                style = _STYLE | {"bg_color": "#FFF8DC"}
                page.data_validation(1, at, len(rows), at, _menu(book, at, menus[name]))
            page.set_column(at, at, width)
            page.write(0, at, name, book.add_format(style | {"bold": True}))
            page.write_column(1, at, [_cell(row[at]) for row in rows], book.add_format(style))

        page = text_sheet(book, "guidelines")
        page.set_column(0, 0, 140)
        page.write_column(0, 0, map(_cell, _plain_lines(guidelines)), book.add_format(_STYLE))


def _menu(book: Workbook, column: int, options: list[str]) -> dict[str, object]:
    choices = list(dict.fromkeys([*options, "skip"]))
    error = f"Choose one of: {', '.join(choices)}."
    source: object = choices
    # A list that is written into the rule is split at commas, and read as formulas.
    if len(error) > _MENU_LIMIT or any(re.search('[,"]', x) or is_formula(x) for x in choices):
        page = book.get_worksheet_by_name("choices") or text_sheet(book, "choices")
        page.write_column(0, column, choices)
        page.hide()
        source = f"=choices!{xl_range_abs(0, column, len(choices) - 1, column)}"
    return {"validate": "list", "source": source, "error_message": error[:_MENU_LIMIT]}


def _plain_lines(markdown: str) -> list[str]:
    paragraphs = [re.sub(r"\n(?![-|*#\d])", " ", text) for text in markdown.split("\n\n")]
    lines = [line.replace("**", "") for text in paragraphs for line in (*text.splitlines(), "")]
    return [line.strip("| ") for line in lines if not line.startswith("|--")]


def _cell(text: str) -> str:
    if len(text) > _CELL_LIMIT:
        text = f"{text[:_CELL_LIMIT]} [cut here: too long for a cell]"
    return _NOT_XML.sub("\ufffd", text)
