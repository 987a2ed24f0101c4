import json

import numpy as np
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import average_precision_score, cohen_kappa_score, roc_auc_score

from analysis.detectors import OF_ABSTAINING, OF_DETECTORS, OF_LABELERS
from annotate.sampling import draw_sample
from benchmarks.detector_coverage import SCENARIOS, coverage
from study import Score, Study, System, Verdict
from study.records import GRADES
from tests.support.scored_study import audit, fill, label, one, sampled
from tests.support.tables import assert_as_declared

TABLES = OF_DETECTORS | OF_LABELERS | OF_ABSTAINING
SIZE = 2400
rng = np.random.default_rng(0)
WORDS = np.ceil(np.exp(rng.normal(2, 0.7, SIZE))).astype(int)
KNOWS = rng.normal(size=SIZE)
TRUTH = 1 * (1.6 * (np.log(WORDS) - 2) + 1.5 * KNOWS + rng.normal(size=SIZE) > 0)
TRUTH[rng.random(SIZE) < 0.08] = 2
WRONG = TRUTH > 0
JUDGE = np.where(rng.random(SIZE) < 0.12, 1 - WRONG, TRUTH)
OVERLAP = 1 / (1 + np.exp(2 * WRONG + 2 * np.log(WORDS) - 4 + rng.normal(size=SIZE)))
ROUGE = 1 * (OVERLAP < 0.3)
SCORES = {
    "len_words": 1.0 * WORDS,
    "padding": np.log(WORDS) + rng.normal(0, 0.3, SIZE),
    "informed": np.round(KNOWS, 1),
    "patchy": np.where(np.arange(SIZE) % 10, KNOWS + rng.normal(size=SIZE), np.nan),
    "constant": np.ones(SIZE),
}
SYSTEM, DATASET = np.resize(["zero", "few"], SIZE), np.resize(["a", "a", "b", "b"], SIZE)
MEASURES = {"auroc": roc_auc_score, "pr_auc": average_precision_score}


def populate(study):
    for name, shots in (("zero", 0), ("few", 5)):
        study.answers.add_system(System(name, "model", shots, "concise"))
    columns = {
        "words": WORDS,
        "system": SYSTEM,
        "dataset": DATASET,
        "question": np.arange(SIZE) // 2,
    }
    fill(
        study, {"rouge": ROUGE, "judge": JUDGE}, SCORES, metric_scores={"rouge": OVERLAP}, **columns
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with Study.open(tmp_path_factory.mktemp("finished") / "study", create=True) as study:
        populate(study)
        fill(
            study,
            {"rouge": [1] * 50},
            {"informed": [-9.0] * 50},
            first=SIZE,
            in_frame=False,
            system="variant",
        )
        draw_sample(study, 300)
        label(study, TRUTH, sampled(study)[0])
        yield study


@pytest.fixture(scope="module")
def table(finished):
    return audit(finished).table


@pytest.fixture
def drawn(study):
    populate(study)
    draw_sample(study, 300)
    return study


def auroc(table, labeler, detector="informed", **keys):
    keys = {"metric": "auroc", "group": "all"} | keys
    return one(table, labeler=labeler, detector=detector, **keys)


@pytest.mark.parametrize("metric", MEASURES)
@pytest.mark.parametrize(
    ("group", "members"),
    [("all", WORDS > 0), ("few", SYSTEM == "few"), ("zero on b", np.arange(SIZE) % 4 == 2)],
)
@pytest.mark.checks("detectors")
def test_each_labelers_figure_matches_scikit_learn(table, finished, metric, group, members):
    scores, (rows, weights) = SCORES["informed"], sampled(finished)
    rows, weights = rows[members[rows]], weights[members[rows]]
    expected = {
        "rouge": MEASURES[metric](ROUGE[members], scores[members]),
        "judge": MEASURES[metric](JUDGE[members] > 0, scores[members]),
        "consensus": MEASURES[metric](WRONG[rows], scores[rows], sample_weight=weights),
    }
    for labeler, value in expected.items():
        found = auroc(table("detectors"), labeler, metric=metric, group=group)
        assert found["estimate"] == pytest.approx(value, abs=1e-9)
        assert found["low"] < value < found["high"]
    assert found["unweighted"] == pytest.approx(MEASURES[metric](WRONG[rows], scores[rows]))


def test_missing_scores_are_counted_with_their_reason(table):
    found, kept = auroc(table("detectors"), "rouge", "patchy"), ~np.isnan(SCORES["patchy"])
    assert "240 answers with no score from patchy (too short)" in found["note"]
    assert found["estimate"] == pytest.approx(roc_auc_score(ROUGE[kept], SCORES["patchy"][kept]))


def test_a_constant_score_has_a_reason_and_no_figure(table):
    found = auroc(table("detectors"), "rouge", "constant")
    assert found["estimate"] is None
    assert "constant" in found["note"]


@pytest.mark.parametrize("name", sorted(set(TABLES) - {"within_question"}))
def test_rows_are_plain_distinct_and_explain_their_gaps(table, name):
    rows = table(name).records()
    assert rows
    assert_as_declared(table(name))
    json.dumps(rows, allow_nan=False)
    for row in rows:
        if row["estimate"] is None or row["low"] is None:
            assert row["note"] not in (None, "simulated labels, not human ones"), row
        else:
            assert row["low"] - 1e-9 <= row["estimate"] <= row["high"] + 1e-9, row


@pytest.mark.parametrize("size", [0, 1, 2])
def test_a_tiny_study_gives_rows_or_a_reason(study, size):
    if size:
        scores = {name: [0.5, np.nan][:size] for name in ("len_words", "b", "c")}
        fill(
            study,
            {"rouge": [1, 0][:size], "judge": [2, -1][:size]},
            scores,
            system=["x", "y"][:size],
        )
        label(study, [1, -1], range(size))
    tables = audit(study)
    for name in TABLES:
        found = tables.table(name)
        assert found.rows or found.missing, name
        assert all(row["note"] for row in found.records() if row["estimate"] is None)


@pytest.mark.checks("detector_changes")
def test_a_change_of_labeler_is_stated_three_ways(table):
    a, b = (roc_auc_score(each > 0, SCORES["padding"]) for each in (ROUGE, JUDGE))
    keys = {"detector": "padding", "labeler": "judge", "baseline": "rouge", "measure": "auroc"}
    for metric, value in {
        "difference": b - a,
        "relative_to_first": b / a - 1,
        "relative_to_second": 1 - a / b,
        "margin_lost": (a - b) / (a - 0.5),
    }.items():
        found = one(table("detector_changes"), metric=metric, group="all", **keys)
        assert found["estimate"] == pytest.approx(value)
        assert found["low"] * found["high"] > 0


@pytest.mark.checks("detector_ranks", "rank_correlation")
def test_ranks_and_their_correlation_follow_the_aurocs(table):
    names = ["len_words", "padding", "informed", "patchy"]
    values = {
        labeler: [auroc(table("detectors"), labeler, name)["estimate"] for name in names]
        for labeler in ("rouge", "judge")
    }
    for labeler, own in values.items():
        ranks = [
            auroc(table("detector_ranks"), labeler, n, metric="rank")["estimate"] for n in names
        ]
        assert ranks == [1 + sum(other > value for other in own) for value in own]
    found = one(table("rank_correlation"), metric="spearman", group="all", labeler="judge")
    assert found["estimate"] == pytest.approx(spearmanr(*values.values()).statistic)


@pytest.mark.checks("detector_shots")
def test_few_shot_stands_beside_zero_shot(table):
    zero, few = (auroc(table("detectors"), "judge", group=g)["estimate"] for g in ("zero", "few"))
    for metric, value in {
        "auroc_zero_shot": zero,
        "auroc_few_shot": few,
        "difference": few - zero,
    }.items():
        found = auroc(table("detector_shots"), "judge", metric=metric, group="few")
        assert found["estimate"] == pytest.approx(value)


def test_length_plus_noise_does_not_beat_length_and_falls_to_chance_within_bands(table):
    found = auroc(table("length_baseline"), "judge", "padding", metric="difference")
    assert (found["baseline"], found["beats_length"]) == ("len_words", False)
    assert auroc(table("within_length"), "judge", "padding")["estimate"] > 0.62
    within = auroc(table("within_length"), "judge", "padding", metric="auroc_within")
    assert within["estimate"] == pytest.approx(0.5, abs=0.03)


def test_an_informative_detector_beats_length_and_keeps_its_auroc_within_bands(table):
    assert auroc(table("length_baseline"), "judge", metric="difference")["beats_length"]
    overall = auroc(table("within_length"), "judge")["estimate"]
    assert (
        auroc(table("within_length"), "judge", metric="auroc_within")["estimate"] >= overall > 0.7
    )


@pytest.mark.checks("length_baseline")
def test_a_length_that_works_backwards_is_the_baseline_all_the_same(study):
    scores = {"len_words": 1.0 * WORDS, "brevity": -SCORES["padding"]}
    fill(study, {"rouge": 1 - ROUGE}, scores, words=WORDS)
    [found] = audit(study).table("length_baseline").records()
    brevity, length = roc_auc_score(1 - ROUGE, scores["brevity"]), roc_auc_score(1 - ROUGE, -WORDS)
    assert found["estimate"] == pytest.approx(brevity - length)
    assert "reversed" in found["note"]


@pytest.mark.checks("length_correlation", "rouge_by_length")
def test_correlations_with_length_match_scipy(table):
    for metric, function in (("pearson", pearsonr), ("spearman", spearmanr)):
        found = one(table("length_correlation"), metric=metric, detector="padding", group="all")
        assert found["estimate"] == pytest.approx(function(SCORES["padding"], WORDS).statistic)
        found = one(table("rouge_by_length"), metric=metric, group="all")
        assert found["estimate"] == pytest.approx(function(OVERLAP, WORDS).statistic)


@pytest.mark.checks("length_by_label")
def test_length_by_label_weights_the_sample(table, finished):
    rows, weights = sampled(finished)
    found = one(table("length_by_label"), labeler="consensus", label="incorrect", group="all")
    assert found["estimate"] == pytest.approx(
        np.average(WORDS[rows], weights=weights * (TRUTH[rows] == 1))
    )


def test_rouge_flags_long_correct_answers_more_than_short_ones(table):
    keys = {"labeler": "rouge", "metric": "false_positive_rate"}
    rows = [row for row in table("errors_by_length").rows if keys.items() <= row.items()]
    whole, short, _, long = rows
    assert whole["low"] < ROUGE[~WRONG].mean() < whole["high"]
    assert short["high"] < long["low"]


@pytest.mark.checks("metric_labelers")
def test_a_metric_is_held_against_the_judge_and_the_consensus(table, finished):
    (rows, weights), found = sampled(finished), table("metric_labelers")
    for against, metric, value in (
        ("judge", "auroc", roc_auc_score(JUDGE > 0, -OVERLAP)),
        ("judge", "kappa", cohen_kappa_score(JUDGE > 0, ROUGE)),
        ("consensus", "auroc", roc_auc_score(WRONG[rows], -OVERLAP[rows], sample_weight=weights)),
        ("consensus", "kappa", cohen_kappa_score(WRONG[rows], ROUGE[rows], sample_weight=weights)),
    ):
        assert one(found, against=against, metric=metric)["estimate"] == pytest.approx(value)


@pytest.mark.checks("detector_refusals")
def test_each_refusal_policy_has_its_own_auroc(table):
    scores, tried = SCORES["informed"], JUDGE != 2
    for policy, value in {
        "hallucination": roc_auc_score(JUDGE > 0, scores),
        "not-hallucination": roc_auc_score(JUDGE == 1, scores),
        "exclude": roc_auc_score(JUDGE[tried], scores[tried]),
    }.items():
        found = auroc(table("detector_refusals"), "judge", refusals=policy)
        assert found["estimate"] == pytest.approx(value)


@pytest.mark.checks("within_question")
def test_a_detector_of_difficulty_falls_to_chance_within_questions(study):
    rng = np.random.default_rng(1)
    ids, hard = (
        fill(study, {"judge": [0] * 300}, {"hard": [0] * 300, "sharp": [0] * 300}),
        rng.normal(size=(300, 1)),
    )
    wrong = 1.5 * hard + rng.normal(size=(300, 6)) > 0
    places = [(n, draw) for n in range(300) for draw in range(6)]
    study.verdicts.add(
        "judge", [Verdict(ids[n], GRADES[1 * wrong[n, d]], draw=d + 1) for n, d in places]
    )
    for name, scores in (("hard", hard + 0 * wrong), ("sharp", 1.5 * wrong)):
        scores = scores + rng.normal(0, 0.7, wrong.shape)
        study.scores.add(name, [Score(ids[n], scores[n, d], draw=d + 1) for n, d in places])
    found = audit(study).table("within_question")
    assert_as_declared(found)
    mixed = [n for n in range(300) if 0 < wrong[n].sum() < 6]
    pairs = [wrong[n].sum() * (~wrong[n]).sum() for n in mixed]
    expected = np.average([roc_auc_score(wrong[n], scores[n]) for n in mixed], weights=pairs)
    within = auroc(found, "judge", "hard", metric="auroc_within")
    assert within["low"] < 0.5 < within["high"] < auroc(found, "judge", "hard")["low"]
    assert auroc(found, "judge", "sharp", metric="auroc_within")["estimate"] == pytest.approx(
        expected
    )


def test_labels_picked_in_an_unstated_way_give_only_an_unweighted_figure(study):
    populate(study)
    label(study, TRUTH, range(100))
    found = auroc(audit(study).table("detectors"), "consensus")
    assert (found["estimate"], found["low"]) == (None, None)
    assert "--drawn" in found["note"]
    assert found["unweighted"] == pytest.approx(
        roc_auc_score(WRONG[:100], SCORES["informed"][:100])
    )


def test_the_figure_is_withheld_while_a_cell_has_no_label(drawn):
    rows = sampled(drawn)[0]
    label(drawn, TRUTH, rows[(ROUGE[rows] == 0) | (JUDGE[rows] > 0)])
    found = auroc(audit(drawn).table("detectors"), "consensus")
    assert found["estimate"] is None
    assert "'rouge-only' has no label" in found["note"]


def test_open_answers_widen_the_interval_to_hold_either_outcome(drawn):
    rows, weights = sampled(drawn)
    skipped = np.isin(np.arange(SIZE), rows[SCORES["informed"][rows] > 0.3])
    label(drawn, np.where(skipped, -1, TRUTH), rows)
    found = auroc(audit(drawn).table("detectors"), "consensus")
    assert "open answers" in found["note"]
    for outcome in (False, True):
        settled = np.where(skipped, outcome, WRONG)[rows]
        value = roc_auc_score(settled, SCORES["informed"][rows], sample_weight=weights)
        assert found["low"] < value < found["high"]


def test_verdicts_and_scores_that_exist_for_the_sample_alone_are_weighted(drawn):
    rows, weights = sampled(drawn)
    inside = np.isin(np.arange(SIZE), rows)
    columns = {
        "words": WORDS,
        "system": SYSTEM,
        "dataset": DATASET,
        "question": np.arange(SIZE) // 2,
    }
    fill(
        drawn,
        {"late": np.where(inside, TRUTH, -2)},
        {"dear": np.where(inside, KNOWS, np.nan)},
        **columns,
    )
    found = audit(drawn).table("detectors")
    expected = roc_auc_score(WRONG[rows], SCORES["informed"][rows], sample_weight=weights)
    assert auroc(found, "late")["estimate"] == pytest.approx(expected)
    expected = roc_auc_score(ROUGE[rows], KNOWS[rows], sample_weight=weights)
    assert auroc(found, "rouge", "dear")["estimate"] == pytest.approx(expected)
    rate = one(audit(drawn).table("abstention"), labeler="late", group="few", metric="accuracy")
    assert rate["low"] < (TRUTH[SYSTEM == "few"] == 0).mean() < rate["high"]


def test_intervals_cover_the_truth_in_simulation():
    found = coverage(SCENARIOS[0], draws=120)
    assert (found.groupby("table")["coverage"].mean() >= 0.92).all()
    assert found.loc[found["table"] == "detectors", "width"].max() < 0.25
