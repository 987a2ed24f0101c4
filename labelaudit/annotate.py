"""The annotation round: Label Studio, sheets and label files. docs/annotating.md shows its use.

`annotate` knows no figures, so here its functions are given a stopping rule's looks.
"""

import annotate
from annotate import *  # noqa: F403
from labelaudit.stopping import take_looks, with_looks
from study.team.pace import progress as progress

up = with_looks(annotate.up, on_change=take_looks)
for _name in (
    *("pull", "pull_if_possible", "push", "down", "disconnect", "close_round", "adjudicate"),
    *("import_labels", "replay", "withdraw", "remove_annotator", "replace_annotator"),
    *("add_annotator", "write_sheets"),
):
    globals()[_name] = with_looks(getattr(annotate, _name))
del annotate, take_looks, with_looks
