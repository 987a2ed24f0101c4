"""Which answers need a ruling."""

from study import Study, UserError, log
from study.consensus import Refusals, preferred_source, resolve
from study.team.queues import Queues


def contested(
    study: Study, disagreements: bool, wait: bool, refusals: Refusals
) -> tuple[set[str], int]:
    """The open answers that may go to the adjudicator now, and how many more must wait."""
    queues = Queues(study)
    if queues.labels.empty:
        raise UserError(
            "There is nothing to adjudicate, since nobody has labelled yet. Fetch labels with "
            f"`labelaudit annotate pull {study.quoted}` or `labelaudit annotate import`."
        )
    source = preferred_source(queues.labels)
    labels = queues.labels[queues.labels["source"] == source]
    if source != "human":
        log.warning("These labels are %s, and only rulings of that source count with them.", source)
    ids: set[str] = set()
    for _, given in labels.groupby("criterion"):
        state = resolve(given, refusals, study.task)
        is_open = state["consensus"].isna()
        if disagreements:  # `exclude` keeps an abstention apart from the other classes.
            is_open |= resolve(given, "exclude", study.task)["split"]
        ids |= set(state.loc[is_open & ~state["adjudicated"], "id"]) & set(queues.order)
    unseen = queues.awaited(source, tie_breaks=True) if wait else set()
    return ids - unseen, len(ids & unseen)
