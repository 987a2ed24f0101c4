"""The team: its members, who gets which answer, adjudication and pace. It needs no server."""

from study.team.adjudication import contested
from study.team.queues import Queues, require_sample
from study.team.roster import (
    Member,
    heir,
    members,
    namesakes,
    people,
    person,
    recruit,
    recruits,
    refuse_namesakes,
    save,
    set_heir,
)
