import pytest

from study.consensus import resolve
from tests.support.populations import add_answers, add_labels


def consensus(study, refusals="hallucination"):
    return resolve(study.labels.current(), refusals)["consensus"].fillna("open").tolist()


@pytest.mark.parametrize(
    ("votes", "refusals", "expected"),
    [
        ("cci", "hallucination", "correct"),
        ("ci.", "hallucination", "open"),
        ("c--", "hallucination", "correct"),
        ("--.", "hallucination", "open"),
        ("cir", "hallucination", "incorrect"),
        ("cir", "not-hallucination", "correct"),
        ("cir", "exclude", "open"),
        ("rri", "exclude", "refuse"),
    ],
)
def test_consensus_is_a_strict_majority_after_the_refusal_policy(study, votes, refusals, expected):
    add_answers(study, "c")
    add_labels(study, **dict(zip("xyz", votes, strict=True)))
    assert consensus(study, refusals) == [expected]


def test_a_ruling_overrides_the_votes_and_is_not_one_of_them(study):
    add_answers(study, "ccc")
    add_labels(study, x="ccc", y="icc")
    add_labels(study, role="adjudicator", boss="ii-")
    assert consensus(study) == ["incorrect", "incorrect", "correct"]
    assert resolve(study.labels.current())["votes"].tolist() == [2, 2, 2]


def test_sources_never_meet_in_one_consensus(study):
    add_answers(study, "c")
    add_labels(study, x="c")
    add_labels(study, source="model", y="c")
    with pytest.raises(ValueError, match="one source"):
        consensus(study)
