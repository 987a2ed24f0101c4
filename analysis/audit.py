"""A study's tables, each computed once: the one source for the report, dashboard and API."""

import os
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from analysis.evidence import ALL, Context, Options, StudyData
from analysis.registry import TABLES, build_table, headline_names
from analysis.tables import VERSIONS, Row, summary
from analysis.tables.phrases import with_path
from analysis.tables.table import STAMPS, Table
from study import Study, UserError, listed

_FEATURED, _MOST_JUDGES = 4, 10


class Audit:
    """The study as it was when it was read. A table is computed when it is first asked for.

    Unless the options choose a criterion, the tables hold them all, and `context` is the first's.
    They likewise hold both levels of a criterion of units.
    """

    def __init__(
        self,
        data: StudyData,
        options: Options | None = None,
        *,
        short: bool = False,
        finished: bool = False,
    ) -> None:
        """The tables of a `short` one hold a few labelers, and no subgroups. For `finished`, see
        the property of that name."""
        options = options or Options()
        context, *others = contexts = Context.every(data, options)
        self.context = context.on_finished_waves() if finished else context
        each = (Audit(data, x.options, short=short, finished=finished) for x in contexts)
        self.levels = list(each) if others else [self]
        """An audit for each criterion and level."""
        own = {x.context.criterion.name: x for x in reversed(self.levels)}
        self.parts = [x for x in self.levels if x in own.values()]
        """An audit for each criterion, at the level that its conclusion is about."""
        self._options, self._several = options, bool(others)
        self._data, self._short = data, short
        self._tables: dict[tuple[str, bool], Table] = {}
        self.labelers = list({x: None for each in (data, *data.further) for x in each.labelers})
        """Those of any criterion, chosen or not."""
        systems = data.contestants[0] if data.task.paired else list(data.systems)
        for flag, noun, named, known in (
            ("--untuned", "labeler", options.untuned, self.labelers),
            ("--price", "labeler", options.prices, self.labelers),
            ("--family", "labeler", options.families, self.labelers),
            ("--family", "system", chain(*options.families.values()), systems),
        ):
            if unknown := set(named) - set(known):
                raise UserError(
                    f"{flag} takes a {noun} of the study, not '{min(unknown)}'. "
                    f"It has {listed(known or ['none'], most=30)}."
                )

    @classmethod
    def open(cls, path: str | os.PathLike[str], options: Options | None = None) -> "Audit":
        with Study.open(path) as study:
            return cls(StudyData.read(study), options)

    @cached_property
    def finished(self) -> "Audit":
        """The audit of the finished waves while another awaits its labels, and else this one.

        The whole study has no figures until then, and the earlier ones should stay in view.
        """
        if all(part.context.on_finished_waves() is part.context for part in self.parts):
            return self
        return Audit(self._data, self._options, short=self._short, finished=True)

    @cached_property
    def of_labelled(self) -> "Audit":
        """The audit that takes the labelled answers, or units, for all that there are."""
        labelled = self.context.data.answers.loc[self.context.gold.consensus.index]

        def narrowed(data: StudyData) -> StudyData:
            keys = [key for key in ("id", "unit_id") if key in labelled and key in data.answers]
            inside = data.answers.set_index(keys).index.isin(labelled.set_index(keys).index)
            answers = data.answers.assign(in_frame=inside)
            units, further = data.units and narrowed(data.units), list(map(narrowed, data.further))
            return replace(data, answers=answers, units=units, further=further)

        return Audit(narrowed(self._data), self._options, short=self._short)

    def at_look(self, tail: float, size: int | None = None) -> "Audit":
        """The audit of `StudyData.at_look`. A `size` also lifts the choice of group and level."""
        options = self._options if size is None else replace(self._options, group=ALL, level=None)
        return Audit(self._data.at_look(tail, size), options)

    @cached_property
    def judge(self) -> str | None:
        """The labeler under audit: the primary judge, or where there is none, the baseline.

        The study's judge stays so on a criterion that it left out, unless that has its own.
        """
        context, design = self.context, self._data.design
        main = Context(self._data.on(design.criterion if design else None))
        here, there = context.data.labelers.keys(), main.data.labelers.keys()
        if main.roles.judge and main.roles.judge not in here and here <= there:
            return main.roles.judge
        return context.roles.judge or context.roles.baseline

    @property
    def notes(self) -> list[dict[str, str]]:
        """The annotators' notes within the reader's group, for a study that has no judge yet."""
        context, notes = self.context, self._data.notes
        ids = set(context.data.answers["id"][context.whole.members] if notes else ())
        return [each for each in notes if each["id"] in ids]

    def with_path(self, text: str) -> str:
        """A text with the study's path in the commands that it suggests."""
        return with_path(text, self._data.quoted)

    @property
    def stamp(self) -> str | None:
        """The warning that goes with labels that are not people's; None for people's."""
        return None if self.summary["basis"] == "none" else STAMPS.get(self.summary["source"])

    @cached_property
    def shortened(self) -> "Audit":
        """A quicker audit that has just what the lead and the default text report need."""
        return Audit(self._data, self._options, short=True)

    @cached_property
    def featured(self) -> list[str]:
        """The labelers in the tables. A short audit has those with a role, and up to ten judges."""
        roles, labelers = self.context.roles, self.context.data.labelers
        if not self._short:
            return list(labelers)
        revision = self.context.leakage.revision
        revised = (other for name, other in roles.rivals if name == revision)
        names = dict.fromkeys((roles.judge, roles.baseline, revision, *revised, *labelers))
        judges = roles.judges if len(roles.judges) <= _MOST_JUDGES else []
        return list(dict.fromkeys([*filter(None, names)][:_FEATURED] + judges))

    def table(self, name: str, *, subgroups: bool = True) -> Table:
        """A table by name. Without `subgroups` their rows may be left out, which is quicker."""
        key = (name, subgroups or self._short or (name, True) in self._tables)
        if key not in self._tables and self._several:
            tables = [part.table(name, subgroups=subgroups) for part in self.levels]
            self._tables[key] = Table.joined(tables)
        elif key not in self._tables:
            context = self.context if subgroups and not self._short else self._without_subgroups
            self._tables[key] = build_table(context, name)
        return self._tables[key]

    def rows(self, table: str, **keys: Any) -> list[Row]:
        """A table's rows with these values; for the study or chosen group unless `group` says."""
        if self._several:
            return [row for part in self.levels for row in part.rows(table, **keys)]
        wanted = {"group": self.context.whole.name, **keys}.items()
        rows = self.table(table, subgroups="group" in keys).rows
        return [row for row in rows if all(row.get(key) == each for key, each in wanted)]

    def shown(self, name: str, *, subgroups: bool = False, **keys: Any) -> Table:
        """A table's rows with the values in `keys`, in the columns that the reader asked for."""
        table = self.table(name, subgroups=subgroups)
        table = table if subgroups else replace(table, rows=self.rows(name))
        table = table.where(lambda row: all(row.get(key) == each for key, each in keys.items()))
        return table if self.context.shows_unweighted else table.without(*VERSIONS)

    def brief(self, name: str) -> Table:
        """A table without its subgroups, narrowed as it declares."""
        return TABLES[name].brief(self.shown(name))

    def headlines(self, *, long: bool = False) -> list[str]:
        """The tables that a report leads with; `long` where it has room."""
        each = (headline_names(part.context, long=long) for part in self.levels)
        return list(dict.fromkeys(name for names in each for name in names))

    @cached_property
    def summary(self) -> dict[str, Any]:
        if self._several:
            return summary.merged([part.summary for part in self.parts])
        return summary.summary(self.context)

    @cached_property
    def warnings(self) -> list[str]:
        if len(self.parts) == 1:
            return list(map(self.with_path, summary.warnings(self.context, self.summary)))
        common = set.intersection(*(set(part.warnings) for part in self.parts))
        said = (
            warning if warning in common else f"{part.summary['criterion']}: {warning}"
            for part in self.parts
            for warning in part.warnings
        )
        return list(dict.fromkeys(said))

    @cached_property
    def _without_subgroups(self) -> Context:
        if self._short:
            return self.context.among(self.featured)
        return self.context.without_subgroups()
