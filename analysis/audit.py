"""A study's tables, each computed once: the one source for the report, dashboard and API."""

import os
from dataclasses import replace
from functools import cached_property
from typing import Any

from analysis import summary
from analysis.context import Context, Options
from analysis.data import StudyData
from analysis.tables.registry import TABLES, build_table
from analysis.tables.rows import Row
from analysis.tables.table import Table
from study import Study


class Audit:
    """The study as it was when it was read. A table is computed when it is first asked for."""

    def __init__(self, data: StudyData, options: Options | None = None) -> None:
        self.context = Context(data, options or Options())
        self._tables: dict[str, Table] = {}

    @classmethod
    def open(cls, path: str | os.PathLike[str], options: Options | None = None) -> "Audit":
        with Study.open(path) as study:
            return cls(StudyData.read(study), options)

    def table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = build_table(self.context, name)
        return self._tables[name]

    def rows(self, table: str, **keys: Any) -> list[Row]:
        """A table's rows with these values; for the study or chosen group unless `group` says."""
        wanted = {"group": self.context.whole.name, **keys}.items()
        return [r for r in self.table(table).rows if all(r.get(k) == each for k, each in wanted)]

    def brief(self, name: str) -> Table:
        """A table without its subgroups, narrowed as it declares."""
        return TABLES[name].brief(replace(self.table(name), rows=self.rows(name)))

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summary.summary(self.context)

    @cached_property
    def warnings(self) -> list[str]:
        return summary.warnings(self.context)
