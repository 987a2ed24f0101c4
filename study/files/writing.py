"""Writes a table as CSV, JSONL, Parquet or .xlsx, with no text that a spreadsheet would run."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from study.errors import UserError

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


def as_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, in which a text that a spreadsheet would run has an apostrophe before it."""
    lines: list[str] = []
    # The writer quotes a lone carriage return only if its own line ending has one. The file gets
    # Unix line ends all the same: under Windows', a reader changes the breaks inside texts too.
    writer = csv.writer(SimpleNamespace(write=lambda line: lines.append(line[:-2] + "\n")))
    for row in (table.columns, *python_rows(table)):
        writer.writerow([defused(cell) if isinstance(cell, str) else cell for cell in row])
    return "".join(lines).encode()


def save_table(table: pd.DataFrame, file: Path) -> None:
    """Write a table in the format of the file's ending."""
    writers: dict[str, Callable[[], object]] = {
        ".csv": lambda: file.write_bytes(as_csv(table)),
        ".jsonl": lambda: _save_lines(table, file),
        ".parquet": lambda: _one_type_a_column(table).to_parquet(file, index=False),
        ".xlsx": lambda: _save_workbook(table, file),
    }
    if file.suffix.lower() not in writers:
        raise UserError(f"Cannot tell the format of {file}. End it in one of {', '.join(writers)}.")
    try:
        writers[file.suffix.lower()]()
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error}. Choose another path.") from error


def python_rows(table: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """The table's rows as Python's own values, with None for what is missing."""
    yield from table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)


def _save_lines(table: pd.DataFrame, file: Path) -> None:
    """Write JSONL with exact numbers, which pandas' own writer would round to 15 decimals."""
    encode, names = json.JSONEncoder(ensure_ascii=False).encode, list(table.columns)
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(
            f"{encode(dict(zip(names, row, strict=True)))}\n" for row in python_rows(table)
        )


def _one_type_a_column(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each column that mixes classes and grades as text, which Parquet needs."""
    mixed = [name for name in table if pd.api.types.infer_dtype(table[name]).startswith("mixed")]
    return table.astype(dict.fromkeys(mixed, "string"))


def _save_workbook(table: pd.DataFrame, file: Path) -> None:
    lengths = (table[name].dropna().astype(str).str.len().max() for name in table)
    if len(table) >= 2**20 or any(longest > 32_767 for longest in lengths):
        raise UserError("This table is too large for a spreadsheet. Use .csv or .parquet.")
    with pd.ExcelWriter(file, engine="xlsxwriter") as writer:
        table.to_excel(writer, sheet_name=text_sheet(writer.book, "Sheet1").name, index=False)
