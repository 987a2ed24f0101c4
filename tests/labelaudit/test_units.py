"""Units, from a file to both levels of the report."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import labelaudit
from annotate.sampling import draw_sample
from pipeline.importing import ImportOptions, import_answers
from study import Annotator, Ask, Label, Study, UserError
from study.exporting import export_table
from study.team import Member, Queues, save

ROWS = pd.DataFrame(
    [
        ("a", "1", "It rained.", "pass"),
        ("b", "x", "Two is odd.", "fail"),
        ("a", "2", "Nobody came.", "fail"),
        ("c", "1", "Ice is cold.", "pass"),
    ],
    columns=["id", "unit_id", "unit", "j"],
).assign(answer=lambda rows: "Text " + rows["id"])
PASS_FAIL = {"task": "pass-fail", "verdicts": ["j"]}


def load(study, table, **options):
    return import_answers(study, table, ImportOptions(**options))


def stored(study):
    verdicts = export_table(study, "verdicts").sort_values(["id", "unit_id"])
    return list(study.answers.each()), verdicts[["id", "unit_id", "verdict"]].to_numpy().tolist()


@pytest.fixture
def other(tmp_path):
    with Study.open(tmp_path / "other", create=True) as opened:
        yield opened


def nested(rows):
    units = rows.groupby("id")[["unit_id", "unit", "j"]].apply(lambda x: x.to_dict("records"))
    return pd.DataFrame({"id": units.index, "answer": "Text " + units.index, "items": list(units)})


def figure(tables, name, level, metric):
    [value] = (
        tables[name].query("group == 'all' and level == @level and metric == @metric").estimate
    )
    return value


@pytest.mark.parametrize("as_cell", [list, json.dumps])
def test_a_list_of_units_gives_the_same_study_as_a_row_for_each(study, other, as_cell):
    load(study, ROWS, **PASS_FAIL)
    listed = nested(ROWS)
    load(other, listed.assign(items=listed["items"].map(as_cell)), **PASS_FAIL)
    assert stored(other) == stored(study)
    assert [len(each.units) for each in study.answers.each()] == [2, 1, 1]
    assert stored(study)[1] == ROWS.sort_values("id")[["id", "unit_id", "j"]].to_numpy().tolist()


def test_exports_import_again_unchanged(study, other):
    load(study, ROWS, **PASS_FAIL)
    load(other, export_table(study, "answers"), task="pass-fail")
    load(other, export_table(study, "verdicts"))
    assert stored(other) == stored(study)


def test_an_exported_step_keeps_the_space_at_its_end(study, other):
    turns = [("user", "Hi"), ("assistant", "Which flight? "), ("user", "71"), ("assistant", "Done")]
    chat = [{"role": role, "content": text} for role, text in turns]
    load(study, pd.DataFrame({"answer": [chat]}), task="pass-fail", units="steps")
    load(other, export_table(study, "answers"), task="pass-fail")
    [answer] = other.answers.each()
    assert [unit.text for unit in answer.units] == ["Which flight? ", "Done"]
    assert [answer] == list(study.answers.each())


def test_a_further_judge_may_name_some_units_in_any_order(study):
    load(study, ROWS, **PASS_FAIL)
    assert load(study, ROWS, **PASS_FAIL).new_answers == 0
    load(study, ROWS[::-1][:2].assign(k="pass"), verdicts=["k"])
    load(study, ROWS[["id", "unit_id", "j"]], verdicts=["again=j"])
    assert study.verdicts.coverage("k") == (2, 4)
    assert study.verdicts.coverage("again") == (4, 4)


def test_a_corrected_verdict_leaves_the_answers_other_units_alone(study):
    load(study, ROWS, **PASS_FAIL)
    load(study, ROWS.assign(j=["fail", "fail", "fail", "pass"]), **PASS_FAIL, replace=True)
    assert [each[2] for each in stored(study)[1]] == ["fail", "fail", "fail", "pass"]
    assert len(export_table(study, "replaced")) == 1


def test_a_changed_unit_outdates_the_labels_and_going_back_restores_them(study):
    load(study, ROWS, **PASS_FAIL)
    study.labels.add_annotator(Annotator("ann", "simulated"))
    study.labels.add([Label("a", "ann", "fail", unit_id="2")])
    load(study, ROWS.replace("Nobody came.", "All came."), task="pass-fail", replace=True)
    assert (len(study.labels.current()), len(study.labels.history())) == (0, 1)
    load(study, ROWS, task="pass-fail", replace=True)
    assert study.labels.current()["unit_id"].tolist() == ["2"]


@pytest.mark.parametrize(
    ("units", "answer", "expected"),
    [
        ("sentences", "In short:\nIt rained. Nobody came.", ["It rained.", "Nobody came."]),
        ("steps", "Done.", ["Done."]),
        (
            "steps",
            [{"role": x, "content": f"{at}"} for at, x in enumerate(["user", "assistant"] * 2)],
            ["1", "3"],
        ),
    ],
)
def test_an_answer_is_cut_into_units(study, caplog, units, answer, expected):
    load(study, pd.DataFrame({"answer": [answer, ""]}), task="pass-fail", units=units)
    first, empty = study.answers.each()
    assert list(first.units) == [(str(at), text) for at, text in enumerate(expected, 1)]
    assert (first.in_frame, empty.in_frame) == (True, False)
    assert "1 answer with no unit" in caplog.text


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (ROWS.assign(unit_id="1"), {}, "two units with the id '1'|duplicate id"),
        (ROWS.assign(unit=""), {}, "the unit has no text"),
        (ROWS.drop(columns="id"), {}, "needs the answer's `id`"),
        (ROWS[["answer", "j"]], {"units": "sentences"}, "is about each unit"),
        (nested(ROWS).assign(k="pass"), {"verdicts": ["k"]}, "is about each unit"),
        (ROWS.assign(unit_id=list("1923")), {"units": "steps"}, "has no unit '9'"),
        (pd.DataFrame({"answer": ["Yes. " * 201], "j": ""}), {"units": "sentences"}, "over 200"),
        (ROWS, {"units": "steps", "task": "pairwise"}, "is about whole answers"),
    ],
)
def test_bad_units_are_refused_with_their_cause(study, rows, options, cause):
    with pytest.raises(UserError, match=cause):
        load(study, rows, **PASS_FAIL | options)
    assert not study.answers.count()


def test_a_column_of_measures_makes_no_units(study):
    load(study, pd.DataFrame({"answer": ["3", "4"], "unit": ["kg", "m"]}), task="pass-fail")
    assert study.task.units is None


@pytest.mark.parametrize("unit_id", ["", "9"])
def test_a_label_must_name_a_unit_of_its_answer(study, unit_id):
    load(study, ROWS, **PASS_FAIL)
    study.labels.add_annotator(Annotator("ann", "simulated"))
    with pytest.raises(UserError, match="unit"):
        study.labels.add([Label("a", "ann", "fail", unit_id=unit_id)])


def test_an_answer_goes_by_its_units_consensus_and_not_by_each_annotators_sum(study):
    """Everyone fails the answer, but each for another unit, so that no unit fails."""
    rows = pd.DataFrame({"id": "b", "answer": "B", "unit_id": [*"123"], "unit": [*"xyz"]})
    load(study, rows, task="pass-fail")
    for own in "123":
        study.labels.add_annotator(Annotator(own, "simulated"))
        said = {unit: "fail" if unit == own else "pass" for unit in "123"}
        study.labels.add(Label("b", own, x, unit_id=unit) for unit, x in said.items())
    tables = labelaudit.tables(study.folder)
    assert [figure(tables, "population", x, "rate") for x in ("unit", "answer")] == [0, 0]
    agreed = tables["agreement"].query("metric == 'raw_agreement'").groupby("level")["estimate"]
    assert agreed.max().to_dict() == pytest.approx({"unit": 1 / 3, "answer": 1})


def test_on_a_scale_an_answer_has_its_units_mean_and_fails_if_any_does(study):
    load(study, ROWS.assign(j=[5, 2, 2, 4]), verdicts=["j"], scale="1..5", flag_below=3)
    study.labels.add_annotator(Annotator("ann", "simulated"))
    given = zip(ROWS["id"], ROWS["unit_id"], [5, 3, 2, 4], strict=True)
    study.labels.add(Label(id_, "ann", grade, unit_id=unit) for id_, unit, grade in given)
    tables = labelaudit.tables(study.folder)
    assert figure(tables, "population", "unit", "mean") == 3.5
    assert figure(tables, "population", "answer", "mean") == 3.5
    assert figure(tables, "population", "answer", "rate") == pytest.approx(1 / 3)
    assert figure(tables, "validity", "answer", "precision") == 0.5
    assert figure(tables, "validity_scale", "answer", "mae") == pytest.approx(1 / 3)


def test_a_third_vote_is_asked_only_for_the_units_that_split(study):
    load(study, ROWS, **PASS_FAIL)
    draw_sample(study, 3, votes="ties")
    team = {name: Member(name, "simulated") for name in ("ann", "bob", "cy")}
    for member in team.values():
        save(study, member)
        study.labels.add_annotator(member.annotator)
    first, second = (x for x in team if "a" in Queues(study).assigned(team[x]))
    [third] = team.keys() - {first, second}
    for name, value in ((first, "pass"), (second, "fail")):
        study.labels.add([Label("a", name, "pass", unit_id="1")])
        assert "a" in Queues(study).outstanding(team[name])
        study.labels.add([Label("a", name, value, unit_id="2")])
    queues = Queues(study)
    assert "a" in queues.outstanding(team[third])
    assert queues.asks(team[third].annotator, "a") == [Ask("quality", "2")]
    assert queues.asks(Annotator("dee", "simulated", "adjudicator"), "a") == [Ask("quality", "2")]
    assert len(queues.asks(team[first].annotator, "a")) == 2
    study.labels.add([Label("a", third, "fail", unit_id="2")])
    assert not any("a" in Queues(study).outstanding(each) for each in team.values())


@pytest.fixture(scope="module")
def devai(data_dir):
    items, labels = (pd.read_csv(data_dir / "devai" / f"{x}.csv") for x in ("items", "labels"))
    return items.merge(labels)


@pytest.fixture(scope="module")
def census(cli, data_dir, devai, tmp_path_factory):
    folder = tmp_path_factory.mktemp("devai") / "study"
    cli("import", folder, data_dir / "devai/items.csv", "--task", "pass-fail", "--verdicts", "aaaj")
    with Study.open(folder) as study:
        study.labels.add_annotator(Annotator("published"))
        rows = devai[["id", "label", "unit_id"]].to_numpy()
        study.labels.add(Label(id_, "published", x, unit_id=str(unit)) for id_, x, unit in rows)
    return folder


@pytest.mark.parametrize(
    ("level", "expected"),
    [("unit", [0.6348, 0.9268, 0.9082, 0.7777]), ("answer", [0.9636, 0.9875, 0.9937, 0.7179])],
)
def test_devai_gives_scikit_learns_figures_at_both_levels(census, devai, level, expected):
    fails = devai[["label", "aaaj"]] == "fail"
    truth, said = (fails if level == "unit" else fails.groupby(devai["id"]).any()).T.to_numpy()
    scores = (metrics.precision_score, metrics.recall_score, metrics.cohen_kappa_score)
    tables = labelaudit.tables(census)
    found = [figure(tables, "population", level, "rate")]
    found += [figure(tables, "validity", level, x) for x in ("precision", "recall", "kappa")]
    assert found == pytest.approx([truth.mean(), *(each(truth, said) for each in scores)])
    assert found == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("test", "status"),
    [
        ("answer.rate>=0.85", 0),
        ("rate>=0.85", 1),
        ("unit.rate<=0.75", 0),
        ("aaaj.kappa>=0.65", 0),
        ("aaaj.answer.kappa>=0.65", 1),
    ],
)
def test_a_requirement_names_its_level(cli, census, test, status):
    result = cli("report", census, "--tables", "population", "--require", test, status=status)
    assert ("Not met" if status else "Met") + f": {test}" in result.stderr


@pytest.mark.parametrize("describe", ["questions", "answers"])
def test_intervals_allow_for_units_that_go_together(study, cli, describe):
    """Whole answers fail or pass, so 600 labels on 30 answers are worth 30."""
    rng = np.random.default_rng(0)
    fails = np.repeat(rng.random(150) < 0.4, 20)
    rows = pd.DataFrame({"id": np.repeat(range(150), 20), "unit_id": np.tile(range(20), 150)})
    load(study, rows.assign(answer="Text", unit="Claim"), task="pass-fail")
    study.labels.add_annotator(Annotator("ann", "simulated"))
    given = zip(rows.astype(str).to_numpy(), np.where(fails, "fail", "pass"), strict=True)
    study.labels.add(Label(id_, "ann", str(x), unit_id=unit) for (id_, unit), x in given)
    flags = ("--n", 30, "--draws", 150, "--describe", describe, "--format", "json")
    found = json.loads(cli("simulate", study.folder, *flags).stdout)["tables"]["simulation"]
    by_level = {x["level"]: x for x in found if x["design"] == "two-arm"}
    assert by_level["unit"]["coverage"] >= 0.9
    assert by_level["unit"]["width"] == pytest.approx(by_level["answer"]["width"], rel=0.1)
    assert by_level["unit"]["judgments"] == 600


def test_the_example_samples_runs_in_cells_of_the_judges_share(cli, data_dir, devai, tmp_path):
    cli("example", "devai", tmp_path, "--from", data_dir / "devai")
    with Study.open(tmp_path) as study:
        sample = study.sample.table().set_index("id")
    share = (devai["aaaj"] == "fail").groupby(devai["id"]).mean()[sample.index]
    names = np.select([share == 0, share < 0.5], ["none", "under-half"], "half-or-more")
    assert list(sample["cell"]) == [f"{each}-flagged" for each in names]
    facts = labelaudit.tables(tmp_path).study
    assert (facts["sampled"], facts["labelled"], facts["units"]) == (40, 40, 1098)
    assert facts["labelled_units"] == devai["id"].isin(sample.index).sum()
    planned = json.loads(cli("plan", tmp_path, "--n", 165, "--format", "json").stdout)
    left = 3 * (1098 - facts["labelled_units"])
    assert planned["tables"]["plan"][0]["judgments"] == pytest.approx(left, rel=0.05)


def test_the_example_reads_the_published_layout_and_checks_it(cli, devai, tmp_path):
    folders = {"label": "human_as_a_judge", "aaaj": "agent_as_a_judge/gray_box"}
    for (system, task), items in devai.groupby(["system", "question_id"]):
        for column, folder in folders.items():
            file = tmp_path / "judgment" / system / folder / f"{task:02}_Task.json"
            file.parent.mkdir(parents=True, exist_ok=True)
            listed = items.assign(satisfied=items[column] == "pass")
            listed = listed.rename(columns={"unit_id": "requirement_id", "unit": "criteria"})
            run = {"query": items["question"].iloc[0], "requirements": listed.to_dict("records")}
            file.write_text(json.dumps(run))
    built = cli("example", "devai", tmp_path / "whole", "--from", tmp_path / "judgment")
    assert "165 answers, 1,098 published human labels" in built.stdout
    file.unlink()
    lacking = cli("example", "devai", tmp_path / "part", "--from", tmp_path / "judgment", status=2)
    assert "not DevAI's published judgments" in lacking.stderr
