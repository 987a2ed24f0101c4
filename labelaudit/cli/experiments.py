"""The `experiment` command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import typer

import labelaudit
from labelaudit.cli import options
from labelaudit.cli.console import StudyPath, next_step, opened, say
from labelaudit.cli.options import in_panel, option, runtime_from

Number = TypeVar("Number", int, float)

_rewriting = partial(in_panel, "perturbation")
_asking = partial(in_panel, "verbosity, perturbation and confidence")
_COMMAND_FLAGS = ("path", "base_url", "api_key_env", "device", "dtype", "batch_size")
"""Every other flag is the experiment's."""


def experiment(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME", help="repetition, verbosity, perturbation, confidence or validity."
        ),
    ],
    path: StudyPath,
    system: Annotated[str | None, option("The system to vary, if there are several.")] = None,
    limit: Annotated[
        int | None, option("Only its first answers; for validity, the items a family (100).")
    ] = None,
    in_frame: Annotated[
        bool, option("Let the variants be sampled for annotators.", "--in-frame")
    ] = False,
    copies: Annotated[str | None, in_panel("repetition", "Copies to append; 1,2,4.")] = None,
    rewrites: Annotated[Path | None, _rewriting("A file of rewrites and contexts.")] = None,
    rewriter: Annotated[
        str | None, _rewriting("The model to write them; else the system's.")
    ] = None,
    rewriter_base_url: Annotated[str | None, _rewriting("Its server.", metavar="URL")] = None,
    rewriter_api_key_env: Annotated[str | None, _rewriting("Its key's variable.")] = None,
    targets: Annotated[str | None, in_panel("confidence", "The targets; 0.5,0.75,0.9.")] = None,
    errors: Annotated[int | None, in_panel("validity", "Wrong responses an item; 9.")] = None,
    seed: Annotated[int | None, in_panel("validity", "Seeds the items; 0.")] = None,
    draws: Annotated[int | None, _asking("Draws, for the detectors that need them; 0.")] = None,
    max_tokens: Annotated[int | None, _asking("Another token limit.")] = None,
    judge: Annotated[
        str | None, option("local, openai:MODEL, a stored judge or none; else the study's.")
    ] = None,
    judge_base_url: options.JudgeBaseUrlOption = None,
    judge_api_key_env: options.JudgeKeyVariableOption = None,
    base_url: options.BaseUrlOption = None,
    api_key_env: options.KeyVariableOption = "OPENAI_API_KEY",
    device: options.DeviceOption = None,
    dtype: options.DtypeOption = None,
    batch_size: options.BatchSizeOption = None,
) -> None:
    """Vary a system's answers or prompt, and add the experiment's table to the report."""
    from pipeline.experiments.stage import run_experiment

    flags = {key: value for key, value in context.params.items() if key not in _COMMAND_FLAGS}
    flags["copies"] = _numbers("--copies", copies, int)
    flags["targets"] = _numbers("--targets", targets, float)
    flags["rewrites"] = rewrites
    with opened(path) as study:
        variants = run_experiment(study, runtime=runtime_from(context.params), **flags)
    for variant, (stored, new) in variants.items():
        say(f"{variant}: {new:,} new answers, {stored - new:,} stored before")
    next_step("report", path, "--tables", f"experiment_{name}")


def _numbers(flag: str, listed: str | None, read: Callable[[str], Number]) -> list[Number] | None:

    try:
        return None if listed is None else [read(part) for part in listed.split(",")]
    except ValueError:
        raise labelaudit.UserError(
            f"{flag} takes numbers with commas between, not '{listed}'."
        ) from None
