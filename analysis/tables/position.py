"""Whether a judge of pairs is swayed by the order in which it sees them."""

from collections.abc import Iterator

import numpy as np

from analysis.estimators import Column, Floats
from analysis.estimators.figures import Figures, mean, share, within
from analysis.evidence import Context
from analysis.tables import Row, Unavailable, declare, needs
from analysis.tables.inference import verdict_rows

_A, _B = 0, 1


@declare(
    "Position bias", keys=["labeler"], columns=["judged"], needs=[needs.PAIRS], uses_labels=False
)
def position(context: Context) -> Iterator[Row]:
    """How often each labeler's verdict flips with the order, on pairs judged in both."""
    both = {
        name: ~np.isnan(sum(said.orders)) & context.gold.population
        for name, said in context.data.said.items()
        if said.orders and not np.isnan(sum(said.orders)).all()
    }
    if not both:
        raise Unavailable("needs verdicts in both orders: `import --swapped`, or an LLM judge")
    scale = context.scale
    for group in context.groups:
        for name, judged in both.items():
            orders = [Column(scale.nearest(x), scale.steps) for x in context.data.said[name].orders]
            count = int((judged & group.members).sum())
            yield from verdict_rows(context, _bias, name, orders, group, judged=count)


def _bias(in_order: Floats, reverse: Floats) -> Figures:
    both = ~np.isnan(in_order + reverse)
    for_first = within(np.mean([in_order == _A, reverse == _B], axis=0), both)
    for_second = np.mean([in_order == _B, reverse == _A], axis=0)
    return {
        "flip_rate": share(in_order != reverse, both),
        "first_rate": mean(for_first),
        "first_win_rate": mean((1 + for_first - for_second) / 2),
    }
