"""The annotation round: Label Studio, sheets and label files. docs/annotating.md shows its use."""

from annotate import *  # noqa: F403
from study.team.pace import progress as progress
