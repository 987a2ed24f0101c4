"""The shape that every table's rows share."""

from collections.abc import Iterable
from math import isnan
from typing import Any

import numpy as np

from analysis.estimators import Describes, Estimate
from analysis.evidence import Group

Row = dict[str, Any]

GROUP_COLUMNS = ("system", "dataset", "length", "wave", "contestant")
VERSIONS = ("unweighted", "census")
"""The columns that hold a row's own figure, computed from other labels or without weights."""


def row(
    metric: str,
    estimate: Estimate,
    group: Group,
    notes: Iterable[str] = (),
    describes: Describes | None = None,
    **keys: Any,
) -> Row:
    """A row of plain JSON values. Whoever passes a missing estimate passes the reason too.

    Without `describes`, its table gives it the kind of interval that the reader chose.
    """
    fields = {
        "metric": metric,
        "estimate": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "group": group.name,
        **group.keys,
        **keys,
        "describes": describes,
        "notes": list(dict.fromkeys(notes)),
    }
    return {key: _plain(value) for key, value in fields.items()}


def estimated(rows: Iterable[Row]) -> list[Row]:
    return [each for each in rows if each["estimate"] is not None]


def joined(notes: Iterable[str]) -> str:
    """Notes as they are printed."""
    return "; ".join(notes)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    if isinstance(value, float):
        # Sums differ in their last bits between machines, and -0.0 prints with its sign.
        return None if isnan(value) else round(value, 12) + 0.0
    return value
