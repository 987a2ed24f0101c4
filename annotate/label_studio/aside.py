"""Labels that cannot count: why not, and keeping them all the same."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from study import Label, Study, count
from study.versions import Versions

log = logging.getLogger("labelaudit")
WRONG_ACCOUNT = "made by another account"
EDITED_BY_ANOTHER = "edited by another account"
CHANGED_TEXT = "given on a task whose text was changed"
EARLIER_TASK = "given before the task was changed"
OUTDATED = "that the file marks as outdated"
UNKNOWN_CHOICE = "with an unknown or missing choice"
UNKNOWN_CRITERION = "for a criterion that the task does not have"
OTHER_ORDER = "on a pair whose sides stand the other way round"
UNKNOWN_ANSWER = "for an answer that is not in this study"


@dataclass(frozen=True)
class Unusable:
    origin: str
    reason: str
    content: Any


def as_unusable(versions: Versions, label: Label) -> Unusable:
    """A label that arrived outdated, as an entry to set aside. The history has it too."""
    answer_id, annotator, criterion, version = versions.slot(label)
    reason = EARLIER_TASK if version.text == versions.present(answer_id).text else CHANGED_TEXT
    whose = {"annotator": annotator, "id": answer_id, "criterion": criterion}
    origin = " ".join([str(label.origin), *whose.values()])
    return Unusable(origin, reason, whose | {"label": label.label, "note": label.note})


def keep_aside(study: Study, where: str, unusable: Iterable[Unusable]) -> int:
    """Store what cannot count, warn once about each, and return how many were new."""
    new = [x.reason for x in unusable if study.labels.set_aside(x.origin, x.reason, x.content)]
    warn_of(study, where, new)
    return len(new)


def warn_of(study: Study, where: str, reasons: Iterable[str]) -> None:
    for reason, number in Counter(reasons).items():
        log.warning(
            f"{where}: set aside {count(number, 'label')} {reason}. "
            f"`labelaudit export {study.quoted} set-aside` shows them."
        )
