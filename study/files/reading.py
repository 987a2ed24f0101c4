"""`read_table`: tells a file's format by its content, and hands it to that format's reader."""

import os
import re
import sys
import tomllib
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from study.errors import UserError
from study.files import limits
from study.files.column_roles import USUAL_KEYS
from study.files.delimited import read_delimited
from study.files.json_records import json_values, read_json, record_table
from study.files.streams import BLOCK, check_unpacked_size, choose_encoding, open_bytes, open_text
from study.files.table import FileRow, FileTable, column_key
from study.files.values import CellValue, as_cell
from study.files.writing import python_rows

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook",
    b"%PDF": "a PDF",
    b"\x80\x04\x95": "a Python pickle",
    b"\x80\x05\x95": "a Python pickle",
    b"SQLite format": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\xfd7zXZ": "compressed with xz",
    b"version https://git-lfs": "a Git LFS pointer, not the data",
}
# Inspect compresses with Zstandard, which the standard library reads from 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

# A run that was interrupted has only the second.
_INSPECT_HEADERS = ("header.json", "_journal/start.json")


def read_table(
    path: str | os.PathLike[str],
    *,
    expect: Iterable[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> FileTable:
    """Open a CSV, TSV, JSON, JSONL, Parquet or .xlsx file, gzipped or not.

    The header is the row with the most of the usual column names and of those in `expect`.
    """
    path = Path(path)
    expected = {*map(column_key, expect), *USUAL_KEYS} - {""}
    with _explained(path):
        table = _open_table(path, expected, encoding, sheet)

    def rows() -> Iterator[FileRow]:
        with _explained(path):
            yield from table.rows()

    return replace(table, rows=rows)


def read_text(path: Path, most: int = limits.MAX_FIELD_CHARACTERS) -> str:
    """A text file's content, in any encoding that a table may have, with Unix line ends."""
    with _explained(path):
        if path.stat().st_size <= 4 * most:  # No character takes more bytes.
            with open_text(path, choose_encoding(path, None), newline="") as stream:
                if len(text := stream.read(most + 1)) <= most:
                    return text.replace("\r\n", "\n")
    raise UserError(f"{path.name} is longer than the limit of {most:,} characters. Shorten it.")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(unicodedata.normalize("NFC", read_text(path)))
    except ValueError as error:
        raise UserError(f"{path.name} is not valid TOML: {error}. Correct it.") from None
    except RecursionError:
        raise limits.nested_too_deeply(path.name) from None


def frame_table(frame: pd.DataFrame) -> FileTable:
    """A DataFrame as a table. A named index counts as a column."""
    if named := [name for name in frame.index.names if name and name not in frame]:
        frame = frame.reset_index(named)
    header = [str(column) for column in frame.columns]
    if len(set(header)) < len(header):
        raise UserError("The DataFrame has two columns of one name. Rename or drop one.")
    # By way of their digits, as `as_cell` explains.
    narrow = frame.select_dtypes(["float16", "float32"])
    frame = frame.astype(dict.fromkeys(narrow, "string")).astype(dict.fromkeys(narrow, float))

    records = [dict(zip(header, map(as_cell, row), strict=True)) for row in python_rows(frame)]
    return record_table("the DataFrame", lambda: enumerate(records, 1), "row")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn what goes wrong in opening, unpacking or decoding `path` into a `UserError`."""
    try:
        yield
    except FileNotFoundError:
        raise UserError(f"There is no file {path}. Check the path.") from None
    except UnicodeError as error:
        raise UserError(
            f"{path.name} cannot be read in that encoding ({error}). Save it as UTF-8, or name "
            "its encoding, for example --encoding cp1252."
        ) from None
    except (OSError, EOFError, SyntaxError, zlib.error, BadZipFile) as error:
        raise UserError(
            f"{path} cannot be read ({error}). Check its permissions, and that it is complete."
        ) from None


def _open_table(
    path: Path, expected: set[str], encoding: str | None, sheet: str | None
) -> FileTable:
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "a pipe or device, which can be read only once"
        raise UserError(f"{path} is {what}. Pass the path of a file.")
    check_unpacked_size(path)
    with open_bytes(path) as stream:
        start = stream.read(64)
    if start.startswith(b"PAR1"):
        return record_table(path.name, lambda: enumerate(_parquet_records(path), 1), "row")
    if start.startswith(b"PK\x03\x04"):
        return _read_archive(path, sheet, expected)
    for signature, what in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise UserError(
                f"{path.name} is {what}. Save the table as CSV, TSV, JSON, JSONL, Parquet or .xlsx."
            )
    encoding = choose_encoding(path, encoding)
    with open_text(path, encoding) as text:
        opening = text.read(BLOCK)
    named_json = {".json", ".jsonl", ".ndjson"} & set(Path(path.name.lower()).suffixes[-2:])
    if named_json or re.match(r'\s*(\[\s*)*\{\s*"', opening):
        return read_json(path, encoding, expected)
    return read_delimited(path, encoding, expected)


def _parquet_records(path: Path) -> Iterator[CellValue]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def narrow_as(leaf: Any, kind: Any) -> Any:
        """A type with `leaf` in place of each short float, which `as_cell` explains."""
        if isinstance(kind, pa.StructType):
            return pa.struct([each.with_type(narrow_as(leaf, each.type)) for each in kind])
        if isinstance(kind, pa.ListType | pa.LargeListType):
            inner = narrow_as(leaf, kind.value_type)
            return kind if inner == kind.value_type else pa.large_list(inner)
        return leaf if kind in (pa.float16(), pa.float32()) else kind

    try:
        with open_bytes(path) as stream:
            file = pq.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_file_size(path, sum(group.total_byte_size for group in groups))
            for batch in file.iter_batches(batch_size=2_000):
                records = batch.to_struct_array()
                digits, wide = (narrow_as(x, records.type) for x in (pa.string(), pa.float64()))
                if wide != records.type:
                    records = records.cast(digits).cast(wide)
                yield from map(as_cell, records.to_pylist())
    except pa.ArrowException as error:
        raise OSError(str(error)) from None


def _read_archive(path: Path, sheet: str | None, expected: Collection[str]) -> FileTable:
    """An .xlsx workbook, or an .eval log of Inspect AI."""
    with _open_archive(path) as archive:
        limits.check_file_size(path, sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        header = next((_member(path, archive, n) for n in _INSPECT_HEADERS if n in names), None)
    if "xl/workbook.xml" in names:
        from study.files.workbook import read_workbook  # openpyxl is slow to import.

        return read_workbook(path, sheet, expected)
    if not isinstance(header, dict):
        raise UserError(
            f"{path.name} is a zip archive, but neither an .xlsx workbook nor an Inspect AI log. "
            "Unpack it, or save the table as .xlsx or CSV."
        )
    return replace(record_table(path.name, lambda: _samples(path)), outer=header)


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with open_bytes(path) as stream, zipfile.ZipFile(stream) as archive:
            yield archive
    except (zipfile.BadZipFile, ZstdError) as error:
        raise OSError(str(error)) from None


def _samples(path: Path) -> Iterator[tuple[int, Any]]:
    with _open_archive(path) as archive:
        # A retried sample is written again under its name, and opening the name gives the last.
        names = {n for n in archive.namelist() if n.startswith("samples/") and n.endswith(".json")}
        for number, name in enumerate(sorted(names, key=lambda name: (len(name), name)), 1):
            yield number, _member(path, archive, name)


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> Any:
    where = f"{name} in {path.name}"
    if archive.getinfo(name).file_size > limits.MAX_RECORD_CHARACTERS:
        raise limits.record_too_long(where)
    return next(json_values(where, archive.read(name).decode()), (0, None))[1]
