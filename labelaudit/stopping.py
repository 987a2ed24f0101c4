"""Takes a stopping rule's looks as labels arrive, and ends the round at one that decides."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import pandas as pd

import annotate
from annotate.sampling import draw_sample
from study import Study, UserError, log, team
from study.consensus import preferred_source
from study.design.stopping import StoppingRule, look_sizes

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


def take_looks(study: Study) -> bool:
    """Store the looks that are due, and return whether that changed the queues.

    Labels that are not people's get looks of their own, which end nobody's round.
    """
    design = study.sample.design()
    if not (design and design.until):
        return False
    from analysis.conclusions.stopping import looks_so_far
    from analysis.evidence import StudyData

    with study.transaction():
        design, queues = study.sample.design() or design, team.Queues(study)
        rule, source = design.until, preferred_source(queues.labels)
        if not (rule and source):
            return False
        taken, finished = rule.taken(source), queues.finished_start(source)
        if finished < rule.sizes[len(taken) - bool(taken and taken[-1].final)]:
            return False
        data = StudyData.read(study)
        try:
            looks = looks_so_far(data, rule, source, finished)
        except UserError as error:  # What a test names may have left the study.
            log.warning(f"The stopping rule waits. {error}")
            return False
        if looks == taken:
            return False
        now = replace(rule, looks=[*(x for x in rule.looks if x.source != source), *looks])
        study.sample.extend(replace(design, until=now), [])
        if overturned := rule.decision(source):
            log.warning(f"A correction has overturned the decision of look {overturned.number}.")
        log.info(now.state(source))
        if source != "human" or not (overturned or now.decision(source)):
            return False
        sample = study.sample.table()
        first = set(sample["id"][sample["wave"] == design.waves[0].name])
        study.sample.reopen(first)
        if now.decision(source):
            study.sample.close(first & queues.unfinished())
        log.info("The round has ended." if now.decision(source) else "The round goes on.")
        return True


def follow_rule(study: Study) -> None:
    """Take the looks that are due, and bring any server's queues in line."""
    if take_looks(study):
        try:
            annotate.update_server(study)
        except UserError as error:
            log.warning(f"Tell the annotators with `labelaudit annotate push`. {error}")


def with_looks(work: Work, **more: Any) -> Work:
    """A function that may change a study's labels, followed by the looks that are then due."""

    @wraps(work)
    def looking(study: Study, *given: Any, **named: Any) -> Any:
        result = work(study, *given, **more | named)
        if not named.get("dry_run"):
            follow_rule(study)
        return result

    return cast("Work", looking)
