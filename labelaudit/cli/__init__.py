"""The `labelaudit` command. Each module here parses arguments, calls one function and prints."""

import gc
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperGroup

from analysis.report import report
from labelaudit.cli import (
    annotate,
    annotate_files,
    annotate_team,
    correcting,
    demo,
    experiments,
    importing,
    inspecting,
    labelling,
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
        from study import UserError

        with command(UserError, BackendError):
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    help="Check ROUGE and LLM-judge labels against people, with honest population estimates.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_annotate = typer.Typer(
    help="Collect people's labels: in Label Studio, on sheets or from files.", no_args_is_help=True
)
app.add_typer(_annotate, name="annotate")


def _add(group: typer.Typer, *commands: Callable[..., None]) -> None:
    """Make each function a command of its name. The help lists them in this order."""
    for command in commands:
        group.command(command.__name__.strip("_").replace("_", "-"))(command)


_add(app, demo.demo, importing.import_, importing.example, task.task)
_add(app, correcting.retire, correcting.exclude)
_add(app, running.run, running.generate, running.score, labelling.label)
_add(app, sampling.plan, sampling.sample, sampling.simulate, report, inspecting.dashboard)
_add(app, experiments.experiment, inspecting.status, inspecting.export)
_add(_annotate, annotate.up, annotate.connect, annotate.push, annotate.pull, annotate.status)
_add(_annotate, annotate.down, annotate.disconnect, annotate_files.import_)
_add(_annotate, annotate_files.withdraw, annotate_files.replay, annotate_files.sheets)
_add(_annotate, annotate_team.add, annotate_team.replace, annotate_team.remove)
_add(_annotate, annotate_team.reset_password, annotate_team.adjudicate)


def main() -> None:
    # By default the collector spends a tenth of a short command walking the libraries just loaded.
    gc.set_threshold(100_000)
    app(prog_name="labelaudit")
