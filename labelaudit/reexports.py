"""The public names that the inner packages define."""

from judge import Case, make_labeler
from judge.protocol import Metric
from pipeline.importing import ImportOptions, import_answers
from study import Study, UserError

__all__ = [
    "Case",
    "ImportOptions",
    "Metric",
    "Study",
    "UserError",
    "import_answers",
    "make_labeler",
]
