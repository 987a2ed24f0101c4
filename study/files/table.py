"""A table as read from any format: a header, and numbered rows that can be walked repeatedly."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from types import NoneType
from typing import Any, NamedTuple, TypeVar

from study.errors import UserError
from study.files.values import CellError, CellValue, Number, shown, unfolded
from study.progress import log
from study.recurring import once_each

Parsed = TypeVar("Parsed")
_INDEX = re.compile(r"\[(-?[0-9]+)\]")


def column_key(name: str) -> str:
    """A name without case, spaces and punctuation: `Gold answers` is `goldanswers`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def name_words(name: str) -> str:
    """`finalLabel` and `GPT4_label` as `final label` and `gpt 4 label`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))


class FileRow(NamedTuple):
    """Cells by column name. `number` is the row that an editor or spreadsheet shows."""

    number: int
    cells: dict[str, CellValue]

    def get(self, column: str | None) -> CellValue:
        """The cell, or None where the row has none.

        `doc.question` looks inside the cell `doc`, and `choices.0` or `choices[-1]` inside a list.
        """
        if column is None:
            return None
        if column in self.cells:
            return self.cells[column]
        cell: CellValue = self.cells
        path = _INDEX.sub(r".\1", column)
        while path and cell is not None:
            cell, path = _inside(unfolded(cell), path)
        return cell


Rows = Sequence[FileRow]


def cells_in(rows: Rows, column: str | None) -> list[CellValue]:
    if column is None:
        return [None] * len(rows)
    try:
        return [row.cells[column] for row in rows]
    except KeyError:
        return [row.get(column) for row in rows]


def _inside(cell: CellValue, path: str) -> tuple[CellValue, str]:
    """What the start of a path names, and the rest of the path. A key may hold dots itself."""
    if isinstance(cell, dict):
        key = path
        while key not in cell and "." in key:
            key = key.rpartition(".")[0]
        return cell.get(key), path[len(key) + 1 :]
    index, _, rest = path.partition(".")
    if isinstance(cell, list) and re.fullmatch(r"-?[0-9]{1,9}", index):
        return cell[int(index)] if -len(cell) <= int(index) < len(cell) else None, rest
    return None, rest


@dataclass(frozen=True)
class FileTable:
    name: str
    header: list[str]
    rows: Callable[[], Iterator[FileRow]]  # each call streams the file from its start
    unit: str = "row"  # what `FileRow.number` counts: row, line or record
    nested: list[str] = field(default_factory=list)  # dotted names of the keys inside objects
    outer: dict[str, CellValue] = field(default_factory=dict)  # the JSON keys around the records
    # A workbook's format for a cell, where that shows it otherwise than it is read.
    number_format: Callable[[FileRow, str], str | None] | None = None

    def has(self, *names: str) -> bool:
        """Whether any of these is in the header, whatever its case and spacing."""
        return bool({*map(column_key, names)} & {*map(column_key, self.header)})

    def head(self, count: int = 200) -> Iterator[FileRow]:
        """The first rows, by which to tell what a column holds."""
        return islice(self.rows(), count)

    def warn_of(self, count: int, what: str) -> None:
        """Warn unless the count, which takes the place of `{}`, is 0."""
        if count:
            log.warning(f"{self.name}: {what.replace('{}', f'{count:,}')}.")

    def where(self, row: FileRow, column: str | None = None) -> str:
        place = f"{self.name}, {self.unit} {row.number}"
        return place if column is None else f"{place}, column {column!r}"

    def read(
        self, row: FileRow, column: str | None, parse: Callable[[CellValue], Parsed]
    ) -> Parsed:
        """Parse one cell. A `CellError` becomes a `UserError` that names the row and column."""
        try:
            return parse(row.get(column))
        except CellError as error:
            raise UserError(f"{self.where(row, column)}: {error}") from None

    def read_each(
        self, rows: Rows, column: str | None, parse: Callable[[CellValue], Parsed]
    ) -> list[Parsed]:
        """`read` for many rows. A text that recurs is parsed once."""
        cells: list[Any] = cells_in(rows, column)
        with suppress(CellError):  # Then the rows are read one by one, to name the first at fault.
            if {*map(type, cells)} <= {str, Number, NoneType}:
                return once_each(parse, cells)
        return [self.read(row, column, parse) for row in rows]

    def column(self, name: str) -> str:
        """The column that the user means by `name`, whatever its case and spacing."""
        columns = [*self.header, *self.nested]
        if name in columns:
            return name
        found = [column for column in columns if column_key(column) == column_key(name)]
        if not found and self._reaches_inside(name):
            return name
        if len(found) != 1:
            problem = "several columns like" if found else "no column"
            raise UserError(
                f"{self.name} has {problem} {name!r}. Choose among: {reprs(found or columns)}."
            )
        return found[0]

    def _reaches_inside(self, path: str) -> bool:
        inside = any(path.startswith((f"{name}.", f"{name}[")) for name in self.header)
        return inside and any(row.get(path) is not None for row in self.rows())


def reprs(names: Iterable[str], most: int = 30) -> str:
    """A file's names for a message, each as `shown` gives it."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(shown(name) for name in names[:most]) + more
