"""Which answers need a ruling."""

import logging

from annotate.team.queues import Queues
from annotate.team.roster import people
from study import Study, UserError
from study.consensus import Refusals, preferred_source, resolve

log = logging.getLogger("labelaudit")


def contested(
    study: Study, disagreements: bool, wait: bool, refusals: Refusals
) -> tuple[set[str], int]:
    """The open answers that may go to the adjudicator now, and how many more must wait."""
    queues = Queues(study)
    if queues.labels.empty:
        raise UserError(
            "There is nothing to adjudicate, since nobody has labelled yet. Fetch labels with "
            f"`labelaudit annotate pull {study.folder}` or `labelaudit annotate import`."
        )
    source = preferred_source(queues.labels)
    labels = queues.labels[queues.labels["source"] == source]
    if source != "human":
        log.warning("These labels are %s, and only rulings of that source count with them.", source)
    state = resolve(labels, refusals)
    contested = state["consensus"].isna()
    if disagreements:  # `exclude` keeps all three classes apart.
        contested |= resolve(labels, "exclude")["split"]
    ids = set(state.loc[contested & ~state["adjudicated"], "id"]) & set(queues.order)
    unseen: set[str] = set()
    voters = [member for member in people(study) if member.role == "annotator"]
    # If none of them has begun, the labels came from files and there is no round to wait for.
    if wait and labels["annotator"].isin([member.name for member in voters]).any():
        for member in voters:
            seen = labels.loc[labels["annotator"] == member.name, "id"]
            unseen |= set(queues.assigned(member)).difference(seen)
    return ids - unseen, len(ids & unseen)
