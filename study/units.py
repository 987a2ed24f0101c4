"""What an answer's units say of the answer: it fails if any does, and has their mean grade."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.scales import Positions, Scale

MOST_UNITS = 200


@dataclass(frozen=True, eq=False)
class Summed:
    """Each array has an entry for each answer, which is NaN while its units leave that open."""

    positions: Positions
    """The mean grade; or the commonest flagged class, and with none flagged the commonest."""
    worst: Positions
    """That which says whether it fails: on a scale the lowest grade, and else the same."""
    flagged: Positions
    """The share that fails, of the units that have a value."""


def summed(scale: Scale, positions: Positions, owners: NDArray[np.int64], answers: int) -> Summed:
    """`owners` has each unit's answer. One failure decides, whatever the other units lack."""
    units = pd.DataFrame({"value": positions, "flag": scale.flags(positions)}).groupby(owners)
    means = units.mean().reindex(range(answers))
    flagged, lacking = means["flag"].to_numpy(), np.bincount(owners, np.isnan(positions), answers)
    if scale.numeric:
        worst = units["value"].min().reindex(range(answers)).to_numpy()
        # Without all its grades, an answer has no mean.
        mean, worst = np.where(lacking, np.nan, [means["value"], worst])
        return Summed(mean, worst, flagged)
    counts, known = np.zeros((answers, len(scale.options))), ~np.isnan(positions)
    np.add.at(counts, (owners[known], positions[known].astype(np.int64)), 1)
    counts[flagged > 0] *= scale.flags(scale.steps)
    decided = counts.any(axis=1) & ((lacking == 0) | (flagged > 0))
    commonest = np.where(decided, counts.argmax(axis=1), np.nan)
    return Summed(commonest, commonest, flagged)


def answer_labels(scale: Scale, labels: pd.DataFrame, sizes: NDArray[np.int64]) -> pd.DataFrame:
    """Each annotator's label on each answer, and its `worst` position, from those on its units.

    `sizes` counts the units by the answer's `row`. Whoever left one out has no label.
    """
    ballots = labels.groupby(["row", "annotator"], sort=False)
    first = ballots.head(1).reset_index(drop=True)
    found = summed(scale, scale.positions(labels["label"]), ballots.ngroup().to_numpy(), len(first))
    whole = ballots["label"].count().to_numpy() == sizes[first["row"].to_numpy(np.int64)]
    positions, worst = np.where(whole, [found.positions, found.worst], np.nan)
    notes = ballots["note"].agg(lambda each: "\n".join(each.dropna().unique()) or None).to_numpy()
    return first.assign(label=scale.values(positions), worst=worst, note=notes, unit_id="")


def answer_consensus(scale: Scale, units: pd.DataFrame, owners: NDArray[np.int64]) -> pd.DataFrame:
    """The consensus on the answers whose units all have one, or are open, indexed by row.

    `units` is what `resolve` gives, indexed by the places in `owners`.
    """
    own, sizes = owners[units.index], np.bincount(owners)
    of_answer = units.assign(open=units["flag"].isna()).groupby(own)
    found = of_answer.agg(
        {"id": "first", "flag": "max", "votes": "min", "open": "any"}
        | dict.fromkeys(("split", "adjudicated"), "any")
    )
    position = summed(scale, units["position"].to_numpy(), own, len(sizes)).positions[found.index]
    found["flag"] = found["flag"].mask(found.pop("open") & (found["flag"] != 1))
    found = found.assign(position=position, consensus=scale.values(position).to_numpy())
    return found[of_answer.size() == sizes[found.index]]


def left_open(consensus: pd.DataFrame, rows: NDArray[np.int64]) -> pd.DataFrame:
    """A consensus by row, in which those of `rows` that it lacks are open, with no votes."""
    every = consensus.index.append(pd.Index(np.setdiff1d(rows, consensus.index)))
    unvoted = {"votes": 0, "split": False, "adjudicated": False}
    filled = {key: consensus[key].reindex(every, fill_value=x) for key, x in unvoted.items()}
    return consensus.reindex(every).assign(**filled)


def own_unit_id(given: str, ids: Collection[str]) -> str:
    """The one of `ids` that a file means: pandas writes 1 as 1.0 in a column that has blanks."""
    spellings = (given, given.removesuffix(".0"), f"{given}.0")
    return next((each for each in spellings if each in ids), given)


def unit_rows(units: pd.DataFrame, named: pd.DataFrame) -> NDArray[np.int64]:
    """Where the rows of `named` stand among the `units`. Both have an `id` and a `unit_id`."""
    every, wanted = (pd.MultiIndex.from_frame(x[["id", "unit_id"]]) for x in (units, named))
    return np.asarray(every.get_indexer(wanted), dtype=np.int64)
