"""A grid of models, datasets and prompts, as a study file (TOML) or a command's flags give it."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pipeline.generation.systems import DEFAULT_STYLE
from study import UserError
from study.files import parse_columns, read_toml


class _StrictKeys(BaseModel):
    """Strict, so that a misspelt key cannot quietly leave a default in force."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)
    main_key: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {cls.main_key: value} if cls.main_key and isinstance(value, str) else value


class ModelEntry(_StrictKeys):
    main_key = "model"
    model: str
    revision: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None


class DatasetEntry(_StrictKeys):
    main_key = "questions"
    questions: str
    name: str | None = None
    limit: int | None = None
    subset_seed: int | None = None
    columns: dict[str, str] | None = None
    reference_separator: str | None = None
    encoding: str | None = None


class PromptEntry(_StrictKeys):
    main_key = "style"
    style: str = DEFAULT_STYLE
    shots: int = 0
    instruction: str | None = None
    examples: str | None = None
    max_tokens: int | None = None
    strip_thinking: bool | None = None


class RunConfig(_StrictKeys):
    """Each model with each prompt is a system, and each system answers every dataset."""

    models: list[ModelEntry] = Field(min_length=1)
    datasets: list[DatasetEntry] = Field(min_length=1)
    prompts: list[PromptEntry] = Field(default=[PromptEntry()], min_length=1)
    draws: int = 10
    temperature: float = 0.1
    seed: int = 0
    detectors: list[str] | None = None
    entailment_model: str | None = None
    judge: str = "local"
    judge_base_url: str | None = None
    judge_api_key_env: str | None = None


def read_grid(path: Path) -> RunConfig:
    """Read a study file. A relative path in it counts from the file's own folder."""
    try:
        grid = RunConfig.model_validate(read_toml(path)).model_dump()
    except ValidationError as error:
        problems = " ".join(map(_explain, error.errors()))
        raise UserError(f"{path}: {problems} docs/pipeline.md lists the keys.") from None
    for table in (grid, *grid["models"], *grid["datasets"], *grid["prompts"]):
        for key in ("model", "entailment_model", "questions", "examples"):
            if table.get(key) and (path.parent / table[key]).exists():
                table[key] = str(path.parent / table[key])
    return RunConfig.model_validate(grid)


def grid_from_flags(flags: Mapping[str, Any]) -> RunConfig:
    """Make the grid that a command's flags describe; None and empty lists count as not given.

    Beside `config`, a flag that names questions, a model or a prompt is refused. Any other, such as
    `limit` or `judge`, takes the place of the file's value.
    """
    given = {key: value for key, value in flags.items() if value not in (None, (), [])}

    def picked(*keys: str) -> dict[str, Any]:
        return {key: given[key] for key in keys if key in given}

    dataset = picked("limit", "subset_seed", "reference_separator", "encoding")
    prompt = picked(*PromptEntry.model_fields)
    overall = picked(*RunConfig.model_fields)
    if "config" in given:
        if clash := [*picked("questions", "model", "revision", "dataset", "column"), *prompt]:
            flag = "--" + clash[0].replace("_", "-")
            raise UserError(f"{flag} cannot be combined with --config. Set it in the file.")
        grid = read_grid(Path(given["config"]))
        datasets = [entry.model_copy(update=dataset) for entry in grid.datasets]
        return grid.model_copy(update={**overall, "datasets": datasets})
    if "questions" not in given or "model" not in given:
        raise UserError("Give both --questions FILE|NAME and --model MODEL, or --config FILE.")
    dataset |= {"name": given.get("dataset"), "columns": parse_columns(given.get("column", ()))}
    return RunConfig(
        models=[ModelEntry(model=model, **picked("revision")) for model in given["model"]],
        datasets=[DatasetEntry(questions=source, **dataset) for source in given["questions"]],
        prompts=[PromptEntry(**prompt)],
        **overall,
    )


def _explain(problem: Mapping[str, Any]) -> str:
    place = " ".join(f"no. {p + 1}" if isinstance(p, int) else f"`{p}`" for p in problem["loc"])
    if problem["type"] == "missing":
        return f"{place} is missing."
    if problem["type"] != "extra_forbidden":
        return f"{place}: {problem['msg']}."
    tables: dict[str, type[_StrictKeys]] = {
        "models": ModelEntry,
        "datasets": DatasetEntry,
        "prompts": PromptEntry,
    }
    known = tables.get(problem["loc"][0], RunConfig).model_fields
    close = difflib.get_close_matches(problem["loc"][-1], known, n=1)
    return f"{place} is not a key here" + (f"; did you mean `{close[0]}`?" if close else ".")
