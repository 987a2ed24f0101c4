"""What a table declares about itself, and the table once it is built."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from types import ModuleType

from analysis.evidence import ALL, Context
from analysis.tables.needs import Need, Unavailable
from analysis.tables.phrases import with_path
from analysis.tables.rows import Row, joined
from study import Source
from study.consensus import Refusals

Build = Callable[[Context], Iterable[Row]]
STAMPS: dict[Source | None, str] = {
    "model": "model-labelled, not human labels",
    "simulated": "simulated labels, not human ones",
}


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[Row] = field(default_factory=list)
    source: Source | None = None
    """The source of the labels that the table is built on, if it uses any."""
    missing: str | None = None
    """Why there are no rows."""
    keys: Sequence[str] = ("group", "metric")
    """These tell the rows apart, from the outermost in."""
    across: str | None = "metric"
    """The key whose values head the columns; with None, each row has a line."""
    columns: Sequence[str] = ()
    """What stands beside a figure."""
    subgroup: str = ALL
    """The reader's."""
    refusals: Refusals | None = None
    """The reader's policy, where the figures depend on it."""

    @property
    def stamp(self) -> str | None:
        """The warning that goes with labels that are not people's; None for people's."""
        return STAMPS.get(self.source)

    @property
    def why_empty(self) -> str:
        return self.missing or "no figure applies"

    @staticmethod
    def joined(tables: Sequence["Table"]) -> "Table":
        """One table of several criteria's."""
        first = next((each for each in tables if each.rows), tables[0])
        return replace(first, rows=[row for each in tables for row in each.rows])

    def where(self, keep: Callable[[Row], object]) -> "Table":
        return replace(self, rows=[row for row in self.rows if keep(row)])

    def without(self, *columns: str) -> "Table":
        return replace(self, columns=[each for each in self.columns if each not in columns])

    def records(self) -> list[Row]:
        """The rows as JSON, CSV and DataFrames give them: one `note`, led by the stamp."""
        records = []
        for each in self.rows:
            record = dict(each)
            notes = record.pop("notes")
            if self.subgroup not in (ALL, record["group"]):
                record["subgroup"] = self.subgroup
            if self.refusals:
                record["refusals"] = self.refusals
            if self.stamp:
                record["source"] = self.source
                notes = [self.stamp, *notes]
            records.append(record | {"note": joined(notes) or None})
        return records


@dataclass(frozen=True)
class Declaration:
    """All that the product knows of a table. It decorates the function that yields the rows."""

    title: str
    _: KW_ONLY
    keys: Sequence[str] = ()
    """Unless these place them, `group` is the outermost key and `metric` the innermost."""
    across: str | None = "metric"
    columns: Sequence[str] = ()
    unprinted: Sequence[str] = ()
    """What only programs get."""
    needs: Sequence[Need] = ()
    uses_labels: bool = True
    brief: Callable[[Table], Table] = lambda table: table
    """It narrows the table for the front of a report."""
    build: Build = lambda context: ()

    def __call__(self, build: Build) -> "Declaration":
        keys = self.keys if "group" in self.keys else ("group", *self.keys)
        return replace(self, build=build, keys=keys if "metric" in keys else (*keys, "metric"))

    def applies(self, context: Context) -> bool:
        """Whether the study has all that the table declares a need of."""
        return all(need.holds(context) for need in self.needs)

    def table(self, name: str, context: Context) -> Table:
        """The table with its rows, or with none and the reason."""
        task = context.data.task
        about = {"criterion": context.criterion.name, "level": context.level}
        varied = ["criterion"] * (len(task.criteria) > 1) + ["level"] * bool(task.units)
        keys = (*varied, *self.keys)
        empty = Table(name, self.title, keys=keys, across=self.across, columns=self.columns)
        empty, quoted = replace(empty, subgroup=context.whole.name), context.data.quoted
        try:
            for need in self.needs:
                need.check(context)
            rows = [each | about for each in self.build(context)]
        except Unavailable as why:
            return replace(empty, missing=with_path(str(why), quoted))
        for each in rows:
            each["describes"] = each["describes"] or context.options.describe
            each["notes"] = [with_path(note, quoted) for note in each["notes"]]
        labelled = self.uses_labels and context.gold.selection != "none"
        return replace(empty, rows=rows, source=context.gold.source if labelled else None)


declare = Declaration


def declared_in(*modules: ModuleType) -> dict[str, Declaration]:
    """The tables that these modules declare, in their order, by the names of their functions."""
    members = (each for module in modules for each in vars(module).items())
    return {name: each for name, each in members if isinstance(each, Declaration)}
