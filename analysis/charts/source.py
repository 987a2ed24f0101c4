"""What a chart is drawn from: an audit's tables, narrowed by the reader's choices."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from analysis.audit import Audit
from analysis.charts.style import Chart, Colours, labeler_colours
from analysis.tables import VERSIONS, Row, Table

Choose = Callable[[str, Sequence[str], str], str]
"""From what is asked, the options and the usual one, to the reader's."""


@dataclass(frozen=True)
class Picture:
    """A chart, if there is anything to draw, and the rows that it shows."""

    chart: Chart | None
    table: Table


def as_usual(what: str, options: Sequence[str], usual: str) -> str:
    return usual


@dataclass(frozen=True)
class ChartSource:
    """The audit of one criterion, and a way to ask the reader what to draw of it."""

    audit: Audit
    ask: Choose = as_usual

    @property
    def colours(self) -> Colours:
        return labeler_colours(self.audit.summary["labelers"])

    def table(self, name: str, *, subgroups: bool = False, **keys: Any) -> Table:
        """A table, with only the rows that have the values in `keys`."""
        table = self.audit.table(name, subgroups=subgroups)
        if not subgroups:
            table = replace(table, rows=self.audit.rows(name))
        table = where(table, lambda row: all(row.get(k) == v for k, v in keys.items()))
        return table if self.audit.context.shows_unweighted else table.without(*VERSIONS)

    def choose(self, what: str, options: Iterable[str], usual: str | None = None) -> str:
        """One of `options`. The reader is asked only if there is more than one."""
        names = list(dict.fromkeys(options))
        usual = usual if usual is not None and usual in names else names[0]
        return self.ask(what, names, usual) if len(names) > 1 else usual

    def narrowed(self, table: Table, key: str, usual: str | None = None, what: str = "") -> Table:
        """The table with only the rows that have the reader's choice of `key`."""
        if not table.rows:
            return table
        chosen = self.choose(what or key, (row[key] for row in table.rows), usual)
        return where(table, lambda row: row[key] == chosen)

    def of_a_labeler(self, table: Table) -> Table:
        return self.narrowed(table, "labeler", self.audit.context.roles.judge)


def where(table: Table, keep: Callable[[Row], object]) -> Table:
    return replace(table, rows=[row for row in table.rows if keep(row)])
