"""How the judge stands: the few rows that the lead and the dashboard's cards rest on."""

from dataclasses import dataclass
from functools import cached_property

from analysis import angles
from analysis.audit import Audit
from analysis.tables.rows import Row


def side(gap: Row) -> int:
    """1 or -1 where a difference's interval leaves out zero, and otherwise 0."""
    return int(gap["low"] > 0) - int(gap["high"] < 0)


def as_good(gap: Row) -> bool | None:
    """Whether a labeler is as good as an annotator, or None if that is not shown either way."""
    return False if gap["high"] < 0 else True if gap["low"] >= 0 else None


def known(rows: list[Row]) -> Row | None:
    return next((row for row in rows if None not in (row["estimate"], row["low"])), None)


@dataclass(frozen=True)
class Standing:
    """Of one criterion of a fair audit. A row is None where it would show nothing."""

    audit: Audit

    @property
    def judge(self) -> str | None:
        """The primary judge, or where there is none, the baseline."""
        return self.audit.context.judge or self.audit.context.baseline

    @property
    def untestable(self) -> bool:
        return bool(self.audit.context.untestable(self.judge))

    def figure(self, table: str, metric: str) -> Row | None:
        return known(self.audit.rows(table, labeler=self.judge, metric=metric, **{"class": None}))

    @cached_property
    def kappa(self) -> Row | None:
        angle = angles.leading(self.audit.context)[-1]
        return self.figure(angle.table, angle.lead)

    @cached_property
    def against_a_person(self) -> Row | None:
        return None if self.untestable else self.figure("human_level", "difference")

    @cached_property
    def against_the_baseline(self) -> Row | None:
        return self._gain(self.judge, self.audit.context.baseline)

    @cached_property
    def revision(self) -> Row | None:
        """The newest late labeler that can be judged fairly, minus the one that it revises."""
        context = self.audit.context
        revised = context.data.labelers.get(context.revision or "")
        if revised is None:
            return None
        return self._gain(revised.name, revised.settings.get("revises", self.judge))

    @cached_property
    def corrected(self) -> tuple[Row, Row | None] | None:
        """The population's figure and the judge's own; of class shares, the furthest apart."""
        pairs = [
            (row, self.figure("corrected", row["metric"]) if self.judge else None)
            for row in self.audit.rows("corrected", labeler=None)
            if row["estimate"] is not None
        ]
        if not angles.of_population(self.audit.context):
            pairs.sort(key=lambda x: -abs(x[0]["estimate"] - (x[1] or x[0])["estimate"]))
        return pairs[0] if pairs else None

    def _gain(self, labeler: str | None, baseline: str | None) -> Row | None:
        if not (labeler and baseline) or self.audit.context.untestable(labeler, baseline):
            return None
        angle = angles.leading(self.audit.context)[-1]
        keys = {"labeler": labeler, "baseline": baseline, "metric": angle.lead}
        return known(self.audit.rows(angle.comparison, **keys))
