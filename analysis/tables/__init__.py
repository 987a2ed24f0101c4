"""The tables that the report, the dashboard and the API all show."""

from analysis.tables.inference import Inference
from analysis.tables.metric_sets import MetricSet
from analysis.tables.needs import Unavailable
from analysis.tables.phrases import leaves_out, may_be_tuned
from analysis.tables.rows import VERSIONS, Row, estimated, joined, row
from analysis.tables.table import Declaration, Table, declare
