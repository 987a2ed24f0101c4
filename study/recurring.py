"""Does the work for a value once, however often the value recurs in a batch."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

_Given = TypeVar("_Given", bound=Hashable)
_Worked = TypeVar("_Worked")


def once_each(function: Callable[[_Given], _Worked], values: Sequence[_Given]) -> list[_Worked]:
    """`map`, for a function without side effects."""
    distinct = dict.fromkeys(values)
    if len(distinct) == len(values):
        return list(map(function, values))
    results = dict(zip(distinct, map(function, distinct), strict=True))
    return list(map(results.__getitem__, values))
