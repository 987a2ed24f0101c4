"""Keeps apart two people who had the same account number on two Label Studio servers."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from annotate.label_studio.current import as_labels
from study import Label, Study, UserError
from study.scales import Value


class Accounts:
    """A later export of the same work repeats earlier labels with their times. Another's does not.

    With `reread`, the file may be one that was imported before with other flags.
    """

    def __init__(self, study: Study, *, reread: bool) -> None:
        self._reread = reread
        self._given = defaultdict[tuple[str, str, str | None], dict[datetime | None, Value]](dict)
        history = study.labels.history()
        timed = history[history["updated_at"] != history["arrived_at"]].query("not outdated")
        self._add(as_labels(timed[~timed["annotator"].isin(study.labels.withdrawn())]))

    def check(self, file: str, labels: Sequence[Label], accounts: Collection[str]) -> None:
        for account in accounts:
            theirs = (x for x in labels if x.annotator == account and x.label is not None)
            both = [(x, seen) for x in theirs if (seen := self._given.get(_key(x)))]
            at_once = [x.label == seen[x.given_at] for x, seen in both if x.given_at in seen]
            if (len(both) > 1 and not at_once) or not (self._reread or all(at_once)):
                raise UserError(
                    f"Account {account} in {file} labelled the same answers as account {account} "
                    "in an earlier file, and seems to be someone else: each Label Studio numbers "
                    "its own. Say whose each file is: import them one at a time, with --annotator "
                    f"NAME or --rename {account}=NAME."
                )
        self._add(labels)

    def _add(self, labels: Sequence[Label]) -> None:
        for each in labels:
            if each.label is not None:
                self._given[_key(each)][each.given_at] = each.label


def _key(label: Label) -> tuple[str, str, str | None]:
    return label.annotator, label.answer_id, label.criterion
