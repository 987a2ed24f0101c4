"""The commands that make answers and scores: `run`, `generate` and `score`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from labelaudit.cli import options
from labelaudit.cli.console import count, next_step, opened, say, say_counts
from labelaudit.cli.options import StudyPath, Words, flags_of, in_panel, runtime_from, split

if TYPE_CHECKING:
    from pipeline.generation.stage import Generated
    from pipeline.run_config import RunConfig
    from pipeline.scoring import Scored


_questions = partial(in_panel, "Questions")
_system = partial(in_panel, "System")
_scoring = partial(in_panel, "Scores and judge")

DETECTORS = _scoring("Only these detectors.", metavar="NAME,..")
ENTAILMENT = _scoring("The NLI model for Semantic Entropy.")


def _generating(
    questions: Words = _questions(
        "A file, nq-open, triviaqa or squad; repeatable.", metavar="FILE|NAME"
    ),
    model: Words = _system("A Hugging Face id, a folder or openai:MODEL; repeatable."),
    config: Path | None = _questions("A TOML grid of models, datasets and prompts to run instead."),
    limit: int | None = _questions("At most so many questions from each source."),
    subset_seed: int | None = _questions(
        "Take a file's --limit at random; a data set's seed is 0."
    ),
    dataset: str | None = _questions("The questions' name in the study."),
    column: Words = _questions("Name a column; repeatable.", metavar="ROLE=COLUMN"),
    reference_separator: str | None = _questions("What parts a cell's references."),
    encoding: str | None = _questions("The file's encoding, if it is not UTF-8."),
    revision: str | None = _system("The model's branch, tag or commit."),
    system: str | None = _system("Its name; else made from its settings."),
    shots: int | None = _system("Examples in the prompt; 0 by default."),
    examples: str | None = _system("Take the examples from here.", metavar="FILE"),
    style: str | None = _system("concise (default), short, regular or verbose."),
    instruction: str | None = _system("Your own, in place of the style's."),
    max_tokens: int | None = _system("The limit; by style 32, 64, 128 or 256."),
    strip_thinking: bool | None = _system(
        "Take <think> blocks out, as a new system does by default, or leave them in.",
        "--strip-thinking/--grade-thinking",
    ),
    draws: int | None = _system("Draws at temperature 1; 10 by default."),
    temperature: float | None = _system("Of the answer; 0.1 by default."),
    seed: int | None = _system("Seeds the answers and draws; 0 by default."),
    device: str | None = options.DEVICE,
    dtype: str | None = options.DTYPE,
    batch_size: int | None = options.BATCH_SIZE,
    plain: bool = options.machine("Use transformers' plain `generate`.", "--plain", default=False),
    base_url: str | None = options.BASE_URL,
    api_key_env: str | None = options.KEY_VARIABLE,
    concurrency: int | None = options.machine("Requests at once; 8 by default.", min=1),
    ray: str | None = options.RAY,
) -> None:
    """The options of `run` and `generate`, which both read from their context."""


def run(
    context: typer.Context,
    path: StudyPath,
    _: None = flags_of(_generating),
    detectors: Words = DETECTORS,
    entailment_model: str | None = ENTAILMENT,
    judge: str | None = _scoring("local (default), openai:MODEL or none."),
    judge_base_url: str | None = options.JUDGE_BASE_URL,
    judge_api_key_env: str | None = options.JUDGE_KEY_VARIABLE,
) -> None:
    """Generate answers, score them with the detectors, and label them with ROUGE and a judge."""
    from pipeline.running import run_grid

    grid = _grid(context.params)
    with opened(path, create=True) as study:
        ran = run_grid(study, grid, runtime_from(context.params), context.params["system"])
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


def generate(context: typer.Context, path: StudyPath, _: None = flags_of(_generating)) -> None:
    """Generate an answer and its draws for each question. A rerun does only what is missing."""
    from pipeline.labelling import add_rouge
    from pipeline.running import generate_grid

    grid, runtime = _grid(context.params), runtime_from(context.params)
    with opened(path, create=True) as study:
        generated = generate_grid(study, grid, runtime, context.params["system"])
        add_rouge(study)
    _print_generated(generated)
    next_step("score", path)


def score(
    context: typer.Context,
    path: StudyPath,
    system: Words = _scoring("Only this system; repeatable."),
    detectors: Words = DETECTORS,
    entailment_model: str | None = ENTAILMENT,
    device: str | None = options.DEVICE,
    dtype: str | None = options.DTYPE,
    ray: str | None = options.RAY,
) -> None:
    """Score the stored generations with the detectors. A rerun does only what is missing."""
    from pipeline.scoring import generated_systems, plan_scoring, score_answers
    from study.design.roles import default_judge

    with opened(path) as study:
        systems = generated_systems(study, system or None)
        scoring = plan_scoring(study, split(detectors) or None, entailment_model=entailment_model)
        runtime = runtime_from(context.params)
        scored = score_answers(study, scoring, systems=systems, runtime=runtime)
        judged = default_judge(study.verdicts.labelers()) is not None
    _print_scored(scored)
    next_step(*(("report", path) if judged else ("label", path, "--with", "local")))


def _grid(params: Mapping[str, Any]) -> "RunConfig":
    from pipeline.run_config import grid_from_flags

    return grid_from_flags({**params, "detectors": split(params.get("detectors")) or None})


def _print_generated(systems: Sequence["Generated"]) -> None:
    for each in systems:
        new = count(each.added, "new answer")
        say(f"{each.system}: {new}, {each.already_stored:,} stored before")
        counts = [(n, f"not answered: {reason}") for reason, n in each.failed.items()]
        if each.truncated:
            counts.insert(0, (each.truncated, "cut off by the token limit (--max-tokens)"))
        say_counts(counts)


def _print_scored(scored: "Scored") -> None:
    detectors, answers = count(len(scored.detectors), "detector"), count(scored.answers, "answer")
    say(f"{detectors}: {answers} newly scored")
    say_counts((n, f"{name} unavailable: {reason}") for name, reason, n in scored.missing)
