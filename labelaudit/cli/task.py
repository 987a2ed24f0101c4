"""`task`, which shows a study's task or changes it."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import annotate
from labelaudit.cli import options
from labelaudit.cli.console import UNCHANGED, count, next_step, opened, say
from labelaudit.cli.options import StudyPath, Words, argument, flags_of, option, split, switch

if TYPE_CHECKING:
    from study.task_changes import CriterionChange


of_task = partial(options.in_panel, "The task")


def criterion_flags(
    classes: Words = of_task("Classes of your own.", metavar="NAME,.."),
    flag: Words = of_task("The classes that count as a failure.", metavar="NAME,.."),
    scale: str | None = of_task("Grades, such as 1..5.", metavar="LOW..HIGH"),
    flag_below: float | None = of_task("Grades below this count as a failure."),
    rubric: Path | None = of_task("What judges and annotators are to decide.", metavar="FILE"),
) -> dict[str, Any]:
    """The fields of `ImportOptions` that declare one criterion."""
    return locals() | {"classes": split(classes), "flag": split(flag)}


def task(
    path: StudyPath,
    declared: dict[str, Any] = flags_of(criterion_flags),
    file: str | None = argument("[FILE]", "A TOML file or a preset, with all the criteria.", None),
    named: str | None = option("The same, as `import` takes it.", "--task", metavar="FILE"),
    criterion: str | None = option("The criterion that these flags change, or add."),
    keep_labels: bool = switch("Only the wording changes, so the labels stand.", "--keep-labels"),
    dry_run: bool = options.DRY_RUN,
    form: options.PrintAs = options.FORMAT,
) -> None:
    """Show the task as a task file, or change its rubrics, scales and criteria."""
    from pipeline.importing import ImportOptions
    from pipeline.importing.tasks import edited_task, task_file
    from study import UserError

    if file and named:
        raise UserError("Give the task file once, with or without --task.")
    edit = ImportOptions(task=file or named, **declared)
    with opened(path) as study:
        if edit == ImportOptions(classes=[], flag=[]):
            if keep_labels or criterion:
                raise UserError(
                    "Say what changes, with a task file, --rubric, --classes or --scale."
                )
            as_json = json.dumps({"task": study.task.declaration}, indent=2)
            return say(as_json if form == "json" else task_file(study.task))
        if not dry_run:
            annotate.pull_if_possible(study)  # So that the counts take in what waits on the server.
        with study.trial() if dry_run else study.transaction():
            new = edited_task(study, edit, criterion)
            changes = study.task_changes.apply(new, same_meaning=keep_labels)
            if form == "json":
                done = {"task": new.declaration, "changes": [vars(each) for each in changes]}
                say(json.dumps(done, indent=2))
            else:
                say("\n".join(_describe(changes, new.described, dry_run)))
        served, sampled = annotate.has_server(study), study.sample.design() is not None
    if dry_run or not changes:
        return None
    if served:
        return next_step("annotate", "push", path)
    relabel = sampled and any(each.fate in ("added", "changed") for each in changes)
    return next_step("annotate", "up", path) if relabel else next_step("status", path)


def _describe(changes: list["CriterionChange"], task: str, dry_run: bool) -> list[str]:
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
    return [*lines, UNCHANGED if dry_run else f"The task is now {task}."]
