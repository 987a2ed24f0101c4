"""Reads the two formats that are zip archives: .xlsx workbooks and Inspect AI's .eval logs."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from study.errors import UserError
from study.files import limits
from study.files.json_records import record_table
from study.files.streams import open_bytes
from study.files.table import FileTable
from study.files.values import JSON, depth_exceeded
from study.files.workbook import read_workbook

# Inspect compresses with Zstandard, which the standard library reads from 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

# A run that was interrupted has only the second.
_INSPECT_HEADERS = ("header.json", "_journal/start.json")


def read_archive(path: Path, sheet: str | None, expected: Collection[str]) -> FileTable:
    with _open(path) as archive:
        limits.check_file_size(path, sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        header = next((_member(path, archive, n) for n in _INSPECT_HEADERS if n in names), None)
    if "xl/workbook.xml" in names:
        return read_workbook(path, sheet, expected)
    if not isinstance(header, dict):
        raise UserError(
            f"{path.name} is a zip archive, but neither an .xlsx workbook nor an Inspect AI log. "
            "Unpack it, or save the table as .xlsx or CSV."
        )
    return replace(record_table(path.name, lambda: _samples(path)), outer=header)


@contextmanager
def _open(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with open_bytes(path) as stream, zipfile.ZipFile(stream) as archive:
            yield archive
    except (zipfile.BadZipFile, ZstdError) as error:
        raise OSError(str(error)) from None


def _samples(path: Path) -> Iterator[tuple[int, Any]]:
    with _open(path) as archive:
        # A retried sample is written again under its name, and opening the name gives the last.
        names = {n for n in archive.namelist() if n.startswith("samples/") and n.endswith(".json")}
        for number, name in enumerate(sorted(names, key=lambda name: (len(name), name)), 1):
            yield number, _member(path, archive, name)


def _member(path: Path, archive: zipfile.ZipFile, name: str) -> Any:
    where = f"{name} in {path.name}"
    if archive.getinfo(name).file_size > limits.MAX_RECORD_CHARACTERS:
        raise limits.record_too_long(where)
    try:
        value = JSON.decode(archive.read(name).decode())
    except RecursionError:
        raise limits.nested_too_deeply(where) from None
    except ValueError as error:
        raise UserError(f"{where} is not valid JSON ({error}). Write the log again.") from None
    if depth_exceeded(value):
        raise limits.nested_too_deeply(where)
    return value
