"""The shape that every table shares."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from analysis.context import Context
from analysis.estimators import Estimate
from analysis.groups import Group
from analysis.views import Measure, View
from study.records import Source

Row = dict[str, Any]


class Unavailable(Exception):
    """A table has no rows at this stage of the study; the message says what is missing."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[Row]
    source: Source | None = None
    """The source of the labels that the table is built on, if it uses any."""
    missing: str | None = None
    """Why there are no rows."""


@dataclass(frozen=True)
class Declaration:
    """A table's line in the registry."""

    title: str
    build: Callable[[Context], Iterable[Row]]
    uses_labels: bool = True


def row(
    metric: str, estimate: Estimate, group: Group, notes: Iterable[str] = (), **keys: Any
) -> Row:
    """A row of plain JSON values. Whoever passes a missing estimate passes the reason too."""
    fields = {
        "metric": metric,
        "estimate": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "group": group.name,
        **group.keys,
        **keys,
        "note": "; ".join(dict.fromkeys(notes)) or None,
    }
    return {key: _plain(value) for key, value in fields.items()}


def view_rows(
    view: View, metrics: Sequence[str], figure: Measure, notes: Sequence[str] = (), **keys: Any
) -> Iterator[Row]:
    """The rows of a figure of a view."""
    for metric, (estimate, own) in view.measure(metrics, figure).items():
        yield row(metric, estimate, view.subset.group, [*own, *notes], **keys)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    if isinstance(value, float):
        # Sums differ in their last bits between machines, and -0.0 prints with its sign.
        return None if isnan(value) else round(value, 12) + 0.0
    return value
