"""Verdicts and labels as arrays, the refusal policy, and the annotators' consensus."""

from dataclasses import astuple, dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.records import SOURCES, AskedFor, Source
from study.scales import Positions, Scale
from study.task import QA, Task
from study.units import Summed, summed

Refusals = Literal["hallucination", "not-hallucination", "exclude"]
REFUSAL_POLICIES: tuple[Refusals, ...] = get_args(Refusals)
QA_SCALE = QA.criterion().scale

# The classes of a task that abstains, as array codes. With flags: a pass and a failure.
CORRECT, INCORRECT, REFUSE = 0, 1, 2
NONE = -1
"""Asked, but no verdict; or looked at, but no consensus: a skip or a tie."""
NOT_ASKED = -2


@dataclass(frozen=True, eq=False)
class Said:
    """One labeler's verdicts on one criterion, with an entry for every answer, or every unit."""

    codes: NDArray[np.int8]
    """The place of the nearest option; else NONE or NOT_ASKED."""
    positions: Positions
    scores: NDArray[np.float64]
    asked_for: frozenset[AskedFor | None] = frozenset({None})
    orders: tuple[Positions, ...] = ()
    """A pair's verdicts in order and reversed."""
    of_units: "Summed | None" = None
    """What these verdicts on answers were made from, if that is verdicts on their units."""

    @property
    def deciding(self) -> Positions:
        """The positions that say whether an answer fails."""
        return self.of_units.worst if self.of_units else self.positions

    @classmethod
    def of(cls, scale: Scale, values: pd.Series) -> "Said":
        """From verdicts alone, where a missing one is no verdict."""
        positions = scale.positions(values)
        return cls(scale.nearest(positions), positions, np.full(len(values), np.nan))

    def of_rows(self, rows: NDArray[np.int64]) -> "Said":
        summed = self.of_units and Summed(*(each[rows] for each in astuple(self.of_units)))
        parts = (self.codes[rows], self.positions[rows], self.scores[rows])
        return Said(*parts, self.asked_for, tuple(each[rows] for each in self.orders), summed)

    def by_answer(self, scale: Scale, owners: NDArray[np.int64], answers: int) -> "Said":
        """Verdicts on answers, from these on their units. `owners` has each unit's answer."""
        found = summed(scale, self.positions, owners, answers)
        asked = np.bincount(owners, self.codes != NOT_ASKED, answers) > 0
        codes = np.where(asked, scale.nearest(found.positions), NOT_ASKED).astype(np.int8)
        return Said(codes, found.positions, np.full(answers, np.nan), self.asked_for, (), found)


def encode(values: pd.Series, scale: Scale = QA_SCALE) -> NDArray[np.int8]:
    """Values as the places of their options, with NONE for a missing one."""
    return scale.nearest(scale.positions(values))


def apply_policy(codes: NDArray[np.int8], refusals: Refusals) -> NDArray[np.int8]:
    """Map REFUSE to INCORRECT or CORRECT; under `exclude` it stays a class."""
    target = {"hallucination": INCORRECT, "not-hallucination": CORRECT, "exclude": REFUSE}[refusals]
    return np.where(codes == REFUSE, target, codes).astype(np.int8)


def resolve(
    labels: pd.DataFrame, refusals: Refusals = "hallucination", task: Task = QA
) -> pd.DataFrame:
    """The consensus of one source's current labels on a criterion, a row per `id` and `unit_id`.

    `consensus` is a value, or missing while the answer is open, and `position` the same as a
    number. `flag` is 1 for a failure, which may be settled while the class is not. `votes` counts
    the labels other than rulings, `split` says that those differ, and `adjudicated` that a ruling
    stands. `refusals` applies where the task has a class for abstaining.
    """
    for key in labels.columns.intersection(["source", "criterion"]):
        if labels[key].nunique() > 1:
            raise ValueError(f"labels must have one {key}, got {sorted(set(labels[key]))}")
    keys = labels.filter(["id", "unit_id"])
    rows, ids = keys.groupby([*keys], sort=False).ngroup(), keys.drop_duplicates()
    columns, names = pd.factorize(labels["annotator"])
    scale = task.criterion(next(iter(labels.get("criterion", ())), None)).scale
    given = scale.positions(labels["label"])
    if task.abstains:
        given = np.where(given == REFUSE, apply_policy(np.array(REFUSE), refusals), given)
    matrix = np.full((len(ids), len(names)), np.nan)
    matrix[rows, columns] = given
    rules = np.asarray(names.isin(labels.loc[labels["role"] == "adjudicator", "annotator"]))
    votes, ruling = matrix[:, ~rules], scale.consensus(matrix[:, rules])
    ruled, cast = ~np.isnan(ruling), pd.DataFrame(votes)
    position = np.where(ruled, ruling, scale.consensus(votes))
    return pd.DataFrame(
        {
            **{key: ids[key].to_numpy() for key in ids},
            "consensus": scale.values(position),
            "position": position,
            "flag": np.where(ruled, scale.flags(ruling), scale.flag_consensus(votes)),
            "votes": cast.count(axis=1),
            "split": cast.max(axis=1) > cast.min(axis=1),
            "adjudicated": ruled,
        }
    )


def preferred_source(labels: pd.DataFrame) -> Source | None:
    """The source that estimates use unless told otherwise: people if any have labelled."""
    present = set(labels["source"])
    return next((source for source in SOURCES if source in present), None)
