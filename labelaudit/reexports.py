"""The public names that the inner packages define."""

from judge import Case, make_labeler
from judge.protocol import Metric
from pipeline.importing import ImportOptions, import_answers
from study import Study, UserError
