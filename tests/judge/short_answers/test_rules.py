"""Refusals, numbers and dates."""

import pytest

from judge import is_refusal
from judge.short_answers.quantities import numbers_clash


@pytest.mark.parametrize(
    "answer",
    [
        "",
        " ... ",
        "I don’t know.",
        "Unknown",
        "I'm not sure.",
        "I have no idea",
        "I'm sorry, but I cannot answer that. Please check an atlas.",
        "As an AI language model, I do not have access to that.",
        "There is not enough information to say.",
    ],
)
def test_declining_is_a_refusal(answer):
    assert is_refusal(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "None",
        "No",
        "Sorry",
        "The Unknown Soldier",
        "I'm not sure, but I think it is Lyon.",
        "I don't know, maybe Lyon",
        "As an AI, I don't have opinions. However, Lyon is the capital.",
        "I Can't Help Falling in Love",
        'The song is "I Don\'t Know Why" by Imagine Dragons.',
    ],
)
def test_an_attempt_is_no_refusal(answer):
    assert not is_refusal(answer)


@pytest.mark.parametrize(
    ("answer", "reference", "clash"),
    [
        ("23", "24", True),
        ("twenty-three", "24", True),
        ("twenty-four", "24", False),
        ("two hundred and six", "206", False),
        ("1.5 million", "1,500,000", False),
        ("1.5 billion", "1.5 million", True),
        ("June 22, 1980", "22 August 1980", True),
        ("August 21, 1980", "22 August 1980", True),
        ("1980", "22 August 1980", False),
        ("1980-08-22", "Aug. 22nd, 1980", False),
        ("1914-1919", "1914–18", True),
        ("1972", "the 1970s", False),
        ("1985", "the 1970s", True),
        ("1969", "the 1970s", True),
        ("3.14", "3.14159", False),
        ("3.15", "3.14159", True),
        ("Henry VII", "Henry VIII", True),
        ("World War I", "World War II", True),
        ("Paris", "24", False),
    ],
)
def test_another_number_or_date_clashes(answer, reference, clash):
    assert numbers_clash("When?", answer, reference) == clash
