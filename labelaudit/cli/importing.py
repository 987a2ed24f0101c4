"""`import` and `example`, which fill a study without running a model."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from labelaudit.cli.console import StudyPath, next_step, opened, say
from labelaudit.cli.options import DryRunOption, EncodingOption, MapOption, SheetOption, split

if TYPE_CHECKING:
    from pipeline.importing import ImportedAnswers, ImportOptions
    from study import Study

app = typer.Typer()

_columns = partial(typer.Option, metavar="COL,..")
_named = partial(typer.Option, metavar="NAME=COL,..")
_of_task = partial(typer.Option, rich_help_panel="The task, which `labelaudit task` changes later")


@app.command("import")
def import_(
    path: StudyPath,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="CSV, TSV, JSON, JSONL, Parquet or .xlsx, gzipped or not; "
            "also from promptfoo, DeepEval, Ragas, MLflow, Langfuse, OpenAI's Batch API, "
            "lm-evaluation-harness or Inspect AI.",
        ),
    ],
    verdicts: Annotated[
        list[str] | None,
        _columns(
            help="Columns of judges' verdicts. NAME=COL renames one, NAME.CRITERION=COL says "
            "what it is about, and 'COL>=0.5' says when a score passes."
        ),
    ] = None,
    swapped: Annotated[
        list[str] | None,
        _named(help="A judge's verdicts on the reversed pairs, given for the original A and B."),
    ] = None,
    reasons: Annotated[list[str] | None, _named(help="A judge's explanations.")] = None,
    scores: Annotated[
        list[str] | None,
        _columns(help="Detectors' columns: higher is more likely a hallucination."),
    ] = None,
    confidences: Annotated[
        list[str] | None,
        _columns(help="Scores where higher is more likely correct; stored negated."),
    ] = None,
    task: Annotated[
        str | None,
        _of_task(metavar="NAME", help="qa, faithfulness, pass-fail, pairwise, or a TOML file."),
    ] = None,
    classes: Annotated[
        list[str] | None, _of_task(metavar="NAME,..", help="Classes of your own.")
    ] = None,
    flag: Annotated[
        list[str] | None, _of_task(metavar="NAME,..", help="The classes that count as a failure.")
    ] = None,
    scale: Annotated[
        str | None, _of_task(metavar="LOW..HIGH", help="Grades, such as 1..5.")
    ] = None,
    flag_below: Annotated[
        float | None, _of_task(help="Grades below this count as a failure.")
    ] = None,
    rubric: Annotated[
        Path | None, _of_task(metavar="FILE", help="What judges and annotators are to decide.")
    ] = None,
    show: Annotated[
        list[str] | None,
        _of_task(metavar="COL,..", help="Further columns that judges and annotators see."),
    ] = None,
    not_labels: Annotated[
        list[str] | None,
        _of_task(metavar="COL,..", help="Columns to show, though they look like labels."),
    ] = None,
    groups: Annotated[
        list[str] | None,
        _of_task(metavar="COL,..", help="Columns of subgroups, which they never see."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=COL",
            help="The column for id, question, context, references, answer, answer_a, "
            "answer_b, system, system_a, system_b, dataset, question_id or criterion. "
            "May be repeated.",
        ),
    ] = None,
    mapping: MapOption = None,
    system: Annotated[str | None, typer.Option(help="The system that gave every answer.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The dataset of every question.")] = None,
    id_prefix: Annotated[
        str, typer.Option(help="Put before each id, to keep it apart from another file's.")
    ] = "",
    reference_separator: Annotated[
        str | None, typer.Option(help="Split references on this text, such as '|'.")
    ] = None,
    answer_lists: Annotated[
        Literal["join", "first"] | None,
        typer.Option(help="Join an answer that is a list (the default), or take its first item."),
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(help="The decimal mark, where the scores leave it open.")
    ] = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    log_filter: Annotated[
        str | None, typer.Option("--filter", help="Which filter of an lm-evaluation-harness log.")
    ] = None,
    strip_thinking: Annotated[
        bool | None,
        typer.Option(
            "--strip-thinking/--grade-thinking",
            help="Take <think> blocks out of the answers and keep them aside, which is the "
            "default for new answers, or leave them in.",
        ),
    ] = None,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace",
            help="Correct stored texts, verdicts and scores. Labels on a changed text stop "
            "counting, and the history keeps everything.",
        ),
    ] = False,
    keep_labels: Annotated[
        bool,
        typer.Option("--keep-labels", help="With --replace: the texts mean what they meant."),
    ] = False,
    dry_run: DryRunOption = False,
) -> None:
    """Add your own answers, judges' verdicts and detector scores."""
    from pipeline.importing import ImportOptions, import_answers
    from study.design.roles import default_judge
    from study.files import parse_columns, parse_map

    options = ImportOptions(
        verdicts=split(verdicts),
        scores=split(scores),
        confidences=split(confidences),
        swapped=split(swapped),
        reasons=split(reasons),
        show=split(show),
        not_labels=split(not_labels),
        groups=split(groups),
        task=task,
        classes=split(classes),
        flag=split(flag),
        scale=scale,
        flag_below=flag_below,
        rubric=rubric,
        columns=parse_columns(column or ()),
        mapping=parse_map(mapping or ()),
        system=system,
        dataset=dataset,
        id_prefix=id_prefix,
        reference_separator=reference_separator,
        answer_lists=answer_lists,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        filter=log_filter,
        strip_thinking=strip_thinking,
        replace=replace,
        keep_labels=keep_labels,
        dry_run=dry_run,
    )
    if dry_run:
        _try(path, file, options)
        return
    with opened(path, create=True) as study:
        imported = import_answers(study, file, options)
        judged = default_judge(study.verdicts.labelers()) is not None
        sampled, count = study.sample.design() is not None, study.answers.count(in_frame=True)
        stale = "answers" in imported.replaced and _has_projects(study)
    say("\n".join(_describe(imported)))
    if stale:
        next_step("annotate", "push", path)
    elif sampled:
        next_step("report", path)
    elif judged:
        next_step("sample", path, "--n", min(200, count))
    else:
        next_step("label", path, "--with", "openai:MODEL")


def _has_projects(study: "Study") -> bool:
    from annotate.label_studio.projects import project_holders

    return bool(project_holders(study))


def _try(path: Path, file: Path, options: "ImportOptions") -> None:
    from pipeline.importing import import_answers
    from study.store import FILE_NAME

    stored = path / FILE_NAME
    exists = path.is_file() or (stored.exists() and stored.stat().st_size)
    with (
        TemporaryDirectory() as empty,
        opened(path if exists else Path(empty), create=True) as study,
    ):
        say("\n".join(_describe(import_answers(study, file, options))))
    say("This was a dry run, and changed nothing.")


@app.command()
def example(
    name: Annotated[
        Literal["nq301", "qags", "llm-rubric", "pandalm"],
        typer.Argument(
            metavar="NAME",
            help="nq301 (short answers), qags (faithfulness), llm-rubric (grades) or pandalm "
            "(pairs).",
        ),
    ],
    path: StudyPath,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Read the published files from this folder."),
    ] = None,
) -> None:
    """Build a finished study from published human labels."""
    from labelaudit.example import EXAMPLES, build_example

    built = build_example(name, path, source)
    typer.echo(
        f"Built {name}: {built.answers:,} answers, {built.labels:,} published human labels, "
        f"and a sample of {built.sampled}.\n{EXAMPLES[name].credit}"
    )
    next_step("report", path)


def _describe(imported: "ImportedAnswers") -> list[str]:
    from study.files import listed

    layout = imported.layout
    if layout.holds == "answers":
        known = 0 if "criterion" in layout.columns else imported.rows - imported.new_answers
        also = f"; {known:,} were in the study already" if known else ""
        lines = [f"Imported {imported.new_answers:,} answers{also}."]
    else:
        lines = [f"Read {imported.rows:,} rows for answers in the study."]
    if imported.replaced:
        parts = ", ".join(f"{count:,} {what}" for what, count in imported.replaced.items())
        lines.append(f"Replaced {parts}.")
    if not layout.task.is_qa:
        lines.append(f"  task: {layout.task.described}")
    lines += [f"  {role}: column {column!r}" for role, column in layout.columns.items()]
    for kind, columns in (("shown", layout.show), ("groups", layout.groups)):
        further = (name for name in columns if name not in layout.columns)
        lines += [f"  {kind} {name}: column {columns[name]!r}" for name in further]
    if "id" not in layout.columns:
        lines.append("  id: made from each row's content")
    for kind, results in (("labeler", imported.verdicts), ("detector", imported.scores)):
        for name, counts in results.items():
            values = ", ".join(_counted(*each) for each in sorted(counts.items()))
            lines.append(f"  {kind} {name}: {values}")
    if layout.holds == "answers" and layout.task.is_qa:
        lines.append("  computed: labeler rouge, detector len_words")
    if imported.unused:
        lines.append(f"Not used: {listed(imported.unused)}. --verdicts and --scores take columns.")
    return lines


def _counted(value: str, count: int) -> str:
    return f"{count:,} {value}" if value[0].isalpha() else f"{count:,} x {value}"
