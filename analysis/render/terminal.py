"""How a command talks to a terminal: notices, progress, mistakes, tables and users' text."""

import errno
import io
import logging
import os
import re
import sys
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import pandas as pd
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from study.progress import LISTENER, Advance, log

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SECONDS_BETWEEN_LINES = 15
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
GAP = 2


def printable(text: str) -> str:
    """Spell out the characters with which a text could steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """One line a row, whatever the terminal. The columns at the places `right` align right."""
    table = Table.grid(padding=(0, GAP))
    for at in range(len(rows[0]) if rows else 0):
        table.add_column(justify="right" if at in right else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(re.sub(r"\s", " ", printable(text))) for text in row))
    console = Console(width=sys.maxsize, height=1, legacy_windows=False)
    lines = console.render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def columns(table: pd.DataFrame, **formats: str) -> str:
    """A table as aligned text: words to the left, numbers to the right, a dash for no value."""
    texts, right = [], []
    for at, (name, values) in enumerate(table.items()):
        usual = "{}"
        if pd.api.types.is_numeric_dtype(values):
            usual = "{:z.3f}" if pd.api.types.is_float_dtype(values) else "{:,}"
            right.append(at)
        shape = formats.get(name, usual)
        texts.append([name, *("-" if pd.isna(each) else shape.format(each) for each in values)])
    return "\n".join(aligned(list(zip(*texts, strict=True)), right))


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Advance]:
    """A progress bar on standard error, or plain lines when that is not a terminal."""
    console, description = Console(stderr=True), printable(description)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(escape(description), total=total)
        last_line = time.monotonic()

        def advance(count: int) -> None:
            nonlocal last_line
            bar.advance(task, count)
            if not console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                of_total = "" if total is None else f" of {total:,}"
                console.out(f"{description}: {int(bar.tasks[0].completed):,}{of_total}")

        yield advance


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise SystemExit(2) from None


def _drop_output() -> None:
    """Discard standard output, which Python would try to flush again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def command(*mistakes: type[Exception]) -> Iterator[None]:
    """Show notices and progress, and turn `mistakes` into a message and exit status 2."""
    handler, level, propagated = _Notices(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    listening = LISTENER.set(_bar)
    if isinstance(sys.stdout, io.TextIOWrapper):  # The terminal may lack a letter.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except mistakes as error:
        _fail(str(error))
    except UnicodeEncodeError as error:
        if error.encoding != "utf-8":
            raise
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        _fail(f"{near!a} was not typed in UTF-8. Set LANG to your terminal's encoding.")
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        _drop_output()
        raise SystemExit(1) from None
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        _drop_output()
        what = error.filename or "the output"
        _fail(f"Cannot write {what}: {error.strerror}. Free some space, and run this again.")
    finally:
        LISTENER.reset(listening)
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagated
