"""How commands declare their options, and the options that several of them share."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import typer

from analysis.render.flags import StudyPath, Words, argument, flags_of, option, switch  # noqa: F401

if TYPE_CHECKING:
    from backends.generation.protocol import Runtime

PrintAs = Literal["text", "json"]
SourceName = Literal["human", "model", "simulated"]
RefusalPolicy = Literal["hallucination", "not-hallucination", "exclude"]


def in_panel(panel: str, text: str, *flags: str, **more: Any) -> Any:
    """An option that the help lists under a heading."""
    return option(text, *flags, rich_help_panel=panel, show_default=False, **more)


ANNOTATORS = option("Who labels: names, or how many. A new study gets three.", metavar="NAME,..")
GUIDELINES = option("The study's own guidelines, in Markdown.", metavar="FILE")
FORMAT = option("How to print.", "--format", default="text")
MAP = option("Such as yes=correct,no=incorrect.", "--map", metavar="VALUE=MEANING,..")
SHEET = option("The workbook's sheet.")
DRY_RUN = switch("Say what would happen, and change nothing.", "--dry-run")
ENCODING = option("The file's encoding, such as cp1251 or shift_jis.")

machine = partial(in_panel, "Machine")
DEVICE = machine("cpu, cuda, cuda:N or mps; else the best there.")
DTYPE = machine("float32, bfloat16 or float16; else by device.")
BATCH_SIZE = machine("Questions a batch.", min=1)
BASE_URL = machine("The server of openai:MODEL; else OpenAI.")
KEY_VARIABLE = machine("The key's variable; else OPENAI_API_KEY.")
JUDGE_BASE_URL = machine("The judge's server; else --base-url.")
JUDGE_KEY_VARIABLE = machine("The variable of the judge's key.")
RAY = machine("Work on this Ray cluster.", metavar="ADDRESS")


def flags_but(context: typer.Context, *own: str) -> dict[str, Any]:
    """What a command passes on by name: every parameter but the study's `path` and its `own`."""
    return {name: value for name, value in context.params.items() if name not in ("path", *own)}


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
