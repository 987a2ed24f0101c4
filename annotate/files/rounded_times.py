"""Gives a label its exact time back, where a spreadsheet has cut that to the minute or second."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

from annotate.label_studio.current import as_labels
from study import Label, Study


def with_exact_times(study: Study, labels: list[Label]) -> list[Label]:
    """A label that the study has from that minute keeps its time. Any other is an edit of it."""
    if all(each.given_at is None or each.given_at.microsecond for each in labels):
        return labels
    stored = defaultdict[tuple[str, str, str | None], list[Label]](list)
    for each in as_labels(study.labels.history()):
        stored[each.answer_id, each.annotator, each.criterion].append(each)
    return [_exact(x, stored[x.answer_id, x.annotator, x.criterion]) for x in labels]


def _exact(label: Label, stored: list[Label]) -> Label:
    time = label.given_at
    if time is None or time.microsecond:
        return label
    end = time + timedelta(seconds=1 if time.second else 60)
    near = [x for x in stored if x.given_at and x.given_at.microsecond and time < x.given_at < end]
    same = [each for each in near if each.label == label.label]
    return replace(label, given_at=(same or near)[-1].given_at) if near else label
