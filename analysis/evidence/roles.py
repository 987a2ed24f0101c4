"""Which labeler is under audit, and which are compared."""

from dataclasses import dataclass

from analysis.evidence.data import StudyData
from study.design.roles import default_baseline, default_judge


@dataclass(frozen=True)
class Roles:
    data: StudyData

    @property
    def judge(self) -> str | None:
        """The primary judge: the reader's, the sample's, or the one that `sample` would take."""
        named = self.data.judge or (self.data.design and self.data.design.judge)
        return named if named in self.data.labelers else default_judge(self.data.labelers)

    @property
    def baseline(self) -> str | None:
        """The labeler that the others are compared with."""
        data = self.data
        usual = default_baseline(data.task, data.labelers, self.judge)
        name = data.baseline or (data.design.baseline if data.design else usual)
        return name if name in self.data.labelers else None

    @property
    def rivals(self) -> list[tuple[str, str]]:
        """Each labeler with the baseline, with the primary judge, and with one that it revises."""
        labelers = self.data.labelers
        leaders = [name for name in (self.baseline, self.judge) if name in labelers]
        pairs = [
            (labeler, leader)
            for place, leader in enumerate(leaders)
            for labeler in labelers
            if leader and labeler not in leaders[: place + 1]
        ]
        revised = ((name, each.settings.get("revises", "")) for name, each in labelers.items())
        return list(dict.fromkeys([*pairs, *(pair for pair in revised if pair[1] in labelers)]))

    @property
    def judges(self) -> list[str]:
        return [name for name, each in self.data.labelers.items() if each.kind == "judge"]
