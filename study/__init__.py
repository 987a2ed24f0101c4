"""The study store and its records. Only this package knows SQL."""

from study.database import Parts
from study.errors import BusyError, UserError
from study.messages import Content, Turn, is_chat, text_or_chat, transcript, turns
from study.phrases import count, listed
from study.progress import log
from study.records import (
    CONSENSUS,
    DEFAULT_NAME,
    EXPERIMENT_TOPIC,
    FIRST_WAVE,
    NO_JUDGE,
    ROLES,
    ROUGE,
    RUN_TOPIC,
    SIDES,
    SOURCES,
    Annotator,
    Answer,
    Ask,
    Cutoff,
    Design,
    Generation,
    Grade,
    Label,
    LabelerKind,
    Level,
    Question,
    Role,
    Score,
    Settings,
    Source,
    StoredLabeler,
    System,
    Unit,
    Verdict,
    Version,
    word_count,
)
from study.scales import Positions, Scale, Value, spelling
from study.store import FILE_NAME, Study
from study.task import QA, Criterion, Task
from study.verdicts import EVERY_ANSWER, Scope
