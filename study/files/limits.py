"""Sizes beyond which a file is refused, set far above real use."""

from pathlib import Path

from study.errors import UserError

MAX_FILE_BYTES = 16 * 2**30  # after decompression
MAX_EXPANSION = 500  # times the compressed size, once past the size below
_FREELY_EXPANDED_BYTES = 64 * 2**20
MAX_RECORD_CHARACTERS = 256 * 2**20  # one line, or one JSON value: parsed whole, so held in memory
MAX_FIELD_CHARACTERS = 1_000_000
MAX_COLUMNS = 10_000
MAX_NESTING = 100


def check_file_size(path: Path, size: int) -> None:
    """Refuse a file that is too large. `size` is its unpacked bytes, as far as they are known."""
    if size > max(_FREELY_EXPANDED_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise UserError(
            f"{path.name} unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If it does hold a table, unpack it yourself or save it as CSV."
        )
    if size > MAX_FILE_BYTES:
        raise UserError(
            f"{path.name} holds more than the limit of {MAX_FILE_BYTES // 2**30} GiB. "
            "Split it, and import the parts one after another."
        )


def record_too_long(where: str) -> UserError:
    return UserError(
        f"{where} runs past the limit of {MAX_RECORD_CHARACTERS:,} characters for one record. "
        "Save the data with one answer a line, as JSONL or CSV."
    )


def nested_too_deeply(where: str) -> UserError:
    return UserError(
        f"{where} is nested more deeply than the limit of {MAX_NESTING} levels. Flatten it."
    )
