"""Which judge, where it is biased, what it can take alone, and how systems rank."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.multitest import multipletests

import labelaudit
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.reasons import records
from annotate.sampling import draw_sample, extend_sample
from pipeline.importing import ImportOptions, import_answers
from study import Annotator, Label, UserError
from tests.support.populations import (
    add_answers,
    add_judge,
    audit,
    figure,
    noisy,
    only,
    population,
    require,
)
from tests.support.populations import add_labels as label_letters
from tests.support.scripted_endpoint import says, scripted_endpoint


def build(study, rows, labels="label", **options):
    """Import rows, and their simulated labels as those of one person."""
    rows = pd.DataFrame(rows)
    rows = rows.assign(id=rows.get("id", rows.index.map("r{}".format)))
    import_answers(study, rows.drop(columns=labels or []), ImportOptions(**options))
    study.labels.add_annotator(Annotator("ann"))
    given = rows.dropna(subset=labels) if labels else rows[:0].assign(label="")
    study.labels.add(Label(id_, "ann", x) for id_, x in given[["id", "label"]].to_numpy().tolist())


def published(data_dir, name):
    items, labels = (pd.read_csv(data_dir / name / f"{x}.csv") for x in ("items", "labels"))
    both = items.merge(labels.drop(columns="annotator"))
    return both.assign(
        label=both["label"].replace({"model_a": "A", "model_b": "B", "tie (bothbad)": "tie"})
    )


@pytest.mark.checks("judges")
def test_judges_are_ranked_and_those_level_with_the_best_are_marked(study):
    truth = population(study, size=300)
    said = {f"j{at}": noisy(truth, error, 10 + at) for at, error in enumerate((0.04, 0.05, 0.3))}
    said["j1"] = said["j0"][:-2] + truth[-2:].translate(str.maketrans("ci", "ic"))
    said["picky"] = "-" * 30 + truth[30:]
    for name, verdicts in said.items():
        add_judge(study, name, verdicts)
    label_letters(study, ann=truth)
    found = audit(study)
    rows = {row["labeler"]: row for row in found.rows("judges", metric="kappa")}
    kappas = {name: cohen_kappa_score([*truth], [*said[name]]) for name in ("j0", "j1", "j2")}
    assert {name: rows[name]["estimate"] for name in kappas} == pytest.approx(kappas)
    best, second = sorted(("j0", "j1"), key=kappas.get, reverse=True)
    assert [(x, rows[x]["rank"]) for x in rows if rows[x]["contender"]] == [(best, 1), (second, 2)]
    # Its kappa is 1, on the answers that it chose to judge.
    assert (rows["picky"]["estimate"], rows["picky"]["rank"]) == (1, None)
    gap = figure(found, "judges", "difference", labeler="j2")
    assert gap["estimate"] == pytest.approx(kappas["j2"] - kappas[best])
    assert f"{second} is not shown to be worse" in " ".join(findings(found.shortened))
    assert require(found, f"{second}.judges.difference>=-0.2").met


def test_holms_correction_is_that_of_statsmodels():
    from analysis.estimators.multiple import holm

    p_values = np.random.default_rng(0).random(9) ** 3
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_the_cheapest_good_judge_is_named_from_stored_tokens(study, cli):
    words = ["good", "bad"] * 30
    labels = pd.Series(words).map({"good": "pass", "bad": "fail"})
    rows = {"answer": [f"{word} {at}" for at, word in enumerate(words)], "label": labels}
    build(study, rows, labels="label", task="pass-fail")

    def reply(request):
        first, *again = request["messages"]
        if request["model"] == "dear" and not again:
            return says("Let me see.")
        return says(
            "fail" if "<answer>bad" in first["content"] or request["model"] == "poor" else "pass"
        )

    with scripted_endpoint(reply) as server:
        for name in ("dear", "cheap", "poor"):
            cli("label", study.folder, "--with", f"openai:{name}", "--base-url", server.url)
    names = ("dear", "cheap", "poor")
    found = audit(study, price=("dear=2.5,10", "cheap=1,5", "poor=.1,.1"), untuned=names)
    # Each request takes 10 prompt tokens and 2 reply tokens, and `dear` has to be asked twice.
    costs = {row["labeler"]: row["estimate"] for row in found.rows("judges", metric="cost")}
    assert costs == pytest.approx({"dear": 0.09, "cheap": 0.02, "poor": 0.0012})
    assert figure(found, "judges", "seconds", labeler="cheap")["estimate"] > 0
    assert "the cheapest good one is cheap, at 0.02 for 1,000" in " ".join(findings(found))
    assert [require(found, f"{x}.cost<=0.05").met for x in ("dear", "cheap")] == [False, True]


def test_the_default_report_shows_each_of_ten_judges(study, cli):
    truth = population(study, size=100)
    for at in range(9):
        add_judge(study, f"judge{at}", noisy(truth, 0.03 * at, at))
    label_letters(study, ann=truth)
    table = cli("report", study.folder).stdout.split("Labelers against the consensus")[1]
    assert [at for at in range(9) if f"\njudge{at} " not in table] == []


@pytest.mark.parametrize(
    "flags",
    [
        ("--price", "judge=1"),
        ("--price", "1,2"),
        ("--price", "nobody=1,2"),
        ("--family", "judge=nothing"),
        ("--max-error", "10"),
    ],
)
def test_a_bad_choice_is_refused_by_its_flag(study, cli, flags):
    population(study, size=20)
    assert f"{flags[0]} takes" in cli("report", study.folder, *flags, status=2).stderr


@pytest.mark.checks("bias")
def test_llmbars_leanings_to_length(study, data_dir):
    rows = published(data_dir, "llmbar")
    build(study, rows, task="pairwise", verdicts=["chatgpt", "gpt4"])
    found = audit(study)
    for name, own in (("gpt4", 0.3766), ("chatgpt", 0.6509)):
        row = figure(found, "bias", "length", labeler=name)
        assert (row["own"], row["people"]) == pytest.approx((own, 0.2718), abs=5e-5)
        assert row["estimate"] == pytest.approx(row["own"] - row["people"])
    assert "chatgpt is biased by length: it gives the longer answer 65.1%" in " ".join(lead(found))
    assert not require(found, "chatgpt.bias.length<=0.1").met


def test_a_cap_on_a_bias_holds_either_way(study):
    rng = np.random.default_rng(0)
    words, good = rng.integers(1, 90, 600), rng.random(600) < 0.6
    rows = {
        "answer": ["word " * each for each in words],
        "curt": np.where(good & (words < 60), "pass", "fail"),
        "label": np.where(good, "pass", "fail"),
    }
    build(study, rows, task="pass-fail", verdicts=["curt"])
    found = audit(study)
    assert figure(found, "bias", "length", labeler="curt")["high"] < -0.4
    tests = {"<=0.05": False, "<=0.9": True, "<=0": True, ">=-0.05": False}
    assert {x: require(found, f"curt.length{x}").met for x in tests} == tests


def test_a_judge_that_is_kinder_on_one_data_set_has_no_bias_to_its_length(study):
    rng, long = np.random.default_rng(0), np.arange(1200) < 600
    good = rng.random(1200) < 0.5
    rows = {
        "answer": ["word " * each for each in rng.integers(1, 20, 1200) + 50 * long],
        "dataset": np.where(long, "essays", "notes"),
        "j": np.where(good | (long & (rng.random(1200) < 0.8)), "pass", "fail"),
        "label": np.where(good, "pass", "fail"),
    }
    build(study, rows, task="pass-fail", verdicts=["j"])
    row = figure(audit(study), "bias", "length", labeler="j")
    assert row["low"] < 0 < row["high"] < 0.15


@pytest.mark.parametrize("scale", [None, "1..5"])
def test_a_planted_liking_is_found_and_noise_is_not_taken_for_one(study, scale):
    """Long answers really are better, and the errors of `noisy` do not depend on length."""
    rng, size = np.random.default_rng(0), 3000
    words, own = rng.integers(1, 90, size), rng.random(size) < 0.3
    good = rng.random(size) < 0.1 + 0.8 * words / 90
    values = (lambda x: np.where(x, 5, 1)) if scale else (lambda x: np.where(x, "pass", "fail"))
    rows = {
        "answer": ["word " * each for each in words],
        "system": np.where(own, "mine", "other"),
        "noisy": values(good ^ (rng.random(size) < 0.15)),
        "wordy": values(good | ((words > 60) & (rng.random(size) < 0.8))),
        "vain": values(good | (own & (rng.random(size) < 0.4))),
        "label": values(good),
    }
    task = {"scale": scale} if scale else {"task": "pass-fail"}
    build(study, rows, verdicts=["vain", "noisy", "wordy"], **task)
    found = audit(study, family=("vain=mine", "noisy=mine"))
    shown = {(row["labeler"], row["metric"]) for row in found.rows("bias", shown=True)}
    assert {("wordy", "length"), ("vain", "self")} <= shown
    assert figure(found, "bias", "length", labeler="noisy")["high"] < 0
    assert not any(name == "noisy" for name, _ in shown)
    gap = (rows["vain"] != rows["label"])[own].mean() * (4 if scale else 1)
    assert figure(found, "bias", "self", labeler="vain")["estimate"] == pytest.approx(gap)
    assert "kinder to its family's answers" in " ".join(records(found)[0]["reasons"])
    assert records(found)[0]["conclusion"] != "reliable"


@pytest.fixture
def scored(study):
    """A judge that errs only where its score is near the threshold."""
    rng = np.random.default_rng(0)
    score = rng.random(1000).round(6)
    slips = (abs(score - 0.5) < 0.15) & (rng.random(1000) < 0.5)
    rows = pd.DataFrame({"answer": "Text", "j": score})
    rows["label"] = np.where((score >= 0.5) ^ slips, "pass", "fail")
    build(study, rows, task="pass-fail", verdicts=["j>=0.5"])
    return rows.assign(wrong=slips, id=rows.index.map("r{}".format), margin=abs(score - 0.5))


@pytest.mark.checks("routing")
def test_the_judge_takes_the_surest_share_that_stays_within_the_error(study, scored):
    found, ordered = audit(study, max_error=0.05), scored.sort_values("margin", ascending=False)
    rows = found.rows("routing", metric="error")
    expected = [ordered["wrong"][: round(1000 * row["kept"])].mean() for row in rows]
    assert [row["estimate"] for row in rows] == pytest.approx(expected)
    assert [row["kept"] for row in rows if row["passes"]] == [0.5, 0.6, 0.7]
    assert "j can take the surest 70% of the answers" in " ".join(lead(found.shortened))
    assert [require(found, f"j.share>={x}").met for x in (0.7, 0.8)] == [True, False]
    assert "needs --max-error" in require(audit(study), "j.share>=0.5").message


def test_the_uncertain_answers_include_later_ones_and_those_with_no_verdict(study, cli, scored):
    later = pd.DataFrame(
        {"id": ["sure", "unsure", "none"], "answer": [*"abc"], "j": [1, 0.5, None]}
    )
    import_answers(study, later, ImportOptions(verdicts=["j>=0.5"]))
    listed = pd.read_csv(
        io.StringIO(cli("export", study.folder, "uncertain", "--max-error", 0.05).stdout)
    )
    assert set(listed["id"]) == {*scored.nsmallest(300, "margin")["id"], "unsure", "none"}
    assert {"verdict", "score", "answer"} <= set(listed)
    assert "go together" in cli("export", study.folder, "uncertain", status=2).stderr


def test_nothing_is_routed_on_unfit_evidence(study, cli):
    population(study, size=100)
    draw_sample(study, 40)
    refusal = cli("export", study.folder, "uncertain", "--max-error", 0.1, status=2).stderr
    assert "no labels yet" in refusal
    assert "can be given no share yet" in " ".join(lead(audit(study, max_error=0.1)))


def test_a_labeler_that_may_have_seen_the_labels_has_no_say_in_the_order(study):
    truth = population(study, size=200)
    label_letters(study, ann=truth)
    before = audit(study).rows("routing", labeler="judge")
    add_judge(study, "oracle", truth)
    assert audit(study).rows("routing", labeler="judge") == before


def logistic_ratings(rows, column):
    """Bradley-Terry by scikit-learn, with each battle once as a win and once as a loss."""
    sides = [pd.get_dummies(rows[f"model_{side}"], dtype=float) for side in "ab"]
    design = sides[0].sub(sides[1], fill_value=0)
    worth = rows[column].map({"A": 1, "model_a": 1, "tie": 0.5}).fillna(0).to_numpy()
    model = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-9, max_iter=1000)
    model.fit(pd.concat([design] * 2), np.repeat([1, 0], len(rows)), np.r_[worth, 1 - worth])
    points = model.coef_[0] * 400 / np.log(10)
    return dict(zip(design, points - points.mean() + 1000, strict=True))


@pytest.mark.checks("leaderboard")
def test_arenas_leaderboard(study, cli, data_dir):
    rows = published(data_dir, "arena")
    build(study, rows, task="pairwise", verdicts=["gpt4", "gpt35"])
    found = audit(study)
    for labeler, first in ((None, 1237.5), ("gpt4", 1270.0)):
        rated = found.rows("leaderboard", labeler=labeler, metric="rating")
        ratings = {row["system"]: row["estimate"] for row in rated}
        assert ratings == pytest.approx(logistic_ratings(rows, labeler or "label"), abs=0.1)
        assert ratings["gpt-4"] == pytest.approx(first, abs=0.1)
    side_a = figure(found, "bias", "position", labeler="gpt35")
    assert (side_a["own"], side_a["people"]) == pytest.approx((0.8619, 0.5024), abs=5e-5)
    assert figure(found, "leaderboard", "difference", system="claude-v1", labeler="gpt4")["shown"]
    printed = " ".join(cli("report", study.folder, "--require", "gpt-4.rank<=1").stdout.split())
    assert "gpt-4 has rank 1 of 20" in printed
    assert "gpt4 misplaces" in printed
    assert "gpt35 is biased by position" in printed
    assert "A wins" not in printed
    own = rows[(rows[["model_a", "model_b"]] == "gpt-4").any(axis=1)]
    won = np.where(own["model_a"] == "gpt-4", own["label"] == "A", own["label"] == "B")
    chosen = audit(study, group="gpt-4")
    assert (chosen.summary["population"], len(chosen.summary["systems"])) == (len(own), 20)
    rate = require(chosen, "gpt-4.win_rate>=0.7").row["estimate"]
    assert rate == pytest.approx(won.mean() + (own["label"] == "tie").mean() / 2)


def battles(text):
    """Each word is the two systems and the label."""
    return pd.DataFrame(map(list, text.split()), columns=["model_a", "model_b", "label"]).assign(
        answer_a=lambda rows: rows.index.astype(str), answer_b="b"
    )


@pytest.mark.parametrize(
    ("fought", "ranked"),
    [("pqA pqB qpB rsA rsB", ""), ("pqA pqB qrA qrB qrB stA stB", "pqr"), ("ppA pqA qpA", "pq")],
)
def test_systems_that_no_battles_connect_get_a_message_and_no_rank(study, fought, ranked):
    build(study, battles(fought), task="pairwise")
    found = audit(study)
    rows = found.rows("leaderboard", metric="rank")
    assert "".join(sorted(x["system"] for x in rows if x["estimate"] is not None)) == ranked
    assert all("no chain of battles" in x["notes"][0] for x in rows if x["estimate"] is None)
    assert ("No chain of battles" in " ".join(lead(found))) == (len(rows) > len(ranked))


def test_a_system_that_never_lost_has_a_finite_rating_and_an_honest_rank(study):
    build(study, battles("pqA qpB prA qrA rqA"), task="pairwise")
    rank, rating = (figure(study, "leaderboard", x, system="p") for x in ("rank", "rating"))
    assert (rank["estimate"], rank["high"]) == (1, 3)
    assert 1000 < rating["estimate"] < rating["high"]
    assert "one tie" in rating["note"]
    json.dumps(
        labelaudit.tables(study.folder)["leaderboard"].dropna(axis=1).to_dict(), allow_nan=False
    )


def test_a_wave_with_no_label_takes_nothing_from_the_first_and_routes_nothing(study):
    rows = battles("pqA pqB qrA qrB prA rpB qpB pqA " * 10)
    rows = rows.assign(j=rows["label"], k=rows["label"].where(rows.index % 5 > 0, "tie"))
    build(study, rows[:60], task="pairwise", verdicts=["j", "k"])
    draw_sample(study, 40)
    before = audit(study, group="first").rows("leaderboard", labeler=None, metric="rating")
    import_answers(study, rows[60:].drop(columns="label"), ImportOptions(verdicts=["j", "k"]))
    extend_sample(study, 10, "march")
    after = audit(study, group="first").rows("leaderboard", labeler=None, metric="rating")
    assert len(after) == 3
    assert [x["estimate"] for x in after] == pytest.approx([x["estimate"] for x in before])
    [share] = audit(study, max_error=0.01).rows("routing", labeler="j", metric="share")
    assert share["estimate"] is None


def test_the_advised_top_up_brings_a_group_the_labels_that_it_needs(study):
    truth = noisy("c" * 3000, 0.4, seed=0)
    add_answers(study, noisy(truth, 0.4, 1), ["x", "y", "z"] * 1000, judge=noisy(truth, 0.21, 2))
    draw_sample(study, 150)
    label_letters(study, ann=only(truth, study.sample.drawn()["id"]))
    found = audit(study, group="x")
    assert f"--add {3 * records(found)[0]['more_labels']}`" in lead(found)[-1]


@pytest.mark.parametrize("chosen", ["all", "q"])
def test_the_win_rate_of_a_systems_group_is_the_systems_own(study, chosen):
    rows = battles("pqA pqA qpB qpA qrB rqA qrB prB " * 10)
    build(study, rows.assign(j=rows["label"].replace("B", "tie")), task="pairwise", verdicts="j")
    found = audit(study, group=chosen)
    for table, labeler, share in [
        ("population", None, 1 / 7),
        ("corrected", None, 1 / 7),
        ("corrected", "j", 2.5 / 7),
        ("verdict_shares", "j", 2.5 / 7),
        ("corrected_differences", "j", 1.5 / 7),
    ]:
        own = figure(found, table, "win_rate", "q", labeler=labeler)
        assert own["estimate"] == pytest.approx(share), table
    assert require(audit(study, group="q"), "win_rate<=0.3").met


def test_a_sampled_systems_win_rate_is_one_figure_in_every_table(study):
    rows = battles("pqA pqB qrA qrB prA rpB qpB pqA " * 20)
    build(study, rows.assign(j=np.roll(rows["label"], 1)), task="pairwise", verdicts="j")
    draw_sample(study, 50)
    found = audit(study)
    ranked = figure(found, "leaderboard", "win_rate", system="q", labeler=None)
    grouped = figure(found, "population", "win_rate", "q")
    assert [ranked[x] for x in ("estimate", "low")] == [grouped[x] for x in ("estimate", "low")]


def test_a_judge_with_nothing_to_test_hides_no_others_bias(study):
    rows = {"answer": "Text", "system": ["own", "other"] * 100, "label": ["fail"] * 200}
    rows |= {"j": ["pass", "fail"] * 100, "k": ["fail"] * 200}
    build(study, rows, task="pass-fail", verdicts=["j", "k"])
    [own] = audit(study, family=["j=own"]).rows("bias")
    assert (own["labeler"], own["metric"], own["estimate"]) == ("j", "self", 1)


def test_a_cap_on_the_bias_of_grades_holds_either_way(study, cli):
    grades = np.tile([3, 4, 5], 40)
    build(study, {"answer": "Text", "j": grades - 2, "label": grades}, scale="1..5", verdicts="j")
    assert [require(audit(study), f"j.bias<={x}").met for x in (0.1, 2.5)] == [False, True]
    flags = ("--n", 80, "--until", "j.bias<=0.1", "--draws", 5, "--format", "json")
    stops = json.loads(cli("simulate", study.folder, *flags).stdout)["tables"][
        "simulation_stopping"
    ]
    assert next(row["estimate"] for row in stops if row["metric"] == "passes") == 0


def test_a_batch_without_texts_makes_a_wave_that_plan_and_require_name(study, cli):
    rows = pd.DataFrame({"id": range(120), "j": ["pass", "fail", "pass"] * 40}).astype(str)
    build(study, rows[:80].assign(label=rows["j"]), task="pass-fail", verdicts="j")
    draw_sample(study, 40)
    with pytest.raises(UserError, match="no answer with the id '80'"):
        import_answers(study, rows[79:], ImportOptions(verdicts="k=j"))
    assert import_answers(study, rows[80:], ImportOptions(verdicts="j")).new_answers == 40
    extend_sample(study, 20, "march")
    assert "for the wave march alone" in cli("plan", study.folder).stdout
    assert {row["group"] for row in audit(study).table("plan").rows} == {"march"}
    assert require(audit(study, group="march"), "first.rate<=0.6").met
    assert "--difference needs" in cli("plan", study.folder, "--difference", 0.1, status=2).stderr


def test_two_contestants_have_no_contrast_of_sides(study):
    build(study, battles("pqA qpB pqB"), task="pairwise")
    with pytest.raises(UserError, match="knows no figure"):
        require(audit(study), "p-q.win_rate>0")


@pytest.mark.parametrize("losses", [0, 1, 3])
def test_the_rating_of_a_lopsided_system_has_the_binomials_bounds(study, losses):
    build(study, battles("pqA " * (120 - losses) + "pqB " * losses), task="pairwise")
    rank, rating = (figure(study, "leaderboard", x, system="p") for x in ("rank", "rating"))
    assert (rank["low"], rank["high"]) == (1, 1)
    exact = binomtest(120 - losses, 120).proportion_ci()
    low, high = 1000 + 200 * logit([exact.low, exact.high]) / np.log(10)
    assert rating["low"] == pytest.approx(low, abs=40)
    assert rating["estimate"] + 90 < rating["high"] <= high + 30


def test_a_judges_ties_are_no_bias_to_either_position(study):
    said = ["A", "B", "tie"] * 100
    rows = {"answer_a": list(map(str, range(300))), "answer_b": "b", "label": said}
    options = {"task": "pairwise", "verdicts": ["j"], "swapped": ["j=again"]}
    build(study, rows | {"j": said, "again": said}, **options)
    assert figure(study, "position", "first_rate")["estimate"] == pytest.approx(1 / 3)
    assert figure(study, "position", "first_win_rate")["estimate"] == pytest.approx(0.5)
    assert "is reliable" in lead(audit(study))[0]


def test_a_middle_grade_with_two_equal_labels_has_a_wide_interval(study):
    said = np.r_[2.1, 2.2, np.linspace(2.6, 4, 100)]
    rows = {"answer": list(map(str, said)), "j": said, "label": [1, 1, *[3, 4] * 50]}
    build(study, rows, scale="1..4", verdicts=["j"])
    row = figure(study, "grade_curve", "mean", labeler="j", grade=2)
    # With 0 of 2, the mid-p bound on a share of top grades is 1 - sqrt(0.05).
    assert (row["estimate"], row["low"]) == (1, 1)
    assert row["high"] == pytest.approx(1 + 3 * (1 - 0.05**0.5), abs=0.15)


def test_a_family_of_every_system_gets_a_reason_in_place_of_a_figure(study):
    labels = ["pass", "fail"] * 20
    rows = {"answer": ["word " * (1 + k) for k in range(40)], "system": ["a", "b"] * 20}
    build(study, rows | {"j": labels, "label": labels}, verdicts=["j"], task="pass-fail")
    [own] = audit(study, family=("j=a,b",)).rows("bias", metric="self")
    assert own["estimate"] is None
    assert "other systems" in own["notes"][0]
