"""Reads a column of dates and times, as programs and spreadsheets write them."""

import re
import warnings
from datetime import UTC, datetime, timedelta
from functools import cached_property

import pandas as pd

from study.files.numbers import MISSING
from study.files.table import FileTable
from study.files.values import CellError, CellValue, as_moment, as_name, shown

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
