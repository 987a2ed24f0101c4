"""The one rule that says how far a judge can be trusted on a criterion.

"Shown" means that a figure's whole 95% interval lies on one side of a mark.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, inf, log10
from typing import Literal, get_args

import numpy as np

from analysis.audit import Audit
from analysis.conclusions.fitness import Gap, after_the_draw, gaps, unfinished
from analysis.conclusions.measures import Measures, known, side
from analysis.tables import Row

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


class Conclusion(Measures):
    """What the measures of a labeler amount to, from the audit of one criterion.

    Its own `audit` holds the finished waves alone, while a later one awaits its labels.
    """

    def __init__(self, audit: Audit, labeler: str | None) -> None:
        super().__init__(audit.finished, labeler)
        self.criterion = self.context.criterion.name
        self.gaps = gaps(self.context, labeler)
        """Why it is `unaudited`."""
        self.beyond = list(_beyond(audit))
        """The later answers that it does not speak for."""
        apart = (Caution("apart", row) for row in self.audit.rows("annotator_apart", shown=True))
        self.cautions = [*self._drift(audit), *self._biases(), *apart]

    @property
    def rating(self) -> Rating:
        if self.gaps:
            return "unaudited"
        if self.among_annotators and side(self.among_annotators, PASSABLE) < 0:
            return "unclear_rubric"
        if self.kappa and side(self.kappa, PASSABLE) < 0:
            return "unreliable"
        if self.mark is None:
            return "undecided"
        gap = self.against_a_person
        worse, as_good = bool(gap and side(gap) < 0), bool(gap and gap["low"] >= 0)
        good = (self.mark == GOOD and not worse) or as_good
        return "reliable" if good and not self.cautions else "usable"

    def __lt__(self, other: "Conclusion") -> bool:
        """Whether it is the weaker: by its rating, and then by the labeler's kappa."""
        ours, theirs = (
            (get_args(Rating).index(x.rating), x.kappa["estimate"] if x.kappa else -inf)
            for x in (self, other)
        )
        return ours < theirs

    @property
    def mark(self) -> float | None:
        """The highest mark that the labeler's kappa is shown to reach."""
        return next((x for x in (GOOD, PASSABLE) if self.kappa and self.kappa["low"] >= x), None)

    @property
    def against_chance(self) -> int:
        """The side of zero on which the labeler's kappa is shown to lie; 0 for neither."""
        return side(self.kappa) if self.kappa else 0

    @property
    def beside_a_person(self) -> Parity | None:
        """How the labeler compares with one annotator; None on unfit evidence."""
        gap = self.against_a_person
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
        hindered = self.cautions or self.beside_a_person == "worse"
        good = self.kappa is not None and self.kappa["estimate"] >= GOOD
        return self.rating == "usable" and good and not hindered

    @property
    def more_labels(self) -> int | None:
        """About how many more labelled answers would settle an `undecided` conclusion.

        That many would shrink the interval until it cleared the mark, if the estimate stayed.
        """
        kappa, audit = self.kappa, self.audit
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
        """Whether enough answers are left to sample for `more_labels`, or else for any more."""
        facts = self.audit.summary
        taken = max(facts["sampled"], facts["labelled"])
        return bool((self.more_labels or 1) <= facts["population"] - taken)

    @property
    def successor(self) -> Row | None:
        """The comparison that shows the newest revision, or a passable baseline, to do better."""
        revision, baseline = self.context.leakage.revision, self.context.roles.baseline
        if revision and not gaps(self.context, revision):
            gain = Measures(self.audit, revision).against(self.labeler)
            if gain and side(gain) > 0:
                return gain
        loss, theirs = self.against_the_baseline, Measures(self.audit, baseline).kappa
        if loss and theirs and side(loss) < 0 and theirs["low"] >= PASSABLE:
            return None if gaps(self.context, baseline) else loss
        return None

    def _biases(self) -> Iterator[Caution]:
        scale = self.context.scale
        margin = _MOST_BIAS * (float(np.ptp(scale.steps)) if scale.numeric else 1)
        # Among contestants, side A is a place on the screen. Otherwise it is what is measured.
        of_places = bool(self.context.data.contestants[0])
        for row in () if of_places else self.rows("corrected_differences"):
            if known([row]) and side(row, margin=margin if row["metric"] == "mean" else _MOST_BIAS):
                yield Caution("bias", row)
        if (first := self.figure("position", "first_win_rate")) and side(first, 0.5, _MOST_BIAS):
            yield Caution("position", first)
        for row in self.rows("bias", shown=True):
            if side(row, margin=margin) and (of_places or row["metric"] != "position"):
                yield Caution("leaning", row)

    def _drift(self, every_wave: Audit) -> Iterator[Caution]:
        """The finished waves on which the labeler's kappa is shown to be under the first wave's."""
        context, wanted = every_wave.context, (self.labeler, self._leading.lead)
        later = {wave.name for wave in context.subgroups.finished_waves}
        if "wave" in context.whole.keys:
            later &= {context.whole.name}
        for row in every_wave.table("wave_comparison").rows if later else ():
            about = (row["labeler"], row["metric"]) == wanted and row["group"] in later
            if about and known([row]) and side(row) < 0:
                yield Caution("drift", row)


def conclusions(audit: Audit) -> list[Conclusion]:
    """One for each criterion, on the labeler under audit. They sort from the weakest up."""
    return [Conclusion(part, part.judge) for part in audit.parts]


def _beyond(audit: Audit) -> Iterator[Gap]:
    context = audit.context
    for wave in context.subgroups.by("wave") if audit.finished is not audit else ():
        if wave not in context.subgroups.finished_waves:
            yield from unfinished(context, wave, f"the wave {wave.name}")
    yield from after_the_draw(context, context.whole)
