"""The default text report: the conclusion and its two tables, then whatever else fits a screen."""

from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from analysis.audit import Audit
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.wording import DESCRIBES
from analysis.render.document import key, notes, ranking, warnings_beside_stamp
from analysis.render.fitting import fit
from analysis.render.grid import Grid, lay_out
from analysis.render.text import WIDTH, bullets, heading, joined_blocks, table_lines, wrap
from analysis.tables import Table, metric_sets
from study import CONSENSUS, count, listed

MOST_LINES = 49
"""The command's last line, on standard error, makes it 50."""
_SMALLEST_TABLE = 6
_SECONDARY = ("f1", "accuracy", "pearson", "spearman")


class _Printed(NamedTuple):
    """A table with its lines, which take too long to set anew for each piece that is tried."""

    grid: Grid
    lines: list[str]


class _Screen:
    """All that the report would show if it had the room, and what has found room so far."""

    def __init__(self, audit: Audit) -> None:
        ranked = map(table_lines, ranking(audit))
        self.top = joined_blocks(heading(audit), bullets(None, lead(audit)), *ranked)
        self.warnings, self.findings = warnings_beside_stamp(audit), findings(audit, figures=False)
        self.notes = notes(audit)
        # The lead gives the population's figure.
        unwanted = [] if audit.context.shows_unweighted else ["population"]
        if not any(row["labels"] for row in audit.finished.rows("agreement")):
            unwanted.append("agreement")
        self.wanted = [name for name in audit.headlines() if name not in unwanted]
        leading = {x.table for part in audit.parts for x in metric_sets.leading(part.context)}
        self.main = [name for name in self.wanted if name in leading]
        self.always = [name for name in self.wanted if name in ("agreement", *self.main)]
        """The tables that are shown whatever the room, or else say why they have no figure."""
        featured = (part.featured for part in audit.parts)
        self.unfeatured = set(audit.summary["labelers"]).difference(*featured)
        self.sentences: set[str] = set()
        self.tables = {name: _shortest(audit.finished.brief(name)) for name in self.always}

    def say(self, sentences: list[str]) -> None:
        """Add each of these sentences that fits."""
        for sentence in sentences:
            self._try(self.sentences | {sentence}, self.tables)

    def show(self, table: _Printed) -> None:
        """Add this table if it fits, in the place of any shorter form of it."""
        self._try(self.sentences, self.tables | {table.grid.name: table})

    def _try(self, sentences: set[str], tables: dict[str, _Printed]) -> None:
        before, room = (self.sentences, self.tables), max(MOST_LINES, len(self.lines()))
        self.sentences, self.tables = sentences, tables
        if len(self.lines()) > room:
            self.sentences, self.tables = before

    def lines(self) -> list[str]:
        tables = [self.tables[name] for name in self.wanted if name in self.tables]
        return joined_blocks(
            self.top,
            bullets("Warnings", [each for each in self.warnings if each in self.sentences]),
            bullets("Findings", [each for each in self.findings if each in self.sentences]),
            *(x.lines for x in tables if x.grid.lines or x.grid.name in self.always),
            bullets("Notes", [each for each in self.notes if each in self.sentences]),
            wrap(self.left_out()),
        )

    def left_out(self) -> str:
        lacking = {
            "warning": set(self.warnings) - self.sentences,
            "finding": set(self.findings) - self.sentences,
            "note": set(self.notes) - self.sentences,
            "labeler": self.unfeatured,
        }
        said = [count(len(each), noun) for noun, each in lacking.items() if each]
        said += [f"the table {name}" for name in self.wanted if name not in self.tables]
        return f"No room for {listed(said)}: `--tables default` prints all." if said else ""


def screen(audit: Audit) -> list[str]:
    """The default text report. It outgrows a screen only for its lead and its two tables."""
    audit = audit.shortened
    page, brief = _Screen(audit), audit.finished.brief
    page.say(page.warnings)
    # An answer's length is scored in every study, so that alone makes no table urgent.
    if "detectors" in page.wanted and set(audit.summary["detectors"]) != {"len_words"}:
        roles = (audit.context.roles.baseline, audit.context.roles.judge, CONSENSUS)
        page.show(_printed(brief("detectors").where(lambda row: row["labeler"] in roles)))
    for name in page.main:
        page.show(_in_one_block(brief(name)))
    page.say(page.findings)
    for name in (each for each in page.wanted if each not in page.main):
        if name in page.tables or len(page.lines()) + _SMALLEST_TABLE <= MOST_LINES + 2:
            page.show(_in_one_block(brief(name)))
    page.say(page.notes[:MOST_LINES])
    terms = key(table.grid for table in page.tables.values())
    keyed = joined_blocks(page.lines(), wrap(" ".join(terms)))
    return keyed if len(keyed) <= MOST_LINES and not page.left_out() else page.lines()


def _printed(table: Table) -> _Printed:
    """A table's lines, without the note on what intervals describe, which the lead has."""
    grid = lay_out(table)
    grid.notes = [(mark, x) for mark, x in grid.notes if mark or x not in DESCRIBES.values()]
    return _Printed(grid, list(table_lines(grid)))


def _in_one_block(table: Table) -> _Printed:
    """A table narrowed to one block, by dropping the figures that say least."""
    return _printed(table if len(fit(lay_out(table), WIDTH)) == 1 else _primary(table))


def _primary(table: Table, *more: str) -> Table:
    return table.where(lambda row: row["metric"] not in (*_SECONDARY, *more))


def _shortest(table: Table) -> _Printed:
    """The form of a table that takes the fewest lines."""
    forms = [table]
    if table.name != "agreement":
        forms += [_primary(table), _primary(table, "within_one")]
    elif table.rows:
        part = itemgetter("criterion", "level")
        most = {part(row): len(row["raters"]) for row in table.rows}
        of_all = [row for row in table.rows if len(row["raters"]) == most[part(row)]]
        forms.append(replace(table, rows=of_all, across="metric", columns=[]))
    return min(map(_printed, forms), key=lambda each: len(each.lines))
