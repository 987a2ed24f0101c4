"""Which version of the text and of the task the labels in a file were given on.

An item id says so. Beside an answer's own id, the texts that the row shows and its time may. What
is left is taken to be on the present version, unless the file repeats labels that the study has
from an earlier one.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from annotate.files.history import History
from annotate.files.items import Items
from annotate.files.reading import LabelRecord
from study import Study
from study.records import Version
from study.versions import Versions


def given_on(
    study: Study, records: Sequence[LabelRecord], items: Items, history: History, relabelled: bool
) -> list[Version]:
    """The version of each record. `relabelled` is the user's word that no label is an old one."""
    versions = study.versions()
    if not versions.changed:
        return [Version()] * len(records)
    repeated = (
        {}
        if relabelled
        else history.versions_repeated(list(map(items.for_original_sides, records)))
    )
    found = []
    for place, record in enumerate(records):
        answer_id, time = items.opaque.answer_id(record.item), record.reading.time
        if opaque := items.opaque.find(record.item):
            version = opaque[1]
        elif place in repeated:
            version = repeated[place]
        elif time and not relabelled:
            version = versions.at(answer_id, _at_latest(time))
        else:
            version = versions.present(answer_id)
        texts = items.texts_beside(record)
        fits = not relabelled and _could_be_given(versions, version.task, record)
        found.append(
            Version(
                version.text if version.text in texts else max(texts),
                version.task if fits else record.read_as,
            )
        )
    return found


def _at_latest(time: datetime) -> datetime:
    """The end of the day, minute or second to which a time seems to be cut."""
    if time.microsecond:
        return time
    if time.second:
        return time + timedelta(seconds=1)
    return time + (timedelta(minutes=1) if time.hour or time.minute else timedelta(days=1))


def _could_be_given(versions: Versions, task: int, record: LabelRecord) -> bool:
    """Whether that version of the task has the record's criterion, and its value on the scale."""
    criterion, label = record.reading.criterion, record.reading.label
    if criterion not in versions.tasks[task].meanings:
        return False
    scale = versions.tasks[versions.newest_task(task, criterion)].task.criterion(criterion).scale
    return label is None or scale.holds(label)
