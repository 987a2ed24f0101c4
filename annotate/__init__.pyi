from .closing import close_round, reopen_round
from .files.importing import Imported, ImportedLabels, import_labels
from .files.layout import LabelLayout, Layout
from .files.sheets import Sheet, write_sheets
from .label_studio.pulling import Pulled, pull, pull_if_possible
from .label_studio.pushing import Login, push
from .replaying import Replayed, replay
from .server.access import has_server
from .serving import connect, disconnect, down, up
from .staffing import (
    Progress,
    Referral,
    add_annotator,
    adjudicate,
    progress,
    remove_annotator,
    replace_annotator,
    reset_password,
)
from .withdrawing import withdraw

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
    "close_round",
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
    "reopen_round",
    "replace_annotator",
    "replay",
    "reset_password",
    "up",
    "withdraw",
    "write_sheets",
]
