"""A labeler that takes the consensus of other labelers' stored verdicts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from backends.workers import batches
from judge.protocol import Case
from study import LabelerKind, Scale, Settings, Study, UserError, Value, Verdict


def members_of(study: Study, listed: str) -> list[str]:
    """The labelers in a comma-separated list, each once and in that order."""
    names = [name for name in dict.fromkeys(map(str.strip, listed.split(","))) if name]
    return [study.verdicts.labeler(name).name for name in names or [""]]


class PanelJudge:
    """The majority of other labelers. Its score is the share that passes, or the mean grade."""

    kind: LabelerKind = "judge"

    def __init__(self, members: str, *, study: Study) -> None:
        self._members = sorted(members_of(study, members))
        if len(self._members) < 2:
            raise UserError("A panel needs two labelers or more, as in --with panel:a,b,c.")
        self._study = study
        self.name = "panel"
        self.settings: Settings = {"method": "panel", "members": self._members}

    def request(self, case: Case) -> None:
        return None

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        study = self._study

        @lru_cache(maxsize=4096)
        def vote(criterion: str | None, *votes: Value | None) -> tuple[Value | None, float | None]:
            return _vote(study.task.criterion(criterion).scale, votes)

        for batch in batches(cases, 2000):
            ids, verdicts = {case.answer_id for case in batch}, []
            said = {
                criterion: [study.verdicts.of(name, ids, criterion) for name in self._members]
                for criterion in {case.criterion for case in batch}
            }
            for case in batch:
                key, members = (case.answer_id, case.draw), said[case.criterion]
                # Every member must have been asked. Otherwise the panel would speak only where
                # the rest happen to agree, which are the easy answers.
                if all(key in member for member in members):
                    value, score = vote(case.criterion, *(member[key] for member in members))
                    reason = "the panel has no majority" if value is None else None
                    verdicts.append(case.verdict(value, score, reason=reason))
            yield verdicts


def _vote(scale: Scale, verdicts: Sequence[Value | None]) -> tuple[Value | None, float | None]:
    """The panel's verdict and score. A member without a verdict counts against any majority."""
    cast = [each for each in verdicts if each is not None]
    half = len(verdicts) / 2
    if len(cast) <= half:
        return None, None
    positions = scale.positions(pd.Series(cast))
    if scale.numeric:
        return float(positions.mean()), float(positions.mean())
    counts = np.bincount(scale.nearest(positions), minlength=len(scale.options))
    failures = np.nansum(scale.flags(positions))
    if max(counts.max(), failures) <= half:
        return None, None
    return scale.likeliest(counts / len(cast)), scale.score(counts / len(cast))
