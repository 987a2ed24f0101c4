"""The study store and its records. Only this package knows SQL."""

from study.errors import BusyError, UserError
from study.records import (
    Annotator,
    Answer,
    Design,
    Generation,
    Grade,
    Label,
    Question,
    Score,
    StoredLabeler,
    System,
    Verdict,
)
from study.store import Study
