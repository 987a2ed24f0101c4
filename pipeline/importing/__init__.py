"""Brings people's own questions, answers, verdicts and scores into a study."""

from pipeline.importing.options import ImportOptions
from pipeline.importing.stage import ImportedAnswers, import_answers
