"""A study's tables as DataFrames."""

import os
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

import pandas as pd

from analysis.audit import Audit
from analysis.conclusions import Requirement
from analysis.evidence import Options
from analysis.prose.reasons import records, ruling
from analysis.registry import TABLES
from analysis.render.formats import render
from analysis.render.terminal import printable
from study import UserError

_NUMBERS = ["estimate", "low", "high"]


class Tables(Mapping[str, pd.DataFrame]):
    """The report's tables by name, each computed when it is first read.

    A table that the study cannot give yet is empty, and its `attrs["missing"]` says why.
    """

    def __init__(self, audit: Audit) -> None:
        self._audit = audit

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise KeyError(f"no table {name!r}; the tables are {', '.join(TABLES)}")
        table = self._audit.table(name)
        frame = pd.DataFrame(
            table.records()
            or {key: [] for key in ("metric", *_NUMBERS, "group", "describes", "note")}
        )
        frame = frame.astype(dict.fromkeys(_NUMBERS, float))
        frame.attrs = {"title": table.title, "source": table.source, "missing": table.missing}
        return frame

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)

    @property
    def study(self) -> dict[str, Any]:
        """The counts and settings that the JSON report has under `study`."""
        return self._audit.summary

    @property
    def conclusions(self) -> list[dict[str, Any]]:
        """One for each criterion, as the JSON report has them."""
        return records(self._audit)

    @property
    def warnings(self) -> list[str]:
        return self._audit.warnings

    def report(self, format: str = "text", tables: str | list[str] | None = None) -> str:
        """What `labelaudit report --format FORMAT --tables TABLES` prints."""
        return render(self._audit, format, tables)

    def require(self, *tests: str | Sequence[str]) -> None:
        """Raise an `AssertionError` unless each test, such as "gpt4.kappa>=0.6", is met.

        As with `--require`, the evidence must be fit, and the figure's whole interval must pass.
        """
        __tracebackhide__ = True  # pytest then points at the caller's line.
        texts = pd.Series(tests, dtype=object).explode().dropna()
        requirements = [Requirement.parse(str(text), self._audit) for text in texts]
        if not requirements:
            raise UserError("`require` takes one or more tests, such as 'gpt4.kappa>=0.6'.")
        rulings = sorted((x.check(self._audit) for x in requirements), key=attrgetter("met"))
        if not rulings[0].met:
            raise AssertionError(printable("\n".join(ruling(x, self._audit) for x in rulings)))

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        from analysis.render.html import notebook  # Altair is slow to import.

        return notebook(self._audit)


def tables(study: str | os.PathLike[str], **options: Any) -> Tables:
    """Read a study. `options` are the report's: `describe`, `refusals`, `group` and the rest."""
    return Tables(Audit.open(study, Options(**options)))
