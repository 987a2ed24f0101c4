from . import annotate as annotate
from .api import Tables as Tables, tables as tables
from .arrays import (
    stratified_estimate as stratified_estimate,
    stratified_sample as stratified_sample,
)
from .frames import estimate as estimate, sample as sample
from .reexports import (
    Case as Case,
    ImportOptions as ImportOptions,
    Metric as Metric,
    Study as Study,
    UserError as UserError,
    import_answers as import_answers,
    make_labeler as make_labeler,
)
