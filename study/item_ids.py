"""The opaque ids under which annotators see answers, since an answer's own can name its system.

An item id also stands for the order of a pair's sides and for the versions of the text and of the
task. So a label that comes back from a sheet or a server says what it was given on.
"""

import hashlib
import re
from collections.abc import Iterable

from study.records import Version
from study.store import Study

_ITEM_ID = re.compile(r"(i[0-9a-f]{15})(?:t([1-9][0-9]{0,5}))?")
_FIRST = Version()


def item_id(study: Study, answer_id: str, swapped: bool = False, version: Version = _FIRST) -> str:
    named = f"{study.uid}\0{answer_id}" + ("\0swapped" if swapped else "")
    named += f"\0{version.text}" if version.text else ""
    # The letter stops spreadsheets from reading an id such as 12e4 as a number.
    opaque = "i" + hashlib.sha256(named.encode()).hexdigest()[:15]
    return f"{opaque}t{version.task}" if version.task else opaque


def task_version_in(item: str) -> int | None:
    """The version of the task that an item id names; None for any other text."""
    match = _ITEM_ID.fullmatch(item)
    return match and int(match[2] or 0)


class ItemIds:
    """Reads the item ids of all of a study's answers, or of those in `ids`."""

    def __init__(self, study: Study, ids: Iterable[str] | None = None) -> None:
        swapped, versions = study.answers.swapped(), study.versions()
        self._tasks = len(versions.tasks)
        self._texts = {
            item_id(study, each, each in swapped, Version(number)): (each, number)
            for each in (study.answers.ids() if ids is None else ids)
            for number in range(1 + (each in versions.reworded and versions.present(each).text))
        }

    def find(self, item: str) -> tuple[str, Version] | None:
        """The answer and the version that an item id stands for."""
        match = _ITEM_ID.fullmatch(item)
        if not match or match[1] not in self._texts or int(match[2] or 0) >= self._tasks:
            return None
        answer_id, number = self._texts[match[1]]
        return answer_id, Version(number, int(match[2] or 0))

    def __contains__(self, item: object) -> bool:
        return self.find(str(item)) is not None

    def answer_id(self, item: str) -> str:
        """The answer's own id, given that or an item id."""
        found = self.find(item)
        return found[0] if found else item
