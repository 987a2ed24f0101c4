from .serving import close_round as close_round, reopen_round as reopen_round
from .serving import update_server as update_server
from .files.importing import ImportedLabels as ImportedLabels, import_labels as import_labels
from .files.layout import LabelLayout as LabelLayout
from .files.sheets import Sheet as Sheet, write_sheets as write_sheets
from .label_studio.pulling import (
    Pulled as Pulled,
    pull as pull,
    pull_if_possible as pull_if_possible,
)
from .label_studio.pushing import Login as Login, push as push
from .replaying import Replayed as Replayed, replay as replay
from .server.access import has_server as has_server
from .serving import connect as connect, disconnect as disconnect, down as down, up as up
from .staffing import (
    Referral as Referral,
    add_annotator as add_annotator,
    adjudicate as adjudicate,
    remove_annotator as remove_annotator,
    replace_annotator as replace_annotator,
    reset_password as reset_password,
    withdraw as withdraw,
)
