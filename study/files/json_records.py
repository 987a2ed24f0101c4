"""Reads JSON and JSONL, one record at a time."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from study.errors import UserError
from study.files import limits
from study.files.contents import as_chat
from study.files.streams import BLOCK, bounded_lines, open_text
from study.files.table import FileRow, FileTable, column_key, reprs
from study.files.values import JSON, as_cell, depth_exceeded, shown

Records = Iterator[tuple[int, Any]]
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
# A script that appends to its file leaves several lists.
_BETWEEN_ITEMS = re.compile(r"(?:[\s,]+|\][\s,\ufeff]*(?:\[|\Z))*")
_NESTED_NAMES_FROM = 200  # records


def read_json(path: Path, encoding: str, expected: Collection[str]) -> FileTable:
    name = path.name
    with open_text(path, encoding) as stream:
        is_list = (text := stream.read(BLOCK)).lstrip().startswith("[")
        if not is_list and _has_a_record_a_line(path, encoding):
            lines = partial(_lines, path, encoding)
            return record_table(
                name,
                lambda: (x for at, line in lines() for x in json_values(name, line, at)),
                "line",
            )
        text += stream.read(max(limits.MAX_RECORD_CHARACTERS - len(text), 0))
    if len(text) >= limits.MAX_RECORD_CHARACTERS:
        if not is_list:
            raise limits.record_too_long(name)
        return record_table(name, partial(_streamed, path, encoding))
    values = partial(json_values, name, text, in_list=is_list)
    if is_list:
        return record_table(name, lambda: enumerate((item for _, item in values()), 1))
    first = list(islice(values(), 2))
    if len(first) == 1 and isinstance(first[0][1], dict):
        records, outer = _unwrap(name, first[0][1], expected)
        return replace(record_table(name, lambda: enumerate(records, 1)), outer=outer)
    return record_table(name, values, "line")


def record_table(name: str, records: Callable[[], Records], unit: str = "record") -> FileTable:
    """A table of numbered objects. Its header is every key that any of them has."""
    header: dict[str, Any] = {}
    nested: dict[str, None] = {}
    for index, (number, record) in enumerate(records()):
        if not isinstance(record, dict):
            raise UserError(
                f"{name}, {unit} {number}: expected an object with named fields, found "
                f'{shown(record)}. Write each record like {{"id": "a1", ...}}.'
            )
        header.update(record)
        if len(header) > limits.MAX_COLUMNS:
            raise UserError(
                f"{name} has more than the limit of {limits.MAX_COLUMNS:,} different keys. "
                "Save it as a list of records that share their keys."
            )
        if index < _NESTED_NAMES_FROM:
            nested.update(dict.fromkeys(n for n in _dotted(record) if n not in record))
    if not header:
        raise UserError(f"{name} holds no records. Check that it was saved or exported in full.")
    return FileTable(name, list(header), lambda: map(FileRow._make, records()), unit, list(nested))


def _dotted(record: dict[str, Any], depth: int = 3) -> Iterator[str]:
    for key, value in record.items():
        yield key
        if isinstance(value, dict) and depth > 1:
            yield from (f"{key}.{inner}" for inner in _dotted(value, depth - 1))


def _unwrap(
    name: str, document: dict[str, Any], expected: Collection[str]
) -> tuple[list[Any], dict[str, Any]]:
    """The records in a file that is one object, and the keys around them."""

    def known(record: dict[str, Any]) -> int:
        return sum(column_key(key) in expected for key in record)

    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows = document["data"]
        if all(isinstance(row, list) for row in rows):  # pandas' orient="split"
            return [dict(zip(map(str, document["columns"]), r, strict=False)) for r in rows], {}
    if values and all(isinstance(value, dict) for value in values):
        if known(document) > known(values[0]):  # pandas' default: {column: {index: cell}}
            return [{key: document[key].get(i) for key in document} for i in values[0]], {}
        if known(values[0]) and all(value.keys() & values[0].keys() for value in values):
            return [{"id": key, **record} for key, record in document.items()], {}
    lengths = {len(value) if isinstance(value, list) else None for value in values}
    if known(document) > 1 and len(lengths) == 1 and None not in lengths:  # {column: [cell, ..]}
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], {}
    firsts = {key: x[0] for key, x in document.items() if isinstance(x, list) and x}
    chats = [key for key in firsts if as_chat(document[key])]
    lists = {key: known(x) for key, x in firsts.items() if isinstance(x, dict) and key not in chats}
    best = [key for key in lists if lists[key] == max(lists.values())]
    own = known(document) + len(chats)
    if not best or own > lists[best[0]] + 1:
        return [document], {}
    # One record has lists too, such as its passages, and a line of JSONL is meant to be one.
    if (own > 1 and column_key(best[0]) in expected) or (own and ".jsonl" in name.lower()):
        return [document], {}
    if len(best) > 1:
        raise UserError(
            f"{name} holds several lists of records: {reprs(best)}. Save each in its own file."
        )
    return document[best[0]], {key: document[key] for key in document if key != best[0]}


def _has_a_record_a_line(path: Path, encoding: str) -> bool:
    lines = [line for _, line in islice(_lines(path, encoding), 2)]
    try:
        return len(lines) == 2 and bool(list(json_values(path.name, lines[0])))
    except UserError:
        return False


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    with open_text(path, encoding) as stream:
        yield from (x for x in enumerate(bounded_lines(stream, path.name), 1) if x[1].strip())


def json_values(name: str, text: str, line: int = 1, *, in_list: bool = False) -> Records:
    """One value after another, or the items of a list, each with the line on which it starts."""
    between = _BETWEEN_ITEMS if in_list else _BETWEEN_VALUES
    start, end = 0, text.index("[") + 1 if in_list else 0
    while (gap := between.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = JSON.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = line + text.count("\n", start, min(error.pos, len(text.rstrip())))
            near = text[max(start, error.pos - 20) : error.pos + 20].strip()
            raise _invalid(f"{name}, line {at}", f"{error.msg}: {near!r}") from None
        except RecursionError:
            raise limits.nested_too_deeply(f"{name}, line {line}") from None
        opened = text.count("[", start, end) + text.count("{", start, end)
        if opened > limits.MAX_NESTING and depth_exceeded(value):
            raise limits.nested_too_deeply(f"{name}, line {line}")
        yield line, value
    if in_list and "]" not in text[end:]:
        raise _invalid(name, "the file ends early")


def _streamed(path: Path, encoding: str) -> Records:
    """The items of a list that is too long to hold. Unlike `json`, ijson takes no NaN."""
    with open_text(path, encoding) as stream:
        as_utf8 = SimpleNamespace(read=lambda size: stream.read(size).encode())
        try:
            for number, item in enumerate(ijson.items(as_utf8, "item", multiple_values=True), 1):
                if depth_exceeded(item):
                    raise limits.nested_too_deeply(f"{path.name}, record {number}")
                yield number, as_cell(item)
        except ijson.JSONError as error:
            raise _invalid(path.name, " ".join(str(error).split())) from None


def _invalid(where: str, cause: str) -> UserError:
    return UserError(f"{where}: not valid JSON ({cause}). Repair or remove that record.")
