"""Spend no request twice, and none on a judge whose replies cannot be read."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from judge import Case, Labeler
from study import UserError, Verdict

_COPIES_PER_COMMIT = 1000
_TRIAL = 10
"""A judge whose first so many replies hold no verdict is stopped."""
_SHORTEST_TRIAL = 3
"""Fewer replies than this say nothing about a prompt."""


def ask_once(
    labeler: Labeler,
    cases: Iterable[Case],
    stored: Callable[[str], Verdict | None],
    store: Callable[[list[Verdict]], None],
    *,
    proven: bool,
) -> None:
    """Hand a labeler one case of each identical request, and copy its verdict to the rest.

    A labeler that is not `proven` by an earlier verdict is on trial until it gives one.
    """
    keys: dict[tuple[str, int, str], str] = {}
    waiting: dict[str, list[Case]] = {}
    failed: dict[str, Verdict] = {}
    ready: list[Verdict] = []

    def copy(verdict: Verdict, key: str, case: Case) -> Verdict:
        answer_id, draw, unit_id = case.key
        return replace(verdict, answer_id=answer_id, draw=draw, unit_id=unit_id, request=key)

    def unasked() -> Iterator[Case]:
        for case in cases:
            key = labeler.request(case)
            if key is None:
                yield case
            elif key in waiting:
                waiting[key].append(case)
            elif known := failed.get(key) or stored(key):
                ready.append(copy(known, key, case))
                if len(ready) >= _COPIES_PER_COMMIT:
                    store(ready)
                    ready.clear()
            else:
                keys[case.key] = key
                waiting[key] = [case]
                yield case

    batches = labeler.label(unasked())
    for batch in batches if proven else _on_trial(labeler.name, batches):
        for verdict in batch:
            if key := keys.pop(verdict.key, None):
                ready += [copy(verdict, key, case) for case in waiting.pop(key)]
                if verdict.verdict is None:
                    failed[key] = verdict
            else:
                ready.append(verdict)
        store(ready)
        ready.clear()
    store(ready)


def _on_trial(name: str, batches: Iterator[list[Verdict]]) -> Iterator[list[Verdict]]:
    """Hold back unreadable replies until a verdict comes, so that a failure leaves no trace."""
    held: list[Verdict] = []
    for batch in batches:
        if any(each.verdict is not None for each in batch):
            yield [*held, *batch]
            yield from batches
            return
        held += [each for each in batch if each.reply is not None]
        yield [each for each in batch if each.reply is None]
        if len(held) >= _TRIAL:
            break
    if len(held) >= _SHORTEST_TRIAL:
        shown = textwrap.shorten(str(held[0].reply), 400)
        raise UserError(
            f"The first {len(held)} replies of {name} hold no verdict, so the run was stopped "
            f"({held[0].reason}). One was: {shown!r}. Have the prompt ask for one of the task's "
            "verdicts, or say what its words mean with --map WORD=VERDICT,.."
        )
    yield held
