"""How a command talks to a terminal: notices, mistakes and users' text."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters with which a text could steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def columns(table: pd.DataFrame, **formats: str) -> str:
    """A table as aligned text: words to the left, numbers to the right, a dash for no value."""
    laid_out = []
    for name, values in table.items():
        numeric = pd.api.types.is_numeric_dtype(values)
        usual = "{:z.3f}" if pd.api.types.is_float_dtype(values) else "{:,}" if numeric else "{}"
        shape = formats.get(name, usual)
        texts = [name, *("-" if pd.isna(each) else shape.format(each) for each in values)]
        texts = [printable(text) for text in texts]
        width = max(map(len, texts))
        laid_out.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*laid_out, strict=True))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


@contextmanager
def command(*mistakes: type[Exception]) -> Iterator[None]:
    """Show notices on standard error, and turn `mistakes` into a message and exit status 2."""
    logger, handler = logging.getLogger("labelaudit"), _Notices()
    before = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    except mistakes as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        raise SystemExit(2) from None
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(1) from None
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]
