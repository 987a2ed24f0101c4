"""What a user can say about a file: one field for each flag of `labelaudit import`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """Items of `verdicts`, `scores` and `confidences` are `COLUMN` or `NAME=COLUMN`."""

    verdicts: Sequence[str] = ()
    scores: Sequence[str] = ()
    confidences: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    mapping: Mapping[str, str] = field(default_factory=dict)
    system: str | None = None
    dataset: str | None = None
    id_prefix: str = ""
    reference_separator: str | None = None
    answer_lists: Literal["join", "first"] | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    filter: str | None = None
