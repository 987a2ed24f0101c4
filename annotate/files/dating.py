"""Which version of the text and of the task the labels in a file were given on.

An item id says so. Beside an answer's own id, the texts that the row shows and its time may. What
is left is taken to be on the present version, unless the file repeats labels that the study has
from an earlier one.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from annotate.files.items import Items
from annotate.files.reading import LabelRecord
from annotate.label_studio.current import as_labels
from study import Label, Study
from study.records import Version
from study.versions import Versions

_EDITED = 0.1
"""A file still repeats earlier labels if this share of them differs, or just one."""


def given_on(
    study: Study, records: Sequence[LabelRecord], items: Items, *, relabelled: bool
) -> list[Version]:
    """For each usable record. `relabelled` is the user's word that no label is an old one."""
    versions = study.versions()
    if not versions.changed:
        return [Version()] * len(records)
    repeated = {} if relabelled else _repeated(study, records, items)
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


def _repeated(study: Study, records: Sequence[LabelRecord], items: Items) -> dict[int, Version]:
    """By their place, the versions of the stored labels that records repeat.

    People who label an answer again often say the same, so one row proves nothing. All of an
    annotator's rows on a criterion are compared with their own history, and with that of each
    withdrawn annotator, whose file may be back under another name.
    """
    history = defaultdict[tuple[str, str | None, str], list[Label]](list)
    events, counting = study.labels.history(), study.labels.current()
    # The last match decides. So an old file cannot undo an edit on the present version.
    ordered = events.sort_values("outdated", kind="stable"), counting
    for each in (x for some in ordered for x in as_labels(some.dropna(subset="label"))):
        history[each.annotator, each.criterion, each.answer_id].append(each)
    columns = defaultdict[tuple[str, str | None], dict[int, LabelRecord]](dict)
    for place, record in enumerate(records):
        if record.reading.label is not None:
            columns[record.annotator, record.reading.criterion][place] = record
    found, withdrawn = dict[int, Version](), sorted(study.labels.withdrawn())
    for (name, criterion), column in columns.items():
        for source in (*withdrawn, name):
            earlier = {
                place: history.get((source, criterion, items.opaque.answer_id(record.item)), [])
                for place, record in column.items()
            }
            found |= _repeats(column, earlier)
    return found


def _repeats(
    records: Mapping[int, LabelRecord], earlier: Mapping[int, Sequence[Label]]
) -> dict[int, Version]:
    """The records that equal an earlier label, if nearly all do that can."""
    same = {
        place: each.version
        for place, record in records.items()
        for each in earlier[place]
        if each.version and each.label == record.reading.label
        if not _is_later(record.reading.time, each.given_at)
    }
    compared = sum(map(bool, earlier.values()))
    return same if compared - len(same) <= max(1, _EDITED * compared) else {}


def _is_later(time: datetime | None, other: datetime | None) -> bool:
    return bool(time and other and time > other)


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
