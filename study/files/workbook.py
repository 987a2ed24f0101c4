"""Reads the sheet of an .xlsx workbook that holds the table."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast
from xml.etree.ElementTree import iterparse

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from study.errors import UserError
from study.files.headers import Lines, find_header, first_rows, grid_table
from study.files.streams import open_bytes
from study.files.table import FileTable, reprs
from study.files.values import as_cell

_ESCAPED = re.compile("_x([0-9A-Fa-f]{4})_")
"""How a workbook stores a control character, and the underscore of a text that looks like this."""


class XlsxReader(ExcelReader):
    """openpyxl drops the escape that tells the text `_x000D_` from a carriage return."""

    def read_strings(self) -> None:
        package: Any = self.package
        if part := package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        text: Any = Text.from_tree(cast("Any", node))
                        self.shared_strings.append(text.content)
                        node.clear()


def read_workbook(path: Path, sheet: str | None, expected: Collection[str]) -> FileTable:
    with _open(path, computed=False) as book:
        titles = {page.title: page.sheet_state == "visible" for page in book.worksheets}
    if sheet is None:
        sheet = _choose_sheet(path, [title for title in titles if titles[title]], expected)
    elif sheet not in titles:
        raise UserError(f"{path.name} has no sheet {sheet!r}. Choose among: {reprs(titles)}.")
    otherwise: dict[tuple[int, int], str] = {}
    table = grid_table(path.name, partial(_lines, path, sheet, otherwise), expected)
    places = {name: place for place, name in enumerate(table.header)}
    return replace(
        table, number_format=lambda row, name: otherwise.get((row.number, places.get(name, -1)))
    )


def _choose_sheet(path: Path, titles: list[str], expected: Collection[str]) -> str:
    if len(titles) == 1:
        return titles[0]
    headers = {x: find_header(first_rows(_lines(path, x, {})), expected) for x in titles}
    known = {title: header.known if header else -1 for title, header in headers.items()}
    best = [title for title in titles if known[title] == max(known.values())]
    if len(best) != 1:
        raise UserError(
            f"{path.name} has several sheets that could be the table: {reprs(best)}. "
            "Choose one with --sheet NAME."
        )
    return best[0]


@contextmanager
def _open(path: Path, computed: bool) -> Iterator[Any]:
    with open_bytes(path) as stream:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which are of no use here
                reader = XlsxReader(stream, read_only=True, data_only=computed)
                reader.read()
            with closing(reader.wb):
                yield reader.wb
        except (LookupError, TypeError, ValueError) as error:  # how openpyxl meets a damaged part
            raise UserError(
                f"{path.name} is a damaged workbook ({error}). Save it again, or as CSV."
            ) from None


def _cells(path: Path, sheet: str, computed: bool) -> Iterator[tuple[int, Any]]:
    with _open(path, computed) as book:
        book[sheet].reset_dimensions()  # some writers state a size that leaves rows out
        yield from enumerate(book[sheet].iter_rows(), 1)


def _lines(path: Path, sheet: str, otherwise: dict[tuple[int, int], str]) -> Lines:
    """A sheet's rows as texts. `otherwise` gets the format of each cell that is shown otherwise."""
    results = _cells(path, sheet, computed=True)  # not opened unless a formula turns up
    width = 0
    for number, cells in _cells(path, sheet, computed=False):
        if any(cell.data_type == "f" for cell in cells):
            computed = next(row for at, row in results if at == number)
            # pandas saves the answer "=1+1" as a formula with no result: keep what was typed.
            cells = [
                typed if result.value is None and result.data_type != "str" else result
                for typed, result in zip(cells, computed, strict=True)
            ]
        texts = [_text(cell) for cell in cells]
        for place, (cell, text) in enumerate(zip(cells, texts, strict=True)):
            if text and _is_shown_otherwise(cell):
                otherwise[number, place] = cell.number_format
        width = max(width, len(texts))
        yield number, texts + [""] * (width - len(texts))


def _is_shown_otherwise(cell: Any) -> bool:
    """Whether a spreadsheet has made a date, a percentage or an amount of what was typed."""
    plain = re.fullmatch(r"General|@|0+(\.0+)?|yyyy-mm-dd", cell.number_format or "General")
    return not (plain or isinstance(cell.value, str | bool))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    zeros = re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format or "")
    if zeros and isinstance(value, int | float):
        # 007 and 3.10 are stored as 7 and 3.1, with a format that shows them as typed.
        displayed = f"{value:0{len(zeros[0])}.{len(zeros[2] or '')}f}"
        if float(displayed) == value:
            return displayed
    return str(as_cell(value))
