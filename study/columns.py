"""A study's numbers as arrays with one row per answer, for studies of any size.

Answers are never deleted, so the answer with key k is row k - 1 of every array.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.consensus import NONE, NOT_ASKED
from study.database import Database
from study.records import GRADES

_CODE = "CASE verdict {} ELSE {} END".format(
    " ".join(f"WHEN '{grade}' THEN {code}" for code, grade in enumerate(GRADES)), NONE
)
_VERDICTS = "verdict WHERE labeler = (SELECT key FROM labeler WHERE name = ?)"
_SCORES = "score WHERE detector = (SELECT key FROM detector WHERE name = ?)"


class Columns:
    """Read these inside one `snapshot` or `transaction`, so that their lengths agree."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def answers(self) -> pd.DataFrame:
        """`id, system, dataset, question_id, in_frame, words`."""
        table = self._database.table(
            "SELECT id, system, dataset, question_id, in_frame, words FROM answer ORDER BY key"
        )
        return table.astype({"in_frame": bool, "words": np.int64})

    def verdicts(self, labeler: str) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
        """A labeler's grade codes, and its scores with NaN for none."""
        table = self._database.table(
            f"SELECT answer - 1 AS row, {_CODE} AS code, score FROM {_VERDICTS} AND draw = 0",
            (labeler,),
        )
        codes = self._spread(table["row"], table["code"], NOT_ASKED).astype(np.int8)
        return codes, self._spread(table["row"], table["score"], np.nan)

    def scores(self, detector: str) -> NDArray[np.float64]:
        """A detector's scores, with NaN for none."""
        table = self._database.table(
            f"SELECT answer - 1 AS row, value FROM {_SCORES} AND draw = 0", (detector,)
        )
        return self._spread(table["row"], table["value"], np.nan)

    def undefined_scores(self, detector: str) -> pd.DataFrame:
        """`row, reason` of the answers that a detector was run on without result."""
        return self._database.table(
            f"SELECT answer - 1 AS row, reason FROM {_SCORES} AND draw = 0 AND value IS NULL",
            (detector,),
        )

    def draw_verdicts(self, labeler: str) -> pd.DataFrame:
        """`row, draw, code` of a labeler's verdicts on draws."""
        return self._database.table(
            f"SELECT answer - 1 AS row, draw, {_CODE} AS code FROM {_VERDICTS} AND draw > 0",
            (labeler,),
        )

    def draw_scores(self, detector: str) -> pd.DataFrame:
        """`row, draw, score` of a detector's scores on draws."""
        return self._database.table(
            f"SELECT answer - 1 AS row, draw, value AS score FROM {_SCORES} AND draw > 0",
            (detector,),
        )

    def _spread(self, rows: Iterable[int], values: pd.Series, fill: float) -> NDArray[np.float64]:
        column = np.full(self._database.value("SELECT max(key) FROM answer") or 0, float(fill))
        column[np.asarray(rows, dtype=np.int64)] = values.astype(np.float64)
        return column
