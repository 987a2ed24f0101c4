"""Opens a file, gzipped or not, as bytes or as text."""

import codecs
import gzip
import io
import logging
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from study.errors import UserError
from study.files import limits

BLOCK = 2**20
# Single-byte code pages cannot be told apart from a few accented words, so only one is on offer.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp949"]


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
    return cast("IO[bytes]", gzip.open(path)) if gzipped else path.open("rb")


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
    for number, block in enumerate(_blocks(path)):
        if number == 0 and block.count(0) > len(block) // 20:
            return _detect(path, block)
        try:
            decoder.decode(block)
        except UnicodeDecodeError:
            return _detect(path, block)
    return "utf-8"


def _blocks(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        for block in iter(partial(stream.read, BLOCK), b""):
            limits.check_file_size(path.name, stream.tell())
            yield block


def _detect(path: Path, block: bytes) -> str:
    match = charset_normalizer.from_bytes(block, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise UserError(
            f"{path.name} is not UTF-8 text, and its encoding is unclear. Save it as UTF-8, or "
            "name the encoding, for example --encoding cp1252."
        )
    word = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", str(match))
    if word and not match.encoding.startswith("utf"):
        logging.getLogger("labelaudit").warning(
            "Reading %s as %s, which gives %r. If that is garbled, pass --encoding.",
            path.name,
            match.encoding,
            word.group(),
        )
    return match.encoding
