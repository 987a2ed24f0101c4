"""Keeps a stopping rule's looks up with the study, and the round closed while one decides.

The looks are a function of the study as it stands. Stored ones only spare the work of taking them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, wraps
from typing import Any, TypeVar, cast

import pandas as pd

import annotate
from annotate.sampling import draw_sample
from study import Study, UserError, log, team
from study.design.stopping import Look, StoppingRule, look_sizes

Work = TypeVar("Work", bound=Callable[..., Any])


def draw_until(study: Study, n: int, until: Sequence[str] = (), **settings: Any) -> pd.DataFrame:
    """`draw_sample`, with a stopping rule if there are tests. A bad one leaves nothing drawn."""
    if not until:
        return draw_sample(study, n, **settings)
    from analysis.audit import Audit
    from analysis.conclusions.stopping import read_tests
    from analysis.evidence import StudyData

    rule = StoppingRule(list(dict.fromkeys(until)), look_sizes(n))
    with study.transaction():
        cells = draw_sample(study, n, until=rule, **settings)
        audit = Audit(StudyData.read(study))
        for test in read_tests(until, audit):
            test.refuse_if_ambiguous(audit)
    log.info(f"The looks come after {', '.join(map(str, rule.sizes))} answers.")
    return cells


def take_looks(study: Study, *, anew: bool = False) -> bool:
    """Store the looks as they are now, and return whether that changed the queues.

    Unless `anew`, only labels and the team have changed, so a look on the same labels is kept.
    Labels that are not people's get looks of their own, which end nobody's round.
    """
    design = study.sample.design()
    if not (design and design.until):
        return False
    with study.transaction():
        design, queues = study.sample.design() or design, team.Queues(study)
        if not (rule := design.until):
            return False
        now = replace(rule, looks=list(_looks(study, rule, queues, () if anew else rule.looks)))
        if now.looks == rule.looks:
            return False
        study.sample.extend(replace(design, until=now), [])
        _announce(rule, now)
        was, decided = bool(rule.decision("human")), bool(now.decision("human"))
        # A round that was opened again after its decision stays open while it has one.
        if was == decided and not queues.ended_by_rule:
            return False
        sample = study.sample.table()
        first = set(sample["id"][sample["wave"] == design.waves[0].name])
        study.sample.reopen(first)
        if decided:
            study.sample.close(first & queues.unfinished())
        if was != decided:
            log.info("The round has ended." if decided else "The round goes on.")
        return True


def _looks(
    study: Study, rule: StoppingRule, queues: team.Queues, kept: Sequence[Look]
) -> Iterator[Look]:
    """Each source's looks in order, until one is final or lacks its votes or evidence."""
    from analysis.conclusions.stopping import take_look
    from analysis.evidence import StudyData

    data = cache(lambda: StudyData.read(study))
    known = {(each.source, each.number, each.labels_hash): each for each in kept}
    for source in queues.labels["source"].unique():
        finished = queues.finished_start(source)
        for at, size in enumerate(x for x in rule.sizes if x <= finished):
            hashed = queues.labels_hash(source, size)
            look = known.get((source, at + 1, hashed)) or take_look(data(), rule, source, at)
            if look:
                yield replace(look, labels_hash=hashed)
            if not look or look.final:
                break


def _announce(before: StoppingRule, now: StoppingRule) -> None:
    for source in dict.fromkeys(each.source for each in (*before.looks, *now.looks)):
        if now.state(source) != before.state(source):
            if look := before.decision(source):
                log.warning(f"New evidence has overturned the decision of look {look.number}.")
            log.info(now.state(source))


def follow_rule(study: Study) -> None:
    """Take the looks after any change to the study, and bring any server's queues in line."""
    if take_looks(study, anew=True):
        try:
            annotate.update_server(study)
        except UserError as error:
            log.warning(f"Tell the annotators with `labelaudit annotate push`. {error}")


def with_looks(work: Work, **more: Any) -> Work:
    """A function that may change a study's evidence, followed by the looks."""

    @wraps(work)
    def looking(study: Study, *given: Any, **named: Any) -> Any:
        result = work(study, *given, **more | named)
        if not named.get("dry_run"):
            follow_rule(study)
        return result

    return cast("Work", looking)
