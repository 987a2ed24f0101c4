"""The figures that a requirement can test, and the names by which a user writes them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import inf

import numpy as np

from analysis.audit import Audit
from analysis.estimators.figures import COEFFICIENT, Limits
from analysis.evidence import Context, Group
from analysis.tables import Inference, MetricSet, Row, metric_sets
from analysis.tables.contrasts import contrast_rows
from analysis.tables.panel import coefficients
from analysis.tables.validity import comparison_rows, validity_rows
from study import Level
from study.records import PROBES

_SHARE = (0.0, 1.0)
_OF_A_LABELER = {
    "human_level": {
        "labeler_kappa": COEFFICIENT,
        "annotator_kappa": COEFFICIENT,
        "difference": (-2.0, 2.0),
    },
    "position": {"flip_rate": _SHARE, "first_rate": _SHARE, "first_win_rate": _SHARE},
    "judges": {"difference": (-2.0, 2.0), "cost": (0.0, inf), "seconds": (0.0, inf)},
    "bias": dict.fromkeys(("length", "position", "self"), (-inf, inf)),
    "routing": {"share": _SHARE},
    "probes": {"moves": _SHARE, "shift": (-inf, inf), "beyond": COEFFICIENT},
}


@dataclass(frozen=True)
class Target:
    """A figure of one criterion. With two labelers or groups, it is the first minus the second.

    It holds names alone, so it can be looked up again when the study has more labels.
    """

    criterion: str
    level: Level
    table: str
    metric: str
    limits: Limits
    """The least and the most that the figure can be."""
    of_class: str | None = None
    labelers: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    """With none, the study or the reader's subgroup."""
    system: str | None = None
    """Whose place on the leaderboard it is."""
    probe: str | None = None
    """The one probe that it is about, if not all."""

    @property
    def of_population(self) -> bool:
        return self.table in ("population", "classes")

    @property
    def is_a_leaning(self) -> bool:
        """Whether it is a fault on either side of zero."""
        return self.table == "bias" or self.metric in ("bias", "shift")

    @property
    def at_any_level(self) -> bool:
        """Whether it rests on labels, and its bounds can be had at a stopping rule's levels."""
        return self.of_population or self.table.startswith(("validity", "agreement", "human_level"))

    def part(self, audit: Audit) -> Audit:
        """The audit of its criterion, at its level."""
        parts = {(x.context.criterion.name, x.context.level): x for x in audit.levels}
        return parts[self.criterion, self.level]

    def metric_set(self, context: Context) -> MetricSet | None:
        """The figure alone, if it is of the population or of a labeler against the consensus."""
        wanted = (self.table, self.of_class)
        found = (x for x in _angles(context) if (x.table, x.keys.get("class")) == wanted)
        return next((x.only(self.metric) for x in found if self.metric in _limits(x)), None)

    def subjects(self, context: Context) -> list[Group]:
        """The answers that the figure describes: one group, or the two that it compares."""
        named, whole = context.subgroups.named, context.whole
        groups = [named[name] for name in self.groups]
        # The name of another system, say, takes the place of the one that the reader chose.
        apart = len(groups) == 2 or not any((x.members & whole.members).any() for x in groups)
        if groups and apart and not whole.keys.keys().isdisjoint(groups[0].keys):
            return groups
        return [group.within(whole) for group in groups] or [whole]

    def rows(self, audit: Audit) -> list[Row]:
        """The figure's row, or one for each pair of annotators. `audit` is of its criterion."""
        context, (group, *other) = audit.context, self.subjects(audit.context)
        if self.table == "agreement":
            return audit.rows("agreement", metric=self.metric, tie_breaker=None)
        if self.system:
            labeler = next(iter(self.labelers), None)
            return audit.rows(self.table, metric=self.metric, system=self.system, labeler=labeler)
        if (metric_set := self.metric_set(context)) is None:
            rows = audit.rows(self.table, metric=self.metric, labeler=self.labelers[0])
            return [row for row in rows if self.probe in (None, row.get("probe"))]
        match self.labelers:
            case (labeler,):
                return list(validity_rows(context, [metric_set], labeler, group))
            case (labeler, baseline):
                return list(comparison_rows(context, [metric_set], (labeler, baseline), group))
        if other:
            return list(contrast_rows(context, group, other[0], [(None, metric_set)]))
        return list(Inference.of(context, metric_set, group).rows())


def find(context: Context, name: str, labelers: list[str]) -> Target | None:
    """The figure of this criterion that goes by `name`. `labelers` are those of any criterion."""
    criterion, groups = context.criterion.name, context.subgroups.named
    for written, target in figures(context):
        if name != written and not name.endswith(f".{written}"):
            continue
        head = name.removesuffix(written).removesuffix(".")
        bare = (head.removesuffix(f".{criterion}"), head.removeprefix(f"{criterion}."))
        for subject in (head, *bare, *([""] if head == criterion else [])):
            if found := _of(target, subject, labelers, groups):
                return found
    return None


def figures(context: Context) -> Iterator[tuple[str, Target]]:
    """Each way of writing a figure, with that figure before it has a subject. Earlier ones win."""
    criterion, systems = context.criterion.name, context.data.contestants[0]
    places = {"rating": (-inf, inf), "win_rate": _SHARE, "rank": (1.0, float(len(systems)))}
    for system, (metric, limits) in product(systems, places.items()):
        target = Target(criterion, context.level, "leaderboard", metric, limits, system=system)
        yield f"{system}.{metric}", target
    for metric_set in _angles(context):
        of_class = metric_set.keys.get("class")
        # Where flags have a kappa too, that of the classes is `classes.kappa`.
        leads = [of_class] if of_class else ["", metric_set.table.partition("_")[2]]
        for (metric, limits), lead in product(_limits(metric_set).items(), dict.fromkeys(leads)):
            target = Target(criterion, context.level, metric_set.table, metric, limits, of_class)
            if metric_set.table == "classes":
                lead = "classes"
            yield f"{lead}.{metric}" if lead else metric, target
            if metric == context.data.task.rate:
                yield "rate", target
    for metric in coefficients(context):
        limits = _SHARE if metric == "raw_agreement" else COEFFICIENT
        yield metric, Target(criterion, context.level, "agreement", metric, limits)
    for table in (x for x in _OF_A_LABELER if x != "position" or context.scale.paired):
        for metric, limits in _OF_A_LABELER[table].items():
            target = Target(criterion, context.level, table, metric, limits)
            yield from ((metric, target), (f"{table}.{metric}", target))
            for probe in PROBES if table == "probes" else ():
                yield f"{probe}.{metric}", replace(target, probe=probe)


def _of(
    target: Target, subject: str, labelers: list[str], groups: Mapping[str, Group]
) -> Target | None:
    """The figure for the subject that is written before it, if it can have that subject."""
    low, high = target.limits
    difference = replace(target, limits=(low - high, high - low))
    if target.table == "agreement":
        return target if subject in ("", "agreement") else None
    if target.system and subject in ("", "leaderboard"):
        return target
    if target.of_population:
        if subject in ("", "population"):
            return target
        if subject in groups:
            return replace(target, groups=(subject,))
        for first, second in _splits(subject, "-"):
            comparable = first != second and first in groups and second in groups
            # Two contestants share battles, and neither is a side.
            if comparable and (groups[first].keys.keys() & groups[second].keys) - {"contestant"}:
                return replace(difference, groups=(first, second))
        return None
    if target.system or target.table in _OF_A_LABELER:
        return replace(target, labelers=(subject,)) if subject in labelers else None
    in_group = (((name,), who) for name, who in _splits(subject, ".") if name in groups)
    for within, who in (((), subject), *in_group):
        if who in labelers:
            return replace(target, labelers=(who,), groups=within)
        for first, second in _splits(who, "-"):
            if first != second and first in labelers and second in labelers:
                return replace(difference, labelers=(first, second), groups=within)
    return None


def _splits(text: str, sign: str) -> list[tuple[str, str]]:
    """Every way to cut a text in two at a sign, since names may hold that sign too."""
    return [(text[:at], text[at + 1 :]) for at, each in enumerate(text) if each == sign]


def _angles(context: Context) -> list[MetricSet]:
    classes = MetricSet("classes", context.encoded.rounded, metric_sets.class_shares(context))
    found = [*metric_sets.summing_up(context), *metric_sets.of_labelers(context)]
    return found if context.scale.numeric else [*found, classes]


def _limits(metric_set: MetricSet) -> dict[str, Limits]:
    columns = np.zeros((2 if metric_set.table.startswith("validity") else 1, 1))
    return {metric: figure.limits for metric, figure in metric_set.family(*columns).items()}
