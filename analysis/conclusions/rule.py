"""The one rule that says how far a judge can be trusted on a criterion.

"Shown" means that a figure's whole 95% interval lies on one side of a mark.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil, inf, log10
from typing import Literal, get_args

import numpy as np

from analysis.audit import Audit
from analysis.conclusions.fitness import Gap, after_the_draw, gaps, unfinished
from analysis.conclusions.measures import Measures, known, side
from analysis.tables import Row, metric_sets

Rating = Literal["unaudited", "unclear_rubric", "unreliable", "undecided", "usable", "reliable"]
"""From the weakest to the strongest."""
Parity = Literal["as good", "worse", "undecided", "no yardstick", "one vote"]
"""How a labeler stands beside one annotator."""

PASSABLE, GOOD = 0.4, 0.6
"""Where "moderate" and "substantial" kappas begin, by the convention of Landis and Koch (1977)."""
_MOST_BIAS = 0.05
"""Five points of a share, or that part of a scale's span."""
_CLOSEST = 0.02
"""A kappa that is nearer than this to the mark is budgeted for as if it were this far off."""


@dataclass(frozen=True)
class Caution:
    """A shown fault that rules out `reliable`, with the row that shows it."""

    about: Literal["drift", "bias", "position", "leaning", "apart"]
    row: Row


@dataclass(frozen=True)
class Conclusion:
    rating: Rating
    measures: Measures
    """Its audit holds the finished waves alone, while a later one awaits its labels."""
    gaps: list[Gap]
    """Why it is `unaudited`."""
    beyond: list[Gap]
    """The later answers that it does not speak for."""
    cautions: list[Caution]

    @property
    def criterion(self) -> str:
        return self.measures.audit.context.criterion.name

    @property
    def labeler(self) -> str | None:
        return self.measures.labeler

    @property
    def mark(self) -> float | None:
        """The highest mark that the labeler's kappa is shown to reach."""
        kappa = self.measures.kappa
        return next((x for x in (GOOD, PASSABLE) if kappa and kappa["low"] >= x), None)

    @property
    def against_chance(self) -> int | None:
        """The side of zero on which the labeler's kappa is shown to lie."""
        return side(self.measures.kappa) if self.measures.kappa else None

    @property
    def beside_a_person(self) -> Parity | None:
        """How the labeler compares with one annotator; None on unfit evidence."""
        gap = self.measures.against_a_person
        if self.rating == "unaudited":
            return None
        if gap is None:
            return "one vote"
        if side(gap) < 0:
            return "worse"
        if self.rating == "unclear_rubric" or (gap["low"] >= 0 and self.mark is None):
            return "no yardstick"
        return "as good" if gap["low"] >= 0 else "undecided"

    @property
    def may_be_reliable(self) -> bool:
        """Whether only the width of its interval keeps a `usable` labeler from being `reliable`."""
        kappa, hindered = self.measures.kappa, self.cautions or self.beside_a_person == "worse"
        return bool(
            self.rating == "usable" and kappa and kappa["estimate"] >= GOOD and not hindered
        )

    @property
    def more_labels(self) -> int | None:
        """About how many more labelled answers would settle an `undecided` conclusion.

        That many would shrink the interval until it cleared the mark, if the estimate stayed.
        """
        kappa, audit = self.measures.kappa, self.measures.audit
        if self.rating != "undecided" or kappa is None:
            return None
        value, labels, answers = kappa["estimate"], kappa["labels"], audit.summary["population"]
        if audit.context.level == "unit":
            labels = audit.summary["labelled"]
        reach = value - kappa["low"] if value >= PASSABLE else kappa["high"] - value
        shrink = (max(abs(value - PASSABLE), _CLOSEST) / max(reach, _CLOSEST)) ** 2
        # The variance goes as 1/n, less 1/N where intervals describe these N answers alone.
        floor = 1 / answers if kappa["describes"] == "answers" else 0.0
        more = max(1 / (shrink * (1 / labels - floor) + floor) - labels, 10)
        unit = 10 ** max(int(log10(more)) - 1, 1)
        return int(unit * ceil(more / unit))

    @property
    def has_room(self) -> bool:
        """Whether enough answers are unlabelled for `more_labels`, or else for any more."""
        facts = self.measures.audit.summary
        return bool((self.more_labels or 1) <= facts["population"] - facts["labelled"])

    @property
    def successor(self) -> Row | None:
        """The comparison that shows the newest revision, or a passable baseline, to do better."""
        audit = self.measures.audit
        context, revision = audit.context, audit.context.leakage.revision
        if revision and not gaps(context, context.whole, [revision]):
            gain = Measures(audit, revision).against(self.labeler)
            if gain and side(gain) > 0:
                return gain
        loss = self.measures.against_the_baseline
        theirs = Measures(audit, context.roles.baseline).kappa
        if loss and theirs and side(loss) < 0 and theirs["low"] >= PASSABLE:
            return None if gaps(context, context.whole, [context.roles.baseline]) else loss
        return None


def conclusions(audit: Audit) -> list[Conclusion]:
    """One for each criterion, on the labeler under audit."""
    return [conclude(part, part.judge) for part in audit.parts]


def weakest_first(found: Iterable[Conclusion]) -> list[Conclusion]:
    def rank(each: Conclusion) -> tuple[int, float]:
        kappa = each.measures.kappa
        return get_args(Rating).index(each.rating), kappa["estimate"] if kappa else -inf

    return sorted(found, key=rank)


def conclude(audit: Audit, labeler: str | None) -> Conclusion:
    """The conclusion on a labeler, from the audit of one criterion."""
    context, measures = audit.finished.context, Measures(audit.finished, labeler)
    lacking = gaps(context, context.whole, [labeler])
    cautions = [*_drift(audit, labeler), *_biases(measures)]
    cautions += [Caution("apart", x) for x in measures.audit.rows("annotator_apart", shown=True)]
    rating = "unaudited" if lacking else _rating(measures, cautioned=bool(cautions))
    return Conclusion(rating, measures, lacking, list(_beyond(audit)), cautions)


def _rating(measures: Measures, *, cautioned: bool) -> Rating:
    people, kappa = measures.among_annotators, measures.kappa
    if people and side(people, PASSABLE) < 0:
        return "unclear_rubric"
    if kappa and side(kappa, PASSABLE) < 0:
        return "unreliable"
    if kappa is None or kappa["low"] < PASSABLE:
        return "undecided"
    gap = measures.against_a_person
    worse, as_good = bool(gap and side(gap) < 0), bool(gap and gap["low"] >= 0)
    good = (kappa["low"] >= GOOD and not worse) or as_good
    return "reliable" if good and not cautioned else "usable"


def _biases(measures: Measures) -> Iterator[Caution]:
    context = measures.audit.context
    margin = _MOST_BIAS * (float(np.ptp(context.scale.steps)) if context.scale.numeric else 1)
    # Among contestants, side A is a place on the screen. Otherwise it is what is being measured.
    of_places = bool(context.data.contestants[0])
    for row in () if of_places else measures.rows("corrected_differences"):
        if known([row]) and side(row, margin=margin if row["metric"] == "mean" else _MOST_BIAS):
            yield Caution("bias", row)
    if (first := measures.figure("position", "first_rate")) and side(first, 0.5, _MOST_BIAS):
        yield Caution("position", first)
    for row in measures.rows("bias"):
        if row["shown"] and side(row, margin=margin) and (of_places or row["metric"] != "position"):
            yield Caution("leaning", row)


def _drift(audit: Audit, labeler: str | None) -> Iterator[Caution]:
    """The finished waves on which the labeler's kappa is shown to be under the first wave's."""
    context = audit.context
    later = {wave.name for wave in context.subgroups.finished_waves}
    if "wave" in context.whole.keys:
        later &= {context.whole.name}
    wanted = (labeler, metric_sets.leading(context)[-1].lead)
    for row in audit.table("wave_comparison").rows if later else ():
        about = (row["labeler"], row["metric"]) == wanted and row["group"] in later
        if about and known([row]) and side(row) < 0:
            yield Caution("drift", row)


def _beyond(audit: Audit) -> Iterator[Gap]:
    context = audit.context
    for wave in context.subgroups.by("wave") if audit.finished is not audit else ():
        if wave not in context.subgroups.finished_waves:
            yield from unfinished(context, wave, f"the wave {wave.name}")
    yield from after_the_draw(context, context.whole)
