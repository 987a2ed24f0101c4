"""What every command shares: the STUDY argument, printing, and the closing hint."""

import shlex
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from study import Study

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]


@contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator["Study"]:
    """A command's study. Whatever the command changes may bring a stopping rule's look about."""
    from labelaudit.stopping import follow_rule
    from study import Study

    with Study.open(path, create=create) as study:
        before = study.revision
        yield study
        if study.revision != before:
            follow_rule(study)


def say(text: str) -> None:
    from analysis.render.terminal import printable

    typer.echo(printable(text))


def say_table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> None:
    from analysis.render.terminal import aligned

    for line in aligned(rows, right):
        typer.echo(line)


def say_counts(counts: Iterable[tuple[int, str]]) -> None:
    """Counts and what they count, indented under the line before."""
    say_table([("", f"{count:,}", what) for count, what in counts], right=[1])


def next_step(*words: object) -> None:
    """Name the usual next command on standard error: `next_step("sample", path, "--n", 200)`."""
    typer.echo(f"Next: labelaudit {shlex.join(map(str, words))}", err=True)
