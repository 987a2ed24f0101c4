"""The phrases that the notes of many figures share."""

FEW_LABELS = 10
THIN = f"rests on under {FEW_LABELS} labels"
UNSTATED = (
    "no population figure until you state how the labelled answers were picked, with "
    "`labelaudit annotate import STUDY FILE --drawn uniform` or `--drawn stratified`"
)


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "answer"), count(1490, "answer")
    ('1 answer', '1,490 answers')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
