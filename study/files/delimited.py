"""Reads CSV and TSV, whichever separator the header shows."""

import csv
import io
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from study.errors import UserError
from study.files import limits
from study.files.headers import Lines, find_header, first_rows, grid_table
from study.files.streams import BLOCK, bounded_lines, open_text
from study.files.table import FileTable
from study.files.writing import restored
from study.progress import log

_SEPARATORS = ",\t;|"
# Columns that mark a table as one that labelaudit wrote. In any other, an apostrophe is text.
_OWN_TABLES = (
    {"id", "system", "dataset", "question_id"},
    {"id", "labeler", "verdict", "score"},
    {"id", "detector", "score"},
    {"id", "arm", "cell", "weight"},
    {"id", "annotator", "label", "source", "role"},
    {"item_id", "note", "annotator"},
)


def read_delimited(path: Path, encoding: str, expected: Collection[str]) -> FileTable:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_FIELD_CHARACTERS))
    with open_text(path, encoding, newline="") as stream:
        start = stream.read(BLOCK)
    dialect = _dialect(start, expected)
    # Whatever gave the file Windows line ends did the same to the breaks inside its texts.
    newline = None if "\r" in start.partition("\n")[0] else ""
    lines = partial(_lines, path, encoding, newline, dialect)
    plain_lines = partial(_lines, path, encoding, newline, dialect | {"quoting": csv.QUOTE_NONE})
    if dialect["delimiter"] == "\t" and _is_unquoted(lines(), plain_lines()):
        log.warning(
            f"The double quotes in {path.name} do not enclose its fields, so all are kept as text."
        )
        lines = plain_lines
    header = find_header(first_rows(lines()), expected)
    if header and any(columns <= {*header.cells} for columns in _OWN_TABLES):
        return grid_table(path.name, lambda: _restored(lines()), expected)
    return grid_table(path.name, lines, expected)


def _restored(lines: Lines) -> Lines:
    """The lines without the apostrophes that kept a spreadsheet from running texts as formulas."""
    return ((at, [restored(x) if "'" in x else x for x in cells]) for at, cells in lines)


def _dialect(start: str, expected: Collection[str]) -> dict[str, Any]:
    headers = {}
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(start, newline=None), delimiter=separator)
        if header := find_header(first_rows(enumerate(reader, 1)), expected):
            headers[separator] = header
    if not headers:
        return {"delimiter": ","}
    separator = max(headers, key=lambda s: (headers[s].known, -headers[s].number, headers[s].width))
    padded = all(cell.startswith(" ") for cell in headers[separator].cells[1:])
    return {"delimiter": separator, "skipinitialspace": padded}


def _is_unquoted(lines: Lines, plain_lines: Lines) -> bool:
    """Whether a TSV file was written with no quoting, so that a quote is an ordinary letter."""
    try:
        joined = any("\n" in cell and "\t" in cell for _, cells in lines for cell in cells)
    except UserError:
        return True
    # Two stray quotes can pair up and join the rows between them.
    return joined and len({len(cells) for _, cells in plain_lines if cells}) == 1


def _lines(path: Path, encoding: str, newline: str | None, dialect: dict[str, Any]) -> Lines:
    number = 0
    with open_text(path, encoding, newline) as stream:
        # Strict, because otherwise a quote that is never closed swallows the rows after it.
        reader = csv.reader(bounded_lines(stream, path.name), strict=True, **dialect)
        try:
            for number, cells in enumerate(reader, 1):
                yield number, cells
        except csv.Error as error:
            problem = (
                f"a field is longer than the limit of {limits.MAX_FIELD_CHARACTERS:,} characters, "
                "or a quote is never closed. Shorten the field, or close the quote."
                if "field limit" in str(error)
                else "a double quote is out of place or never closed. Put quotes around the whole "
                'field, and write a quote inside it twice ("").'
            )
            raise UserError(f"{path.name}, row {number + 1}: {problem}") from None
