"""What every command shares: opening its study, printing, and the closing hint.

Whatever loads pandas is imported where it is used, so that `--help` stays quick.
"""

import shlex
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

import labelaudit

UNCHANGED = "This was a dry run, and changed nothing."


@contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator["labelaudit.Study"]:
    """A command's study. Whatever the command changes may bring a stopping rule's look about."""
    from labelaudit.stopping import follow_rule
    from study import Study

    with Study.open(path, create=create) as study:
        before = study.revision
        yield study
        if study.revision != before:
            follow_rule(study)


def count(number: int, noun: str) -> str:
    from study import count

    return count(number, noun)


def agreeing(number: int, one: str, several: str) -> str:
    """A number with the words that agree with it, as in `agreeing(n, "was", "were")`."""
    return f"{number:,} {one if number == 1 else several}"


def say(text: str) -> None:
    from analysis.render.terminal import printable

    typer.echo(printable(text))


def say_table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> None:
    from analysis.render.terminal import aligned

    for line in aligned(rows, right):
        typer.echo(line)


def say_counts(counts: Iterable[tuple[int, str]]) -> None:
    """Counts and what they count, indented under the line before."""
    say_table([("", f"{number:,}", what) for number, what in counts], right=[1])


def next_step(*words: object) -> None:
    """Name the usual next command on standard error: `next_step("sample", path, "--n", 200)`."""
    typer.echo(f"Next: labelaudit {shlex.join(map(str, words))}", err=True)
