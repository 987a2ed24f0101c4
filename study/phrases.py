"""Numbers and names as they stand in a sentence."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "answer"), count(1490, "answer")
    ('1 answer', '1,490 answers')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int | None = None) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"]), listed("abcde", most=3)
    ('a', 'a, b and c', 'a, b and 3 more')
    """
    *others, last = names
    if most and len(others) >= most:
        others, last = others[: most - 1], f"{len(others) - most + 2:,} more"
    return f"{', '.join(others)} and {last}" if others else last
