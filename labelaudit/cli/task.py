"""`task`, which shows a study's task or changes it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelaudit.cli.console import StudyPath, next_step, opened, say
from labelaudit.cli.options import DryRunOption, FormatOption, split

if TYPE_CHECKING:
    from study.task_changes import CriterionChange

app = typer.Typer()

_FILE = "A TOML file or a preset, with all the criteria."


@app.command()
def task(
    path: StudyPath,
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help=_FILE)] = None,
    named: Annotated[
        str | None, typer.Option("--task", metavar="FILE", help="The same, as `import` takes it.")
    ] = None,
    rubric: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What judges and annotators are to decide.")
    ] = None,
    classes: Annotated[list[str] | None, typer.Option(metavar="NAME,..")] = None,
    flag: Annotated[
        list[str] | None, typer.Option(metavar="NAME,..", help="The classes that are a failure.")
    ] = None,
    scale: Annotated[str | None, typer.Option(metavar="LOW..HIGH")] = None,
    flag_below: Annotated[
        float | None, typer.Option(help="Grades below this count as a failure.")
    ] = None,
    criterion: Annotated[
        str | None, typer.Option(help="The criterion that these flags change, or add.")
    ] = None,
    keep_labels: Annotated[
        bool, typer.Option("--keep-labels", help="Only the wording changes, so the labels stand.")
    ] = False,
    dry_run: DryRunOption = False,
    form: FormatOption = "text",
) -> None:
    """Show the task as a task file, or change its rubrics, scales and criteria."""
    from annotate import has_server
    from pipeline.importing import ImportOptions
    from pipeline.importing.task_edits import edited_task, task_file
    from study import UserError

    if file and named:
        raise UserError("Give the task file once, with or without --task.")
    options = ImportOptions(
        task=file or named,
        rubric=rubric,
        classes=split(classes),
        flag=split(flag),
        scale=scale,
        flag_below=flag_below,
    )
    with opened(path) as study:
        if options == ImportOptions(classes=[], flag=[]):
            if keep_labels or criterion:
                raise UserError(
                    "Say what changes, with a task file, --rubric, --classes or --scale."
                )
            shown = study.task.declaration
            return say(
                json.dumps({"task": shown}, indent=2) if form == "json" else task_file(study.task)
            )
        if not dry_run:
            from annotate import pull_if_possible

            pull_if_possible(study)  # So that the counts take in what waits on the server.
        with study.trial() if dry_run else study.transaction():
            new = edited_task(study, options, criterion)
            changes = study.task_changes.apply(new, same_meaning=keep_labels)
            if form == "json":
                say(
                    json.dumps(
                        {"task": new.declaration, "changes": [vars(x) for x in changes]}, indent=2
                    )
                )
            else:
                say("\n".join(_describe(changes, new.described, dry_run)))
        served, sampled = has_server(study), study.sample.design() is not None
    if dry_run or not changes:
        return None
    if served:
        return next_step("annotate", "push", path)
    relabel = sampled and any(each.fate in ("added", "changed") for each in changes)
    return next_step("annotate", "up", path) if relabel else next_step("status", path)


def _describe(changes: list["CriterionChange"], task: str, dry_run: bool) -> list[str]:
    from study.phrases import count

    if not changes:
        return ["The study has this task already."]
    lines = []
    for each in changes:
        parts = [f"{each.name}: {each.fate}."]
        if each.fate in ("changed", "removed") or each.outdated:
            parts.append(f"{count(each.outdated, 'label')} will no longer count.")
        if each.fate in ("reworded", "unchanged"):
            parts.append(f"{count(each.kept, 'label')} will still count.")
        if each.restored:
            parts.append(f"{count(each.restored, 'earlier label')} will count again.")
        if each.fate in ("added", "changed"):
            parts.append("The sampled answers return to the queues.")
        lines.append(" ".join(parts))
        lines += [f"  {name} loses {count(n, 'verdict')}" for name, n in each.verdicts.items()]
    if any(each.outdated or each.verdicts for each in changes):
        lines.append(
            "The exports `history` and `replaced` keep them all. The labels count again if the "
            "earlier task is put back."
        )
    lines.append(
        "This was a dry run, and changed nothing." if dry_run else f"The task is now {task}."
    )
    return lines
