"""Compares a file's labels with the study's history: has it had them, and on which version?"""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property

from annotate.files.copies import rules_out_chance
from annotate.files.items import Items
from annotate.files.reading import LabelRecord
from annotate.label_studio.current import as_labels, is_older
from study import Label, Study, UserError, Version, team
from study.versions import Versions

_EDITED = 0.1
"""A file still repeats earlier labels if this share of them differs, or just one."""
_Key = tuple[str, str | None, str, str]
"""An annotator, a criterion, an answer and any unit."""
_Events = dict[_Key, list[Label]]


class History:
    """Reads the study's label events when they are first needed, and keeps them."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._exported: _Events = defaultdict(list)

    def versions_repeated(self, records: Sequence[LabelRecord]) -> dict[int, Version]:
        """For each label that repeats a stored one, by its place, the version of the stored one.

        People who label an answer again often say the same, so one row proves nothing. All of an
        annotator's labels on a criterion are compared with those stored under either of their names
        or a withdrawn annotator's. Anyone else's they repeat only as an exact copy.
        """
        found, withdrawn = dict[int, Version](), sorted(self._study.labels.withdrawn())
        for name, alias, column in _columns(records):
            for other in self._study.labels.annotators():
                same, compared = self._matches(column, other)
                if len(same) == compared and rules_out_chance([column[at].label for at in same]):
                    found |= same
            for other in (*withdrawn, alias, name):
                found |= self._repeats(column, other)
        return found

    def refuse_moved(self, file: str, records: Sequence[LabelRecord]) -> None:
        """Refuse labels that `withdraw --to` has given to another name, under which they count."""
        for name, alias, column in _columns(records):
            heir = team.heir(self._study, alias) or team.heir(self._study, name)
            if heir and heir != name and self._repeats(column, heir):
                flag = ["--rename", f"{alias}={heir}"] if alias else ["--annotator", heir]
                raise UserError(
                    f"The labels of '{name}' in {file} were moved to '{heir}', and would count "
                    f"twice. Import them with {shlex.join(flag)}, or add --relabelled if they "
                    "were given anew."
                )

    def check_accounts(
        self, file: str, labels: Sequence[Label], accounts: Collection[str], *, reread: bool
    ) -> None:
        """Refuse an account number that was another person's on another Label Studio.

        A later export of the same work repeats earlier labels with their times, and another's does
        not. With `reread`, the file may be one that was imported before with other flags.
        """
        labels = [each for each in labels if each.label is not None]
        for account in accounts:
            theirs = (each for each in labels if each.annotator == account)
            earlier = ((x, self._timed[_key(x)] + self._exported[_key(x)]) for x in theirs)
            both = [(x, {y.given_at: y.label for y in seen}) for x, seen in earlier if seen]
            at_once = [x.label == seen[x.given_at] for x, seen in both if x.given_at in seen]
            if (len(both) > 1 and not at_once) or not (reread or all(at_once)):
                raise UserError(
                    f"Account {account} in {file} labelled the same answers as account {account} "
                    "in an earlier file, and seems to be someone else: each Label Studio numbers "
                    "its own. Say whose each file is: import them one at a time, with --annotator "
                    f"NAME or --rename {account}=NAME."
                )
        for each in labels:
            self._exported[_key(each)].append(each)

    def with_exact_time(self, label: Label) -> Label:
        """Undo a spreadsheet's cutting of a time to the minute or second.

        A label that the study has from that minute gets its time back. Any other is an edit of it.
        """
        time = label.given_at
        if time is None or time.microsecond:
            return label
        end = time + timedelta(seconds=1 if time.second else 60)
        exact = (x for x in self._events[_key(label)] if x.given_at and x.given_at.microsecond)
        near = [x for x in exact if x.given_at and time < x.given_at < end]
        same = [each for each in near if each.label == label.label]
        return replace(label, given_at=(same or near)[-1].given_at) if near else label

    def _repeats(self, column: Mapping[int, Label], annotator: str) -> dict[int, Version]:
        """The labels that equal one of that annotator's, if nearly all do that can."""
        same, compared = self._matches(column, annotator)
        return same if compared - len(same) <= max(1, _EDITED * compared) else {}

    def _matches(
        self, column: Mapping[int, Label], annotator: str
    ) -> tuple[dict[int, Version], int]:
        """The versions of that annotator's labels that these equal, and how many were compared."""
        stored = {at: self._ranked[annotator, *_key(x)[1:]] for at, x in column.items()}
        same = {
            place: each.version
            for place, label in column.items()
            for each in stored[place]
            if each.version and each.label == label.label and not is_older(each, label)
        }
        return same, sum(map(bool, stored.values()))

    @cached_property
    def _events(self) -> _Events:
        return _indexed(as_labels(self._study.labels.history()))

    @cached_property
    def _ranked(self) -> _Events:
        """The last match decides. So an old file cannot undo an edit on the present version."""
        events = self._study.labels.history().sort_values("outdated", kind="stable")
        ranked = as_labels(events) + as_labels(self._study.labels.current())
        return _indexed([each for each in ranked if each.label is not None])

    @cached_property
    def _timed(self) -> _Events:
        """The labels that came with a time of their own, unless outdated or withdrawn."""
        events = self._study.labels.history().dropna(subset="label")
        timed = events[events["updated_at"] != events["arrived_at"]].query("not outdated")
        return _indexed(as_labels(timed[~timed["annotator"].isin(self._study.labels.withdrawn())]))


def _key(label: Label) -> _Key:
    return label.annotator, label.criterion, label.answer_id, label.unit_id


def _indexed(labels: Sequence[Label]) -> _Events:
    events: _Events = defaultdict(list)
    for each in labels:
        events[_key(each)].append(each)
    return events


def _columns(records: Sequence[LabelRecord]) -> Iterator[tuple[str, str, dict[int, Label]]]:
    """Per annotator and criterion: their names in the study and the file, and labels by place."""
    columns = defaultdict[tuple[str, str, str | None], dict[int, Label]](dict)
    for place, record in enumerate(records):
        if (label := record.label).label is not None:
            columns[label.annotator, record.name_in_file, label.criterion][place] = label
    return ((name, alias, column) for (name, alias, _), column in columns.items())


def with_versions(
    study: Study, records: Sequence[LabelRecord], items: Items, history: History, relabelled: bool
) -> Iterator[LabelRecord]:
    """The records under the answers' own ids, each with the version that it was given on.

    An item id says so. Beside an answer's own id, the row's texts and its time may. The rest is on
    the present version, unless the file repeats labels that the study has from an earlier one.
    `relabelled` is the user's word that no label is an old one.
    """
    versions, original = study.versions(), list(map(items.for_original_sides, records))
    if not versions.changed:
        yield from (each.saying(version=Version()) for each in original)
        return
    repeated = {} if relabelled else history.versions_repeated(original)
    for place, (record, own) in enumerate(zip(records, original, strict=True)):
        if opaque := items.opaque.find(record.item):
            version = opaque[1]
        elif place in repeated:
            version = repeated[place]
        elif record.label.given_at and not relabelled:
            version = versions.at(own.item, _at_latest(record.label.given_at))
        else:
            version = versions.present(own.item)
        texts = items.texts_beside(record)
        text = version.text if version.text in texts else max(texts)
        fits = not relabelled and _could_be_given(versions, version.task, record)
        yield own.saying(version=Version(text, version.task if fits else record.read_as))


def _at_latest(time: datetime) -> datetime:
    """The end of the day, minute or second to which a time seems to be cut."""
    if time.microsecond:
        return time
    if time.second:
        return time + timedelta(seconds=1)
    return time + (timedelta(minutes=1) if time.hour or time.minute else timedelta(days=1))


def _could_be_given(versions: Versions, task: int, record: LabelRecord) -> bool:
    """Whether that version of the task has the record's criterion, and its value on the scale."""
    criterion, label = record.label.criterion, record.label.label
    if criterion not in versions.tasks[task].meanings:
        return False
    scale = versions.tasks[versions.newest_task(task, criterion)].task.criterion(criterion).scale
    return label is None or scale.holds(label)
