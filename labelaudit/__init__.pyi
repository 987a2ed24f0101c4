from . import annotate as annotate
from .api import Tables as Tables, tables as tables
from .arrays import stratified_estimate as stratified_estimate
from .arrays import stratified_sample as stratified_sample
from .checking import check as check
from .frames import estimate as estimate, sample as sample
from .reexports import Case as Case, Metric as Metric, make_labeler as make_labeler
from .reexports import ImportOptions as ImportOptions, import_answers as import_answers
from .reexports import Study as Study, UserError as UserError
