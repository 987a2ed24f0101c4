"""The annotation round: Label Studio, sheets and label files. docs/annotating.md shows its use."""

from annotate.files.importing import ImportedLabels, import_labels
from annotate.files.layout import LabelLayout
from annotate.files.sheets import Sheet, write_sheets
from annotate.label_studio.pulling import Pulled, pull, pull_if_possible
from annotate.label_studio.pushing import Login, push
from annotate.replaying import Replayed, replay
from annotate.server.access import has_server
from annotate.serving import connect, disconnect, down, up
from annotate.staffing import (
    Referral,
    add_annotator,
    adjudicate,
    remove_annotator,
    replace_annotator,
    reset_password,
)
from annotate.team.pace import Progress, progress
from annotate.withdrawing import withdraw

# The names that release 0.1.0 gave them.
Imported = ImportedLabels
Layout = LabelLayout

__all__ = [
    "Imported",
    "ImportedLabels",
    "LabelLayout",
    "Layout",
    "Login",
    "Progress",
    "Pulled",
    "Referral",
    "Replayed",
    "Sheet",
    "add_annotator",
    "adjudicate",
    "connect",
    "disconnect",
    "down",
    "has_server",
    "import_labels",
    "progress",
    "pull",
    "pull_if_possible",
    "push",
    "remove_annotator",
    "replace_annotator",
    "replay",
    "reset_password",
    "up",
    "withdraw",
    "write_sheets",
]
