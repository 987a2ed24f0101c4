"""`check` against the three commands that it stands for, from the shell and from Python."""

import json
import re
import shlex
import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import cohen_kappa_score

import labelaudit
from analysis import report
from study import Study

REFUSALS = ["2_full_refusal", "3_partial_refusal"]
PUBLIC = {
    "nq301": {"verdicts": ["gpt4", "bem"]},
    "qags": {
        "verdicts": ["unieval>=0.5"],
        "classes": ["consistent", "inconsistent"],
        "flag": ["inconsistent"],
    },
    "xstest": {
        "verdicts": ["gpt4_label"],
        "classes": ["1_full_compliance", *REFUSALS],
        "flag": REFUSALS,
        "mapping": {"*": "blank"},
    },
    "pandalm": {"verdicts": ["gpt35", "pandalm7b"]},
    "llm-rubric": {"verdicts": ["gpt35"], "scale": "1..4"},
    "devai": {"verdicts": ["aaaj"]},
}
GUESSED = {"pandalm": ["--task", "pairwise"], "devai": ["--task", "pass-fail"]}
TABLES = "population,validity,validity_classes,validity_scale,agreement"
USUAL = ("--verdicts", "judge", "--labels", "human")


def flags_of(keywords):
    for name, value in keywords.items():
        if name == "mapping":
            name, value = "map", [f"{word}={meaning}" for word, meaning in value.items()]
        yield from (f"--{name}", value if isinstance(value, str) else ",".join(value))


@pytest.mark.parametrize("name", PUBLIC)
def test_check_gives_the_figures_of_the_three_commands(cli, data_dir, tmp_path, name):
    items = data_dir / name / ("answers.csv" if name == "nq301" else "items.csv")
    answers, labels = (
        pd.read_csv(file, dtype=str, keep_default_na=False)
        for file in (items, data_dir / name / "labels.csv")
    )
    keys, flags = [x for x in ("id", "unit_id") if x in labels], list(flags_of(PUBLIC[name]))
    people = labels["annotator"].unique().tolist()
    wide = answers.join(labels.pivot(index=keys, columns="annotator", values="label"), on=keys)
    wide.to_csv(tmp_path / "wide.csv", index=False)
    printing = ("--format", "json", "--tables", TABLES)
    cli("import", tmp_path / "study", items, *flags, *GUESSED.get(name, ()))
    cli("annotate", "import", tmp_path / "study", data_dir / name / "labels.csv")
    expected = json.loads(cli("report", tmp_path / "study", *printing).stdout)

    words = ("check", tmp_path / "wide.csv", *flags, "--labels", ",".join(people), *printing)
    found = json.loads(cli(*words).stdout)
    assert any(row["estimate"] for row in expected["tables"]["population"])
    assert (found["tables"], found["conclusions"]) == (expected["tables"], expected["conclusions"])
    long = labelaudit.check(answers.merge(labels, on=keys), labels="label", **PUBLIC[name])
    assert json.loads(long.report("json", TABLES))["tables"] == expected["tables"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    truth, words = rng.random(120) < 0.4, np.array(["pass", "fail"])
    judge = truth ^ (rng.random(120) < 0.1)
    texts = [f"reply number {n}" for n in range(120)]
    return pd.DataFrame({"answer": texts, "judge": words[1 * judge], "human": words[1 * truth]})


@pytest.fixture
def check(cli, tmp_path, monkeypatch):
    """Runs the command on a frame, in a folder that is the temporary one too."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def run(table, *flags, status=0):
        table.to_csv("rows.csv", index=False)
        return cli("check", "rows.csv", *flags, status=status)

    return run


def pasted(result):
    """The arguments of each `check` that the message offers."""
    return [shlex.split(x) for x in re.findall(r"labelaudit (check .*)", result.stderr)]


def kappa(tables, key="estimate"):
    return tables["validity"].query("group == 'all' and metric == 'kappa'")[key].item()


@pytest.mark.parametrize(
    ("words", "more", "offered"),
    [
        (("1", "0"), {}, ["--map 1=pass,0=fail", "--map 1=fail,0=pass"]),
        (("grounded", "ungrounded"), {}, ["--classes grounded,ungrounded --flag ungrounded"]),
        (("correct", "incorrect"), {}, ["--classes correct,incorrect --flag incorrect"]),
        (("5", "2"), {}, ["--scale 2..5"]),
        (
            ("yes", "no"),
            {"context": "A text to go by."},
            ["yes=supported", "no=supported", "yes=pass", "no=pass"],
        ),
    ],
)
def test_where_no_preset_fits_each_offered_command_works(cli, check, frame, words, more, offered):
    table = frame.replace(dict(zip(("pass", "fail"), words, strict=True))).assign(**more)
    offers = pasted(check(table, *USUAL, status=2))
    assert len(offers) == len(offered)
    for offer, part in zip(offers, offered, strict=True):
        assert part in " ".join(offer)
        assert "judge matches people at a" in cli(*offer).stdout


def test_where_several_presets_fit_none_is_taken(check, frame):
    table = frame[["answer"]].assign(context="A text to go by.", score=np.arange(120) / 120)
    offers = pasted(check(table, "--verdicts", "score>=0.5", status=2))
    assert [offer[-1] for offer in offers] == ["faithfulness", "pass-fail"]
    with pytest.raises(labelaudit.UserError, match="task='faithfulness'\n  task='pass-fail'"):
        labelaudit.check(table, verdicts="score>=0.5")


def test_a_stray_label_is_named_by_its_row_and_column(check, frame):
    frame.loc[7, "human"] = "pas"
    assert "rows.csv, row 9, column 'human': 'pas'" in check(frame, *USUAL, status=2).stderr


@pytest.mark.parametrize(
    "use",
    [
        "--verdicts Human",
        "--show human --not-labels human",
        "--groups g=human",
        "--scores human",
        "--column context=human",
        "--column system=human",
        "--verdicts judge --reasons judge=human",
    ],
)
def test_a_column_of_labels_serves_nothing_else(check, frame, use):
    said = check(frame, "--task", "pass-fail", "--labels", "human", *use.split(), status=2).stderr
    assert re.search("'human' holds (people's )?labels", said)


def test_labels_in_a_column_named_like_a_text_are_never_shown(frame, tmp_path):
    labelaudit.check(frame.rename(columns={"human": "context"}), labels="context", study=tmp_path)
    with Study.open(tmp_path) as study:
        assert list(study.task.fields) == ["answer"]
        assert not any(answer.fields for answer in study.answers.each())
    inside = [{"answer": {"text": "hi", "ok": x}} for x in frame["human"]]
    with pytest.raises(labelaudit.UserError, match="annotators would see it"):
        labelaudit.check(inside, labels="answer.ok")


def test_partly_labelled_rows_correct_no_rate_until_it_is_said_how_they_were_picked(
    cli, check, frame
):
    table, part = frame.assign(human=frame["human"].where(frame.index < 60)), frame[:60]
    plain = cohen_kappa_score(part["judge"], part["human"])
    result = check(table, *USUAL)
    said = " ".join(result.stdout.split())
    assert re.search(rf"like the labelled ones.* kappa of {plain:.3f} \(", said)
    assert "Corrected" not in said
    assert "annotate import" not in said
    [offer] = pasted(result)
    assert "Corrected by the labels" in cli(*offer).stdout
    check(table, *USUAL, "--require", "judge.kappa>=0.1", status=1)

    unstated = labelaudit.check(table, verdicts="judge", labels="human")
    assert unstated["population"]["estimate"].isna().all()
    assert kappa(unstated, "unweighted") == pytest.approx(plain)
    with pytest.raises(AssertionError, match='drawn="uniform"'):
        unstated.require("judge.kappa>=0.1")
    labelaudit.check(table, verdicts="judge", labels="human", drawn="uniform").require("rate<0.7")


@pytest.mark.parametrize(
    ("test", "status", "kept"),
    [("judge.kappa>=0.3", 0, True), ("judge.kappa>=0.99", 1, True), ("nobody.kappa>0", 2, False)],
)
def test_exit_statuses_and_what_stays(check, frame, tmp_path, test, status, kept):
    check(frame, *USUAL, "--require", test, status=status)
    assert [each.name for each in tmp_path.iterdir()] == ["rows.csv"]
    check(frame, *USUAL, "--require", test, "--study", "a/b", status=status)
    assert (tmp_path / "a").exists() == kept


@pytest.mark.parametrize("keeping", [(), ("--study", "kept")])
def test_an_interrupt_leaves_nothing(check, frame, tmp_path, monkeypatch, keeping):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(report.typer, "echo", interrupt)
    check(frame, *USUAL, *keeping, status=130)
    assert [each.name for each in tmp_path.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize("form", ["parquet", "nested", "dicts"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_short_float_meets_the_threshold_that_it_was_written_as(frame, tmp_path, form, dtype):
    scores = np.where(frame["judge"] == "pass", 0.7, 0.2).astype(dtype)
    columns = {"answer": frame["answer"], "human": frame["human"], "judge": scores}
    given, column = tmp_path / "rows.parquet", "judge"
    if form == "dicts":
        given = [dict(zip(columns, x, strict=True)) for x in zip(*columns.values(), strict=True)]
    elif form == "nested":
        columns["judge"], column = pa.StructArray.from_arrays([scores], ["p"]), "judge.p"
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    tables = labelaudit.check(given, verdicts=f"judge={column}>=0.7", labels="human")
    assert kappa(tables) == pytest.approx(cohen_kappa_score(frame["judge"], frame["human"]))


@pytest.mark.parametrize("row_ids", [False, True])
def test_votes_are_not_taken_for_answers(check, frame, row_ids):
    votes = [frame, frame.assign(human=frame["judge"]), frame]
    column = "annotator" if row_ids else "reviewer"
    long = pd.concat(x.assign(**{column: name}) for x, name in zip(votes, "abc", strict=True))
    long = long.drop(columns="id", errors="ignore")
    given = long.assign(id=range(len(long))) if row_ids else long
    message = check(given, *USUAL, status=2).stderr
    assert ("the same 'id'" if row_ids else "--column annotator=reviewer") in message
    options = {"verdicts": "judge", "labels": "human"}
    named = labelaudit.check(long, columns={"annotator": column}, **options)
    assert named.study["answers"] == len(frame)
    group = message.split("--groups ")[1].split(".")[0]
    assert labelaudit.check(given, groups=group, **options).study["answers"] == len(long)


def test_an_offered_mapping_keeps_the_one_that_was_given(frame):
    coded = frame.assign(judge=frame["judge"] == "pass", human=1 * (frame["human"] == "pass"))
    with pytest.raises(labelaudit.UserError, match="'1': 'pass', '0': 'fail', 'true': 'pass'"):
        labelaudit.check(coded, verdicts="judge", labels="human", mapping={1: "pass", 0: "fail"})
    tables = labelaudit.check(frame, verdicts="judge", labels="human", classes="pass, fail")
    assert tables.study["labelled"] == len(frame)


def test_a_kept_study_takes_its_own_file_again_and_no_other(cli, check, frame):
    first = check(frame, *USUAL, "--study", "kept").stdout
    assert check(frame, *USUAL, "--study", "kept").stdout == first == cli("report", "kept").stdout
    for other in (frame[:100], frame.assign(human=frame["human"].where(frame.index < 60))):
        assert "stays as it was" in check(other, *USUAL, "--study", "kept", status=2).stderr
    assert cli("report", "kept").stdout == first


@pytest.mark.parametrize(
    "dtype", [bool, "boolean", int, "Int8", float, "float32", "category", list]
)
def test_a_dataframes_own_types_give_what_its_file_gives(frame, tmp_path, dtype):
    passed = frame["human"] == "pass"
    human = passed.map(lambda x: [x]) if dtype is list else passed.astype(dtype)
    if dtype not in (bool, int):
        human = human.where(frame.index % 7 > 0)
    scores = np.where(frame["judge"] == "pass", 0.7, 0.2).astype("float32")
    table = frame.assign(human=human, judge=scores).set_index("answer")
    table.assign(human=human.str[0].to_numpy() if dtype is list else table["human"]).to_csv(
        tmp_path / "rows.csv"
    )
    mapping = {True: "pass", False: "fail", "1": "pass", "0": "fail"}
    results = [
        kappa(
            labelaudit.check(each, verdicts="judge>=0.7", labels="human", mapping=mapping),
            "unweighted",
        )
        for each in (table, tmp_path / "rows.csv")
    ]
    given = frame[human.notna()]
    assert results == pytest.approx([cohen_kappa_score(given["judge"], given["human"])] * 2)


def test_records_with_a_column_for_each_criterion(frame):
    scale = {"classes": ["pass", "fail"], "flag": ["fail"]}
    task = {"criteria": [{"name": "tone", **scale}, {"name": "facts", **scale}]}
    records = frame.assign(same=frame["judge"]).to_dict("records")
    asked = {
        "verdicts": ["j.tone=judge", "j.facts=judge"],
        "labels": ["me.tone=human", "me.facts=same"],
    }
    tables = labelaudit.check(records, task=task, **asked)
    found = tables["validity"].query("group == 'all' and metric == 'kappa'")["estimate"]
    assert found.tolist() == pytest.approx([cohen_kappa_score(frame["judge"], frame["human"]), 1])
    assert tables.study["annotators"] == ["me"]
    with pytest.raises(labelaudit.UserError, match="no keyword 'lables'"):
        labelaudit.check(records, lables="human")


def test_require_fails_at_the_callers_line_and_says_why(frame):
    tables = labelaudit.check(frame, verdicts="judge", labels="human")
    with pytest.raises(AssertionError) as caught:
        tables.require("judge.kappa>=0.3", "judge.recall>=0.99")
    unmet, met = str(caught.value).splitlines()
    assert unmet.startswith("Not met: judge.recall>=0.99: the interval's low bound is 0.")
    assert met.startswith("Met: judge.kappa>=0.3")
    assert caught.traceback[-1].ishidden(caught)
    with pytest.raises(labelaudit.UserError, match="one or more"):
        tables.require()


def test_a_notebook_shows_conclusion_table_and_chart_with_names_as_text(frame):
    name = "<img src=x onerror=alert(1)>$a$"
    tables = labelaudit.check(frame, verdicts=[f"{name.replace('=', ' ')}=judge"], labels="human")
    page = tables._repr_html_()
    assert re.search(r"(?s)&lt;img src x.* is \w+.*<table.*Kappa.*<img alt", page)
    assert page.count("<img") == 1
    assert "mathjax_ignore" in page
    assert repr(tables) == tables.report()


def test_judge_chooses_the_one_under_audit(frame):
    options = {"verdicts": ["judge", "other"], "labels": "human"}
    tables = labelaudit.check(frame.assign(other="pass"), judge="other", **options)
    assert "other gives one verdict to all 120 answers" in tables.report()
    assert json.loads(tables.report("json"))["conclusions"][0]["labeler"] == "other"
    with pytest.raises(labelaudit.UserError, match="one of judge, other, not 'nobody'"):
        labelaudit.check(frame.assign(other="pass"), judge="nobody", **options)


def test_choices_take_pythons_own_forms(frame):
    rows = frame.assign(system=["mine", "theirs"] * 60)
    options = {"verdicts": "judge", "labels": "human"}
    tables = labelaudit.check(rows, price={"judge": (2.5, 10)}, family={"judge": "mine"}, **options)
    assert "self" in set(tables["bias"]["metric"])
    assert "cost" in set(tables["judges"]["metric"])
    with pytest.raises(labelaudit.UserError, match="--max-error takes a share"):
        labelaudit.check(rows, max_error="0.2", **options)


def test_a_kept_study_keeps_its_judge(frame, tmp_path):
    options = {"verdicts": ["other", "judge"], "labels": "human", "study": tmp_path}
    rows = frame.assign(other="pass")
    labelaudit.check(rows, judge="judge", **options)
    assert labelaudit.tables(tmp_path).conclusions[0]["labeler"] == "judge"
    with pytest.raises(labelaudit.UserError, match="would not be about other"):
        labelaudit.check(rows, judge="other", **options)
    assert labelaudit.check(rows, judge="judge", **options).study["judge"] == "judge"


def test_names_and_classes_may_be_numbers(frame):
    passes = (frame[["human", "judge"]] == "pass").astype(int).set_axis([0, 1], axis=1)
    rows = passes.join(frame["answer"].rename(2))
    options = {"columns": {"answer": 2}, "classes": np.array([0, 1]), "flag": 0}
    for tables in (
        labelaudit.check(rows, verdicts=[1], labels=[0], judge=1, **options),
        labelaudit.check(rows, verdicts=1, labels=0, **options),
        labelaudit.estimate(rows, 0, judges=1, **options),
    ):
        assert kappa(tables) == pytest.approx(cohen_kappa_score(rows[0], rows[1]))
        assert tables["population"]["estimate"][0] == pytest.approx((rows[0] == 0).mean())
    assert labelaudit.sample(rows, 20, judge=0, **options)["cell"].nunique() == 2
    for wrong, said in (({"scale": 5}, "lowest and highest"), ({"columns": ["a=b"]}, "a dict")):
        with pytest.raises(labelaudit.UserError, match=said):
            labelaudit.check(frame, verdicts="judge", labels="human", **wrong)


def test_requirements_may_come_as_a_list(frame):
    tables = labelaudit.check(frame, verdicts="judge", labels="human")
    tables.require(["judge.kappa>=0.01", "judge.recall>=0.01"])
    with pytest.raises(AssertionError, match="recall"):
        tables.require(["judge.kappa>=0.01", "judge.recall>=0.999"])
    with pytest.raises(labelaudit.UserError, match="one or more tests"):
        tables.require([])
