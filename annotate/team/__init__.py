"""The team: its members, who gets which answer, adjudication and pace. It needs no server."""

from annotate.team.adjudication import contested
from annotate.team.queues import Queues, awaited, require_sample
from annotate.team.roster import Member, members, people, person, recruit, recruits, save

__all__ = [
    "Member",
    "Queues",
    "awaited",
    "contested",
    "members",
    "people",
    "person",
    "recruit",
    "recruits",
    "require_sample",
    "save",
]
