"""The phrases that the notes of many figures share."""

FEW_LABELS = 10
THIN = f"rests on under {FEW_LABELS} labels"
UNSTATED = (
    "no population figure until you state how the labelled answers were picked, with "
    "`labelaudit annotate import STUDY FILE --drawn uniform` or `--drawn stratified`"
)


def leaves_out(number: int, noun: str, lacking: str) -> list[str]:
    """The note on what a figure leaves out for lack of something, if it leaves out anything."""
    return [f"leaves out {count(number, noun)} with no {lacking}"] if number else []


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "answer"), count(1490, "answer")
    ('1 answer', '1,490 answers')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
