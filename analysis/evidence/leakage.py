"""Which labels a labeler may have been tuned to, and so cannot be judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.estimators import Mask
from analysis.evidence.data import StudyData
from analysis.evidence.gold import GoldLabels


@dataclass(frozen=True)
class LateLabelers:
    data: StudyData
    gold: GoldLabels
    untuned: Sequence[str]
    """The labelers for which the reader vouches that no label shaped them."""

    @cached_property
    def late(self) -> dict[str, Mask]:
        """For each labeler that may have seen labels which count, a mask of the answers whose
        labels it cannot have seen."""
        data, counted, found = self.data, self.gold.evidence.rows, {}
        for name, labeler in data.labelers.items():
            if name in self.untuned or not len(seen := data.seen.get(name, ())):
                continue
            unseen = np.ones(len(data.answers), dtype=bool)
            unseen[seen] = False
            # A metric has only a threshold to tune, so all the labels are better than none.
            only_choice = labeler.kind == "metric" and not unseen[counted].any()
            if not (unseen[counted].all() or only_choice):
                found[name] = unseen
        return found

    def unseen(self, labelers: Sequence[str | None]) -> Mask | None:
        """A mask of the answers whose labels none of these labelers can have seen; None for all."""
        masks = [self.late[name] for name in labelers if name and name in self.late]
        return np.all(masks, axis=0) if masks else None

    def untestable(self, *labelers: str | None) -> list[str]:
        """The late ones of these labelers, if no label that counts is new to them all."""
        unseen, counted = self.unseen(labelers), self.gold.evidence.rows
        if unseen is None or unseen[counted].any():
            return []
        late = [name for name in labelers if name and name in self.late]
        return [name for name in late if not self.late[name][counted].any()] or late

    @property
    def testable(self) -> list[str]:
        """The late labelers that have labels which they cannot have seen, oldest first."""
        return [name for name in self.late if not self.untestable(name)]

    @property
    def revision(self) -> str | None:
        """The newest late labeler that has labels which it cannot have seen."""
        return next(reversed(self.testable), None)
