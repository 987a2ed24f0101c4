"""Vote plans: how many people label an answer, and who they are."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, get_args

Votes = Literal["all", "ties", "one"]
VOTE_PLANS: tuple[Votes, ...] = get_args(Votes)
PLANNED: dict[Votes, int] = {"ties": 2, "one": 1}
"""The votes that an answer is sure to get, unless it goes to everyone."""
USUAL_OVERLAP: dict[Votes, float] = {"all": 0.0, "ties": 0.0, "one": 0.1}
_MOST_ASKED = 3


def in_turn(team: Sequence[str], turn: int) -> list[str]:
    """The order in which people are asked about the `turn`th answer. All pairs lead equally often.

    >>> ["".join(in_turn("abc", turn)) for turn in range(6)]
    ['abc', 'bca', 'cab', 'acb', 'bac', 'cba']
    """
    if len(team) < 2:
        return list(team)
    lap, first = divmod(turn, len(team))
    others, second = [*team[first + 1 :], *team[:first]], lap % (len(team) - 1)
    return [team[first], *others[second:], *others[:second]]


def asked(votes: Votes, order: Sequence[str], given: Mapping[str, Hashable | None]) -> list[str]:
    """Who is asked about an answer, after the votes `given` so far. None is a skip.

    Whoever has voted keeps their place, so a change of team costs no vote.
    """
    cast, wanted = [vote for vote in given.values() if vote is not None], PLANNED[votes]
    settled = len(set(cast)) < len(cast) if votes == "ties" else bool(cast)
    if len(given) >= wanted and not settled:
        wanted = min(len(given) + 1, _MOST_ASKED)
    return list(dict.fromkeys([*given, *order]))[: max(wanted, len(given))]


def judgments(votes: Votes, overlap: float, team: int, split: float) -> float:
    """The votes that an answer takes on average, if two people differ on a share `split`."""
    alone = {"all": team, "ties": min(2 + split, team), "one": 1}[votes]
    return overlap * team + (1 - overlap) * alone
