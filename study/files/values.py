"""Reads one cell as text, as a name or as a list of references."""

import ast
import datetime
import io
import json
import math
import re
import tokenize
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice
from typing import Any, TypeAlias

from study.files import limits

# Numbers are held as the text that was typed, so that 3.10 and 007 survive.
CellValue: TypeAlias = "str | bool | list[Any] | dict[str, Any] | None"


class Number(str):
    """The digits of what the file had as a number, so that `as_json` can write it as one."""

    __slots__ = ()


JSON = json.JSONDecoder(
    parse_int=Number,
    parse_float=Number,
    parse_constant={"Infinity": "inf", "-Infinity": "-inf"}.get,
    strict=False,
)

_SURROGATE = re.compile("[\ud800-\udfff]")
_LIST = re.compile(
    r"""\[\s*(["'\u201c\u2018{\[]|\]$|-?\d[\d.]*\s*[,\]]|np\.str_)|\(\s*["'].*["'],?\s*\)$""", re.S
)
# As a reference, [4 2] may be a vector, so only `unfolded` takes these for lists.
_ARRAY = re.compile(r"\[\s*(-?\d[\d.e+-]*\s|(True|False|None|nan|array|list|np|UUID)\b)")
_CONSTANTS = {"True": True, "False": False, "None": None, "nan": None}
_WRAPPING = re.compile(r"[-.,()]?|array|list|np|str_|(int|float)\d+|UUID")
_R_VECTOR = re.compile(r'c\((".*"|-?[\d.]+(, -?[\d.]+)+)\)', re.S)
_OBJECT = re.compile(r"""\{\s*["']\w+["']\s*:""")
_NUMPY_ARRAY = re.compile(r"array\((\[[^\]]{0,9999}\])(?:,\s*dtype=\w+)?\)")
# Where data sets keep the accepted answers inside an object: SQuAD, TriviaQA, AmbigQA.
_REFERENCE_KEYS = ("text", "value", "answer", "aliases")


class CellError(ValueError):
    """A cell cannot be read. `FileTable.read` adds the file, row and column to the message."""


def as_cell(value: object) -> CellValue:
    """A value from Parquet, a workbook or a DataFrame, in the form that JSON would give it."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, float):
        digits = repr(float(value)).removesuffix(".0")
        return Number(digits) if math.isfinite(value) else None if math.isnan(value) else digits
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, Mapping):
        return {str(key): as_cell(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_cell(item) for item in value]
    if hasattr(value, "astype") and str(getattr(value, "dtype", "")) in ("float16", "float32"):
        # Widened bit by bit, the 32-bit 0.7 would fall under a threshold of 0.7.
        value = value.astype(str).astype(float)
    if hasattr(value, "tolist"):
        return as_cell(value.tolist())
    return Number(value) if isinstance(value, int | Decimal) else str(value)


def as_json(cell: CellValue) -> str:
    """A cell as JSON, with each number as it was typed."""
    if isinstance(cell, dict):
        return "{" + ", ".join(f"{as_json(key)}: {as_json(x)}" for key, x in cell.items()) + "}"
    if isinstance(cell, list):
        return f"[{', '.join(map(as_json, cell))}]"
    return str(cell) if isinstance(cell, Number) else json.dumps(cell, ensure_ascii=False)


def as_text(cell: CellValue) -> str:
    """The cell as typed, with accents in their composed form. A null is the empty text."""
    if not isinstance(cell, str):
        if isinstance(cell, list | dict):
            raise CellError(
                f"expected one text, found {shown(cell)}. Choose another column with "
                "--column ROLE=COLUMN, or a key inside this one with --column ROLE=COLUMN.KEY."
            )
        return "" if cell is None else str(cell).lower()
    if len(cell) > limits.MAX_FIELD_CHARACTERS:
        raise CellError(
            f"the text is longer than the limit of {limits.MAX_FIELD_CHARACTERS:,} characters. "
            "Shorten it."
        )
    if cell.isascii():
        return str(cell)
    # A generation cut off inside an emoji leaves half a character, which cannot be stored.
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", cell))


def as_name(cell: CellValue) -> str:
    """An id, or the name of a system, labeler or annotator: text without stray spaces."""
    return as_text(cell).strip()


def as_references(cell: CellValue, separator: str | None = None) -> tuple[str, ...]:
    """References from a list, a JSON or Python list in a text, or a text split on `separator`."""
    if isinstance(cell, str):
        text = as_name(cell)
        if _R_VECTOR.fullmatch(text):
            cell = _parse_python_list(f"[{text[2:-1]}]")
        elif _LIST.match(text):
            cell = _parse_list(text)
        elif _OBJECT.match(text):  # It holds references as pandas writes them, or is just a text.
            held = unfolded(_NUMPY_ARRAY.sub(r"\1", text))
            cell = held if isinstance(held, dict) and _texts(held) else text
        else:
            cell = [part.strip() for part in text.split(separator)] if separator else [text]
    return tuple(text for text in _texts(cell) if text.strip())


def as_moment(value: object) -> datetime.datetime | None:
    """An ISO time, in UTC unless it says otherwise. None for anything else."""
    try:
        moment = datetime.datetime.fromisoformat(str(value).strip())
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def shown(cell: CellValue) -> str:
    """A cell for a message: quoted, short, with control characters escaped."""
    text = repr(cell)
    return text if len(text) <= 60 else f"{text[:57]}..."


def unfolded(cell: CellValue) -> CellValue:
    """The list or object that a text spells out as JSON, Python or NumPy. Any other as it is."""
    text = cell.strip() if isinstance(cell, str) else ""
    if not (text and (_LIST.match(text) or _ARRAY.match(text) or _OBJECT.match(text))):
        return cell
    try:
        if not re.match(r"\[?\s*\{\s*'", text):
            return _parse_list(text)
        # NumPy puts no comma between its items.
        return as_cell(ast.literal_eval(text.replace("}\n {", "}, {")))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return cell


def _texts(cell: CellValue) -> list[str]:
    if isinstance(cell, dict):
        cell = [cell[key] for key in _REFERENCE_KEYS if key in cell]
        return list(dict.fromkeys(_texts(cell)))
    if isinstance(cell, list):
        return [text for item in cell for text in _texts(item)]
    return [as_text(cell)]


def _parse_list(text: str) -> CellValue:
    try:
        parsed: CellValue = JSON.decode(text)
    except (ValueError, RecursionError):
        parsed = _parse_python_list(text)
    if text.count("[") > limits.MAX_NESTING and depth_exceeded(parsed):
        raise CellError(f"the list is nested more than {limits.MAX_NESTING} deep. Flatten it.")
    return parsed


def _parse_python_list(text: str) -> CellValue:
    """A Python list's items, token by token: Python would read NumPy's ['a' 'b'] as ['ab']."""
    lists: list[list[CellValue]] = [[]]  # Those that are open, inside one for the whole text.
    sign = ""
    try:
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        for kind, word, *_ in tokens:
            if kind == tokenize.STRING:
                lists[-1].append(as_cell(ast.literal_eval(word)))
            elif kind == tokenize.NUMBER:
                lists[-1].append(sign + word)
            elif word in _CONSTANTS:
                lists[-1].append(_CONSTANTS[word])
            elif word == "[":
                lists.append([])
            elif word == "]" and len(lists) > 1:
                closed = lists.pop()
                lists[-1].append(closed)
            elif word == "dtype":
                list(islice(tokens, 2))  # Skips `=` and the type.
            elif not _WRAPPING.fullmatch(word.strip()):
                raise ValueError(word)
            sign = "-" if word == "-" else ""
    except (ValueError, SyntaxError, tokenize.TokenError):
        raise CellError(
            f"{shown(text)} starts like a list but is not one. "
            'Write it with straight quotes, like ["Paris", "Lyon"].'
        ) from None
    items = lists[0]
    return items[0] if len(items) == 1 and isinstance(items[0], list) else items


def depth_exceeded(value: object) -> bool:
    level = [value]
    for _ in range(limits.MAX_NESTING + 1):
        nested = [item for item in level if isinstance(item, list | dict)]
        if not nested:
            return False
        level = [x for item in nested for x in (item.values() if isinstance(item, dict) else item)]
    return True
