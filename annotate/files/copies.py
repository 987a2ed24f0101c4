"""Notices a set of labels that only repeats another annotator's, or a labeler's verdicts."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from study import Study, Value, log

Ballots = Mapping[tuple[str, str, str], Value]
"""Labels or verdicts, by answer, criterion and unit."""
_FEWEST = 10
_GLANCE = 60


def rules_out_chance(agreed: Collection[Value | None]) -> bool:
    """Whether agreeing on all of these labels suggests a copy. A few, or one class, do not."""
    return len(agreed) >= _FEWEST and len(set(agreed)) > 1


def repeated(ballots: Ballots, others: Mapping[str, Ballots]) -> tuple[str, int] | None:
    """The first of `others` that says the same wherever both say something, and how often."""
    for name, theirs in others.items():
        shared = ballots.keys() & theirs.keys()
        agreed = [ballots[key] for key in shared if ballots[key] == theirs[key]]
        if len(agreed) == len(shared) and rules_out_chance(agreed):
            return name, len(shared)
    return None


def verdicts_on(study: Study, ids: Collection[str]) -> dict[str, Ballots]:
    return {
        name: {
            (x.answer_id, each.name, x.unit_id): x.verdict
            for each in study.task.criteria
            for x in study.verdicts.get(name, ids, each.name).values()
            if x.verdict is not None and not x.draw
        }
        for name in study.verdicts.labelers()
    }


def _repeated_verdicts(study: Study, ballots: Ballots) -> tuple[str, int] | None:
    """The first few answers mostly rule a copy out, which spares reading every verdict."""
    ids = list(dict.fromkeys(id_ for id_, _, _ in ballots))
    first = verdicts_on(study, ids[:_GLANCE]).values()
    if all(any(ballots.get(key, x) != x for key, x in theirs.items()) for theirs in first):
        return None
    return repeated(ballots, verdicts_on(study, ids))


def warn_of_copies(study: Study, names: Iterable[str]) -> None:
    """Warn of each of `names` whose labels equal a labeler's, or a peer's of the same source."""
    labels, annotators = study.labels.current().dropna(subset="label"), study.labels.annotators()
    ballots = defaultdict[str, dict[tuple[str, str, str], Value]](dict)
    keys = ("annotator", "id", "criterion", "unit_id", "label")
    for name, id_, on, unit_id, label in zip(*(labels[x].tolist() for x in keys), strict=True):
        ballots[name][id_, on, unit_id] = label
    for name in reversed(list(names)):
        own, source = ballots.pop(name, {}), annotators[name].source
        peers = {other: x for other, x in ballots.items() if annotators[other].source == source}
        if found := repeated(own, peers):
            whose = f"those of '{found[0]}'. A copy is no second opinion"
        elif source == "human" and (found := _repeated_verdicts(study, own)):
            whose = f"the verdicts of '{found[0]}'. A copy would flatter that labeler"
        else:
            continue
        command = shlex.join(["labelaudit", "annotate", "withdraw", str(study.folder), name])
        log.warning(
            f"All {found[1]:,} labels of '{name}' that can be compared equal {whose}. If they "
            f"were copied, `{command}` takes them back."
        )
