"""Lay out one annotator's sheet as an .xlsx workbook, with a drop-down and the guidelines."""

import re
from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from study import GRADES

_CELL_LIMIT = 32_000  # Excel refuses a longer text.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_workbook(
    path: Path, widths: dict[str, int], rows: list[list[str]], guidelines: str
) -> None:
    """`widths` names the columns, of which the fifth is the label."""
    book = Workbook()
    book.remove(book.worksheets[0])
    page = book.create_sheet("labels")
    _fill(page, [list(widths), *rows], list(widths.values()))
    page.freeze_panes = "A2"
    for cell in page[1]:
        cell.font = Font(bold=True)
    for cell in page["E"]:
        cell.fill = PatternFill("solid", fgColor="FFF8DC")
    choices = ",".join([*GRADES, "skip"])
    menu = DataValidation(type="list", formula1=f'"{choices}"', allow_blank=True)
    menu.showErrorMessage, menu.error = True, f"Choose one of: {choices.replace(',', ', ')}."
    menu.add(f"E2:E{len(rows) + 1}")
    page.add_data_validation(menu)

    page = book.create_sheet("guidelines")
    paragraphs = [re.sub(r"\n(?![-|*#\d])", " ", text) for text in guidelines.split("\n\n")]
    lines = [line.replace("**", "") for text in paragraphs for line in (*text.splitlines(), "")]
    _fill(page, [[line.strip("| ")] for line in lines if not line.startswith("|--")], [140])
    book.save(path)


def _fill(page: Worksheet, rows: list[list[str]], widths: list[int]) -> None:

    wrapped = Alignment(wrap_text=True, vertical="top")
    for letter, width in zip("ABCDEFG", widths, strict=False):
        page.column_dimensions[letter].width = width
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if len(text) > _CELL_LIMIT:
                text = f"{text[:_CELL_LIMIT]} [cut here: too long for a cell]"
            cell = page.cell(number, column, _NOT_XML.sub("\ufffd", text) or None)
            cell.alignment = wrapped
            if text:
                # The type keeps =1+1 text in the file, and the prefix when someone edits the cell.
                cell.data_type, cell.quotePrefix = "s", True
