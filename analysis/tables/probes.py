"""Whether a labeler's verdict holds when it is asked again, or about a reworded answer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.estimators import Column, Estimate, Floats, Ints, Mask, holm, infer, mean
from analysis.estimators.evidence import OPEN
from analysis.evidence import Context
from analysis.tables import Row, Unavailable, declare, row
from study import count
from study.records import PROBES


@declare(
    "Verdicts when asked again",
    keys=("labeler", "probe"),
    across=None,
    columns=("asked", "shown"),
    uses_labels=False,
)
def probes(context: Context) -> Iterator[Row]:
    """How often a verdict `moves` from the audited one, its `shift`, and the moves `beyond` those
    of plain repetition. `shown` has Holm's correction for the labeler's tests."""
    asked = context.data.probes
    if context.data.units:
        raise Unavailable("the probes are about units")
    if asked is None or not context.whole.members[asked["row"]].any():
        how = "`labelaudit probe STUDY --labeler NAME` does that with one that `label` ran"
        raise Unavailable(f"no labeler was asked again: {how}")
    for labeler in context.data.labelers:
        found = list(_of_a_labeler(context, labeler, asked[asked["labeler"] == labeler]))
        tested = [(each, p) for each, p in found if each["metric"] != "moves"]
        for (each, _), p_value in zip(tested, holm([p for _, p in tested]), strict=True):
            each["shown"] = p_value < 0.05
        yield from (each for each, _ in found)


def _of_a_labeler(
    context: Context, labeler: str, asked: pd.DataFrame
) -> Iterator[tuple[Row, float]]:
    """Each row with its p-value. A reworded answer's shift is from the plain repetition."""
    scale, said, worth = context.scale, context.data.said[labeler], context.encoded.worth
    judged = (context.gold.population | context.gold.newcomers) & (said.codes >= 0)
    asked = asked[(judged & context.whole.members)[asked["row"]]].set_index("row")
    asked = asked.assign(position=scale.positions(asked["verdict"]))
    plain = asked.loc[asked["probe"] == PROBES[0], "position"]
    ends = [worth(scale.steps).min(), worth(scale.steps).max()]
    for probe in (each for each in PROBES if (asked["probe"] == each).any()):
        own = asked[asked["probe"] == probe]
        rows, now = own.index.to_numpy(), own["position"].to_numpy()
        first, again = said.positions[rows], plain.reindex(rows).to_numpy()
        moves, repeats = (np.sign(abs(each - first)) for each in (now, again))
        figures = {"moves": ([moves], [0.0, 1.0])}
        if not np.isnan(ends).any() and not (scale.paired and probe == PROBES[0]):
            both = map(worth, (now, first if probe == PROBES[0] else again))
            figures["shift"] = ([np.where(own["side_b"], 1 - x, x) for x in both], ends)
        if probe != PROBES[0]:
            figures["beyond"] = ([moves, repeats], [0.0, 1.0])
        for metric, (sides, limits) in figures.items():
            notes, found = [], Estimate()
            if lacking := int(np.isnan(sum(sides)).sum()):
                left_out = count(lacking, context.level)
                notes = [f"leaves out {left_out} with no verdict, but the interval allows any"]
            if labeler in context.encoded.sampled:
                notes.append(f"describes only the sampled answers, which {labeler} has judged")
            if lacking < len(rows):
                found = _mean_difference(context, judged, rows, sides, limits)
            keys: Row = {"labeler": labeler, "probe": probe, "asked": len(rows), "shown": None}
            yield row(metric, found, context.whole, notes, **keys), found.p_value


def _mean_difference(
    context: Context, judged: Mask, rows: Ints, sides: list[Floats], ends: list[float]
) -> Estimate:
    """The mean of one side, less that of any second. A missing value may lie anywhere in `ends`."""
    values, span = np.full((len(sides), len(judged)), np.nan), ends[1] - ends[0]
    values[:, rows] = sides
    columns = [Column.of_values(each, np.array(OPEN), np.array(ends)) for each in values]
    limits = (-span, span) if sides[1:] else (ends[0], ends[1])
    return infer(
        replace(context.gold.whole(judged & context.whole.members), rows=np.sort(rows)),
        lambda one, other=0.0: {"mean": mean(one - other, limits)},
        [replace(each, revealed=True) for each in columns],
        seed=context.seed,
    )["mean"]
