"""A study's numbers as arrays with one row per answer, for studies of any size.

Answers are never deleted, so the answer with key k is row k - 1 of every array.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from study.answers import Answers, group_columns
from study.consensus import NOT_ASKED, Said, encode
from study.database import StudyPart
from study.units import unit_rows

_VERDICTS = "verdict WHERE labeler = (SELECT key FROM labeler WHERE name = ?)"
_ID = "(SELECT id FROM answer WHERE key = answer) AS id"
_SCORES = "score WHERE detector = (SELECT key FROM detector WHERE name = ?)"


class Columns(StudyPart):
    """Read the arrays inside one `snapshot` or `transaction`, so that their lengths agree."""

    def answers(self) -> pd.DataFrame:
        """`id, system, dataset, question_id, in_frame, words, labels_before`, groups, `words_b`."""
        table = self._database.table(
            "SELECT id, system, dataset, question_id, in_frame, words, labels_before, groups"
            f"{', words_b' * self._database.task.paired} FROM answer ORDER BY key"
        )
        groups = group_columns(table.pop("groups"), self._database.task)
        return table.astype({"in_frame": bool, "words": np.int64}).join(groups)

    def said(self, labeler: str, criterion: str | None = None) -> Said:
        """All that a labeler said of the answers or, on a criterion of units, of the units."""
        task = self._database.task
        scale = task.criterion(criterion).scale
        orders = ["in_order", "reversed"] if scale.paired else []
        by_unit = task.criterion(criterion).level == "unit"
        more = ["unit_id", _ID] if by_unit else orders
        table = self._database.table(
            f"SELECT {', '.join(['answer - 1 AS row, verdict, score, asked_for', *more])} "
            f"FROM {_VERDICTS} AND criterion = ? AND draw = 0",
            (labeler, task.place(criterion)),
        )
        spread = partial(self._spread, table["row"])
        if by_unit:
            units = Answers(self._database).units()
            spread = partial(self._spread, unit_rows(units, table), size=len(units))
        positions, *both = (spread(scale.positions(table[x]), np.nan) for x in ("verdict", *orders))
        codes = spread(encode(table["verdict"], scale), NOT_ASKED)
        reasons = frozenset(None if pd.isna(x) else x for x in table["asked_for"].unique())
        scores = spread(table["score"], np.nan)
        return Said(codes.astype(np.int8), positions, scores, reasons, tuple(both))

    def said_of_answers(self, labeler: str, criterion: str | None = None) -> Said:
        """As `said`, with the verdicts on each answer's units summed up."""
        said, asked = self.said(labeler, criterion), self._database.task.criterion(criterion)
        if asked.level == "answer":
            return said
        answers = Answers(self._database)
        return said.by_answer(asked.scale, answers.units()["row"].to_numpy(), answers.count())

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
        table = self._database.table(
            f"SELECT answer - 1 AS row, draw, verdict FROM {_VERDICTS} AND draw > 0", (labeler,)
        )
        return table.assign(code=encode(table.pop("verdict")))

    def draw_scores(self, detector: str) -> pd.DataFrame:
        """`row, draw, score` of a detector's scores on draws."""
        return self._database.table(
            f"SELECT answer - 1 AS row, draw, value AS score FROM {_SCORES} AND draw > 0",
            (detector,),
        )

    def _spread(
        self, rows: Iterable[int], values: ArrayLike, fill: float, size: int | None = None
    ) -> NDArray[np.float64]:
        size = self._database.value("SELECT max(key) FROM answer") if size is None else size
        column = np.full(size or 0, float(fill))
        column[np.asarray(rows, dtype=np.int64)] = np.asarray(pd.Series(values), dtype=np.float64)
        return column
