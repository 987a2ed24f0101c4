"""The options and the output that several `annotate` commands have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelaudit.cli.console import say

if TYPE_CHECKING:
    from annotate import Login, Pulled
    from study import Study

Annotators = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME,..", help="Who labels: names, or how many. A new study gets three."),
]
Guidelines = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The study's own guidelines, in Markdown.")
]
PullFirst = Annotated[bool, typer.Option("--pull/--no-pull", help="Pull new labels first.")]


@contextmanager
def opened(path: Path) -> Iterator["Study"]:
    from study import Study

    with Study.open(path) as study:
        yield study


def split(options: list[str] | None) -> list[str] | None:
    """The names in an option that takes a comma-separated list, and may be repeated."""
    return [
        name.strip() for each in options or () for name in each.split(",") if name.strip()
    ] or None


def show_logins(logins: list["Login"]) -> None:
    for login in logins:
        say(f"{login.name}: {login.outstanding:,} answers to label")
        say(f"  link      {login.link}")
        say(f"  email     {login.email}")
        if login.password:
            say(f"  password  {login.password}")


def show_pulled(pulled: "Pulled | None") -> None:
    if pulled is not None:
        say(
            f"Pulled {pulled.new:,} new labels, {pulled.edited:,} edits, {pulled.skipped:,} skips "
            f"and {pulled.retracted:,} retractions; {pulled.set_aside:,} set aside."
        )
