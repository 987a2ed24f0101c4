"""A study's sample: its design, its frozen frame and the answers drawn from it."""

import json
from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from study.cells import Cell
from study.database import Database, to_json
from study.records import Design


class Sample:
    def __init__(self, database: Database) -> None:
        self._database = database

    def design(self) -> Design | None:
        """None until a sample is drawn."""
        settings = self._database.value("SELECT settings FROM design")
        return None if settings is None else Design(**json.loads(settings))

    def freeze(self, design: Design, frame: Iterable[tuple[int, int, int]]) -> None:
        """Replace any earlier sample by an empty one over `frame`: (answer key, rank, cell)."""
        with self._database.transaction():
            for table in ("sampled", "frame", "design"):
                self._database.execute(f"DELETE FROM {table}")
            self._database.execute(
                "INSERT INTO design VALUES (1, ?, NULL)", (to_json(asdict(design)),)
            )
            self._database.write("INSERT INTO frame VALUES (?, ?, ?)", frame)

    def put(self, sampled: Iterable[tuple[int, int, str, int, bool]]) -> None:
        """Store (answer key, batch, arm, position, holdout). A sampled answer changes arm only."""
        self._database.write(
            "INSERT INTO sampled VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (answer) DO UPDATE SET arm = excluded.arm",
            sampled,
        )

    def unseal(self) -> None:
        self._database.write(
            "UPDATE design SET labelers_when_unsealed = (SELECT count(*) FROM labeler) "
            "WHERE labelers_when_unsealed IS NULL",
            [()],
        )

    def labelers_when_unsealed(self) -> int | None:
        """How many labelers were made while the holdout was sealed; None while it still is."""
        count: int | None = self._database.value("SELECT labelers_when_unsealed FROM design")
        return count

    def frame(self) -> pd.DataFrame:
        """`key, rank, cell` of every answer that could be drawn."""
        return self._database.table("SELECT answer AS key, rank, cell FROM frame ORDER BY answer")

    def table(self) -> pd.DataFrame:
        """The sampled answers in queue order; empty without a sample.

        Columns: `id, arm, cell, weight, batch, position, holdout, key`.
        """
        design = self.design()
        by = design.by if design else None
        group = {"system": "a.system", "dataset": "a.dataset", None: "''"}[by]
        table = self._database.table(
            f"WITH member AS (SELECT f.answer, f.cell, {group} AS grp FROM frame f "
            "JOIN answer a ON a.key = f.answer), "
            "size AS (SELECT cell, grp, count(*) AS size FROM member GROUP BY cell, grp) "
            "SELECT a.id, s.arm, f.cell, "
            "1.0 * z.size / count(*) OVER (PARTITION BY f.cell, z.grp) AS weight, "
            "s.batch, s.position, s.holdout, a.key FROM sampled s "
            "JOIN frame f ON f.answer = s.answer JOIN answer a ON a.key = s.answer "
            f"JOIN size z ON z.cell = f.cell AND z.grp = {group} ORDER BY s.position"
        )
        titles = {cell.value: cell.title for cell in Cell}
        return table.assign(cell=table["cell"].map(titles), holdout=table["holdout"].astype(bool))
