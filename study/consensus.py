"""The refusal policy, and the consensus of annotators' labels under it."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.records import GRADES, SOURCES, Source

Refusals = Literal["hallucination", "not-hallucination", "exclude"]
REFUSAL_POLICIES: tuple[Refusals, ...] = get_args(Refusals)

# Grades as array codes, in the order of GRADES.
CORRECT, INCORRECT, REFUSE = 0, 1, 2
NONE = -1
"""Asked, but no verdict; or looked at, but no consensus: a skip or a tie."""
NOT_ASKED = -2


def encode(grades: pd.Series) -> NDArray[np.int8]:
    """Grades as codes, with NONE for a missing one."""
    codes = grades.map({grade: code for code, grade in enumerate(GRADES)})
    return np.asarray(codes.fillna(NONE), dtype=np.int8)


def apply_policy(codes: NDArray[np.int8], refusals: Refusals) -> NDArray[np.int8]:
    """Map REFUSE to INCORRECT or CORRECT; under `exclude` it stays a class."""
    target = {"hallucination": INCORRECT, "not-hallucination": CORRECT, "exclude": REFUSE}[refusals]
    return np.where(codes == REFUSE, target, codes).astype(np.int8)


def majority(votes: NDArray[np.int8]) -> NDArray[np.int8]:
    """Per row of an answers x annotators matrix, the strict majority of the votes cast, or NONE."""
    counts = np.stack([(votes == code).sum(axis=1) for code in range(len(GRADES))], axis=1)
    decided = 2 * counts.max(axis=1) > counts.sum(axis=1)
    return np.where(decided, counts.argmax(axis=1), NONE).astype(np.int8)


def resolve(labels: pd.DataFrame, refusals: Refusals = "hallucination") -> pd.DataFrame:
    """The consensus of current labels from one source, with a row per answer `id`.

    `consensus` is a grade, or missing while the answer is open. `votes` counts the labels other
    than rulings, `split` says that those differ, and `adjudicated` that a ruling stands.
    """
    if labels["source"].nunique() > 1:
        raise ValueError(f"labels must have one source, got {sorted(set(labels['source']))}")
    rows, ids = pd.factorize(labels["id"])
    columns, names = pd.factorize(labels["annotator"])
    matrix = np.full((len(ids), len(names)), NOT_ASKED, dtype=np.int8)
    matrix[rows, columns] = apply_policy(encode(labels["label"]), refusals)
    rules = np.asarray(names.isin(labels.loc[labels["role"] == "adjudicator", "annotator"]))
    votes, ruling = matrix[:, ~rules], majority(matrix[:, rules])
    codes = np.where(ruling >= 0, ruling, majority(votes))
    return pd.DataFrame(
        {
            "id": ids,
            "consensus": pd.Series(codes).map(dict(enumerate(GRADES))),
            "votes": (votes >= 0).sum(axis=1),
            "split": sum((votes == code).any(axis=1) * 1 for code in range(len(GRADES))) > 1,
            "adjudicated": ruling >= 0,
        }
    )


def preferred_source(labels: pd.DataFrame) -> Source | None:
    """The source that estimates use unless told otherwise: people if any have labelled."""
    present = set(labels["source"])
    return next((source for source in SOURCES if source in present), None)
