"""Keeps a spreadsheet from running users' text as a formula."""

import re
from typing import Any

_STARTS = "\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]| *[\t\r]"
_FORMULA = re.compile(_STARTS)
_BEHIND_APOSTROPHES = re.compile(f"'*(?:{_STARTS})")


def is_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None


def defused(text: str) -> str:
    """A CSV cell, with an apostrophe before it if a spreadsheet would run it.

    A text that looks defused already gets one more, so that `restored` is exact.
    """
    return f"'{text}" if _BEHIND_APOSTROPHES.match(text) else text


def restored(cell: str) -> str:
    """The text that `defused` made this cell of."""
    return cell[1:] if cell.startswith("'") and _BEHIND_APOSTROPHES.match(cell) else cell


def text_sheet(book: Any, name: str) -> Any:
    """A new sheet of an XlsxWriter workbook, on which every text is stored as a text."""
    sheet = book.add_worksheet(name)
    sheet.add_write_handler(str, _write_text)
    return sheet


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Write a cell as text. XlsxWriter would take {=A1} for a formula, and <r>..</r> for XML."""
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(row, column, "<", "r", text[2:], *filter(None, [style]))
    return (sheet.write_string if text else sheet.write_blank)(row, column, text, style)
