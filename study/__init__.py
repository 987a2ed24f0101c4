"""The study store and its records. Only this package knows SQL."""

from study.errors import BusyError, UserError
from study.records import (
    GRADES,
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

__all__ = [
    "GRADES",
    "Annotator",
    "Answer",
    "BusyError",
    "Design",
    "Generation",
    "Grade",
    "Label",
    "Question",
    "Score",
    "StoredLabeler",
    "Study",
    "System",
    "UserError",
    "Verdict",
]
