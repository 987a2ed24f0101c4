"""The `labelaudit` command. Each module here parses arguments, calls one function and prints."""

import gc
from typing import Any

import typer
from typer.core import TyperGroup

from labelaudit.cli import (
    annotate,
    correcting,
    demo,
    experiments,
    importing,
    inspecting,
    labelling,
    reporting,
    running,
    sampling,
    task,
)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        if "--help" in ctx.args:
            return super().invoke(ctx)
        from analysis.render.terminal import command
        from backends.errors import BackendError
        from study.errors import UserError

        with command(UserError, BackendError):
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    help="Check ROUGE and LLM-judge labels against people, with honest population estimates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _area in (
    demo,
    importing,
    task,
    correcting,
    running,
    labelling,
    sampling,
    reporting,
    experiments,
    inspecting,
):
    app.add_typer(_area.app)
app.add_typer(annotate.app, name="annotate")


def main() -> None:
    # By default the collector spends a tenth of a short command walking the libraries just loaded.
    gc.set_threshold(100_000)
    app(prog_name="labelaudit")
