"""The metrics that count shared words."""

import math

import pytest

from judge import Case, make_labeler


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
