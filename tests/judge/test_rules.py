"""The labelers and rules that need no model."""

import math
import subprocess
import sys

import pytest

from judge import Case, contains_reference, is_refusal, make_labeler, sentences
from judge.short_answers.quantities import numbers_clash
from study import UserError


@pytest.mark.parametrize(
    ("spec", "answer", "references", "score", "verdict"),
    [
        ("exact-match", "The Beatles!", ["Queen", "beatles"], 1, "correct"),
        ("exact-match", "Beatles, mostly", ["Beatles"], 0, "incorrect"),
        ("exact-match", "", [""], 0, "incorrect"),
        ("containment", "It was Röntgen.", ["Rontgen"], 1, "correct"),
        ("token-f1", "big red car", ["red bus", "red car"], 0.8, "correct"),
        ("token-f1", "red red red red", ["red bus"], 1 / 3, "incorrect"),
        ("token-f1", "", ["red"], 0, "incorrect"),
        ("bleu", "Paris", ["Lyon", "paris."], 1, "correct"),
        ("bleu", "New York", ["New York City"], math.exp(1 - 3 / 2), "correct"),
        ("bleu", "", ["Paris"], 0, "incorrect"),
    ],
)
def test_a_metric_gives_its_textbook_score(spec, answer, references, score, verdict):
    [[got]] = make_labeler(spec).label([Case("a", "?", references, answer)])
    assert (got.score, got.verdict) == (pytest.approx(score), verdict)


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


def test_short_sentences_are_kept_and_initials_end_none():
    assert sentences("Yes. J. K. Rowling wrote 3.5 books.\nOK") == [
        "Yes.",
        "J. K. Rowling wrote 3.5 books.",
        "OK",
    ]


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("gpt-4o", {}, "openai:MODEL"),
        ("openai", {}, "Write openai:MODEL"),
        ("bleu:4", {}, "Write bleu"),
        ("bleu", {"base_url": "x"}, "--base-url does not apply"),
        ("bleu", {"threshold": 30}, "fraction of 1"),
        ("bleu", {"name": "rouge"}, "kept for ROUGE"),
        ("bleu", {"name": " "}, "cannot name"),
    ],
)
def test_a_mistyped_labeler_names_the_fix(spec, options, message):
    with pytest.raises(UserError, match=message):
        make_labeler(spec, **options)


def test_only_the_model_labelers_need_torch():
    program = """
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Missing())
from judge import Case, make_labeler
for spec in ("rouge", "bleu", "token-f1"):
    print(next(make_labeler(spec).label([Case("a", "?", ["Paris"], "Paris")]))[0].verdict)
make_labeler("local")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["correct"] * 3
    assert 'pip install ".[local]"' in done.stderr
