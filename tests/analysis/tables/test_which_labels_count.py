import json

import pytest
from sklearn.metrics import precision_score

from analysis.conclusions import Requirement
from analysis.detectors import OF_ABSTAINING
from analysis.estimators import RATE
from analysis.registry import TABLES
from annotate.sampling import declare_sample, draw_sample, extend_sample
from study import StoredLabeler, Verdict, team
from tests.support.populations import (
    GRADE,
    add_answers,
    add_judge,
    add_labels,
    audit,
    figure,
    noisy,
    only,
    population,
)

OWN_FIGURES = {"flags", "verdict_shares", "corrected", "length_by_label", *OF_ABSTAINING}
"""Tables of what a labeler says by itself, which no label enters."""


def sampled(study, n=120, systems=None, **design):
    truth = population(study, systems=systems)
    draw_sample(study, n, **design)
    return truth, study.sample.table()


def weighted_rate(truth, sample):
    wrong = [truth[int(id_[1:])] == "i" for id_ in sample["id"]]
    return sample["weight"][wrong].sum() / sample["weight"].sum()


@pytest.mark.parametrize("by", [None, "system"])
@pytest.mark.checks("population")
def test_the_estimate_is_the_weighted_mean_of_the_sampled_labels_alone(study, by):
    truth, sample = sampled(study, systems="aab" * 200, by=by)
    add_labels(study, x=truth)
    rate = figure(study, "population", RATE)
    assert rate["estimate"] == pytest.approx(weighted_rate(truth, sample))
    assert rate["census"] == pytest.approx(truth.count("i") / 600)
    assert rate["unbiased"]


def test_only_the_linear_figures_of_the_design_are_called_unbiased(study):
    truth, sample = sampled(study, systems="ab" * 300)
    add_judge(study, "other", noisy(truth, 0.2, 5))
    add_labels(study, x=only(truth, sample["id"]))
    rows = audit(study).table("validity").rows
    assert {(r["group"], r["labeler"], r["metric"]) for r in rows if r["unbiased"]} == {
        ("all", labeler, metric)
        for labeler in ("rouge", "judge")
        for metric in ("precision", "accuracy")
    }


def test_labels_picked_somehow_give_only_unweighted_figures_until_that_is_stated(study):
    truth = population(study)
    add_labels(study, x=truth[:150])
    rate = figure(study, "population", RATE)
    assert (rate["estimate"], rate["low"]) == (None, None)
    assert rate["unweighted"] == pytest.approx(truth[:150].count("i") / 150)
    assert "--drawn" in rate["note"]
    declare_sample(study, "uniform")
    rate = figure(study, "population", RATE)
    assert rate["low"] < truth.count("i") / 600 < rate["high"]


def test_while_a_cell_has_no_label_the_estimate_is_withheld_and_the_interval_stands(study):
    truth, sample = sampled(study)
    add_labels(study, x=only(truth, sample["id"][sample["cell"] != "judge-only"]))
    rate = figure(study, "population", RATE)
    assert rate["estimate"] is None
    assert rate["low"] < truth.count("i") / 600 < rate["high"]
    assert "judge-only" in rate["note"]
    assert any("under way" in warning for warning in audit(study).warnings)


def test_a_tiny_cell_without_a_label_takes_its_rouge_sides_rate(study):
    add_answers(study, "c" * 200 + "i" * 101, judge="c" * 200 + "i" * 100 + "-")
    draw_sample(study, 30)
    add_labels(study, x=only("c" * 200 + "i" * 100, study.sample.table()["id"]))
    rate = figure(study, "population", RATE)
    assert rate["estimate"] == pytest.approx(101 / 301)
    assert "rate of its side" in rate["note"]
    assert not rate["unbiased"]


def test_labels_out_of_the_queues_order_are_warned_of(study):
    truth, sample = sampled(study)
    add_labels(study, x=only(truth, sample["id"][:40]))
    assert not any("order" in warning for warning in audit(study).warnings)
    add_labels(study, x=only(truth, sample["id"][80:]))
    assert any("order" in warning for warning in audit(study).warnings)


def test_ties_widen_the_interval_until_they_are_adjudicated(study):
    truth, sample = sampled(study)
    add_labels(study, x=only(truth, sample["id"]), y=only(noisy(truth, 0.15, 3), sample["id"]))
    tied, agreement = figure(study, "population", RATE), audit(study).table("agreement").rows
    add_labels(study, role="adjudicator", boss=only(truth, sample["id"]))
    settled = figure(study, "population", RATE)
    assert "complete-case" in tied["note"]
    assert tied["low"] < settled["low"] < settled["high"] < tied["high"]
    assert audit(study).table("agreement").rows == agreement


def test_adding_a_labeler_moves_no_other_labelers_figure(study):
    truth, sample = sampled(study, systems="ab" * 300)
    add_judge(study, "second", noisy(truth, 0.2, 4))
    add_labels(study, x=only(truth, sample["id"]))
    names = ("population", "validity", "comparison", "confusion")
    before = [audit(study).table(name).rows for name in names]
    add_judge(study, "late", noisy(truth, 0.3, 5)[:-50] + "-" * 50)
    after = [audit(study).table(name).rows for name in names]
    assert [[row for row in rows if row.get("labeler") != "late"] for rows in after] == before
    assert "may be tuned" in figure(study, "validity", "kappa", labeler="late")["note"]


@pytest.mark.parametrize("elsewhere", [".", "-"])
def test_a_labeler_that_judged_only_the_sample_is_weighted_to_the_population(study, elsewhere):
    truth, sample = sampled(study)
    verdicts, rows = noisy(truth, 0.2, 6), [int(id_[1:]) for id_ in sample["id"]]
    add_judge(study, "cheap", only(verdicts, sample["id"]).replace(".", elsewhere))
    add_labels(study, x=only(truth, sample["id"]))
    got = figure(study, "validity", "precision", labeler="cheap")
    picked = ([letters[row] for row in rows] for letters in (truth, verdicts))
    assert got["estimate"] == pytest.approx(
        precision_score(*picked, pos_label="i", sample_weight=sample["weight"])
    )
    assert got["low"] < precision_score(list(truth), list(verdicts), pos_label="i") < got["high"]
    assert "only about the sample" in got["note"]


def test_a_primary_judge_that_stopped_early_is_scored_on_what_it_judged(study):
    truth = noisy("c" * 2000, 0.4, 0)
    add_answers(study, noisy(truth, 0.25, 1), judge=noisy(truth, 0.1, 2)[:200])
    draw_sample(study, 120)
    add_labels(study, x=only(truth, study.sample.table()["id"]))
    got = figure(study, "validity", "accuracy", labeler="judge")
    assert got["low"] < 0.9 < got["high"]
    assert got["note"] == "leaves out 1,800 answers that judge was not asked about"


def test_the_holdout_exposes_a_labeler_that_memorised_the_open_labels(study):
    truth, sample = sampled(study, 200, holdout=0.4)
    add_labels(study, x=only(truth, sample["id"]))
    seen = only(truth, sample["id"][~sample["holdout"]])
    guesses = noisy(truth, 0.5, 7)
    add_judge(
        study, "tuned", "".join(g if s == "." else s for s, g in zip(seen, guesses, strict=True))
    )
    sealed = figure(study, "holdout", "accuracy", labeler="tuned", baseline=None)
    flattering = figure(audit(study, untuned=("tuned",)), "validity", "accuracy", labeler="tuned")
    assert sealed["high"] < flattering["estimate"]
    assert figure(study, "validity", "accuracy", labeler="tuned")["high"] == sealed["high"]
    study.sample.unseal()
    add_judge(study, "after", guesses)
    assert figure(study, "validity", "accuracy", labeler="tuned")["high"] == sealed["high"]
    assert figure(study, "validity", "accuracy", labeler="after")["estimate"] is None


def test_a_metric_that_came_after_every_label_keeps_them_and_says_so(study):
    add_answers(study, "ccii")
    add_labels(study, x="ccci")
    study.verdicts.add_labeler(StoredLabeler("bleu", "metric"))
    study.verdicts.add("bleu", [Verdict(f"a{k}", GRADE[x]) for k, x in enumerate("ccci")])
    late, early = (figure(study, "validity", "accuracy", labeler=x) for x in ("bleu", "rouge"))
    assert late["estimate"] == 1
    assert ["may be tuned" in each["note"] for each in (late, early)] == [True, False]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("holdout", [0, 0.4])
def test_no_table_shows_what_a_late_labeler_says_on_labels_that_it_may_have_seen(study, holdout):
    """Two labelers differ only there, so every figure against the labels is the same for both."""
    truth, sample = sampled(study, 200, systems="ab" * 300, holdout=holdout)
    add_labels(study, **{name: only(noisy(truth, 0.02, ord(name)), sample["id"]) for name in "xyz"})
    seen, guesses = only(truth, sample["id"][~sample["holdout"]]), noisy(truth, 0.3, 7)
    tuned = "".join(g if s == "." else s for s, g in zip(seen, guesses, strict=True))
    for name, letters in (("honest", guesses), ("tuned", tuned)):
        study.verdicts.add_labeler(StoredLabeler(name))
        said = (Verdict(f"a{k}", GRADE[x], float(x == "c")) for k, x in enumerate(letters))
        study.verdicts.add(name, said)
    found, compared = audit(study), set()
    for name in TABLES.keys() - OWN_FIGURES:
        honest, flattered = (
            [
                [row.get(key) for key in ("estimate", "low", "high", "unweighted", "census")]
                for row in found.table(name).rows
                if row.get("labeler") == labeler
            ]
            for labeler in ("honest", "tuned")
        )
        assert honest == flattered, name
        assert holdout or {value for row in honest for value in row} <= {None}, name
        compared |= {name} if honest else set()
    assert {"validity", "uniform_arm", "thresholds", "alt_test", "human_level"} <= compared
    note = figure(found, "validity", "kappa", labeler="tuned")["note"]
    assert ("cannot have seen" if holdout else "--untuned tuned") in note


@pytest.mark.parametrize(
    ("refusals", "rate", "precision"),
    [
        ("hallucination", 4 / 8, 4 / 5),
        ("not-hallucination", 2 / 8, 2 / 3),
        ("exclude", 2 / 6, 2 / 3),
    ],
)
@pytest.mark.checks("refusal_policies", "classes")
def test_each_refusal_policy_on_a_case_worked_by_hand(study, refusals, rate, precision):
    add_answers(study, "ccciiiii", judge="ccciiirr")
    add_labels(study, x="cccciirr")
    chosen = audit(study, refusals=refusals)
    assert figure(chosen, "population", RATE)["estimate"] == pytest.approx(rate)
    assert figure(chosen, "validity", "precision", labeler="judge")["estimate"] == pytest.approx(
        precision
    )
    assert figure(study, "refusal_policies", RATE, refusals=refusals)["estimate"] == pytest.approx(
        rate
    )
    assert figure(chosen, "classes", "refuse")["estimate"] == pytest.approx(2 / 8)


@pytest.mark.parametrize(
    ("refusals", "own", "gap", "agreement"),
    [
        ("hallucination", 5 / 8, 1 / 4, 7 / 8),
        ("not-hallucination", 2 / 8, -2 / 4, 4 / 8),
        ("exclude", 2 / 5, -2 / 4, 4 / 5),
    ],
)
def test_a_labelers_own_figures_follow_the_refusal_policy(study, refusals, own, gap, agreement):
    add_answers(study, "cciiiiii", "aaaabbbb", judge="cciicrrr")
    add_labels(study, x="cccicirr")
    chosen = audit(study, refusals=refusals)
    found = [
        figure(chosen, "flags", "flag_rate", labeler="judge")["estimate"],
        figure(chosen, "corrected", RATE, labeler="judge")["estimate"],
        figure(chosen, "system_differences", RATE, "b")["by_judge"],
        figure(chosen, "labeler_agreement", "raw_agreement")["estimate"],
    ]
    assert found == pytest.approx([own, own, gap, agreement])


@pytest.mark.checks("system_comparison", "confusion", "disagreements")
def test_subgroups_and_their_differences_on_a_case_worked_by_hand(study):
    add_answers(study, "ciiiccii", "aaaabbbb", judge="ciiiccci")
    add_labels(study, x="ciiiccci")
    assert figure(study, "population", RATE, "b", system="b")["estimate"] == 0.25
    assert figure(study, "system_comparison", RATE, "b", baseline="a")["estimate"] == -0.5
    assert figure(study, "system_comparison", "precision", "b", labeler="rouge")["estimate"] == -0.5
    assert (
        figure(audit(study, group="b"), "confusion", "fp", "b", labeler="rouge")["estimate"] == 0.25
    )
    assert (
        figure(study, "disagreements", "accuracy", cell="rouge-only", labeler="judge")["estimate"]
        == 1
    )


def test_answers_added_after_the_draw_are_counted_and_move_nothing(study):
    truth, sample = sampled(study)
    add_labels(study, x=only(truth, sample["id"]))
    before = audit(study).table("validity").rows
    add_answers(study, "i" * 30, judge="c" * 30)
    assert audit(study).table("validity").rows == before
    assert audit(study).summary["outside_frame"] == 30


def test_sources_never_mix_and_other_labels_than_peoples_say_so(study):
    add_answers(study, "cccc")
    add_labels(study, source="simulated", robot="iiii")
    assert "simulated" in figure(study, "population", RATE)["note"]
    add_labels(study, x="ccci")
    assert figure(study, "population", RATE)["estimate"] == 0.25
    assert figure(audit(study, source="simulated"), "population", RATE)["estimate"] == 1


AWKWARD = {
    "an empty cell": ("cccciiii" * 5, "cccciiii" * 5, ["ccicciii" * 5] * 2, 20),
    "flags everything": ("i" * 40, "i" * 40, ["ci" * 20] * 2, 20),
    "flags nothing": ("c" * 40, "c" * 40, ["ci" * 20] * 2, 20),
    "never gives a verdict": ("ci" * 20, "-" * 40, ["ci" * 20] * 2, 20),
    "one label for all": ("ci" * 20, "ccii" * 10, ["c" * 40] * 3, 20),
    "only refusals": ("ci" * 20, "ccri" * 10, ["r" * 40] * 3, 20),
    "one annotator": ("ci" * 20, "ccii" * 10, ["ci" * 20], 20),
    "no overlap": ("ci" * 20, "ccii" * 10, ["ci" * 10 + "." * 20, "." * 20 + "ci" * 10], 20),
    "three different votes": ("ci" * 20, "ccii" * 10, ["c" * 40, "i" * 40, "r" * 40], 20),
    "only skips": ("ci" * 20, "ccii" * 10, ["-" * 40] * 2, 20),
    "a budget of 10": ("ci" * 20, "ccii" * 10, ["ci" * 20, "ci" * 20, "cc" * 20], 10),
    "a population of 5": ("cicic", "cciic", ["cicii", "ciccc", "cicic"], 5),
    "a census of ties": ("ci" * 5, "cciic" * 2, ["c" * 10, "i" * 10], None),
    "no labels": ("ci" * 20, "ccii" * 10, [], 20),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("case", "refusals"),
    [*((case, "hallucination") for case in AWKWARD), ("only refusals", "exclude")],
)
def test_an_awkward_study_gives_a_reason_for_each_missing_figure(cli, study, case, refusals):
    rouge, judge, labels, n = AWKWARD[case]
    add_answers(study, rouge, ("ab" * 20)[: len(rouge)], judge=judge)
    if n:
        draw_sample(study, n)
    add_labels(study, **dict(zip("xyz", labels, strict=False)))
    printed = cli("report", study.folder, "--format", "json", "--refusals", refusals).stdout
    for name, rows in json.loads(printed, parse_constant=pytest.fail)["tables"].items():
        for row in rows:
            assert row["estimate"] is not None or row["note"], (name, row)
            if None not in (row["estimate"], row["low"]):
                assert row["low"] <= row["estimate"] <= row["high"], (name, row)
    for name in ("population", "validity", "comparison", "agreement"):
        keys = ("metric", "group", "labeler", "baseline", "raters")
        seen = [str([row.get(key) for key in keys]) for row in json.loads(printed)["tables"][name]]
        assert len(seen) == len(set(seen))


def test_a_labelled_file_keeps_its_figures_when_a_later_batch_comes(study):
    truth = population(study)
    add_labels(study, x=truth)
    before = audit(study).rows("validity")
    later = noisy("c" * 300, 0.7, seed=5)
    add_answers(study, noisy(later, 0.25, 6), judge=noisy(later, 0.1, 7))
    found = audit(study)
    assert (found.summary["basis"], found.summary["outside_frame"]) == ("census", 300)
    assert found.rows("validity") == before
    assert not Requirement.parse("rate<=0.9", found).check(found).met
    assert Requirement.parse("first.rate<=0.9", found).check(found).met

    extend_sample(study, 80, "march")
    team.save(study, team.Member("ada"))
    asked = team.Queues(study).assigned(team.person(study, "ada"))
    assert len(asked) == 80
    add_labels(study, ada=only(truth + later, asked))
    first, march = (figure(study, "population", RATE, wave) for wave in ("first", "march"))
    assert (first["estimate"], first["labels"]) == (pytest.approx(truth.count("i") / 600), 600)
    assert march["low"] < later.count("i") / 300 < march["high"]


def test_batches_that_are_all_labelled_are_one_census_and_a_files_first_rows_are_none(study):
    truth = population(study)
    add_labels(study, x=truth[:200])
    assert audit(study).summary["basis"] == "unstated"
    add_labels(study, y=truth)
    add_answers(study, "ci" * 50, judge="ci" * 50)
    add_labels(study, z="." * 600 + "ci" * 50)
    assert [audit(study).summary[key] for key in ("basis", "population")] == ["census", 700]
