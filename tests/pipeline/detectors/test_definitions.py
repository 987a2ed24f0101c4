"""Each detector against a case worked by hand, and against a plain version of its definition."""

import math
import statistics
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backends.generation.protocol import centred_gram
from pipeline.detectors import DETECTORS, DetectorInput, cluster
from pipeline.scoring import apply_detector
from study import Generation


def evidence(logprobs, states, clusters):
    """`logprobs` and `states` hold a row per token, for the answer and then for each draw."""
    generations = [
        Generation("a", n, "", len(p), np.array(p), token_gram=centred_gram(np.array(s)))
        for n, (p, s) in enumerate(zip(logprobs, states, strict=True))
    ]
    last = np.array([each[-1] for each in states[1:]])
    return DetectorInput(
        replace(generations[0], draw_gram=centred_gram(last)), generations[1:], clusters
    )


def score(name, given):
    return apply_detector(DETECTORS[name], given)


# Centred, the answer's states are (1, -1, 0, 0) and (0, 0, 2, -2): eigenvalues 2 and 8. The draws
# end on (1, -1, 0, 0) twice and (0, 0, 1, -1) once: eigenvalues 4, 2 and 0. Their tokens'
# probabilities have the geometric means 1/2, 1/4 and 1/4.
BY_HAND = evidence(
    [np.log(p) for p in ([1 / 2, 1 / 8], [1 / 2], [1 / 2, 1 / 8], [1 / 4] * 6)],
    [
        [[6, 4, 5, 5], [0, 0, 2, -2]],
        [[1, -1, 0, 0]],
        [[9, 9, 9, 1], [2, 0, 1, 1]],
        [[7, 0, 0, 3]] * 5 + [[0, 0, 1, -1]],
    ],
    clusters=[0, 0, 1],
)
WORKED = {
    "perplexity": 4,
    "ln_entropy": 5 / 3 * math.log(2),
    "semantic_entropy": 3 / 4 * math.log(4 / 3) + 1 / 4 * math.log(4),
    "discrete_semantic_entropy": 2 / 3 * math.log(3 / 2) + 1 / 3 * math.log(3),
    "eigenscore": math.log(4.001 * 2.001 * 0.001) / 3,
    "logdet": math.log(2.001 * 8.001) / 2,
    "erank": 0.2**-0.2 * 0.8**-0.8,
    "len": 2,
    "mean_len": 3,
    "std_len": math.sqrt(14 / 3),
}


@pytest.mark.parametrize("name", DETECTORS)
def test_a_case_worked_by_hand(name):
    assert score(name, BY_HAND).value == pytest.approx(WORKED[name], abs=1e-9)


def plain_scores(logprobs, states, clusters):
    def entropy(masses):
        return -sum(m / sum(masses) * math.log(m / sum(masses)) for m in masses if m > 0)

    def mean_log_determinant(rows):
        centring = np.eye(rows.shape[1]) - 1 / rows.shape[1]
        covariance = rows @ centring @ rows.T + 0.001 * np.eye(len(rows))
        return np.linalg.slogdet(covariance).logabsdet / len(rows)

    def per_cluster(weights):
        pairs = list(zip(weights, clusters, strict=True))
        return [sum(w for w, c in pairs if c == number) for number in set(clusters)]

    means = [statistics.fmean(each) for each in logprobs[1:]]
    lengths = [len(each) for each in logprobs[1:]]
    singular = np.linalg.svd(states[0] - states[0].mean(1, keepdims=True), compute_uv=False)
    return {
        "perplexity": math.prod(map(math.exp, logprobs[0])) ** (-1 / len(logprobs[0])),
        "ln_entropy": -statistics.fmean(means),
        "semantic_entropy": entropy(per_cluster([math.exp(mean) for mean in means])),
        "discrete_semantic_entropy": entropy(per_cluster([1] * len(means))),
        "eigenscore": mean_log_determinant(np.array([each[-1] for each in states[1:]])),
        "logdet": mean_log_determinant(states[0]),
        "erank": math.exp(entropy(singular**2)),
        "len": len(logprobs[0]),
        "mean_len": statistics.fmean(lengths),
        "std_len": statistics.pstdev(lengths),
    }


@given(seed=st.integers(0, 10_000), draws=st.integers(2, 10), scale=st.sampled_from([0.01, 1, 80]))
def test_every_detector_equals_its_plain_definition(seed, draws, scale):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 30, draws + 1)
    logprobs = [-random.exponential(2, length) for length in lengths]
    states = [random.normal(3, 1, (length, 16)) * scale for length in lengths]
    states[2][-1] = states[1][-1]
    clusters = random.integers(0, 4, draws).tolist()
    given = evidence(logprobs, states, clusters)
    ours = {name: score(name, given).value for name in DETECTORS}
    assert ours == pytest.approx(plain_scores(logprobs, states, clusters), abs=1e-6)


def test_one_token_has_an_erank_of_one():
    assert score("erank", DetectorInput(BY_HAND.draws[0])).value == 1


@pytest.mark.parametrize("name", ["perplexity", "logdet", "erank"])
def test_an_empty_answer_is_missing_with_its_reason(name):
    missing = score(
        name, DetectorInput(Generation("a", 0, "", 0, np.empty(0), False, np.empty((0, 0))))
    )
    assert (missing.value, missing.reason) == (None, "the answer is empty")


@pytest.mark.parametrize("name", [name for name in DETECTORS if not DETECTORS[name].single])
def test_without_draws_a_sampling_detector_is_missing_with_its_reason(name):
    missing = score(name, DetectorInput(BY_HAND.answer))
    assert (missing.value, missing.reason) == (None, "no draws were generated")


def test_an_empty_draw_counts_only_where_no_probability_is_needed():
    empty = Generation("a", 4, "", 0, np.empty(0))
    given = DetectorInput(BY_HAND.answer, [empty, *BY_HAND.draws], [2, 0, 0, 1])
    for name in ("ln_entropy", "semantic_entropy"):
        assert score(name, given).value == pytest.approx(WORKED[name])
    assert score("mean_len", given).value == 9 / 4
    assert score("discrete_semantic_entropy", given).value == pytest.approx(1.5 * math.log(2))


def test_an_overflowing_score_is_missing_and_not_infinite():
    unlikely = DetectorInput(Generation("a", 0, "x", 1, np.array([-900.0])))
    assert score("perplexity", unlikely).reason == "the score is not finite"


@pytest.mark.parametrize("name", ["semantic_entropy", "discrete_semantic_entropy"])
def test_draws_of_one_meaning_score_exactly_zero(name):
    assert str(score(name, replace(BY_HAND, clusters=[0, 0, 0])).value) == "0.0"


TEXTS = st.sampled_from(["a", "bb", "c", "ddd", "ee"])


@given(
    groups=st.lists(st.lists(TEXTS, max_size=8), max_size=4),
    holds=st.sets(st.tuples(TEXTS, TEXTS), min_size=8),
)
def test_rounds_give_the_clusters_of_going_draw_by_draw(groups, holds):
    def draw_by_draw(texts):
        firsts = []
        for text in texts:
            same = [n for n, f in enumerate(firsts) if f == text or {(f, text), (text, f)} <= holds]
            yield same[0] if same else len(firsts)
            firsts += [] if same else [text]

    got = cluster(groups, lambda pairs: [pair in holds for pair in pairs])
    assert got == [list(draw_by_draw(texts)) for texts in groups]


def test_the_reverse_direction_is_asked_only_after_an_entailment():
    asked = []

    def entails(pairs):
        asked.extend(pairs)
        return [pair == ("a", "bb") for pair in pairs]

    assert cluster([["bb", "a", "ccc", "a"]], entails) == [[0, 1, 2, 1]]
    assert asked == [("a", "bb"), ("bb", "ccc"), ("bb", "a"), ("a", "ccc")]
