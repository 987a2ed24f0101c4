"""What a chart is drawn from: an audit's tables, narrowed by the reader's choices."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle

from analysis.audit import Audit
from analysis.charts.style import PALETTE, SPARE, Chart
from analysis.tables import Table, estimated, metric_sets

Choose = Callable[[str, Sequence[str], str], str]
"""From what is asked, the options and the usual one, to the reader's."""


@dataclass(frozen=True)
class Picture:
    """A chart, if there is anything to draw, and the rows that it shows."""

    chart: Chart | None
    table: Table

    @classmethod
    def of(cls, table: Table, draw: Callable[..., Chart], *more: object) -> "Picture":
        """What `draw(rows, *more)` makes of the rows that have an estimate, if any has."""
        rows = estimated(table.rows)
        return cls(draw(rows, *more) if rows else None, table)


class ChartSource:
    """The audit of one criterion, and a way to ask the reader what to draw of it."""

    def __init__(self, audit: Audit, ask: Choose | None = None) -> None:
        self.audit, self.context, self.shown, self.ask = audit, audit.context, audit.shown, ask
        self.leading = metric_sets.leading(audit.context)[-1]
        # By a labeler's age, so that a new one changes no other's colour.
        self.colours = dict(zip(audit.summary["labelers"], cycle((*PALETTE, *SPARE))))

    def choose(self, what: str, options: Iterable[str], usual: str | None = None) -> str:
        """One of `options`. The reader is asked only if there is more than one."""
        names = list(dict.fromkeys(options))
        usual = usual if usual is not None and usual in names else names[0]
        return self.ask(what, names, usual) if self.ask and len(names) > 1 else usual

    def narrowed(self, table: Table, key: str, usual: str | None = None, what: str = "") -> Table:
        """The table with only the rows that have the reader's choice of `key`."""
        if not table.rows:
            return table
        chosen = self.choose(what or key, (row[key] for row in table.rows), usual)
        return table.where(lambda row: row[key] == chosen)

    def of_a_labeler(self, name: str) -> Table:
        return self.narrowed(self.shown(name), "labeler", self.context.roles.judge)
