"""The commands that make answers and scores: `run`, `generate` and `score`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelaudit.cli.console import StudyPath, next_step, say, say_counts

if TYPE_CHECKING:
    from backends.generation import Runtime
    from pipeline.generation.stage import Generated
    from pipeline.run_config import RunConfig
    from pipeline.scoring import Scored

app = typer.Typer()

_QUESTIONS, _SYSTEM, _SCORING, _MACHINE = "Questions", "System", "Scores and judge", "Machine"


def _option(panel: str, text: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel=panel, show_default=False, **more)


Questions = Annotated[
    list[str] | None,
    _option(_QUESTIONS, "A file, nq-open, triviaqa or squad; repeatable.", metavar="FILE|NAME"),
]
Config = Annotated[
    Path | None, _option(_QUESTIONS, "A TOML grid of models, datasets and prompts to run instead.")
]
Limit = Annotated[int | None, _option(_QUESTIONS, "At most so many questions from each source.")]
SubsetSeed = Annotated[
    int | None, _option(_QUESTIONS, "Take a file's --limit at random; a data set's seed is 0.")
]
Dataset = Annotated[str | None, _option(_QUESTIONS, "The questions' name in the study.")]
Column = Annotated[
    list[str] | None, _option(_QUESTIONS, "Name a column; repeatable.", metavar="ROLE=COLUMN")
]
Separator = Annotated[str | None, _option(_QUESTIONS, "What parts the references in one cell.")]
Encoding = Annotated[str | None, _option(_QUESTIONS, "The file's encoding, if it is not UTF-8.")]
Model = Annotated[
    list[str] | None, _option(_SYSTEM, "A Hugging Face id, a folder or openai:MODEL; repeatable.")
]
Revision = Annotated[str | None, _option(_SYSTEM, "The model's branch, tag or commit.")]
SystemName = Annotated[str | None, _option(_SYSTEM, "Its name; else made from its settings.")]
Shots = Annotated[int | None, _option(_SYSTEM, "Examples in the prompt; 0 by default.")]
Examples = Annotated[str | None, _option(_SYSTEM, "Take the examples from here.", metavar="FILE")]
Style = Annotated[str | None, _option(_SYSTEM, "concise (default), short, regular or verbose.")]
Instruction = Annotated[str | None, _option(_SYSTEM, "Your own instruction in the style's place.")]
MaxTokens = Annotated[int | None, _option(_SYSTEM, "The token limit; by style 32, 64, 128 or 256.")]
Draws = Annotated[int | None, _option(_SYSTEM, "Draws at temperature 1; 10 by default.")]
Temperature = Annotated[float | None, _option(_SYSTEM, "The answer's temperature; 0.1 by default.")]
Seed = Annotated[int | None, _option(_SYSTEM, "Seeds the answers and draws; 0 by default.")]
Detectors = Annotated[str | None, _option(_SCORING, "Only these detectors.", metavar="NAME,..")]
EntailmentModel = Annotated[str | None, _option(_SCORING, "The NLI model for Semantic Entropy.")]
Device = Annotated[str | None, _option(_MACHINE, "cpu, cuda, cuda:N or mps; else the best there.")]
Dtype = Annotated[str | None, _option(_MACHINE, "float32, bfloat16 or float16; else by device.")]
BatchSize = Annotated[int | None, _option(_MACHINE, "Questions a batch.", min=1)]
Plain = Annotated[bool, _option(_MACHINE, "Use transformers' plain `generate`.", "--plain")]
BaseUrl = Annotated[str | None, _option(_MACHINE, "The server of openai:MODEL; else OpenAI.")]
KeyVariable = Annotated[str | None, _option(_MACHINE, "The key's variable; else OPENAI_API_KEY.")]
Concurrency = Annotated[int | None, _option(_MACHINE, "Requests at once; 8 by default.", min=1)]
Ray = Annotated[str | None, _option(_MACHINE, "Work on this Ray cluster.", metavar="ADDRESS")]


@app.command()
def run(
    context: typer.Context,
    path: StudyPath,
    questions: Questions = None,
    model: Model = None,
    config: Config = None,
    limit: Limit = None,
    subset_seed: SubsetSeed = None,
    dataset: Dataset = None,
    column: Column = None,
    reference_separator: Separator = None,
    encoding: Encoding = None,
    revision: Revision = None,
    system: SystemName = None,
    shots: Shots = None,
    examples: Examples = None,
    style: Style = None,
    instruction: Instruction = None,
    max_tokens: MaxTokens = None,
    draws: Draws = None,
    temperature: Temperature = None,
    seed: Seed = None,
    detectors: Detectors = None,
    entailment_model: EntailmentModel = None,
    judge: Annotated[
        str | None, _option(_SCORING, "local (default), openai:MODEL or none.")
    ] = None,
    judge_base_url: Annotated[str | None, _option(_SCORING, "Its server; else --base-url.")] = None,
    judge_api_key_env: Annotated[str | None, _option(_SCORING, "Its key's variable.")] = None,
    device: Device = None,
    dtype: Dtype = None,
    batch_size: BatchSize = None,
    plain: Plain = False,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    concurrency: Concurrency = None,
    ray: Ray = None,
) -> None:
    """Generate answers, score them with the detectors, and label them with ROUGE and a judge."""
    from pipeline.running import run_grid
    from study import Study

    grid = _grid(context.params)
    with Study.open(path, create=True) as study:
        ran = run_grid(study, grid, name=system, runtime=_runtime(context.params))
        budget = min(200, study.answers.count())
        sampled = study.sample.design() is not None
    _print_generated(ran.generated)
    _print_scored(ran.scored)
    if ran.judged is None:
        next_step("label", path, "--with", "local")
        return
    say(str(ran.judged))
    say_counts(ran.judged.counts)
    next_step(*(("report", path) if sampled else ("sample", path, "--n", budget)))


@app.command()
def generate(
    context: typer.Context,
    path: StudyPath,
    questions: Questions = None,
    model: Model = None,
    config: Config = None,
    limit: Limit = None,
    subset_seed: SubsetSeed = None,
    dataset: Dataset = None,
    column: Column = None,
    reference_separator: Separator = None,
    encoding: Encoding = None,
    revision: Revision = None,
    system: SystemName = None,
    shots: Shots = None,
    examples: Examples = None,
    style: Style = None,
    instruction: Instruction = None,
    max_tokens: MaxTokens = None,
    draws: Draws = None,
    temperature: Temperature = None,
    seed: Seed = None,
    device: Device = None,
    dtype: Dtype = None,
    batch_size: BatchSize = None,
    plain: Plain = False,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    concurrency: Concurrency = None,
    ray: Ray = None,
) -> None:
    """Generate an answer and its draws for each question. A rerun does only what is missing."""
    from pipeline.labelling import add_rouge
    from pipeline.running import generate_grid
    from study import Study

    grid = _grid(context.params)
    with Study.open(path, create=True) as study:
        generated = generate_grid(study, grid, name=system, runtime=_runtime(context.params))
        add_rouge(study)
    _print_generated(generated)
    next_step("score", path)


@app.command()
def score(
    context: typer.Context,
    path: StudyPath,
    system: Annotated[list[str] | None, _option(_SCORING, "Only this system; repeatable.")] = None,
    detectors: Detectors = None,
    entailment_model: EntailmentModel = None,
    device: Device = None,
    ray: Ray = None,
) -> None:
    """Score the stored generations with the detectors. A rerun does only what is missing."""
    from pipeline.scoring import generated_systems, plan_scoring, score_answers
    from study import Study

    with Study.open(path) as study:
        systems = generated_systems(study, system or None)
        scoring = plan_scoring(study, _names(detectors), entailment_model=entailment_model)
        scored = score_answers(study, scoring, systems=systems, runtime=_runtime(context.params))
        judged = any(each.kind == "judge" for each in study.verdicts.labelers().values())
    _print_scored(scored)
    next_step(*(("report", path) if judged else ("label", path, "--with", "local")))


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else [name.strip() for name in listed.split(",")]


def _grid(params: Mapping[str, Any]) -> "RunConfig":
    from pipeline.run_config import grid_from_flags

    return grid_from_flags({**params, "detectors": _names(params.get("detectors"))})


def _runtime(params: Mapping[str, Any]) -> "Runtime":
    from backends.generation import Runtime

    given = {
        key: params.get(key) for key in ("device", "dtype", "batch_size", "concurrency", "ray")
    }
    given |= {"base_url": params.get("base_url"), "key_variable": params.get("api_key_env")}
    chosen = {key: value for key, value in given.items() if value is not None}
    return Runtime(tuned=not params.get("plain"), **chosen)


def _print_generated(systems: Sequence["Generated"]) -> None:
    for each in systems:
        say(f"{each.system}: {each.added:,} new answers, {each.already_stored:,} stored before")
        counts = [(count, f"not answered: {reason}") for reason, count in each.failed.items()]
        if each.truncated:
            counts.insert(0, (each.truncated, "cut off by the token limit (--max-tokens)"))
        say_counts(counts)


def _print_scored(scored: "Scored") -> None:
    say(f"{len(scored.detectors)} detectors: {scored.answers:,} answers newly scored")
    say_counts((count, f"{name} unavailable: {reason}") for name, reason, count in scored.missing)
