"""A labeler that takes the majority of other labelers' stored verdicts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from backends.workers import batches
from judge.protocol import Case
from study import Study, UserError
from study.records import Grade, LabelerKind, Settings, Verdict
from study.scales import Value


class PanelJudge:
    """Its score is the share of the members' verdicts that are `correct`."""

    kind: LabelerKind = "judge"

    def __init__(self, members: str, *, study: Study) -> None:
        self._members = sorted({name.strip() for name in members.split(",")} - {""})
        if len(self._members) < 2:
            raise UserError("A panel needs two labelers or more, as in --with panel:a,b,c.")
        for member in self._members:
            study.verdicts.labeler(member)
        self._study = study
        self.name = "panel"
        self.settings: Settings = {"method": "panel", "members": self._members}

    def request(self, case: Case) -> None:
        return None

    def label(self, cases: Iterable[Case]) -> Iterator[list[Verdict]]:
        for batch in batches(cases, 2000):
            ids = {case.answer_id for case in batch}
            members = [self._study.verdicts.of(member, ids) for member in self._members]
            # Every member must have been asked. Otherwise the panel would speak only where the
            # rest happen to agree, which are the easy answers.
            yield [
                _vote(case, [member[case.answer_id, case.draw] for member in members])
                for case in batch
                if all((case.answer_id, case.draw) in member for member in members)
            ]


def _vote(case: Case, verdicts: Sequence[Value | None]) -> Verdict:
    votes, half = Counter(verdicts), len(verdicts) / 2
    verdict: Grade
    if votes["correct"] > half:
        verdict = "correct"
    elif votes["incorrect"] + votes["refuse"] > half:
        verdict = "refuse" if votes["refuse"] > votes["incorrect"] else "incorrect"
    else:
        return Verdict(case.answer_id, None, reason="the panel has no majority", draw=case.draw)
    share = votes["correct"] / (len(verdicts) - votes[None])
    return Verdict(case.answer_id, verdict, share, draw=case.draw)
