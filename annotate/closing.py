"""End a round before every sampled answer has its votes, or take it up again."""

from annotate.label_studio.pulling import pull_if_possible
from annotate.label_studio.pushing import push
from annotate.server.access import has_server
from study import Study, team


def close_round(study: Study) -> int:
    """Stop asking for labels, and return how many sampled answers are left unfinished.

    Labels that still arrive are kept. An answer counts only with all its planned votes, as before.
    """
    team.require_sample(study)
    pull_if_possible(study)
    with study.transaction():
        unfinished = team.Queues(study).unfinished()
        study.sample.close(unfinished)
    _update_server(study)
    return len(unfinished)


def reopen_round(study: Study) -> int:
    """Put the closed answers back in the queues, and return how many there were."""
    team.require_sample(study)
    count = study.sample.reopen(study.sample.drawn()["id"])
    _update_server(study)
    return count


def _update_server(study: Study) -> None:
    if has_server(study) and team.people(study):
        push(study)
