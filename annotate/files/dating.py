"""Which version of the text and of the task the labels in a file were given on.

An item id says so. Beside an answer's own id, the texts that the row shows and its time may. What
is left is taken to be on the present version, unless the file repeats labels that the study has
from an earlier one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from annotate.files.history import History
from annotate.files.items import Items
from annotate.files.reading import LabelRecord
from study import Study, Version
from study.versions import Versions


def with_versions(
    study: Study, records: Sequence[LabelRecord], items: Items, history: History, relabelled: bool
) -> Iterator[LabelRecord]:
    """The records under the answers' own ids, each with the version that it was given on.

    `relabelled` is the user's word that no label is an old one.
    """
    versions, original = study.versions(), list(map(items.for_original_sides, records))
    if not versions.changed:
        yield from (replace(each, version=Version()) for each in original)
        return
    repeated = {} if relabelled else history.versions_repeated(original)
    for place, (record, own) in enumerate(zip(records, original, strict=True)):
        if opaque := items.opaque.find(record.item):
            version = opaque[1]
        elif place in repeated:
            version = repeated[place]
        elif record.reading.time and not relabelled:
            version = versions.at(own.item, _at_latest(record.reading.time))
        else:
            version = versions.present(own.item)
        texts = items.texts_beside(record)
        text = version.text if version.text in texts else max(texts)
        fits = not relabelled and _could_be_given(versions, version.task, record)
        yield replace(own, version=Version(text, version.task if fits else record.read_as))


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
