"""A study's tables, each computed once: the one source for the report, dashboard and API."""

import os
from dataclasses import replace
from functools import cached_property
from typing import Any

from analysis import summary
from analysis.context import Context, Options
from analysis.data import StudyData
from analysis.tables.registry import TABLES, build_table, headline_names
from analysis.tables.rows import Row
from analysis.tables.table import Table
from study import Study


class Audit:
    """The study as it was when it was read. A table is computed when it is first asked for.

    Unless the options choose a criterion, the tables hold them all, and `context` is the first's.
    """

    def __init__(self, data: StudyData, options: Options | None = None) -> None:
        options = options or Options()
        self.context = Context(data.on(options.criterion), options)
        self.parts = [self]
        """An audit for each criterion."""
        if data.further and options.criterion is None:
            names = [each.name for each in data.task.criteria]
            self.parts = [Audit(data, replace(options, criterion=name)) for name in names]
        self._tables: dict[str, Table] = {}

    @classmethod
    def open(cls, path: str | os.PathLike[str], options: Options | None = None) -> "Audit":
        with Study.open(path) as study:
            return cls(StudyData.read(study), options)

    def table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = (
                self._merged(name) if self._several else build_table(self.context, name)
            )
        return self._tables[name]

    def rows(self, table: str, **keys: Any) -> list[Row]:
        """A table's rows with these values; for the study or chosen group unless `group` says."""
        wanted = {"group": self.context.whole.name, **keys}.items()
        return [r for r in self.table(table).rows if all(r.get(k) == each for k, each in wanted)]

    def brief(self, name: str) -> Table:
        """A table without its subgroups, narrowed as it declares."""
        return TABLES[name].brief(replace(self.table(name), rows=self.rows(name)))

    def headlines(self, *, long: bool = False) -> list[str]:
        """The tables that a report leads with; `long` where it has room."""
        each = (headline_names(part.context, long=long) for part in self.parts)
        return list(dict.fromkeys(name for names in each for name in names))

    @cached_property
    def summary(self) -> dict[str, Any]:
        if self._several:
            return summary.merged([part.summary for part in self.parts])
        return summary.summary(self.context)

    @cached_property
    def warnings(self) -> list[str]:
        if not self._several:
            return summary.warnings(self.context)
        common = set.intersection(*(set(part.warnings) for part in self.parts))
        said = (
            warning if warning in common else f"{part.summary['criterion']}: {warning}"
            for part in self.parts
            for warning in part.warnings
        )
        return list(dict.fromkeys(said))

    @property
    def _several(self) -> bool:
        return len(self.parts) > 1

    def _merged(self, name: str) -> Table:
        tables = [part.table(name) for part in self.parts]
        first = next((each for each in tables if each.rows), tables[0])
        return replace(first, rows=[row for each in tables for row in each.rows])
