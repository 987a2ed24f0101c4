"""What the tables are built from: the study as arrays, under the choices of its reader."""

from analysis.evidence.context import Context
from analysis.evidence.data import StudyData
from analysis.evidence.encodings import Encoding
from analysis.evidence.groups import ALL, Group, length_bands
from analysis.evidence.options import Options
