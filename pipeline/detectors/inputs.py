"""What a detector may read, and how it says that its score does not exist."""

from collections.abc import Sequence
from dataclasses import dataclass

from study import Generation


class NoScoreError(Exception):
    """The score does not exist for this answer; the message is stored as the reason."""


@dataclass(frozen=True)
class DetectorInput:
    """The generation being scored, the question's draws, and each draw's cluster of meaning."""

    answer: Generation
    draws: Sequence[Generation] = ()
    clusters: Sequence[int] = ()

    def at_least(self, count: int) -> Sequence[Generation]:
        """Return the draws, if there are enough."""
        if not self.draws:
            raise NoScoreError("no draws were generated")
        if len(self.draws) < count:
            raise NoScoreError(f"fewer than {count} draws were generated")
        return self.draws

    def written(self, count: int) -> list[int]:
        """Return where the draws with a token are. An empty one has no probability or state."""
        places = [n for n, draw in enumerate(self.at_least(count)) if draw.tokens != 0]
        if len(places) < count:
            raise NoScoreError("too many of the draws are empty")
        return places
