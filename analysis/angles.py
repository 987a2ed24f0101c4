"""The figures that a criterion's scale allows. Tables, plans and simulations all go by these."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from analysis.context import Context, Lens
from analysis.estimators import RATE
from analysis.estimators.classes import one_class, validity_classes
from analysis.estimators.estimate import Floats
from analysis.estimators.figures import Family, Figures, mean, shares
from analysis.estimators.grades import validity_scale
from analysis.estimators.validity import validity


@dataclass(frozen=True)
class Angle:
    """A family of figures on one reading of the labels, and the table that it stands in."""

    table: str
    lens: Lens
    family: Family
    keys: Mapping[str, str] = field(default_factory=dict)

    @property
    def metrics(self) -> list[str]:
        columns = 1 if self.table == "population" else 2
        return list(self.family(*np.zeros((columns, 1))))

    @property
    def lead(self) -> str:
        """The metric by which labelers are ranked."""
        return next(metric for metric in self.metrics if metric.endswith("kappa"))

    @property
    def comparison(self) -> str:
        """The table of its paired differences."""
        return self.table.replace("validity", "comparison")

    def only(self, metric: str) -> "Angle":
        return replace(self, family=lambda *columns: {metric: self.family(*columns)[metric]})


def rate_name(context: Context) -> str:
    return RATE if context.data.task.is_qa else "rate"


def of_population(context: Context) -> list[Angle]:
    """The rate of failures, and the mean grade or the win rate."""
    angles, scale = [], context.scale
    if scale.failure:
        name = rate_name(context)
        angles.append(Angle("population", context.flagged, lambda truth: {name: mean(truth)}))
    if scale.average:
        family = partial(_average, scale.steps, *scale.average)
        angles.append(Angle("population", context.valued, family))
    return angles


def class_shares(context: Context) -> Family:
    return partial(shares, names=[option.name for option in context.scale.options])


def summing_up(context: Context) -> list[Angle]:
    """`of_population`, or where nothing is flagged or averaged, each class's share."""
    return of_population(context) or [Angle("population", context.valued, class_shares(context))]


def compared(context: Context) -> list[Angle]:
    """Each figure of `summing_up` by itself. These are what systems differ in."""
    return [angle.only(metric) for angle in summing_up(context) for metric in angle.metrics]


def _average(steps: Floats, name: str, worths: Floats, truth: Floats) -> Figures:
    return {name: mean(np.interp(truth, steps, worths), (worths.min(), worths.max()))}


def of_labelers(context: Context) -> list[Angle]:
    """A labeler against the consensus: on flags, and on the scale's own values."""
    scale = context.scale
    angles = [Angle("validity", context.flagged, validity)] if scale.failure else []
    if scale.numeric:
        family = partial(validity_scale, span=float(np.ptp(scale.steps)))
        return [*angles, Angle("validity_scale", context.valued, family)]
    on_classes = partial(Angle, "validity_classes", context.valued)
    each = [
        on_classes(partial(one_class, place=place), {"class": option.name})
        for place, option in enumerate(scale.options)
    ]
    return [*angles, on_classes(validity_classes), *each]


def leading(context: Context) -> list[Angle]:
    """Those of `of_labelers` that sum a labeler up. No two have a metric in common."""
    angles = [each for each in of_labelers(context) if not each.keys]
    return angles if context.scale.numeric else angles[:1]
