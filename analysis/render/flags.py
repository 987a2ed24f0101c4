"""How commands declare their arguments and flags, and share groups of them."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, isfunction, signature
from pathlib import Path
from typing import Annotated, Any

import typer

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
Words = list[str] | None
"""The values of an option that may be repeated."""
HOLD_FOR = "What intervals hold for: new questions like these, or these answers alone."


def argument(metavar: str, text: str | None = None, default: Any = ...) -> Any:
    return typer.Argument(default, metavar=metavar, help=text)


def option(text: str, *flags: str, default: Any = None, **more: Any) -> Any:
    """The default of a command's parameter. A `default` of `...` makes the option required."""
    return typer.Option(default, *flags, help=text, **more)


def switch(text: str, flag: str) -> Any:
    return option(text, flag, default=False)


def flags_of(function: Callable[..., Any]) -> Any:
    """A function as a command, or as a group of options that commands share.

    A parameter `layout = flags_of(label_layout)` stands for the options of `label_layout`, and
    gets that function's result.
    """
    own = signature(function).parameters
    groups = {name: each.default for name, each in own.items() if isfunction(each.default)}
    shared = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(function, assigned=("__name__", "__doc__"))
    def run(**given: Any) -> Any:
        for name, keys in shared.items():
            given[name] = groups[name](**{key: given.pop(key) for key in keys})
        return function(**given)

    parameters = [each for name in own for each in shared.get(name, {name: own[name]}).values()]
    by_name = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters]
    run.__signature__ = Signature(by_name)  # type: ignore[attr-defined]
    return run
