"""The options that say where a model runs, for the commands that run one."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from backends.generation.protocol import Runtime


def in_panel(panel: str, text: str, *flags: str, **more: Any) -> Any:
    """An option that the help lists under a heading."""
    return typer.Option(*flags, help=text, rich_help_panel=panel, show_default=False, **more)


machine = partial(in_panel, "Machine")
DeviceOption = Annotated[str | None, machine("cpu, cuda, cuda:N or mps; else the best there.")]
DtypeOption = Annotated[str | None, machine("float32, bfloat16 or float16; else by device.")]
BatchSizeOption = Annotated[int | None, machine("Questions a batch.", min=1)]
BaseUrlOption = Annotated[str | None, machine("The server of openai:MODEL; else OpenAI.")]
KeyVariableOption = Annotated[str | None, machine("The key's variable; else OPENAI_API_KEY.")]
JudgeBaseUrlOption = Annotated[str | None, machine("The judge's server; else --base-url.")]
JudgeKeyVariableOption = Annotated[str | None, machine("The variable of the judge's key.")]
RayOption = Annotated[str | None, machine("Work on this Ray cluster.", metavar="ADDRESS")]


def runtime_from(flags: Mapping[str, Any]) -> "Runtime":
    """What those of these options that a command has add up to."""
    from backends.endpoint.options import EndpointOptions
    from backends.generation.protocol import Runtime

    local = {key: flags.get(key) for key in ("device", "dtype", "batch_size", "ray")}
    remote = {key: flags.get(key) for key in ("base_url", "api_key_env", "concurrency")}
    endpoint = EndpointOptions().given(**remote)
    return Runtime(tuned=not flags.get("plain"), endpoint=endpoint, **local)
