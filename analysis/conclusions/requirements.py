"""`--require`: whether a figure's whole interval lies on the wanted side of a bar."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Literal

from analysis.audit import Audit
from analysis.conclusions.fitness import Gap, gaps
from analysis.conclusions.measures import known
from analysis.conclusions.targets import Target, figures, find
from analysis.tables import Row, joined, metric_sets
from analysis.tables.phrases import MANY_OPEN
from study import UserError
from study.design.stopping import DECIDED, TAILS, Look, Outcome, together

_FORM = re.compile(r"\s*(.+?)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")
_NEEDS = {"share": "needs --max-error", "cost": "needs --price", "self": "needs --family"}
_GROUP = "group."
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Requirement:
    text: str
    """As the user wrote it."""
    targets: tuple[Target, ...]
    """The figure on each criterion that the test covers. It must pass on them all."""
    sign: str
    bar: float

    @classmethod
    def parse(cls, text: str, audit: Audit, *, stored: bool = False) -> "Requirement":
        """Read a test such as `gpt4.kappa>=0.6`, whose names must be those of the study.

        A stopping rule's `stored` test keeps its meaning, whatever labelers join the study.
        """
        parsed = _FORM.fullmatch(text)
        if not parsed:
            raise UserError(
                "--require takes FIGURE>=NUMBER or FIGURE<=NUMBER, such as 'gpt4.kappa>=0.6' (in "
                f"quotes, for the shell), not '{text}'."
            )
        name, sign, bar = parsed.groups()
        found = _targets(name, audit)
        if not found and name.startswith(_GROUP):
            found = [each for each in _targets(name.removeprefix(_GROUP), audit) if each.groups]
        if not found:
            raise _unknown(name, audit)
        requirement = cls(text, tuple(found), sign, float(bar))
        requirement._refuse_if_foregone(name)
        if not (stored or ((rule := audit.context.gold.design.until) and text in rule.tests)):
            requirement.refuse_if_ambiguous(audit)
        return requirement

    @property
    def bound(self) -> Literal["low", "high"]:
        """The end of the interval that must clear the bar."""
        return "low" if self.sign.startswith(">") else "high"

    @property
    def limits_a_size(self) -> bool:
        """Whether it caps a leaning, which a large one the other way must not pass."""
        return self.bound == "high" and self.bar > 0 and self.targets[0].is_a_leaning

    def passes(self, value: float) -> bool:
        return bool(_TESTS[self.sign](value, self.bar))

    def outcome(self, low: float, high: float) -> Outcome:
        """Whether an interval lies wholly on the wanted side of the bar, or wholly on the other."""
        ends = set(map(self.passes, self._tested(low, high).values()))
        return "undecided" if len(ends) > 1 else "passes" if True in ends else "fails"

    def _tested(self, low: float, high: float) -> dict[str, float]:
        """An interval; or where a size is limited, that of the figure's distance from zero."""
        if self.limits_a_size:
            low, high = max(low, -high, 0.0), max(high, -low)
        return {"low": low, "high": high}

    def gaps(self, audit: Audit) -> list[Gap]:
        found = []
        for target in self.targets:
            context = target.part(audit).context
            labelled = target.table not in ("position", "probes")
            lacking = partial(gaps, labelled=labelled, of_population=target.of_population)
            for group in target.subjects(context):
                found += lacking(context, *target.labelers, group=group)
        return list(dict.fromkeys(found))

    def check(self, audit: Audit) -> "Ruling":
        """Rule on the requirement. It is met only on fit evidence, and where the figure exists.

        A stopping rule's test goes by the look that decided it, or else by the last look's level.
        """
        if not (rule := audit.context.gold.design.until):
            return self.measure(audit)
        look = rule.decision(audit.context.gold.source)
        then = audit.at_look(TAILS[look.number - 1 if look else -1], look.labels if look else 0)
        if not (same := self._among(rule.tests, audit, then)):
            return self.measure(audit)
        if look and all(gap.about == "round" for gap in self.gaps(audit)):
            found = same.measure(then)
            if found.outcome in DECIDED:
                return replace(found, look=look)
        return self.measure(audit.at_look(TAILS[-1]))

    def _among(self, tests: Sequence[str], audit: Audit, then: Audit) -> "Requirement | None":
        """This one with its groups as they were named `then`, if one of those tests has its bar,
        and its figure of the same answers."""
        for text in tests:
            with suppress(UserError):  # The reader may have left out its criterion.
                other = Requirement.parse(text, then, stored=True)
                for ours, theirs in product(self.targets, other.targets):
                    if other.bar == self.bar and _meaning(ours, audit) == _meaning(theirs, then):
                        targets = (replace(each, groups=theirs.groups) for each in self.targets)
                        return replace(self, targets=tuple(targets))
        return None

    def measure(self, audit: Audit) -> "Ruling":
        """The ruling by this audit's intervals, whatever stopping rule there is."""
        if unfit := self.gaps(audit):
            return Ruling(self, gaps=unfit)
        rows: list[Row] = []
        for target in self.targets:
            part = target.part(audit)
            found = target.rows(part)
            if absent := [joined(row["notes"]) for row in found if not _has_bounds(row)]:
                return Ruling(self, missing=absent[0])
            if not found:
                why = _NEEDS.get(target.metric) if part.table(target.table).rows else None
                return Ruling(self, missing=why or part.table(target.table).why_empty)
            found = [row | self._tested(row["low"], row["high"]) for row in found]
            rows += [row | {"criterion": target.criterion, "level": target.level} for row in found]
        worst = (min if self.bound == "low" else max)(rows, key=lambda row: row[self.bound])
        outcome = together([self.outcome(row["low"], row["high"]) for row in rows])
        return Ruling(self, outcome, row=worst, tail=audit.context.data.tail)

    def refuse_if_ambiguous(self, audit: Audit) -> None:
        """Refuse a group's figure that would be read as that of the labeler of its name."""
        text, target = self.text.strip(), self.targets[0]
        shared = target.groups and set(target.groups) <= set(audit.labelers)
        if shared and target.of_population and not text.startswith(_GROUP):
            name, kappa = target.groups[0], metric_sets.leading(target.part(audit).context)[-1].lead
            raise UserError(
                f"In '{text}', {name} could be a group of answers, such as a system's, or the "
                f"labeler. For the group, write '{_GROUP}{text}'. A labeler is tested against the "
                f"labels, as in '{name}.{kappa}>=0.6'; the table corrected has its own figure."
            )

    def _refuse_if_foregone(self, name: str) -> None:
        outcomes = {x.limits: {*map(self.passes, x.limits)} for x in self.targets}
        always = all(each == {True} for each in outcomes.values())
        for (low, high), each in outcomes.items():
            if always or each == {False}:
                hint = " Write a share such as 20% as 0.2." if high == 1 < self.bar else ""
                raise UserError(
                    f"--require '{self.text}' can never {'fail' if always else 'pass'}, as {name} "
                    f"runs from {low:g} to {high:g}. Set the bar within that range.{hint}"
                )


@dataclass(frozen=True)
class Ruling:
    """The outcome of a requirement: `gaps` in the evidence, a `missing` figure, or its `row`."""

    requirement: Requirement
    outcome: Outcome = "undecided"
    gaps: list[Gap] = field(default_factory=list)
    missing: str | None = None
    """Why there is no such figure."""
    row: Row | None = None
    """The figure whose bound is the least favourable."""
    tail: float | None = None
    """That bound's one-sided level."""
    look: Look | None = None
    """The stopping rule's look that decided it."""

    @property
    def met(self) -> bool:
        return self.outcome == "passes"


def _targets(name: str, audit: Audit) -> list[Target]:
    found = [find(part.context, name, audit.labelers) for part in audit.parts]
    for part in () if any(found) else audit.levels:
        # The level may stand anywhere before the metric.
        bare, named = re.subn(rf"(^|(?<=\.)){part.context.level}\.", "", name, count=1)
        found += [find(part.context, bare, audit.labelers)] if named else []
    return list(filter(None, found))


def _has_bounds(row: Row) -> bool:
    return bool(known([row]) or (MANY_OPEN in row["notes"] and row["low"] is not None))


def _meaning(target: Target, audit: Audit) -> tuple[Target, list[bytes]]:
    """A figure and the answers that it describes, under whatever names."""
    context = target.part(audit).context
    answers = [(x.members & context.gold.population).tobytes() for x in target.subjects(context)]
    return replace(target, groups=()), answers


def _unknown(name: str, audit: Audit) -> UserError:
    written = (each for part in audit.parts for each, _ in figures(part.context))
    metrics = dict.fromkeys(each.rpartition(".")[2] for each in written)
    systems, level = audit.context.data.contestants[0], audit.context.options.level
    later = " Answers join a group once they are in a wave."
    return UserError(
        f"--require knows no figure '{name}'. It takes LABELER.METRIC, LABELER-OTHER.METRIC, "
        "GROUP.METRIC, GROUP-OTHER.METRIC or a METRIC of the population or the annotators, and a "
        "criterion, a level or a class may stand before METRIC. "
        f"Labelers: {', '.join(audit.labelers) or 'none'}. Metrics: {', '.join(metrics)}."
        + (f" Systems: {', '.join(systems)}." if systems else "")
        + (f" --level keeps only figures by {level}." if level else "")
        + (later if audit.summary["outside_frame"] else "")
    )
