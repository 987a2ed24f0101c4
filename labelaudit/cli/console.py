"""What every command shares: the STUDY argument, printing, and the closing hint."""

import shlex
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from study import Study

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]


def opened(path: Path, *, create: bool = False) -> "Study":
    from study import Study

    return Study.open(path, create=create)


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
