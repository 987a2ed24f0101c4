"""The default text report: the conclusion and its two tables, then whatever else fits a screen."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from analysis.audit import Audit
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.wording import DESCRIBES
from analysis.render.document import key, warnings_beside_stamp
from analysis.render.fitting import fit
from analysis.render.grid import Grid, lay_out
from analysis.render.ranking import ranking
from analysis.render.text import WIDTH, bullets, heading, joined_blocks, table_lines, wrap
from analysis.tables import Table, metric_sets
from study import CONSENSUS, count, listed

MOST_LINES = 49
"""The command's last line, on standard error, makes it 50."""
_SMALLEST_TABLE = 6
_SECONDARY = ("f1", "accuracy", "pearson", "spearman")


@dataclass(frozen=True)
class _Wanted:
    """All that the report would show if it had the room. A table is known by its name."""

    top: list[str]
    warnings: list[str]
    findings: list[str]
    tables: list[str]
    main: list[str]
    """Those of the labelers against the consensus."""
    unfeatured: int
    """How many labelers its tables leave out."""

    @property
    def always(self) -> list[str]:
        """The tables that are shown whatever the room, or else say why they have no figure."""
        return [name for name in self.tables if name in ("agreement", *self.main)]


@dataclass(frozen=True)
class _Printed:
    """A table with its lines, which take too long to set anew for each piece that is tried."""

    grid: Grid
    lines: list[str]


@dataclass(frozen=True)
class _Screen:
    wanted: _Wanted
    sentences: frozenset[str] = frozenset()
    tables: dict[str, _Printed] = field(default_factory=dict)

    def saying(self, sentences: list[str]) -> "_Screen":
        """The screen with each of these sentences that fits."""
        screen = self
        for sentence in sentences:
            screen = screen._or(replace(screen, sentences=screen.sentences | {sentence}))
        return screen

    def showing(self, table: _Printed) -> "_Screen":
        """The screen with this table if it fits, in the place of any shorter form of it."""
        return self._or(replace(self, tables=self.tables | {table.grid.name: table}))

    def _or(self, fuller: "_Screen") -> "_Screen":
        return fuller if len(fuller.lines()) <= max(MOST_LINES, len(self.lines())) else self

    def lines(self) -> list[str]:
        wanted = self.wanted
        tables = [self.tables[name] for name in wanted.tables if name in self.tables]
        return joined_blocks(
            wanted.top,
            bullets("Warnings", [each for each in wanted.warnings if each in self.sentences]),
            bullets("Findings", [each for each in wanted.findings if each in self.sentences]),
            *(x.lines for x in tables if x.grid.lines or x.grid.name in wanted.always),
            wrap(self.left_out()),
        )

    def left_out(self) -> str:
        wanted = self.wanted
        lacking = {
            "warning": len(set(wanted.warnings) - self.sentences),
            "finding": len(set(wanted.findings) - self.sentences),
            "labeler": wanted.unfeatured,
        }
        said = [count(number, noun) for noun, number in lacking.items() if number]
        said += [f"the table {name}" for name in wanted.tables if name not in self.tables]
        return f"No room for {listed(said)}: `--tables default` prints all." if said else ""


def screen(audit: Audit) -> list[str]:
    """The default text report. It outgrows a screen only for its lead and its two tables."""
    audit = audit.shortened
    wanted, brief = _wanted(audit), audit.finished.brief
    main = wanted.main
    filled = _Screen(wanted, tables={name: _shortest(brief(name)) for name in wanted.always})
    filled = filled.saying(wanted.warnings)
    # An answer's length is scored in every study, so that alone makes no table urgent.
    if "detectors" in wanted.tables and set(audit.summary["detectors"]) != {"len_words"}:
        table, roles = (
            brief("detectors"),
            (audit.context.roles.baseline, audit.context.roles.judge, CONSENSUS),
        )
        rows = [row for row in table.rows if row["labeler"] in roles]
        filled = filled.showing(_printed(replace(table, rows=rows)))
    for name in main:
        filled = filled.showing(_in_one_block(brief(name)))
    filled = filled.saying(wanted.findings)
    for name in (each for each in wanted.tables if each not in main):
        if name in filled.tables or len(filled.lines()) + _SMALLEST_TABLE <= MOST_LINES + 2:
            filled = filled.showing(_in_one_block(brief(name)))
    terms = key(table.grid for table in filled.tables.values())
    keyed = joined_blocks(filled.lines(), wrap(" ".join(terms)))
    return keyed if len(keyed) <= MOST_LINES and not filled.left_out() else filled.lines()


def _wanted(audit: Audit) -> _Wanted:
    ranked = map(table_lines, ranking(audit))
    top = joined_blocks(heading(audit), bullets(None, lead(audit)), *ranked)
    # The lead gives the population's figure.
    tables = [x for x in audit.headlines() if x != "population" or audit.context.shows_unweighted]
    if not any(row["labels"] for row in audit.finished.rows("agreement")):
        tables = [name for name in tables if name != "agreement"]
    unfeatured = set(audit.summary["labelers"]).difference(*(x.featured for x in audit.parts))
    said = warnings_beside_stamp(audit), findings(audit, figures=False)
    leading = {
        metric_set.table for part in audit.parts for metric_set in metric_sets.leading(part.context)
    }
    return _Wanted(top, *said, tables, [x for x in tables if x in leading], len(unfeatured))


def _printed(table: Table) -> _Printed:
    """A table's lines, without the note on what intervals describe, which the lead has."""
    grid = lay_out(table)
    grid.notes = [(mark, x) for mark, x in grid.notes if mark or x not in DESCRIBES.values()]
    return _Printed(grid, list(table_lines(grid)))


def _in_one_block(table: Table) -> _Printed:
    """A table narrowed to one block, by dropping the figures that say least."""
    return _printed(table if len(fit(lay_out(table), WIDTH)) == 1 else _primary(table))


def _primary(table: Table, *more: str) -> Table:
    return replace(table, rows=[x for x in table.rows if x["metric"] not in (*_SECONDARY, *more)])


def _shortest(table: Table) -> _Printed:
    """The form of a table that takes the fewest lines."""
    return min(map(_printed, _forms(table)), key=lambda each: len(each.lines))


def _forms(table: Table) -> Iterator[Table]:
    yield table
    if table.name != "agreement":
        yield _primary(table)
        yield _primary(table, "within_one")
    elif table.rows:
        most = {row["criterion"]: len(row["raters"]) for row in table.rows}
        of_all = [row for row in table.rows if len(row["raters"]) == most[row["criterion"]]]
        yield replace(table, rows=of_all, across="metric", columns=[])
