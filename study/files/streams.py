"""Opens a file, gzipped or not, as bytes or as text."""

import codecs
import gzip
import io
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from study.errors import UserError
from study.files import limits

BLOCK = 2**20
_SURELY_UTF8 = 5  # bytes; fewer may be valid UTF-8 by chance
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WIDE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")
# Of equally clean readings the first wins. CP949's extension also fits a Western apostrophe and
# the letter after it, so only its core, EUC-KR, goes before Windows-1252.
_CODE_PAGES = {"euc_kr": 1, "cp1252": 2, "cp949": 3}


def open_bytes(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path)) if _is_gzipped(path) else path.open("rb")


def open_text(path: Path, encoding: str, newline: str | None = None) -> IO[str]:
    stream = io.TextIOWrapper(open_bytes(path), encoding=encoding, newline=newline)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    return stream


def choose_encoding(path: Path, stated: str | None) -> str:
    """The stated encoding, else UTF-8 where the bytes are that, else charset-normalizer's."""
    if stated is not None:
        try:
            "".encode(stated)
        except LookupError:
            raise UserError(
                f"Unknown encoding {stated!r}. Pass one such as utf-8, cp1252 or cp949."
            ) from None
        return stated
    decoder = codecs.getincrementaldecoder("utf-8")()
    line, extra_bytes = 1, 0  # of the characters that took more than one
    for number, block in enumerate(_blocks(path)):
        if number == 0 and (block.startswith(_MARKS) or block.count(0) > len(block) // 20):
            return _detect(path, block[:4096], _WIDE)
        try:
            extra_bytes += len(block) - len(decoder.decode(block))
        except UnicodeDecodeError as error:
            before = block[: error.start]
            if extra_bytes + len(before) - len(before.decode(errors="ignore")) < _SURELY_UTF8:
                return _code_page(path, block)
            line += before.count(b"\n")
            raise UserError(
                f"{path.name} starts as UTF-8, but line {line} is in another encoding. "
                "Retype that line, or save the whole file as UTF-8."
            ) from None
        line += block.count(b"\n")
    return "utf-8"


def check_unpacked_size(path: Path) -> None:
    limits.check_file_size(path, path.stat().st_size)
    if _is_gzipped(path):
        size = 0
        for block in _blocks(path):
            size += len(block)
            limits.check_file_size(path, size)


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def _blocks(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        # To the end of a line, so that no character is cut in two.
        while block := stream.read(BLOCK):
            yield block + stream.readline(BLOCK)


def _code_page(path: Path, block: bytes) -> str:
    # The library samples its input, and in a mostly English file would miss the lines that matter.
    lines = b"\n".join(line for line in block.splitlines() if not line.isascii())
    encoding = _detect(path, lines, _CODE_PAGES).replace("euc_kr", "cp949")
    text = lines.decode(encoding, "ignore")
    first = next((at for at, letter in enumerate(text) if not letter.isascii()), 0)
    example = text[max(first - 15, 0) : first + 25]
    logging.getLogger("labelaudit").warning(
        f"Reading {path.name} as {encoding}, which gives {example!r}. "
        "If that is garbled, save it as UTF-8, or pass a table's --encoding."
    )
    return encoding


def _detect(path: Path, sample: bytes, candidates: Iterable[str]) -> str:
    matches = charset_normalizer.from_bytes(sample, cp_isolation=list(candidates), threshold=2)
    mess = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    if not mess:
        raise UserError(
            f"{path.name} is not UTF-8 text, and its encoding is unclear. Save it as UTF-8, or "
            "name the encoding, for example --encoding cp1252."
        )
    return min(mess, key=lambda name: (mess[name], _CODE_PAGES.get(name, 0)))
