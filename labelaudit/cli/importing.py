"""`import` and `example`, which fill a study without running a model."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import typer

from labelaudit.cli import options
from labelaudit.cli.console import UNCHANGED, agreeing, count, next_step, opened, say
from labelaudit.cli.options import StudyPath, Words, argument, flags_of, option, split, switch
from labelaudit.cli.task import criterion_flags, of_task

if TYPE_CHECKING:
    from pipeline.importing import ImportedAnswers, ImportOptions


_columns = partial(option, metavar="COL,..")
_reading = partial(options.in_panel, "Reading the file")
_named = partial(option, metavar="NAME=COL,..")
_task_columns = partial(of_task, metavar="COL,..")
_LISTS = ("verdicts", "swapped", "reasons", "scores", "confidences", "show", "not_labels", "groups")
FILE = argument(
    "FILE",
    "CSV, TSV, JSON, JSONL, Parquet or .xlsx, gzipped or not; also from promptfoo, DeepEval, "
    "Ragas, MLflow, Langfuse, OpenAI's Batch API, lm-evaluation-harness or Inspect AI.",
)


def import_flags(
    criterion: dict[str, Any] = flags_of(criterion_flags),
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
    mapping: Words = options.MAP,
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
    encoding: str | None = options.ENCODING,
    sheet: str | None = options.SHEET,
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
    dry_run: bool = options.DRY_RUN,
) -> "ImportOptions":
    """Each parameter is the field of its name."""
    flags = {**locals(), **criterion}
    from pipeline.importing import ImportOptions
    from study.files import parse_columns, parse_map

    del flags["criterion"]
    flags |= {name: split(flags[name]) for name in _LISTS}
    flags |= {"columns": parse_columns(columns or ()), "mapping": parse_map(mapping or ())}
    return ImportOptions(**flags)


def import_(
    path: StudyPath, file: Path = FILE, how: "ImportOptions" = flags_of(import_flags)
) -> None:
    """Add your own answers, judges' verdicts and detector scores."""
    from pipeline.importing import import_answers
    from study import FILE_NAME
    from study.design.roles import default_judge

    stored = path / FILE_NAME
    unmade = how.dry_run and not (path.is_file() or (stored.exists() and stored.stat().st_size))
    with (
        TemporaryDirectory() as empty,
        opened(Path(empty) if unmade else path, create=True) as study,
    ):
        imported = import_answers(study, file, how)
        judged = default_judge(study.verdicts.labelers()) is not None
        begun = study.sample.design() is not None or study.labels.count()
        size, stale = study.answers.count(in_frame=True), False
        if "answers" in imported.replaced:
            from annotate.label_studio.projects import project_holders

            stale = bool(project_holders(study))
    say("\n".join(_describe(imported)))
    if how.dry_run:
        say(UNCHANGED)
    elif stale:
        next_step("annotate", "push", path)
    elif begun:
        next_step("report", path)
    elif judged:
        next_step("sample", path, "--n", min(200, size))
    else:
        next_step("annotate", "up", path, "--annotators", "me", "--n", min(100, size))


def example(
    *,
    name: Literal["nq301", "qags", "llm-rubric", "pandalm", "devai"] = argument(
        "NAME",
        "nq301 (short answers), qags (faithfulness), llm-rubric (grades), pandalm (pairs) or "
        "devai (agents' checklists).",
    ),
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


def _describe(imported: "ImportedAnswers") -> Iterator[str]:
    from study.files import reprs

    layout = imported.layout
    if layout.holds == "answers":
        known = imported.known_answers
        also = f"; {agreeing(known, 'was', 'were')} in the study already" if known else ""
        yield f"Imported {count(imported.new_answers, 'answer')}{also}."
    else:
        yield f"Read {count(imported.rows, 'row')} for answers in the study."
    if replaced := [count(n, what.removesuffix("s")) for what, n in imported.replaced.items()]:
        yield f"Replaced {', '.join(replaced)}."
    yield f"  task: {layout.task.described}"
    yield from (f"  {role}: column {column!r}" for role, column in layout.columns.items())
    for use, columns in (("shown", layout.show), ("groups", layout.groups)):
        further = (name for name in columns if name not in layout.columns)
        yield from (f"  {use} {name}: column {columns[name]!r}" for name in further)
    if "id" not in layout.columns:
        yield "  id: made from each row's content"
    for maker, results in (("labeler", imported.verdicts), ("detector", imported.scores)):
        for name, counts in results.items():
            values = ", ".join(_counted(*each) for each in sorted(counts.items()))
            yield f"  {maker} {name}: {values}"
    if layout.holds == "answers" and layout.task.baseline:
        yield f"  computed: labeler {layout.task.baseline}, detector len_words"
    if imported.unused:
        yield f"Not used: {reprs(imported.unused)}. --verdicts and --scores take columns."


def _counted(value: str, times: int) -> str:
    return f"{times:,} {value}" if value[0].isalpha() else f"{times:,} x {value}"
