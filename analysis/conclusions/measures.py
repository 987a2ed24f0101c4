"""The few rows of the tables that a conclusion rests on."""

from dataclasses import dataclass
from functools import cached_property

from analysis.audit import Audit
from analysis.tables import Row, estimated, joined, metric_sets


def side(row: Row, mark: float = 0.0, margin: float = 0.0) -> int:
    """1 or -1 where the whole interval lies over `margin` above or below `mark`; otherwise 0."""
    return int(row["low"] > mark + margin) - int(row["high"] < mark - margin)


def known(rows: list[Row]) -> Row | None:
    """The first row that has an estimate and an interval."""
    return next((row for row in rows if None not in (row["estimate"], row["low"])), None)


def annotators_kappa(audit: Audit) -> Row | None:
    """The one row for all annotators: the mean of the pairs, or the only pair."""
    kappa = "weighted_kappa" if audit.context.scale.numeric else "cohen_kappa"
    pairs = [r for r in audit.rows("agreement", metric=kappa, tie_breaker=None) if r["labels"]]
    return known(audit.rows("agreement", metric=f"mean_{kappa}") or pairs[:1])


@dataclass(frozen=True)
class Corrected:
    """A figure of the population by the labels, beside the same by a labeler's verdicts alone."""

    figure: Row
    own: Row | None
    bias: Row | None
    """The labeler's figure minus the people's, paired."""


class Measures:
    """The rows that judge one labeler on one criterion; None where the tables have no such."""

    def __init__(self, audit: Audit, labeler: str | None) -> None:
        self.audit, self.context, self.labeler = audit, audit.context, labeler
        self._leading = metric_sets.leading(audit.context)[-1]

    def rows(self, table: str, **keys: object) -> list[Row]:
        return self.audit.rows(table, labeler=self.labeler, **keys) if self.labeler else []

    def figure(self, table: str, metric: str) -> Row | None:
        return known(self.rows(table, metric=metric, **{"class": None}))

    @cached_property
    def kappa(self) -> Row | None:
        """The labeler's kappa with the consensus: weighted on a scale, else on flags if any."""
        return self.figure(self._leading.table, self._leading.lead)

    @property
    def why_no_kappa(self) -> str:
        table = self._leading.table
        notes = (x for row in self.rows(table, metric=self._leading.lead) for x in row["notes"])
        return joined(notes) or self.audit.table(table).why_empty

    @property
    def own_figure(self) -> Row | None:
        """The population's figure by the labeler's verdicts alone, which needs no labels."""
        scale = self.context.scale
        if scale.failure:
            return self.figure("flags", "flag_rate")
        return self.figure("verdict_shares", scale.average[0]) if scale.average else None

    @cached_property
    def among_annotators(self) -> Row | None:
        return annotators_kappa(self.audit)

    @cached_property
    def against_a_person(self) -> Row | None:
        return self.figure("human_level", "difference")

    @cached_property
    def against_the_baseline(self) -> Row | None:
        return self.against(self.context.roles.baseline)

    def against(self, other: str | None) -> Row | None:
        """The labeler's kappa minus another labeler's, where the tables compare the two."""
        table, kappa = self._leading.comparison, self._leading.lead
        return known(self.rows(table, baseline=other, metric=kappa)) if other else None

    @cached_property
    def corrected(self) -> Corrected | None:
        """The population's figure both ways; of class shares, the one with the largest gap."""
        found = []
        for row in estimated(self.audit.rows("corrected", labeler=None)):
            own = self.figure("corrected", row["metric"])
            found.append(Corrected(row, own, self.figure("corrected_differences", row["metric"])))
        if not metric_sets.of_population(self.context):
            found.sort(key=lambda each: -abs(each.bias["estimate"]) if each.bias else 0)
        return found[0] if found else None
