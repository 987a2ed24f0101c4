"""The two labelers that a sample's cells are cut by: the judge under audit, and its baseline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from study.design.votes import USUAL_OVERLAP
from study.errors import UserError
from study.progress import log
from study.records import NO_JUDGE, Design, StoredLabeler
from study.task import Task


def default_judge(labelers: Mapping[str, StoredLabeler]) -> str | None:
    """The oldest labeler that is a judge and no metric."""
    return next((name for name, each in labelers.items() if each.kind == "judge"), None)


def default_baseline(
    task: Task, labelers: Mapping[str, StoredLabeler], judge: str | None
) -> str | None:
    """The task's own, or else the oldest labeler beside the judge."""
    return task.baseline or (judge and next((name for name in labelers if name != judge), None))


def allows_ties(task: Task) -> bool:
    return not any(each.scale.numeric for each in task.criteria)


def choose_design(
    task: Task,
    labelers: Mapping[str, StoredLabeler],
    *,
    judge: str | None = None,
    against: str | None = None,
    **settings: Any,
) -> Design:
    """The design that a user asks for. `settings` are its other fields; a draw adds its cells."""
    votes = settings.get("votes", "all")
    settings.setdefault("overlap", USUAL_OVERLAP.get(votes, 0.0))
    if votes == "ties" and not allows_ties(task):
        raise UserError(
            "A grade's consensus is the mean of its votes, so there is no tie to break. "
            "Use --votes all or one."
        )
    by, allowed = settings.get("by"), ("system", "dataset", *task.groups)
    if by not in (None, *allowed):
        raise UserError(f"--by takes {' or '.join(allowed)}, not '{by}'.")
    taken = task.baseline if against is None else against
    others = {name: each for name, each in labelers.items() if name != taken}
    if judge is None:
        judge = default_judge(others)
        if sum(each.kind == "judge" for each in others.values()) > 1:
            log.info("The primary judge is %s. Choose another with --judge.", judge)
    else:
        judge = _named(judge, list(others), "the primary judge", "--judge")
    if against is None:
        baseline = default_baseline(task, labelers, judge)
    else:
        baseline = _named(against, list(labelers), "the baseline", "--against")
    rouge = labelers[baseline].settings if baseline and baseline in labelers else {}
    return Design(judge=judge, baseline=baseline, rouge=rouge, **settings)


def next_design(
    task: Task,
    labelers: Mapping[str, StoredLabeler],
    design: Design,
    wave: str,
    judge: str | None = None,
    against: str | None = None,
) -> Design:
    """The design of a further wave. Its roles are those of the last, unless they are named."""
    if not wave.strip() or not wave.isprintable() or wave == "all":
        raise UserError(f"{wave!r} cannot name a wave. Take a name such as 'march'.")
    if wave in (each.name for each in design.waves):
        raise UserError(f"The wave '{wave}' is frozen. Take another name, or top it up with --add.")
    last = design.waves[-1]
    judge = judge or last.judge or NO_JUDGE
    against = against or (last.baseline if last.baseline != judge else last.judge) or NO_JUDGE
    roles = choose_design(task, labelers, judge=judge, against=against)
    design = replace(design, drawn="two-arm", later=(), until=None)
    return replace(design, judge=roles.judge, baseline=roles.baseline)


def _named(wanted: str, choices: list[str], role: str, flag: str) -> str | None:
    if wanted in choices:
        return wanted
    if wanted != NO_JUDGE:
        raise UserError(
            f"'{wanted}' cannot be {role}. Give {flag} one of: {', '.join([*choices, NO_JUDGE])}."
        )
    return None
