"""How commands declare their flags, and share groups of them."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer

Command = Callable[..., Any]


def option(text: str, *flags: str, default: Any = None, **more: Any) -> Any:
    """The default of a command's parameter. A `default` of `...` makes the option required."""
    return typer.Option(default, *flags, help=text, **more)


def switch(text: str, flag: str) -> Any:
    return option(text, flag, default=False)


def taking(**groups: Command) -> Callable[[Command], Command]:
    """Let commands share a group of options, which are the parameters of a function.

    With `@taking(layout=label_layout)`, a command has the options of `label_layout` in place of its
    parameter `layout`, and gets that function's result in it.
    """

    def decorate(command: Command) -> Command:
        shared = {name: signature(group).parameters for name, group in groups.items()}

        @wraps(command, assigned=("__name__", "__doc__"))
        def run(**given: Any) -> Any:
            for name, keys in shared.items():
                given[name] = groups[name](**{key: given.pop(key) for key in keys})
            return command(**given)

        parameters = [
            each.replace(kind=Parameter.KEYWORD_ONLY)
            for name, own in signature(command).parameters.items()
            for each in shared.get(name, {name: own}).values()
        ]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate
