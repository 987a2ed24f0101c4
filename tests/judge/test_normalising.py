"""Words and sentences."""

import pytest

from judge import contains_reference, sentences


@pytest.mark.parametrize(
    ("answer", "reference", "contained"),
    [
        ("in 1901", "19", False),
        ("3.14", "3", False),
        ("-40 degrees", "40", False),
        ("COVID-19", "19", True),
        ("1,000 km", "1000", True),
        ("Parisian", "Paris", False),
        ("Newton's idea", "Newton", True),
        ("C++", "C", False),
        ("vitamin C", "vitamin A", False),
        ("It is a fruit", "A", False),
        ("A", "a", True),
        ("%", "%", True),
        ("서울입니다", "서울", True),
        ("anything", "", False),
    ],
)
def test_containment_takes_whole_words(answer, reference, contained):
    assert contains_reference(answer, [reference]) == contained


def test_short_sentences_are_kept_and_initials_end_none():
    assert sentences("Yes. J. K. Rowling wrote 3.5 books.\nOK") == [
        "Yes.",
        "J. K. Rowling wrote 3.5 books.",
        "OK",
    ]
