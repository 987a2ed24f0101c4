"""The figures that a criterion's scale allows. Tables, plans and simulations all go by these."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np

from analysis.estimators import Column, Floats
from analysis.estimators.classes import one_class, validity_classes
from analysis.estimators.figures import Family, Figures, mean, shares
from analysis.estimators.grades import validity_scale
from analysis.estimators.validity import rate, validity
from analysis.evidence import Context, Encoding, Group


@dataclass(frozen=True)
class MetricSet:
    """A family of figures on one encoding of the labels, and the table that it stands in."""

    table: str
    encoding: Encoding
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
        """The name of the table of these metrics' paired differences."""
        return self.table.replace("validity", "comparison")

    def only(self, metric: str) -> "MetricSet":
        return replace(self, family=lambda *columns: {metric: self.family(*columns)[metric]})

    def reading(self, columns: Mapping[str, Column]) -> "MetricSet":
        """With these columns for the labelers' verdicts."""
        return replace(self, encoding=replace(self.encoding, columns=columns))


def failure_rate(context: Context) -> MetricSet:
    family = partial(rate, name=context.data.task.rate)
    return MetricSet("population", context.encoded.flagged, family)


def of_population(context: Context, group: Group | None = None) -> list[MetricSet]:
    """The metric sets of a population: its rate of failures, its mean or its win rate."""
    scale = context.scale
    metric_sets = [failure_rate(context)] if scale.failure else []
    if scale.average:
        family, valued = partial(_average, scale.steps, *scale.average), context.encoded.valued
        if context.data.contestants[0]:
            turn = partial(from_its_side, context, group or context.whole)
            said = {name: turn(each) for name, each in valued.columns.items()}
            valued = Encoding(turn(valued.truth), said, said)
        metric_sets.append(MetricSet("population", valued, family))
    return metric_sets


def from_its_side(context: Context, group: Group, column: Column) -> Column:
    """Preferences as if the group's contestant, if it has one, had always been side A."""
    if (name := (context.whole.keys | group.keys).get("contestant")) is None:
        return column
    scale, (names, _, second) = context.scale, context.data.contestants
    values, codes = [each.value for each in scale.options], column.codes
    places = [values.index(scale.mirrored(each)) for each in values]
    turned = np.array([*places, len(places)], dtype=codes.dtype)[codes.clip(0)]
    return replace(
        column, codes=np.where((second == names.index(name)) & (codes >= 0), turned, codes)
    )


def class_shares(context: Context) -> Family:
    return partial(shares, names=[option.name for option in context.scale.options])


def summing_up(context: Context, group: Group | None = None) -> list[MetricSet]:
    """`of_population`, or where nothing is flagged or averaged, each class's share."""
    return of_population(context, group) or [
        MetricSet("population", context.encoded.valued, class_shares(context))
    ]


def _average(steps: Floats, name: str, worths: Floats, truth: Floats) -> Figures:
    return {name: mean(np.interp(truth, steps, worths), (worths.min(), worths.max()))}


def of_labelers(context: Context) -> list[MetricSet]:
    """The metric sets of a labeler against the consensus: on flags, and on the scale."""
    scale, encoded = context.scale, context.encoded
    metric_sets = [MetricSet("validity", encoded.flagged, validity)] if scale.failure else []
    if scale.numeric:
        family = partial(validity_scale, span=float(np.ptp(scale.steps)))
        return [*metric_sets, MetricSet("validity_scale", encoded.valued, family)]
    on_classes = partial(MetricSet, "validity_classes", encoded.valued)
    each = [
        on_classes(partial(one_class, place=place), {"class": option.name})
        for place, option in enumerate(scale.options)
    ]
    return [*metric_sets, on_classes(validity_classes), *each]


def leading(context: Context) -> list[MetricSet]:
    """Those of `of_labelers` that sum a labeler up. No two have a metric in common."""
    metric_sets = [each for each in of_labelers(context) if not each.keys]
    return metric_sets if context.scale.numeric else metric_sets[:1]


def of_all(context: Context) -> list[tuple[str | None, MetricSet]]:
    """The population's, which are of no labeler, and each labeler's leading ones."""
    own = product(context.data.labelers, leading(context))
    return [*((None, each) for each in of_population(context)), *own]
