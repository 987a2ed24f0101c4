"""The default text report: as much as fits one screen, the most needed first."""

from dataclasses import dataclass, field, replace

from analysis import angles
from analysis.audit import Audit
from analysis.phrases import count, listed
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.wording import DESCRIBES
from analysis.render.document import key, warnings_beside_stamp
from analysis.render.fitting import fit
from analysis.render.grid import Grid, lay_out
from analysis.render.text import WIDTH, bullets, heading, joined_blocks, table_lines, wrap
from analysis.tables.table import Table

MOST_LINES = 49
"""The command's last line, on standard error, makes it 50."""
_SMALLEST_TABLE = 7
_SECONDARY = ("f1", "accuracy", "pearson", "spearman")


@dataclass(frozen=True)
class _Screen:
    audit: Audit
    wanted: dict[str, list[str]]
    """The sentences of each section, and under `table`, the tables' names."""
    shown: dict[str, list[str]] = field(default_factory=dict)
    grids: dict[str, Grid] = field(default_factory=dict)

    def adding(self, section: str, piece: str) -> "_Screen":
        """With one more piece, if it fits."""
        if section == "table":
            if len(self.lines()) + _SMALLEST_TABLE > MOST_LINES:
                return self
            grid = _in_one_block(self.audit.brief(piece))
            # The key says it once for all tables.
            grid.notes = [each for each in grid.notes if each != ("", DESCRIBES["answers"])]
            self.grids[piece] = grid
            if not grid.lines:
                rest = [name for name in self.wanted["table"] if name != piece]
                return replace(self, wanted=self.wanted | {"table": rest})
        more = replace(self, shown=self.shown | {section: [*self.shown.get(section, []), piece]})
        return more if len(more.lines()) <= MOST_LINES else self

    def lines(self) -> list[str]:
        shown = {
            section: [piece for piece in pieces if piece in self.shown.get(section, ())]
            for section, pieces in self.wanted.items()
        }
        grids = [self.grids[name] for name in shown["table"]]
        terms = key(grids, labelled=self.audit.summary["basis"] != "none")
        return joined_blocks(
            heading(self.audit),
            bullets(None, shown["lead"]),
            bullets("Warnings", shown["warning"]),
            bullets("Findings", shown["finding"]),
            *map(table_lines, grids),
            [*wrap(" ".join(terms)), *wrap(self._left_out(shown))],
        )

    def _left_out(self, shown: dict[str, list[str]]) -> str:
        lacking = {name: len(self.wanted[name]) - len(shown[name]) for name in shown}
        featured = {name for part in self.audit.parts for name in part.featured}
        lacking["labeler"] = len(self.audit.summary["labelers"]) - len(featured)
        lacking["finding"] += lacking.pop("lead")
        said = [count(n, noun) for noun, n in lacking.items() if n and noun != "table"]
        said += [f"the table {x}" for x in self.wanted["table"] if x not in shown["table"]]
        return f"No room for {listed(said)}: `--tables default` prints all." if said else ""


def _in_one_block(table: Table) -> Grid:
    """A table that is too wide loses the figures that say least."""
    if len(fit(grid := lay_out(table), WIDTH)) == 1:
        return grid
    return lay_out(replace(table, rows=[x for x in table.rows if x["metric"] not in _SECONDARY]))


def screen(audit: Audit) -> list[str]:
    audit = audit.shortened()
    # The lead gives the population's figure.
    tables = [x for x in audit.headlines() if x != "population" or audit.context.shows_unweighted]
    wanted = {"lead": lead(audit), "warning": warnings_beside_stamp(audit)}
    wanted |= {"finding": findings(audit, figures=False), "table": tables}
    leading = {angle.table for part in audit.parts for angle in angles.leading(part.context)}
    filled = _Screen(audit, wanted)
    for section, pieces in (
        ("lead", wanted["lead"]),
        ("warning", wanted["warning"]),
        ("table", [name for name in tables if name in leading]),
        ("finding", wanted["finding"]),
        ("table", [name for name in tables if name not in leading]),
    ):
        for piece in pieces:
            filled = filled.adding(section, piece)
    return filled.lines()
