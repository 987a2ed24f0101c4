"""Finds the header in rows of cells, below any title, and makes a table of what follows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import dropwhile, islice
from typing import NamedTuple, TypeAlias

from study.errors import UserError
from study.files import limits
from study.files.table import FileRow, FileTable, column_key
from study.files.values import shown
from study.progress import log

Lines: TypeAlias = Iterator[tuple[int, list[str]]]
HEADER_SEARCH_ROWS = 50


class Header(NamedTuple):
    known: int  # how many of its names were expected
    width: int
    number: int
    cells: list[str]


def first_rows(lines: Lines) -> list[tuple[int, list[str]]]:
    return list(islice((line for line in lines if "".join(line[1]).strip()), HEADER_SEARCH_ROWS))


def find_header(top: list[tuple[int, list[str]]], expected: Collection[str]) -> Header | None:
    """The first row with the most expected names, among those as wide as the table if several."""
    if not top:
        return None
    widths = [sum(1 for cell in cells if cell.strip()) for _, cells in top]
    usual = Counter(reversed(widths)).most_common(1)[0][0]
    candidates = [
        Header(len({column_key(c) for c in cells if len(c) < 200} & {*expected}), width, n, cells)
        for (n, cells), width in zip(top, widths, strict=True)
    ]
    return max(candidates, key=lambda header: (header.known, header.width >= usual))


def grid_table(name: str, lines: Callable[[], Lines], expected: Collection[str]) -> FileTable:
    top = first_rows(lines())
    header = find_header(top, expected)
    if header is None:
        raise UserError(f"{name} is empty. Check that it was saved or exported in full.")
    names = _column_names(name, header.cells, expected)
    named = max(index for index, cell in enumerate(header.cells, 1) if cell.strip())

    def width_of(number: int, cells: list[str]) -> str:
        return f"{name}, row {number} has {len(cells)} fields, but the header has {named}"

    body = [line for line in top if line[0] > header.number]
    if body and all(len(cells) < named for _, cells in body):
        raise UserError(f"{width_of(*body[0])}. Add the missing separator, or correct the header.")
    warned = False

    def rows() -> Iterator[FileRow]:
        nonlocal warned
        for number, cells in dropwhile(lambda line: line[0] <= header.number, lines()):
            # Files joined with `cat` repeat their header.
            if cells == header.cells or not any(map(str.strip, cells)):
                continue
            if len(cells) > len(names) and "".join(cells[len(names) :]).strip():
                raise UserError(
                    f"{width_of(number, cells)}; the last is {shown(cells[-1])}. Put double quotes "
                    "around a text that holds the separator, or give the column a name."
                )
            # Editors drop empty cells at a row's end, but a lost separator looks just the same.
            if len(cells) < named and not warned:
                warned = True
                log.warning(f"{width_of(number, cells)}. Such rows' last cells count as missing.")
            yield FileRow(number, dict(zip(names, cells, strict=False)))

    return FileTable(name, names[:named], rows)


def _column_names(name: str, cells: list[str], expected: Collection[str]) -> list[str]:
    if len(cells) > limits.MAX_COLUMNS:
        raise UserError(
            f"{name} has more than the limit of {limits.MAX_COLUMNS:,} columns. "
            "Save only those that you need."
        )
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        column = cell.strip()
        if column in names and column_key(column) in expected:
            raise UserError(f"{name} has two columns named {column!r}. Rename or delete one.")
        names[column if column and column not in names else f"column {position}"] = None
    return list(names)
