"""What every command shares: the STUDY argument and the closing hint."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]


def next_step(*words: object) -> None:
    """Name the usual next command on standard error: `next_step("sample", path, "--n", 200)`."""
    typer.echo(f"Next: labelaudit {shlex.join(map(str, words))}", err=True)
