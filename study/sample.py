"""A study's sample: its design, its frozen frame and the answers drawn from it."""

import json
from collections.abc import Container, Iterable
from dataclasses import asdict

import numpy as np
import pandas as pd

from study.answers import group_columns
from study.database import ANSWER_KEY, StudyPart, to_json
from study.design.cells import Cell
from study.design.cutting import declared_cells
from study.design.frame import SAMPLE_COLUMNS, Frame
from study.design.stopping import Look, StoppingRule
from study.records import Design, Wave
from study.task import QA

_SEALED = "holdout AND opened_at IS NULL"


class Sample(StudyPart):
    def design(self) -> Design | None:
        """How the sample was drawn, or None if there is no sample."""
        settings = self._database.value("SELECT settings FROM design")
        if settings is None:
            return None
        fields = json.loads(settings)
        # Format 1 stored no cells, and format 2 stored two flags with each that nothing reads.
        cells = (
            Cell(**{key: each[key] for key in each.keys() - {"judge", "baseline"}})
            for each in fields.get("cells", ())
        )
        fields["cells"] = tuple(cells) or declared_cells(QA)
        fields["later"] = tuple(Wave(**each) for each in fields.get("later", ()))
        if rule := fields.get("until"):
            looks = [Look(**each) for each in rule.pop("looks")]
            fields["until"] = StoppingRule(**rule, looks=looks)
        return Design(**fields)

    def freeze(self, design: Design, frame: Iterable[tuple[int, int, int]]) -> None:
        """Replace any earlier sample by an empty one over `frame`: (answer key, rank, cell)."""
        with self._database.transaction():
            for table in ("sampled", "frame", "design"):
                self._database.execute(f"DELETE FROM {table}")
            self.extend(design, frame)

    def extend(self, design: Design, frame: Iterable[tuple[int, int, int]]) -> None:
        """Store the design with a further wave, and the frame's answers that are new."""
        with self._database.transaction():
            self._database.execute("REPLACE INTO design VALUES (1, ?)", [to_json(asdict(design))])
            self._database.write("INSERT OR IGNORE INTO frame VALUES (?, ?, ?)", frame)

    def put(
        self, sampled: Iterable[tuple[int, int, str, int, bool]], overlap: Container[int] = ()
    ) -> None:
        """Store (answer key, batch, arm, position, holdout). A sampled answer changes arm only.

        `overlap` has the keys of those that go to every annotator. New answers of the holdout are
        sealed from this moment, unless it has been opened.
        """
        with self._database.moment() as now:
            opened = now if self.is_unsealed() else None
            self._database.write(
                "INSERT INTO sampled (answer, batch, arm, position, holdout, overlap, sealed_at, "
                "opened_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, iif(?5, ?7, NULL), iif(?5, ?8, NULL)) "
                "ON CONFLICT (answer) DO UPDATE SET arm = excluded.arm",
                ((*each, each[0] in overlap, now, opened) for each in sampled),
            )

    def close(self, ids: Iterable[str]) -> None:
        """Stop waiting for labels on these sampled answers."""
        sql = f"UPDATE sampled SET closed = 1 WHERE answer = {ANSWER_KEY} AND NOT closed"
        self._database.write(sql, zip(ids))

    def reopen(self, ids: Iterable[str]) -> int:
        """Wait for these answers again, and return how many of them were closed."""
        sql = f"UPDATE sampled SET closed = 0 WHERE answer = {ANSWER_KEY} AND closed"
        return self._database.write(sql, zip(ids))

    def unseal(self) -> None:
        """Open the holdout for good."""
        with self._database.moment() as now:
            self._database.execute(f"UPDATE sampled SET opened_at = ? WHERE {_SEALED}", [now])

    def reseal(self) -> None:
        """Make way for a new holdout, if the old one was opened."""
        self._database.write("UPDATE sampled SET holdout = 0 WHERE opened_at IS NOT NULL", [()])

    def is_unsealed(self) -> bool:
        """Whether there is a holdout, and it has been opened."""
        sql = "SELECT 1 FROM sampled WHERE holdout AND opened_at IS NOT NULL"
        return bool(self._database.value(sql))

    def sealed_ids(self) -> set[str]:
        """The answers whose labels may not be shown."""
        sql = f"SELECT id FROM sampled JOIN answer ON key = answer WHERE {_SEALED}"
        return set(self._database.column(sql))

    def frozen(self) -> Frame | None:
        """The frame of the sample that was drawn."""
        design = self.design()
        if design is None:
            return None
        answers = self._database.table(
            "SELECT f.answer - 1 AS row, f.rank, f.cell, a.system, a.dataset, a.groups "
            "FROM frame f JOIN answer a ON a.key = f.answer ORDER BY f.answer"
        ).set_index("row")
        answers = answers.join(group_columns(answers.pop("groups"), self._database.task))
        cells, ranks = (answers.pop(name).to_numpy(dtype=np.int64) for name in ("cell", "rank"))
        return Frame(design, answers, cells, np.argsort(ranks))

    def drawn(self) -> pd.DataFrame:
        """`id` and the `SAMPLE_COLUMNS` of the sampled answers, in queue order."""
        return self._database.table(
            "SELECT a.id, a.key - 1 AS row, s.arm, s.batch, s.holdout, s.overlap, s.closed "
            "FROM sampled s JOIN answer a ON a.key = s.answer ORDER BY s.position"
        ).astype(SAMPLE_COLUMNS)

    def table(self) -> pd.DataFrame:
        """The sampled answers in queue order; empty without a sample.

        Columns: `id, arm, cell, weight, batch, position, holdout, overlap, wave, key`.
        """
        frame, drawn = self.frozen(), self.drawn()
        table = drawn if frame is None else frame.weighed(drawn)
        names = ["id", "arm", "cell", "weight", "batch", "position", "holdout", "overlap", "wave"]
        return table.reindex(columns=names).assign(key=drawn["row"] + 1)
