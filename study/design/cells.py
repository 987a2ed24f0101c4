"""The cells that a sample is stratified by. A study stores its own list of them."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Cell:
    """The answers on which the judge and the baseline say the same things."""

    name: str
    spread: float
    """The standard deviation of a label that allocation assumes, so that it never reads labels."""
    side: int = 0
    """Cells of one side stand in for a small one of them that has no label."""
    disagrees: bool = False
    one_in: int | None = 10
    """The cell gets at least one in so many of all labels."""
    least: int = 1
    wave: int = 0

    def floor(self, budget: int) -> int:
        return max(self.least, budget // self.one_in if self.one_in else 0)
