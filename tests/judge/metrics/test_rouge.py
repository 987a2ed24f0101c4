"""ROUGE against rouge-score, and on the scripts that rouge-score drops."""

import csv
import itertools
import json
import string
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from judge import Case, make_labeler
from judge.metrics.overlap import _stemmer, rouge_l

WORDS = (
    "running runs ran the Röntgen Ro\u0308ntgen İstanbul straße naïve 1901 1990s 3.10 µm Hawaiʻi "
    "Việt ﬁnal dying skies don’t x² — € 😀 _ K"
)
LATIN = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)


def theirs(answer, references, stemmer=True):
    scorer = RougeScorer(["rougeL"], use_stemmer=stemmer)
    return scorer.score_multi(references, answer)["rougeL"].fmeasure


@given(LATIN, st.lists(LATIN, min_size=1, max_size=3), st.booleans())
def test_latin_text_scores_as_in_rouge_score(answer, references, stemmer):
    assert rouge_l(answer, references, stemmer=stemmer) == theirs(answer, references, stemmer)


@given(st.text(), st.text())
def test_strict_scores_any_text_as_rouge_score_does(shared, more):
    answer = f"{shared} one {more}"
    assert rouge_l(answer, [f"one {shared}"], strict=True) == theirs(answer, [f"one {shared}"])


def test_nq301_scores_equal_rouge_scores_and_826_are_flagged(data_dir):
    with (data_dir / "nq301/answers.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    cases = [Case(r["id"], r["question"], json.loads(r["references"]), r["answer"]) for r in rows]
    verdicts = [verdict for batch in make_labeler("rouge").label(cases) for verdict in batch]
    assert [v.score for v in verdicts] == [theirs(case.answer, case.references) for case in cases]
    assert sum(verdict.verdict == "incorrect" for verdict in verdicts) == 826


@pytest.mark.parametrize(
    ("answer", "reference", "score"),
    [
        ("서울", "서울", 1),
        (unicodedata.normalize("NFD", "서울"), "서울", 1),
        ("부산", "울산", 0),
        ("это Москва", "МОСКВА", 2 / 3),
        ("首都是北京。", "北京", 4 / 7),
        ("नई दिल्ली", "दिल्ली", 2 / 3),
        ("القاهرة ١٩٥٢", "١٩٥٢", 2 / 3),
        ("running 서울", "runs 서울", 1),
    ],
)
def test_other_scripts_are_kept(answer, reference, score):
    assert rouge_l(answer, [reference]) == pytest.approx(score)


def test_a_score_of_three_tenths_is_correct_however_it_is_rounded():
    shared = "a b c d e f g h i "
    [[verdict]] = make_labeler("rouge").label(
        [Case("a", "", [shared + "x " * 25], shared + "y " * 17)]
    )
    assert verdict.score < 2 * 9 / (34 + 26) == 0.3
    assert verdict.verdict == "correct"


def test_no_word_that_porter_would_shorten_is_passed_over():
    scorer = RougeScorer(["rougeL"], use_stemmer=True)
    endings = map("".join, itertools.product(string.ascii_lowercase + "0", repeat=3))
    for word in (f"relat{ending}" for ending in endings):
        [stem] = scorer._tokenizer.tokenize(word)
        assert _stemmer()(word) == stem


def test_nltk_is_loaded_only_when_rouge_is_computed():
    code = (
        "import sys; from judge.metrics.overlap import rouge_l; print('nltk' in sys.modules); "
        "print(rouge_l('runs', ['running']), 'nltk' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n1.0 True\n"
