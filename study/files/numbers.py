"""Reads a column of numbers, written with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from functools import cached_property

from study.errors import UserError
from study.files.table import FileTable
from study.files.values import CellError, CellValue, as_text, shown

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\u2013", "\u2014"}
_ORDINARY = re.compile(r"-?[0-9]{1,99}(\.([0-9]{1,2}|[0-9]{4,99}))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234: one and a bit, or over a thousand
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)(\{mark}\d*)?(e[+-]?\d+)?(?<=[\d.,])"
    )
    for mark, group in (".,", ",.")
}


class NumberColumn:
    """Turns a cell into a number, or None if blank. The column's other cells settle `1,234`."""

    def __init__(self, table: FileTable, column: str, decimal: str | None = None) -> None:
        if decimal not in (None, ".", ","):
            raise UserError(f"--decimal {decimal!r} is no decimal mark. Pass '.' or ','.")
        self._table, self._column, self._stated = table, column, decimal

    def __call__(self, cell: CellValue) -> float | None:
        if self._stated != "," and isinstance(cell, str) and _ORDINARY.fullmatch(cell):
            return float(cell)
        text = _plain(cell)
        if text in MISSING:
            return None
        digits = text.removesuffix("%").strip()
        mark = self._stated or self._mark(digits)
        try:
            if not _NUMBER[mark].fullmatch(digits):
                raise ValueError(digits)
            number = float(re.sub(rf"[^\de+\-{mark}]", "", digits).replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise CellError(f"{shown(cell)} is not a finite number. Correct or empty the cell.")
        return number if digits == text else number / 100

    def _mark(self, digits: str) -> str:
        either = _EITHER.fullmatch(digits)
        if not either:
            return _evident_mark(digits) or "."
        if self._column_mark is None and either[1] == ",":
            raise CellError(
                f"the comma in {digits!r} may mark decimals or thousands. "
                "Add --decimal , for decimals, or --decimal . for thousands."
            )
        return self._column_mark or "."

    @cached_property
    def _column_mark(self) -> str | None:
        cells = (row.get(self._column) for row in self._table.rows())
        texts = (_plain(cell).rstrip("% ") for cell in cells if isinstance(cell, str))
        return next(filter(None, map(_evident_mark, texts)), None)


def _plain(cell: CellValue) -> str:
    return unicodedata.normalize("NFKC", as_text(cell)).strip().lower().replace("\u2212", "-")


def _evident_mark(digits: str) -> str | None:
    marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(digits)]
    return marks[0] if len(marks) == 1 else None
