"""Keep a spreadsheet from running users' text as a formula."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]| *[\t\r]")

TEXT_STAYS_TEXT = {"strings_to_formulas": False, "strings_to_urls": False}
"""XlsxWriter's options for a workbook, whose cells have a type and so need no apostrophe."""


def is_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None


def defused(text: str) -> str:
    """A CSV cell, with an apostrophe before it if a spreadsheet would run it."""
    return f"'{text}" if is_formula(text) else text
