"""Opens a file, gzipped or not, as bytes or as text."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from study.errors import UserError
from study.files import limits
from study.progress import log

BLOCK = 2**20
_SURELY_UTF8 = 5  # bytes; fewer may be valid UTF-8 by chance
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = ["cp1252", "euc_kr"]  # CP949, which extends EUC-KR, would also fit a Western "I'm".


def open_bytes(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path)) if _is_gzipped(path) else path.open("rb")


def open_text(path: Path, encoding: str, newline: str | None = None) -> IO[str]:
    stream = io.TextIOWrapper(open_bytes(path), encoding=encoding, newline=newline)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    return stream


def bounded_lines(stream: IO[str], name: str) -> Iterator[str]:
    for line in iter(partial(stream.readline, limits.MAX_RECORD_CHARACTERS), ""):
        if len(line) == limits.MAX_RECORD_CHARACTERS:
            raise limits.record_too_long(f"A line of {name}")
        yield line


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
            return _detect(path, block[:4096], _WIDE).encoding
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
    for size in accumulate(map(len, _blocks(path))) if _is_gzipped(path) else [path.stat().st_size]:
        limits.check_file_size(path, size)


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def _blocks(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        # To the end of a line, so that no character is cut in two.
        while block := stream.read(BLOCK):
            yield block + stream.readline(BLOCK)


def _detect(path: Path, sample: bytes, candidates: list[str]) -> charset_normalizer.CharsetMatch:
    match = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=0.5).best()
    if match is None:
        raise UserError(
            f"{path.name} is not UTF-8 text, and its encoding is unclear. Save it as UTF-8, or "
            "name the encoding, for example --encoding cp1252 or --encoding cp949."
        )
    return match


def _code_page(path: Path, block: bytes) -> str:
    # The library samples its input, and in a mostly English file would miss the lines that matter.
    match = _detect(path, b"\n".join(x for x in block.splitlines() if not x.isascii()), _CODE_PAGES)
    example = re.findall(r"[ -~]{0,15}[^\0-\x7f].{0,24}", str(match))[0]
    log.warning(
        f"Reading {path.name} as {match.encoding}, which gives {example!r}. "
        "If that is garbled, save it as UTF-8, or pass a table's --encoding."
    )
    return match.encoding
