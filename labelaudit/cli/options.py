"""How commands declare their options, and the options that several of them share."""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from backends.generation.protocol import Runtime

Command = Callable[..., None]
Words = list[str] | None
"""The values of an option that may be repeated."""
SourceName = Literal["human", "model", "simulated"]
RefusalPolicy = Literal["hallucination", "not-hallucination", "exclude"]


def option(text: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=text, **more)


def in_panel(panel: str, text: str, *flags: str, **more: Any) -> Any:
    """An option that the help lists under a heading."""
    return option(text, *flags, rich_help_panel=panel, show_default=False, **more)


def taking(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Let commands share a group of options, which are the parameters of a function.

    With `@taking(layout=label_layout)`, a command has the options of `label_layout` in place of its
    parameter `layout`, and gets that function's result in it.
    """

    def decorate(command: Command) -> Command:
        shared = {name: signature(group).parameters for name, group in groups.items()}

        @wraps(command, assigned=("__name__", "__doc__"))
        def run(**given: Any) -> None:
            for name, keys in shared.items():
                given[name] = groups[name](**{key: given.pop(key) for key in keys})
            command(**given)

        parameters = [
            each.replace(kind=Parameter.KEYWORD_ONLY)
            for name, own in signature(command).parameters.items()
            for each in shared.get(name, {name: own}).values()
        ]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate


AnnotatorsOption = Annotated[
    Words, option("Who labels: names, or how many. A new study gets three.", metavar="NAME,..")
]
GuidelinesOption = Annotated[
    Path | None, option("The study's own guidelines, in Markdown.", metavar="FILE")
]
FormatOption = Annotated[Literal["text", "json"], option("How to print.", "--format")]
MapOption = Annotated[
    Words, option("Such as yes=correct,no=incorrect.", "--map", metavar="VALUE=MEANING,..")
]
SheetOption = Annotated[str | None, option("The workbook's sheet.")]
DryRunOption = Annotated[bool, option("Say what would happen, and change nothing.", "--dry-run")]
EncodingOption = Annotated[str | None, option("The file's encoding, such as cp1251 or shift_jis.")]

machine = partial(in_panel, "Machine")
DeviceOption = Annotated[str | None, machine("cpu, cuda, cuda:N or mps; else the best there.")]
DtypeOption = Annotated[str | None, machine("float32, bfloat16 or float16; else by device.")]
BatchSizeOption = Annotated[int | None, machine("Questions a batch.", min=1)]
BaseUrlOption = Annotated[str | None, machine("The server of openai:MODEL; else OpenAI.")]
KeyVariableOption = Annotated[str | None, machine("The key's variable; else OPENAI_API_KEY.")]
JudgeBaseUrlOption = Annotated[str | None, machine("The judge's server; else --base-url.")]
JudgeKeyVariableOption = Annotated[str | None, machine("The variable of the judge's key.")]
RayOption = Annotated[str | None, machine("Work on this Ray cluster.", metavar="ADDRESS")]


def split(options: Words) -> list[str]:
    """The items of an option that takes a comma-separated list, and may be repeated."""
    return [item.strip() for each in options or () for item in each.split(",") if item.strip()]


def runtime_from(flags: Mapping[str, Any]) -> "Runtime":
    """Where and how to run models, from whichever machine options a command has."""
    from backends.endpoint.options import EndpointOptions
    from backends.generation.protocol import Runtime

    local = {key: flags.get(key) for key in ("device", "dtype", "batch_size", "ray")}
    remote = {key: flags.get(key) for key in ("base_url", "api_key_env", "concurrency")}
    endpoint = EndpointOptions().given(**remote)
    return Runtime(tuned=not flags.get("plain"), endpoint=endpoint, **local)
