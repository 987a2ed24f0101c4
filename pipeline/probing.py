"""Ask a labeler again about answers that it has judged: as they are, and reworded."""

from collections.abc import Callable, Iterator
from functools import partial
from heapq import nsmallest
from typing import Any

from judge import Case, make_labeler
from judge.protocol import digest
from pipeline.asking_once import ask_once
from pipeline.labelling import Cost, cost_of, labeler_record
from pipeline.rewording import reformatted, repeated, reworded
from pipeline.running import recipe
from study import Study, UserError, Verdict, log
from study.progress import progress
from study.records import PROBES

_CHANGES: dict[str, Callable[[str], str]] = dict(
    zip(PROBES, (str, repeated, reformatted), strict=True)
)


def probe_labeler(
    study: Study, name: str, n: int, criterion: str | None, *, dry_run: bool, **options: Any
) -> Cost | int:
    """Ask what is missing about `n` answers, and return how many verdicts that gave.

    `options` are those of `make_labeler` that a study does not store, such as `base_url`.
    """
    stored = study.verdicts.labeler(name)
    spec, settings = recipe(stored)
    labeler = make_labeler(spec, study=study, **settings, **options)
    names = [study.task.criterion(criterion).name] if criterion else study.task.names
    changes = study.corrections.changes()
    with study.snapshot():
        work = [job for each in names for job in _missing(study, name, n, each)]
    if not work:
        raise UserError(f"{name} has no verdict to probe. Run `labelaudit label` first.")
    if dry_run:
        return sum((cost_of(labeler, cases, lambda _: None) for _, cases in work), Cost(0, 0, None))
    if (host := stored.settings.get("host")) != labeler.settings.get("host"):
        raise UserError(f"The judge '{name}' is served at {host}. Give its --base-url.")
    labeler_record(study, labeler, warn=True)
    given: list[Verdict] = []

    def store(probe: str, verdicts: list[Verdict]) -> None:
        with study.transaction():
            if study.corrections.changes() != changes:
                raise UserError("A text or the task was changed meanwhile. Run this again.")
            sided = ((x, study.task.paired and _is_b(x.answer_id)) for x in verdicts)
            study.verdicts.add_probes(name, probe, sided)
        given.extend(verdicts)
        advance(len(verdicts))

    total = sum(len(cases) for _, cases in work)
    with study.lock(f"probe-{digest(name)[:8]}"), progress(f"Probing {name}", total) as advance:
        for probe, cases in work:
            # No stored reply may stand in for the labeler's own.
            ask_once(labeler, cases, lambda _: None, partial(store, probe), proven=True)
    if reasons := [each.reason for each in given if each.verdict is None]:
        log.warning(
            f"{name} gave no verdict {len(reasons):,} times, first as {reasons[0]}. "
            "A rerun asks those again."
        )
    return len(given) - len(reasons)


def _missing(study: Study, name: str, n: int, criterion: str) -> Iterator[tuple[str, list[Case]]]:
    """For each probe, the cases that lack its verdict. A larger `n` begins with the same ones."""
    task, ids = study.task, nsmallest(n, study.verdicts.judged_ids(name, criterion), key=digest)
    answers, audited = study.answers.get(ids), study.verdicts.get(name, ids, criterion)
    by_unit, own = task.criterion(criterion).level == "unit", task.place(criterion) and criterion
    cases = [
        Case.of(answers[each], own or None, unit)
        for each in ids
        for unit in (answers[each].units if by_unit else [None])
    ]
    cases = [x for x in cases if x.key in audited and audited[x.key].verdict is not None]
    stored = study.verdicts.probes(criterion).dropna(subset="verdict")
    done = {*stored[["labeler", "probe", "id", "unit_id"]].itertuples(index=False, name=None)}

    def asked(case: Case, probe: str) -> Case | None:
        field = ("answer_a", "answer_b")[_is_b(case.answer_id)] if task.paired else "answer"
        if (name, probe, *case.key[::2]) in done:
            return None
        if probe == PROBES[0]:
            return case
        new = reworded(case, _CHANGES[probe], field, steps=task.units == "steps")
        return None if new == case else new

    for probe in PROBES if cases else ():
        yield probe, list(filter(None, (asked(case, probe) for case in cases)))


def _is_b(answer_id: str) -> bool:
    """Which side of a pair is changed. Changing both would favour neither."""
    return int(digest(answer_id), 16) % 2 == 1
