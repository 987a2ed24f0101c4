"""Whether a labeler's verdict holds when it is asked again, or about a reworded answer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.estimators import Column, Estimate, holm, infer, mean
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
    span = float(np.ptp(worth(scale.steps)))
    for probe in (each for each in PROBES if (asked["probe"] == each).any()):
        own = asked[asked["probe"] == probe]
        rows, now = own.index.to_numpy(), own["position"].to_numpy()
        first, again = said.positions[rows], plain.reindex(rows).to_numpy()
        moves, repeats = (np.sign(abs(each - first)) for each in (now, again))
        shift = worth(now) - worth(first if probe == PROBES[0] else again)
        figures = {"moves": (moves, 0.0, 1.0)}
        if not np.isnan(span) and not (scale.paired and probe == PROBES[0]):
            figures["shift"] = (np.where(own["side_b"], -shift, shift), -span, span)
        if probe != PROBES[0]:
            figures["beyond"] = (moves - repeats, -1.0, 1.0)
        for metric, (values, low, high) in figures.items():
            everywhere = np.full(len(judged), np.nan)
            everywhere[rows] = values
            column = Column.of_values(everywhere, np.array(OPEN), np.array([low, high]))
            notes, found = [], Estimate()
            if lacking := int(np.isnan(values).sum()):
                notes = [f"no verdict on {count(lacking, context.level)}: the interval allows any"]
            if labeler in context.encoded.sampled:
                notes.append(f"describes only the sampled answers, which {labeler} has judged")
            if lacking < len(values):
                evidence = context.gold.whole(judged & context.whole.members)
                found = infer(
                    replace(evidence, rows=np.sort(rows)),
                    lambda x, ends=(low, high): {"mean": mean(x, ends)},
                    [replace(column, revealed=True)],
                    seed=context.seed,
                )["mean"]
            keys: Row = {"labeler": labeler, "probe": probe, "asked": len(rows), "shown": None}
            yield row(metric, found, context.whole, notes, **keys), found.p_value
