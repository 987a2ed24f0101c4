"""The public names that the inner packages define."""

from judge import Case, make_labeler
from judge.protocol import Metric
from labelaudit.stopping import with_looks
from pipeline import importing
from pipeline.importing import ImportOptions
from study import Study, UserError

import_answers = with_looks(importing.import_answers)
