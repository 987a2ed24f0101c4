"""How far each annotator has come, and how fast, from the study alone."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from study import Annotator, Answer, Role, Source, Study, Task, transcript, word_count
from study.team.queues import Queues
from study.team.roster import Member, members

# Nobody reads a question and its answer and decides in less than this.
MIN_SECONDS = 2.0
MAX_WORDS_PER_SECOND = 15
MIN_TIMED = 5


@dataclass(frozen=True)
class Progress:
    """`done`, `skipped` and `left` add up to `total`, the length of this annotator's queue.

    `too_fast` says that most of their timed labels came quicker than anyone can read.
    """

    annotator: str
    source: Source
    role: Role
    active: bool
    total: int
    done: int
    skipped: int
    left: int
    median_seconds: float | None
    seconds_left: float | None
    too_fast: bool


def progress(study: Study, among: Collection[str] | None = None) -> list[Progress]:
    """One row for each member of the team and each annotator whose labels were imported.

    `among` names the answers to count, if not all.
    """
    queues, team = Queues(study), members(study)
    if among is not None:
        queues.order = [each for each in queues.order if each in among]
        queues.labels = queues.labels[queues.labels["id"].isin(among)]
    annotators = {name: each.annotator for name, each in team.items()} | study.labels.annotators()
    return [_progress(study, queues, each, team.get(name)) for name, each in annotators.items()]


def _progress(study: Study, queues: Queues, who: Annotator, member: Member | None) -> Progress:
    theirs = queues.labels[queues.labels["annotator"] == who.name]
    # One row for each answer: a skip, unless it has a label. The form's time is on every row.
    whole = theirs["id"].isin(queues.seen(who.name))
    on_team = member is not None and member.active
    theirs = theirs[whole | (not on_team)].sort_values("skipped").drop_duplicates("id")
    queue = queues.offered(member) if member and member.active else theirs["id"].tolist()
    theirs = theirs[theirs["id"].isin(queue)]
    given = theirs[theirs["label"].notna()]
    timed = given[given["seconds"].notna()]
    median = float(timed["seconds"].median()) if len(timed) else None
    left = len(queue) - len(theirs)
    return Progress(
        annotator=who.name,
        source=who.source,
        role=who.role,
        active=member is None or member.active,
        total=len(queue),
        done=len(given),
        skipped=len(theirs) - len(given),
        left=left,
        median_seconds=median,
        seconds_left=None if median is None else median * left,
        too_fast=_is_too_fast(study, timed),
    )


def _is_too_fast(study: Study, timed: pd.DataFrame) -> bool:
    if len(timed) < MIN_TIMED:
        return False
    answers = study.answers.get(timed["id"]).values()
    needed = {x.id: _words_to_read(study.task, x) / MAX_WORDS_PER_SECOND for x in answers}
    hasty = timed["seconds"] < timed["id"].map(needed).clip(lower=MIN_SECONDS)
    return bool(hasty.mean() > 0.5)


def _words_to_read(task: Task, answer: Answer) -> int:
    """How many words an annotator must read: all that is shown but references and context."""
    read = (each for each in task.exhibits(answer) if each.name not in ("references", "context"))
    return sum(word_count(transcript(each.content)) for each in read)
