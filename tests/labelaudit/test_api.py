import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import labelaudit
from annotate.sampling import draw_sample
from tests.support.populations import GRADE, add_labels, noisy, only, population


def python(code, cwd):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)


@pytest.fixture
def frame(study):
    truth = population(study, systems="aab" * 200)
    letters = {"rouge": noisy(truth, 0.25, 1), "judge": noisy(truth, 0.1, 2), "truth": truth}
    columns = {name: [GRADE[x] for x in each] for name, each in letters.items()}
    return pd.DataFrame(columns | {"system": list("aab" * 200)}, index=range(1600, 1000, -1))


def test_the_api_gives_the_rows_of_the_json_report(cli, study):
    add_labels(study, x=population(study))
    printed = cli("report", study.folder, "--format", "json", "--tables", "validity").stdout
    tables = labelaudit.tables(study.folder)
    expected = pd.DataFrame(json.loads(printed)["tables"]["validity"])
    pd.testing.assert_frame_equal(tables["validity"], expected)
    assert tables["agreement"].empty
    assert "two annotators" in tables["agreement"].attrs["missing"]


@pytest.mark.parametrize("by", [None, "system"])
def test_a_frame_gives_the_same_sample_and_figures_as_a_study(study, frame, by):
    sampled = labelaudit.sample(frame, 100, judge="judge", by=by)
    sampled["x"] = sampled["truth"].where(sampled["arm"].notna())
    reread = pd.read_csv(io.StringIO(sampled.to_csv())).sample(frac=1, random_state=0)
    draw_sample(study, 100, by=by)
    add_labels(study, x=only([x[0] for x in frame["truth"]], study.sample.table()["id"]))
    ours, theirs = (
        tables["validity"].query("group == 'all'")
        for tables in (
            labelaudit.estimate(reread, "x", judges="judge", describe="answers"),
            labelaudit.tables(study.folder, describe="answers"),
        )
    )
    assert ours["estimate"].tolist() == pytest.approx(theirs["estimate"].tolist())
    assert ours["low"].tolist() == pytest.approx(theirs["low"].tolist(), abs=0.005)


def test_the_sampled_rows_alone_are_not_mistaken_for_a_census(frame):
    sampled = labelaudit.sample(frame, 100, judge="judge").dropna(subset="arm")
    with pytest.raises(labelaudit.UserError, match="the unsampled ones too"):
        labelaudit.estimate(sampled, "truth")


def test_booleans_need_a_mapping(frame):
    frame["wrong"] = frame["truth"] == "incorrect"
    with pytest.raises(labelaudit.UserError, match="could mean"):
        labelaudit.estimate(frame, "wrong")
    tables = labelaudit.estimate(frame, "wrong", mapping={"True": "incorrect", "False": "correct"})
    assert tables["population"]["estimate"][0] == pytest.approx(frame["wrong"].mean())


def test_rouge_is_computed_from_the_texts_where_the_frame_has_none():
    frame = pd.DataFrame(
        {
            "question": "Capital?",
            "references": [["Paris"]] * 3,
            "answer": ["Paris", "Lyon", "paris"],
        }
    )
    assert labelaudit.sample(frame, 3)["cell"].tolist() == [
        "rouge-passes",
        "rouge-flags",
        "rouge-passes",
    ]


def test_a_folder_named_study_hides_nothing(tmp_path):
    (tmp_path / "study").mkdir()
    assert python("import labelaudit, study; study.Study", tmp_path).returncode == 0


def test_help_imports_neither_torch_nor_pandas(tmp_path):
    code = (
        "import sys; from labelaudit.cli import app; app(['--help'], standalone_mode=False);"
        "print({'torch', 'pandas', 'numpy'} & set(sys.modules))"
    )
    assert python(code, tmp_path).stdout.splitlines()[-1] == "set()"


def test_a_frame_can_be_drawn_again_and_the_first_judge_named_is_the_primary_one():
    words = ["correct", "incorrect"] * 20
    frame = pd.DataFrame({"question": range(40), "references": "x", "answer": ["x", "y"] * 20})
    frame = frame.assign(j=words, k=words).set_index("question", drop=False)
    first = labelaudit.sample(frame, 10).drop(columns=["cell", "arm", "weight", "position"])
    again = labelaudit.sample(first, 20, judge="j", seed=5)
    study = labelaudit.estimate(again, [], judges=["k", "j"]).study
    assert (study["judge"], study["design"]["judge"], study["design"]["seed"]) == ("k", "j", 5)


@pytest.mark.parametrize(
    ("name", "judge", "reading", "flags"),
    [
        ("pandalm", "gpt35", {}, ["--task", "pairwise"]),
        ("llm-rubric", "gpt35", {"scale": "1..4"}, ["--scale", "1..4"]),
        ("devai", "aaaj", {}, ["--task", "pass-fail"]),
    ],
)
def test_a_frame_of_any_task_gives_the_sample_and_figures_of_its_study(
    cli, data_dir, tmp_path, name, judge, reading, flags
):
    items, labels = (
        pd.read_csv(data_dir / name / file, dtype=str, keep_default_na=False)
        for file in ("items.csv", "labels.csv")
    )
    cli("import", tmp_path, data_dir / name / "items.csv", "--verdicts", judge, *flags)
    cli("sample", tmp_path, "--n", 60, "--seed", 3)
    cli("annotate", "import", tmp_path, data_dir / name / "labels.csv")
    drawn = pd.read_csv(io.StringIO(cli("export", tmp_path, "sample").stdout))["id"]

    sampled = labelaudit.sample(items, 60, judge=judge, seed=3, **reading)
    assert sampled.dropna(subset="arm").sort_values("position")["id"].unique().tolist() == [*drawn]
    keys = [key for key in ("id", "unit_id") if key in labels]
    votes = labels[labels["id"].isin(drawn)].pivot(index=keys, columns="annotator", values="label")
    ours = labelaudit.estimate(sampled.join(votes, on=keys), list(votes), judges=judge, **reading)
    found, expected = (x["population"]["estimate"] for x in (ours, labelaudit.tables(tmp_path)))
    assert found.tolist() == pytest.approx(expected.tolist(), nan_ok=True)
    assert found.notna().any()


@pytest.fixture
def claims():
    """Forty answers of three units. Every fourth answer has one that fails."""
    rows = pd.DataFrame({"id": [f"a{k // 3}" for k in range(120)], "unit_id": [*"xyz"] * 40})
    words = ["pass" if k % 12 else "fail" for k in range(120)]
    return rows.assign(answer=rows["id"], unit="A claim", h=words, j=words)


@pytest.mark.parametrize(
    ("names", "columns", "index"),
    [
        ({"id": "answer_id"}, {}, None),
        ({"id": "run"}, {"id": "run"}, None),
        ({"unit_id": "step"}, {"unit_id": "step"}, None),
        ({"unit_id": "Unit ID"}, {}, None),
        ({}, {}, "id"),
        ({}, {}, ["id", "unit_id"]),
    ],
)
def test_units_stay_with_their_answer_whatever_the_columns_are_called(
    claims, names, columns, index
):
    claims = claims.sample(frac=1, random_state=0)
    rows = claims.rename(columns=names)
    rows = rows.set_index(index) if index else rows
    tables = labelaudit.estimate(rows, "h", judges="j", columns=columns)
    found = tables["population"].query("group == 'all' and level == 'answer'").iloc[0]
    assert (found["estimate"], found["answers"]) == (0.25, 40)

    sampled = labelaudit.sample(rows, 20, judge="j", columns=columns)
    picked = sampled["position"].notna().to_numpy()
    assert claims[picked].groupby("id").size().tolist() == [3] * 20
    sampled["h"] = sampled["h"].where(picked)
    tables = labelaudit.estimate(sampled[::-1], "h", judges="j", columns=columns)
    found = tables["population"].query("group == 'all' and level == 'answer'").iloc[0]
    assert (found["estimate"], found["labels"]) == (pytest.approx(0.25), 20)


@pytest.mark.parametrize("rouge", [False, True])
@pytest.mark.parametrize("name", ["id", "qid", "query", "index"])
def test_questions_are_clusters_whatever_their_column_is_called(name, rouge):
    good, bad = ("correct", "incorrect") if rouge else ("pass", "fail")
    rows = pd.DataFrame({"question_id": [f"q{k // 10}" for k in range(120)]})
    rows["h"] = [good if k // 10 % 3 else bad for k in range(120)]
    rows = rows.assign(rouge=good) if rouge else rows.assign(answer=range(120))
    rows = rows.set_index("question_id") if name == "index" else rows
    columns = {"question_id": "id"} if name == "id" else {}
    tables = labelaudit.estimate(rows.rename(columns={"question_id": name}), "h", columns=columns)
    # Wilson's interval is [0.14, 0.61] for 4 of 12 questions, and [0.26, 0.42] for 40 of 120.
    assert tables["population"].loc[0, ["low", "high"]].tolist() == pytest.approx(
        [0.14, 0.61], abs=0.05
    )


def test_a_column_of_rouge_stands_beside_the_texts_and_other_columns():
    rows = pd.DataFrame({"query": range(40), "gold": "Paris", "prediction": "Paris"})
    rows = rows.assign(rouge=["correct", "incorrect"] * 20, topic=[*"aabb"] * 10)
    sampled = labelaudit.sample(rows, 20, groups=["topic"], by="topic")
    assert sampled["cell"].tolist() == ["rouge-passes", "rouge-flags"] * 20
    assert sampled.groupby("topic")["weight"].sum().tolist() == pytest.approx([20, 20])


def test_a_row_for_each_annotator_is_not_an_answer_each():
    rows = pd.DataFrame({"id": range(20), "answer": "Text", "h": ["pass", "fail"] * 10})
    long = pd.concat([rows.assign(annotator=name) for name in "xyz"])
    found = labelaudit.estimate(long, "h")["population"].iloc[0]
    assert (found["estimate"], found["answers"]) == (0.5, 20)


def test_the_first_judge_named_is_the_primary_one_on_units_too(claims):
    sampled = labelaudit.sample(claims.assign(k="pass"), 20, judge="j")
    [conclusion] = labelaudit.estimate(sampled, "h", judges=["k", "j"]).conclusions
    assert conclusion["labeler"] == "k"


def test_a_list_of_dicts_serves_as_a_frame(claims):
    records = claims.to_dict("records")
    sampled = labelaudit.sample(records, 20, judge="j")
    pd.testing.assert_frame_equal(sampled, labelaudit.sample(claims, 20, judge="j"))
    assert labelaudit.estimate(records, "h")["population"]["estimate"][0] == pytest.approx(1 / 12)
    for other in ("answers.csv", None, [], [1, 2]):
        with pytest.raises(labelaudit.UserError, match="a DataFrame or a list of dicts"):
            labelaudit.estimate(other, "h")
    with pytest.raises(labelaudit.UserError, match="a list of dicts or a file's path"):
        labelaudit.check(None)


def test_the_size_of_a_sample_is_a_whole_number(claims):
    assert labelaudit.sample(claims, 20.0, judge="j")["position"].max() == 19
    for n in ("20", 20.5, None):
        with pytest.raises(labelaudit.UserError, match="whole numbers"):
            labelaudit.sample(claims, n, judge="j")


@pytest.mark.parametrize("reading", [{"dtype": str}, {"keep_default_na": False}])
def test_a_saved_sample_gives_its_figures_and_may_lose_no_unit(reading):
    rows = pd.DataFrame({"id": [k // 3 for k in range(120)], "unit_id": [1, 2, 3] * 40})
    said = ["fail" if k % 5 == 0 else "pass" for k in range(120)]
    rows = rows.assign(answer=rows["id"], unit="Claim", j=said, h=said[::-1])
    drawn = labelaudit.sample(rows, 20, judge="j")
    drawn["h"] = drawn["h"].where(drawn["position"].notna())
    saved = pd.read_csv(io.StringIO(drawn.to_csv(index=False)), **reading)
    found = (labelaudit.estimate(x, "h", judges="j")["population"] for x in (saved, drawn))
    pd.testing.assert_frame_equal(*found)
    with pytest.raises(labelaudit.UserError, match="every row"):
        labelaudit.estimate(drawn.drop(index=4), "h", judges="j")
