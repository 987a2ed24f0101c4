"""Labels that were picked elsewhere, and answers whose units are labelled only in part."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import labelaudit
from annotate.sampling import draw_sample, extend_sample, top_up_sample
from pipeline.importing import ImportOptions, import_answers
from study import Label, Study, UserError
from study.team import Member, save


def check(table, **options):
    return labelaudit.check(table, verdicts="j", labels="h", **options)


def figure(tables, name="population", **keys):
    rows = tables[name]
    for key, value in {"group": "all", **keys}.items():
        rows = rows[rows[key] == value]
    [row] = rows.itertuples()
    return row


def answers(verdicts, labels):
    ids = range(len(verdicts))
    return pd.DataFrame({"id": ids, "answer": [f"x{k}" for k in ids], "j": verdicts, "h": labels})


def first_of_each(table, by, n=10):
    return table.assign(h=table["h"].where(table.groupby(by).cumcount() < n))


def test_a_refusal_is_a_stratum_apart_from_an_incorrect_answer():
    verdicts = np.repeat(["correct", "incorrect", "refuse"], [100, 90, 10])
    labels = np.where((verdicts == "incorrect") & (np.arange(200) % 2 == 0), "correct", verdicts)
    table = answers(verdicts, labels).assign(question="Where?", references="Paris")
    tables = check(first_of_each(table, "j"), drawn="stratified")
    assert figure(tables, "validity", labeler="j", metric="precision").estimate == pytest.approx(
        0.55
    )


@pytest.mark.parametrize("grades", [[7, 8, 9, 10], [7, 7.2, 7.4, 7.5]])
def test_each_grade_is_a_stratum_and_stays_one_in_a_top_up(tmp_path, grades):
    verdicts = np.repeat(grades, [10, 100, 20, 70])
    table = first_of_each(answers(verdicts, verdicts), "j")
    tables = check(table, drawn="stratified", scale="1..10", study=tmp_path / "s")
    assert figure(tables, metric="mean").estimate == pytest.approx(verdicts.mean())
    with Study.open(tmp_path / "s") as study:
        top_up_sample(study, 30)
        sample = study.sample.table()
    assert set(sample["id"][:40].astype(int)) == set(table.dropna()["id"])
    assert sample["weight"] @ verdicts[sample["id"].astype(int)] == pytest.approx(verdicts.sum())


@pytest.mark.parametrize("rounding", [np.floor, np.round])
def test_grades_that_all_differ_may_be_sampled_by_the_whole_grade(rounding):
    rng = np.random.default_rng(0)
    verdicts = rng.permutation(np.append(rng.uniform(7, 7.5, 300), rng.uniform(7.5, 9, 150)))
    whole = rounding(verdicts)
    tables = check(
        first_of_each(answers(verdicts, whole), whole, 20), drawn="stratified", scale="1..10"
    )
    assert figure(tables, metric="mean").estimate == pytest.approx(whole.mean())


def test_a_common_verdict_with_no_label_withholds_the_figure():
    verdicts = np.repeat([7.0, 8.0], 50)
    table = first_of_each(answers(verdicts, np.where(verdicts == 7, 7, np.nan)), "j")
    mean = figure(check(table, drawn="stratified", scale="1..10"), metric="mean")
    assert pd.isna(mean.estimate)
    assert "7..8/8" in mean.note


@pytest.fixture
def units():
    """Of 200 answers, the 100 short ones pass. The long ones fail, in the first of four units."""
    rows = [(f"a{k}", str(unit)) for k in range(200) for unit in range(4 if k % 2 else 1)]
    table = pd.DataFrame(rows, columns=["id", "unit_id"])
    fails = (table["unit_id"] == "0") & table["id"].duplicated(keep=False)
    table = table.assign(answer="Text " + table["id"], unit="Claim", j="pass")
    return table.assign(h=np.where(fails, "fail", "pass"))


def some_rows(table, share):
    return table.assign(h=table["h"].where(np.random.default_rng(0).random(len(table)) < share))


def test_units_that_were_picked_within_verdicts_are_refused(units):
    with pytest.raises(UserError, match="labelled only in part"):
        check(some_rows(units, 0.5), drawn="stratified")


@pytest.mark.parametrize("drawn", ["uniform", "stratified"])
def test_a_few_blanks_in_whole_answers_are_open_unless_a_unit_fails(units, drawn):
    picked = units[:250]
    blank = picked.index[(picked["id"] + "/" + picked["unit_id"]).isin(["a1/0", "a3/1"])]
    tables = check(units.assign(h=picked["h"].drop(blank)), drawn=drawn)
    rate = figure(tables, level="answer")
    assert (rate.estimate, rate.unbiased) == (pytest.approx(49 / 99), False)
    assert "1 open answer" in rate.note
    tables.require("answer.rate<=0.7")


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_units_picked_at_random_leave_their_answers_open(units, share):
    table = some_rows(units, share)
    tables = check(table, drawn="uniform", describe="answers")
    rate, labelled = figure(tables, level="answer"), table.dropna()
    passes = (table["h"] == "pass").groupby(table["id"]).all()
    bounds = (labelled["h"] == "fail").sum() / 200, 1 - passes.mean()
    assert (rate.low, rate.high) == pytest.approx(bounds, abs=0.006)
    assert not rate.unbiased
    assert pd.isna(getattr(rate, "census", None))
    assert figure(tables, level="unit").estimate == pytest.approx((labelled["h"] == "fail").mean())
    # Nearly all the answers that a few labels decide are those that fail.
    assert pd.isna(rate.estimate)
    assert "Whole answers have ranges but no figures" in tables.report("markdown")


@pytest.mark.parametrize("team", [True, False])
@pytest.mark.parametrize("skipped", [True, False])
def test_a_half_filled_sheet_leaves_the_long_answers_open(study, units, team, skipped):
    import_answers(study, units.drop(columns="h"), ImportOptions(task="pass-fail", verdicts=["j"]))
    draw_sample(study, 100)
    member, ids = Member("ann", "simulated"), study.sample.drawn()["id"]
    if team:
        save(study, member)
    study.labels.add_annotator(member.annotator)
    given = units[units["id"].isin(ids)].replace({"h": {"fail": None}})
    given = given if skipped else given.dropna()
    rows = given[["id", "h", "unit_id"]].to_numpy()
    study.labels.add(
        Label(x, "ann", None if pd.isna(h) else h, pd.isna(h), unit_id=unit) for x, h, unit in rows
    )
    for closed in (False, True):
        if closed:
            study.sample.close(ids)
        tables = labelaudit.tables(study.folder, source="simulated")
        for level, truth in (("answer", 0.5), ("unit", 0.2)):
            rate = figure(tables, level=level)
            assert rate.low < truth < rate.high
            assert not rate.unbiased
        if closed or skipped:
            tables.require("answer.rate<=0.9")
        else:
            with pytest.raises(AssertionError, match="unfinished"):
                tables.require("answer.rate<=0.9")


def test_a_wave_after_a_declared_sample_waits_for_its_units(tmp_path, units):
    check(units[:250].assign(h=units["h"][:100]), drawn="uniform", study=tmp_path / "s")
    with Study.open(tmp_path / "s") as study:
        import_answers(study, units[250:].drop(columns="h"), ImportOptions(verdicts=["j"]))
        extend_sample(study, 20, "second")
    assert labelaudit.tables(tmp_path / "s").study["sampled"] == 60


def test_the_plan_expects_the_width_that_samples_of_alike_units_have(cli, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.repeat(range(300), 6), "unit_id": np.tile(range(6), 300)})
    fails = rng.random(1800) < np.repeat(rng.beta(0.05, 0.15, 300), 6)
    said = {"h": fails, "j": fails ^ (rng.random(1800) < 0.25)}
    table = table.assign(answer=[f"x{k}" for k in table["id"]], unit="Claim")
    table = table.assign(**{name: np.where(x, "fail", "pass") for name, x in said.items()})
    check(table, study=tmp_path / "s")
    planned = json.loads(cli("plan", tmp_path / "s", "--n", 60, "--format", "json").stdout)
    expected = next(x["estimate"] for x in planned["tables"]["plan"] if x["metric"] == "rate")
    widths = []
    for seed in range(3):
        drawn = labelaudit.sample(table, 60, judge="j", seed=seed)
        drawn["h"] = drawn["h"].where(drawn["position"].notna())
        rate = figure(labelaudit.estimate(drawn, "h", judges="j"), level="unit")
        widths.append(rate.high - rate.low)
    assert expected == pytest.approx(np.mean(widths), rel=0.15)


@pytest.mark.parametrize("describe", ["questions", "answers"])
def test_the_plan_expects_a_faultless_judge_to_be_doubted_by_whole_answers(cli, tmp_path, describe):
    table = pd.DataFrame({"id": np.repeat(range(300), 12), "unit_id": np.tile(range(12), 300)})
    said = np.where(np.random.default_rng(0).random(len(table)) < 0.2, "fail", "pass")
    table = table.assign(answer=[f"x{k}" for k in table["id"]], unit="Claim", j=said, h=said)
    check(table, study=tmp_path / "s")
    flags = ("--n", 60, "--describe", describe, "--level", "unit", "--format", "json")
    planned = json.loads(cli("plan", tmp_path / "s", *flags).stdout)["tables"]["plan"]
    drawn = labelaudit.sample(table, 60, judge="j")
    drawn["h"] = drawn["h"].where(drawn["position"].notna())
    tables = labelaudit.estimate(drawn, "h", judges="j", describe=describe)
    recall = figure(tables, "validity", level="unit", metric="recall")
    [expected] = (x["estimate"] for x in planned if x["metric"] == "recall")
    assert expected == pytest.approx(recall.high - recall.low, rel=0.2)


@pytest.mark.parametrize("level", ["unit", "answer"])
def test_the_lead_has_figures_like_the_labelled_ones_where_units_are_blank(units, level):
    table = some_rows(units.assign(j=np.where(units.index % 3, units["h"], "pass")), 0.7)
    fails = (table[["h", "j"]] == "fail").assign(blank=table["h"].isna())
    fails = fails if level == "unit" else fails.groupby(table["id"]).any()
    kappa = cohen_kappa_score(*fails.loc[~fails["blank"], ["h", "j"]].T.to_numpy())
    lead = " ".join(json.loads(check(table, level=level).report("json"))["lead"])
    assert f"On {level}s like the labelled ones" in lead
    assert f"kappa of {kappa:.3f}" in lead
