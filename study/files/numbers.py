"""Reads a column of numbers or of times, whose other cells settle what one cell leaves open."""

import math
import re
import unicodedata
import warnings
from datetime import UTC, datetime, timedelta
from functools import cached_property

import pandas as pd

from study.errors import UserError
from study.files.table import FileTable
from study.files.values import CellError, CellValue, as_moment, as_name, as_text, shown

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\u2013", "\u2014"}
_ORDINARY = re.compile(r"-?[0-9]{1,99}(\.([0-9]{1,2}|[0-9]{4,99}))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234: one and a bit, or over a thousand
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)(\{mark}\d*)?(e[+-]?\d+)?(?<=[\d.,])"
    )
    for mark, group in (".,", ",.")
}
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_CLOCK = re.compile(r"\d+:[\d:.,]+\s*([ap]\.?m)?", re.I)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# By a number's digits before the decimal mark: what it counts from, and in what.
_COUNTS = {
    5: (_SPREADSHEET_EPOCH, timedelta(days=1)),
    10: (_UNIX_EPOCH, timedelta(seconds=1)),
    13: (_UNIX_EPOCH, timedelta(milliseconds=1)),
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


class TimeColumn:
    """Turns a cell into a moment, in UTC unless it says otherwise, or into None if it is blank.

    Unless `day_first` is given, the column's other cells settle `3/4/2026`.
    """

    def __init__(self, table: FileTable, column: str | None, day_first: bool | None = None) -> None:
        self._table, self._column, self._stated = table, column, day_first

    def __call__(self, cell: CellValue) -> datetime | None:
        text = as_name(cell)
        if text.lower() in MISSING or text == "NaT":
            return None
        if moment := _unambiguous(text):
            return moment
        if text not in self._written:
            raise CellError(
                f"{shown(text)} is no date and time that can be read. Write it like "
                "2026-03-14 09:00, or rename the column if it means something else."
            )
        if (date := _DAY_AND_MONTH.search(text)) and int(date[1]) != int(date[3]):
            self._check_order(text, int(date[3] if self._day_first else date[1]))
        return self._written[text]

    def _check_order(self, text: str, month: int) -> None:
        if self._day_first is None:
            raise CellError(
                f"{shown(text)} may have its day or its month first, and the column does not "
                "settle which. Add --day-first or --month-first."
            )
        if month > 12:
            first = "day" if self._day_first else "month"
            raise CellError(
                f"{shown(text)} is no date with the {first} first, which is the order of this "
                "column. Write all of its dates in one order."
            )

    @cached_property
    def _texts(self) -> list[str]:
        """The column's distinct texts that are neither ISO times nor numbers."""
        texts = (self._table.read(row, self._column, as_name) for row in self._table.rows())
        return [text for text in dict.fromkeys(texts) if not _unambiguous(text)]

    @cached_property
    def _day_first(self) -> bool | None:
        if self._stated is not None:
            return self._stated
        dates = [date for date in map(_DAY_AND_MONTH.search, self._texts) if date]
        for date in dates:
            if max(int(date[1]), int(date[3])) > 12:
                return int(date[1]) > 12
        return True if dates and all(date[2] == "." for date in dates) else None

    @cached_property
    def _written(self) -> dict[str, datetime]:
        # A parser would complete a bare time, or a day without its year, with today's.
        texts = [x for x in self._texts if len(re.findall(r"\d+|[^\W\d]+", _CLOCK.sub("", x))) > 2]
        plain = list(map(self._for_pandas, texts))
        with warnings.catch_warnings(action="ignore"):
            moments = pd.to_datetime(plain, format="mixed", utc=True, errors="coerce")
        pairs = zip(texts, moments, strict=True)
        return {text: x.to_pydatetime(warn=False) for text, x in pairs if x.year > 1970}

    def _for_pandas(self, text: str) -> str:
        """The text with its month first and no GMT, since pandas misreads 2026/3/4 and GMT+1."""
        text = _DAY_AND_MONTH.sub(r"\3/\1/\4" if self._day_first else r"\1/\3/\4", text)
        return re.sub(r"(GMT|UTC)(?=[+-])", "", text)


def _unambiguous(text: str) -> datetime | None:
    """An ISO time, a spreadsheet's serial number, or a Unix time."""
    number = re.fullmatch(r"([0-9]+)([.,][0-9]+)?", text)
    if number and len(number[1]) in _COUNTS:
        epoch, unit = _COUNTS[len(number[1])]
        milliseconds = unit / timedelta(milliseconds=1) * float(text.replace(",", "."))
        return epoch + timedelta(milliseconds=round(milliseconds))
    return as_moment(text)
