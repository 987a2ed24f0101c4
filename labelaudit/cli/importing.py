"""`import` and `example`, which fill a study without running a model."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from labelaudit.cli.console import StudyPath, next_step, opened, say
from labelaudit.cli.options import (
    DRY_RUN,
    ENCODING,
    MAP,
    SHEET,
    Words,
    in_panel,
    option,
    split,
    switch,
    taking,
)
from labelaudit.cli.task import criterion_flags, of_task

if TYPE_CHECKING:
    from pipeline.importing import ImportedAnswers, ImportOptions
    from study import Study


_columns = partial(option, metavar="COL,..")
_reading = partial(in_panel, "Reading the file")
_named = partial(option, metavar="NAME=COL,..")
_task_columns = partial(of_task, metavar="COL,..")
_LISTS = ("verdicts", "swapped", "reasons", "scores", "confidences", "show", "not_labels", "groups")


FileArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, JSON, JSONL, Parquet or .xlsx, gzipped or not; "
        "also from promptfoo, DeepEval, Ragas, MLflow, Langfuse, OpenAI's Batch API, "
        "lm-evaluation-harness or Inspect AI.",
    ),
]


@taking(criterion=criterion_flags)
def import_flags(
    criterion: dict[str, Any],
    verdicts: Words = _columns(
        "Columns of judges' verdicts. NAME=COL renames one, NAME.CRITERION=COL says "
        "what it is about, and 'COL>=0.5' says when a score passes."
    ),
    swapped: Words = _named(
        "A judge's verdicts on the reversed pairs, given for the original A and B."
    ),
    reasons: Words = _named("A judge's explanations."),
    scores: Words = _columns("Detectors' columns: higher is more likely a hallucination."),
    confidences: Words = _columns("Scores where higher is more likely correct; stored negated."),
    task: str | None = of_task(
        "qa, faithfulness, pass-fail, pairwise, or a TOML file.", metavar="NAME"
    ),
    show: Words = _task_columns("Further columns that judges and annotators see."),
    not_labels: Words = _task_columns("Columns to show, though they look like labels."),
    groups: Words = _task_columns("Columns of subgroups, which they never see."),
    columns: Words = option(
        "The column for id, question, context, references, answer, answer_a, "
        "answer_b, system, system_a, system_b, dataset, question_id, criterion, unit_id, unit "
        "or units. May be repeated.",
        "--column",
        metavar="ROLE=COL",
    ),
    mapping: Words = MAP,
    system: str | None = _reading("The system that gave every answer."),
    dataset: str | None = _reading("The dataset of every question."),
    id_prefix: str = _reading(
        "Put before each id, to keep it apart from another file's.", default=""
    ),
    reference_separator: str | None = _reading("Split references on this text, such as '|'."),
    units: Literal["steps", "sentences"] | None = of_task(
        "Judge each assistant's turn, or each sentence, of an answer by itself."
    ),
    answer_lists: Literal["join", "first"] | None = _reading(
        "Join an answer that is a list (the default), or take its first item."
    ),
    decimal: str | None = _reading("The decimal mark, where the scores leave it open."),
    encoding: str | None = ENCODING,
    sheet: str | None = SHEET,
    filter: str | None = _reading("Which filter of an lm-evaluation-harness log."),
    strip_thinking: bool | None = _reading(
        "Take <think> blocks out of the answers and keep them aside, which is the "
        "default for new answers, or leave them in.",
        "--strip-thinking/--grade-thinking",
    ),
    replace: bool = switch(
        "Correct stored texts, verdicts and scores. Labels on a changed text stop "
        "counting, and the history keeps everything.",
        "--replace",
    ),
    keep_labels: bool = switch("With --replace: the texts mean what they meant.", "--keep-labels"),
    dry_run: bool = DRY_RUN,
) -> "ImportOptions":
    """Each parameter is the field of its name."""
    flags = {**locals(), **criterion}
    from pipeline.importing import ImportOptions
    from study.files import parse_columns, parse_map

    del flags["criterion"]
    flags |= {name: split(flags[name]) for name in _LISTS}
    flags |= {"columns": parse_columns(columns or ()), "mapping": parse_map(mapping or ())}
    return ImportOptions(**flags)


@taking(options=import_flags)
def import_(path: StudyPath, file: FileArgument, options: "ImportOptions") -> None:
    """Add your own answers, judges' verdicts and detector scores."""
    from pipeline.importing import import_answers
    from study.design.roles import default_judge
    from study.store import FILE_NAME

    stored = path / FILE_NAME
    unmade = options.dry_run and not (path.is_file() or (stored.exists() and stored.stat().st_size))
    with (
        TemporaryDirectory() as empty,
        opened(Path(empty) if unmade else path, create=True) as study,
    ):
        imported = import_answers(study, file, options)
        judged = default_judge(study.verdicts.labelers()) is not None
        begun = study.sample.design() is not None or study.labels.count()
        count = study.answers.count(in_frame=True)
        stale = "answers" in imported.replaced and _has_projects(study)
    say("\n".join(_describe(imported)))
    if options.dry_run:
        say("This was a dry run, and changed nothing.")
    elif stale:
        next_step("annotate", "push", path)
    elif begun:
        next_step("report", path)
    elif judged:
        next_step("sample", path, "--n", min(200, count))
    else:
        next_step("annotate", "up", path, "--annotators", "me", "--n", min(100, count))


def _has_projects(study: "Study") -> bool:
    from annotate.label_studio.projects import project_holders

    return bool(project_holders(study))


def example(
    name: Annotated[
        Literal["nq301", "qags", "llm-rubric", "pandalm", "devai"],
        typer.Argument(
            metavar="NAME",
            help="nq301 (short answers), qags (faithfulness), llm-rubric (grades), pandalm "
            "(pairs) or devai (agents' checklists).",
        ),
    ],
    path: StudyPath,
    source: Path | None = option(
        "Read the published files from this folder.", "--from", metavar="DIR"
    ),
) -> None:
    """Build a finished study from published human labels."""
    from labelaudit.example import EXAMPLES, build_example

    built = build_example(name, path, source)
    typer.echo(
        f"Built {name}: {built['answers']:,} answers, {built['labels']:,} published human labels, "
        f"and a sample of {built['sampled']}.\n{EXAMPLES[name].credit}"
    )
    next_step("report", path)


def _describe(imported: "ImportedAnswers") -> list[str]:
    from study.files import listed

    layout = imported.layout
    if layout.holds == "answers":
        known = imported.known_answers
        also = f"; {known:,} were in the study already" if known else ""
        lines = [f"Imported {imported.new_answers:,} answers{also}."]
    else:
        lines = [f"Read {imported.rows:,} rows for answers in the study."]
    if imported.replaced:
        parts = ", ".join(f"{count:,} {what}" for what, count in imported.replaced.items())
        lines.append(f"Replaced {parts}.")
    lines.append(f"  task: {layout.task.described}")
    lines += [f"  {role}: column {column!r}" for role, column in layout.columns.items()]
    for use, columns in (("shown", layout.show), ("groups", layout.groups)):
        further = (name for name in columns if name not in layout.columns)
        lines += [f"  {use} {name}: column {columns[name]!r}" for name in further]
    if "id" not in layout.columns:
        lines.append("  id: made from each row's content")
    for maker, results in (("labeler", imported.verdicts), ("detector", imported.scores)):
        for name, counts in results.items():
            values = ", ".join(_counted(*each) for each in sorted(counts.items()))
            lines.append(f"  {maker} {name}: {values}")
    if layout.holds == "answers" and layout.task.baseline:
        lines.append(f"  computed: labeler {layout.task.baseline}, detector len_words")
    if imported.unused:
        lines.append(f"Not used: {listed(imported.unused)}. --verdicts and --scores take columns.")
    return lines


def _counted(value: str, count: int) -> str:
    return f"{count:,} {value}" if value[0].isalpha() else f"{count:,} x {value}"
