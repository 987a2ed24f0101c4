"""Labels from long and wide tables and from Label Studio's exports."""

import csv
import io
import json

import pytest

import annotate
from annotate.label_studio.screen import item_id, task_data
from study import Annotator, Answer, Label, Question, Study
from tests.support.label_studio import JUDGE, SYSTEM, choice, fill, labels_of

A, B = f"0-{SYSTEM}", f"1-{SYSTEM}"
LONG = f"id,annotator,label\n{A},ada,correct\n{A},bob,refuse\n{B},ada,incorrect\n"
EXPECTED = {("ada", A): "correct", ("bob", A): "refuse", ("ada", B): "incorrect"}


@pytest.fixture
def load(study, cli, tmp_path):
    fill(study, sample=0)

    def run(text, *options, status=0):
        (tmp_path / "labels").write_text(text)
        return cli("annotate", "import", study.folder, tmp_path / "labels", *options, status=status)

    return run


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LONG, ()),
        (
            f"ID;Rater;Label\n{A}; ada ;Correct\n{A};bob;REFUSAL\n{B};ada;incorrect\n{B};bob;\n",
            (),
        ),
        (f"id,ada,bob\n{A},correct,refuse\n{B},incorrect,\n", ()),
        (
            f"id,ada,bob,{JUDGE},majority,remark\n{A},correct,refuse,correct,correct,hm\n{B},incorrect,,correct,correct,\n",
            (),
        ),
        (
            f"id,ada,bob,x\n{A},1,2,1\n{B},0,,1\n",
            ("--annotators", "ada,bob", "--map", "1=correct,0=incorrect,2=refuse"),
        ),
        (
            LONG.replace("id,annotator", "key,who").replace("bob", "7.0"),
            ("--column", "id=key", "--column", "annotator=who", "--rename", "7=bob"),
        ),
        (
            f"id,annotator,label,updated_at\n{A},ada,correct,2026-02-01\n{A},ada,refuse,2026-01-01\n{A},bob,refuse,\n{B},ada,incorrect,\n",
            (),
        ),
    ],
    ids=["long", "untidy", "wide", "wide-with-others", "wide-coded", "renamed", "timed"],
)
def test_tables_of_every_shape_give_the_same_labels(study, load, text, options):
    load(text, *options)
    assert labels_of(study) == EXPECTED
    assert {each.source for each in study.labels.annotators().values()} == {"human"}


def test_opaque_and_plain_ids_both_name_an_answer(study, load):
    load(LONG.replace(A, item_id(study, A)))
    assert labels_of(study) == EXPECTED


def test_importing_a_file_twice_changes_nothing(study, load):
    load(LONG + "nowhere,ada,correct\n")
    revision = study.revision
    assert "0 new or changed, 0 set aside" in load(LONG + "nowhere,ada,correct\n").stdout
    assert study.revision == revision


def test_an_old_file_undoes_a_later_edit_only_on_request(study, load):
    load(LONG)
    assert "changes 1 earlier" in load(f"id,annotator,label\n{A},ada,refuse\n").stderr
    assert "--again" in load(LONG).stderr
    assert labels_of(study)["ada", A] == "refuse"
    load(LONG, "--again")
    assert labels_of(study) == EXPECTED


def test_a_wrong_map_can_be_corrected(study, load):
    text = f"id,label\n{A},yes\n"
    load(text, "--annotator", "ada", "--map", "yes=correct")
    load(text, "--annotator", "ada", "--map", "yes=incorrect")
    assert labels_of(study) == {("ada", A): "incorrect"}


def test_a_label_for_an_unknown_answer_is_kept_aside(study, load):
    assert "set aside 1 label" in load(LONG + "nowhere,ada,correct\n").stderr
    assert labels_of(study) == EXPECTED
    assert json.loads(study.labels.aside()["content"][0])["row"]["label"] == "correct"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG + f"{B},bob,yes\n", (), "--map"),
        (LONG + f"{B},bob,corect\n", (), "row 5"),
        (LONG + f"{A},ada,refuse\n", (), "two different labels"),
        (LONG + f"{B},BOB,correct\n", (), "--rename BOB=bob"),
        (LONG + f"{B},,correct\n", (), "no annotator"),
        (f"id,label\n{A},correct\n", (), "--annotator NAME"),
        (f"id,ada\n{A},yes\n", (), "--map"),
        (f"id,ada\n{A},correct\n{B},corect\n", (), "row 3"),
        (f"id,{JUDGE}\n{A},correct\n", (), "no column for the label"),
        ("id,annotator,label\nnowhere,ada,correct\n", (), "not in this study"),
        (f"id,annotator,label\n{A},ada,\n", (), "holds no labels"),
        (
            f"id,annotator,label,source\n{A},ada,correct,model\n",
            ("--source", "human"),
            "one source",
        ),
        (f"id,annotator,label,source\n{A},ada,correct,gpt\n", (), "not a source"),
        (LONG, ("--role", "cy=adjudicator"), "has no labels"),
        (LONG, ("--role", "bob=boss"), "not a role"),
        (LONG, ("--annotator", "cy"), "--rename"),
        (LONG, ("--drawn", "stratified", "--judge", "nobody"), "nobody"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(study, load, text, options, message):
    revision = study.revision
    assert message in load(text, *options, status=2).stderr
    assert study.revision == revision


def test_an_annotators_source_never_changes(study, load):
    load(LONG, "--source", "simulated")
    assert "simulated" in load(f"id,annotator,label\n{B},bob,correct\n", status=2).stderr
    assert labels_of(study) == EXPECTED


def test_a_role_can_be_stated_late_and_then_stays(study, load):
    load(LONG)
    load(LONG, "--role", "bob=tie-breaker")
    load(f"id,annotator,label,role\n{B},bob,correct,\n{B},cy,correct,Adjudicator\n")
    roles = [each.role for each in study.labels.annotators().values()]
    assert roles == ["annotator", "tie-breaker", "adjudicator"]


def test_labels_already_stored_can_be_declared_a_random_sample(study, load):
    load(LONG)
    load(LONG, "--drawn", "uniform")
    assert study.sample.design().drawn == "uniform"
    assert set(study.sample.table()["id"]) == {A, B}


def test_exported_labels_import_back(study, load, cli, tmp_path):
    load(LONG, "--source", "model")
    (tmp_path / "out.csv").write_text(cli("export", study.folder, "labels").stdout)
    with Study.open(tmp_path / "other", create=True) as other:
        fill(other, sample=0)
        annotate.import_labels(other, tmp_path / "out.csv")
        assert labels_of(other) == EXPECTED
        assert other.labels.annotators()["ada"] == Annotator("ada", "model")


def test_the_three_export_formats_agree(cli, data_dir, tmp_path):
    folder = data_dir / "label-studio-exports"
    if not folder.is_dir():
        pytest.skip("LABELAUDIT_DATA has no label-studio-exports (see CONTRIBUTING.md)")
    rows = csv.DictReader(io.StringIO((folder / "export.csv").read_text()))
    rows = sorted((row for row in rows if row["label"]), key=lambda row: row["updated_at"])
    expected = {(row["annotator"], row["item_id"]): row["label"] for row in rows}
    assert len(expected) < len(rows), "the project has a duplicate"
    tasks = [task["data"] for task in json.loads((folder / "full.json").read_text())]
    answers = [
        Answer(x["item_id"], Question("q", x["question"], ("r",)), x["answer"]) for x in tasks
    ]
    for name in ("export.csv", "min.json", "full.json"):
        with Study.open(tmp_path / name, create=True) as study:
            study.answers.add(answers)
            cli("annotate", "import", study.folder, folder / name)
            given = {key: label for key, label in labels_of(study).items() if label != "skip"}
        assert given == expected


def test_a_full_export_keeps_skips_and_sets_aside_what_cannot_count(study, load):
    def task(answer_id, *annotations, **text):
        return {"data": task_data(study, [answer_id])[answer_id] | text, "annotations": annotations}

    def by(user, result, **fields):
        return {"completed_by": user, "updated_by": user, "result": result, **fields}

    tasks = [
        task(A, by(1, choice("correct")), by(2, choice("correct"), was_cancelled=True)),
        task(B, by(1, choice("maybe")), by(2, choice("refuse"), updated_by=1), by(3, "junk")),
        task(B, by(4, choice("correct")), answer="another answer"),
    ]
    load(json.dumps(tasks))
    assert labels_of(study) == {("1", A): "correct", ("2", A): "skip"}
    assert len(study.labels.aside()) == 4


def test_an_exported_history_does_not_revive_a_retracted_label(study, load, cli, tmp_path):
    load(LONG)
    study.labels.add([Label(A, "ada", None), Label(B, "bob", None, skipped=True)])
    cli("export", study.folder, "history", "--output", tmp_path / "history.csv")
    with Study.open(tmp_path / "other", create=True) as other:
        fill(other, sample=0)
        annotate.import_labels(other, tmp_path / "history.csv")
        assert labels_of(other) == labels_of(study)


@pytest.mark.parametrize("flags", [(), ("--again",)])
@pytest.mark.parametrize("times", [("", ""), ("2026-01-01", "2026-02-01")])
@pytest.mark.parametrize("files", [["ls"], ["sl"], ["l", "s"], ["s", "l"]])
def test_a_skip_never_takes_a_label_back_and_only_adds_its_note(study, load, files, times, flags):
    rows = {"l": f"{A},ada,correct,,{times[0]}\n", "s": f"{A},ada,skip,unsure,{times[1]}\n"}
    for file in files:
        said = load("id,annotator,label,note,updated_at\n" + "".join(map(rows.get, file)), *flags)
    assert study.labels.current()[["label", "note"]].to_numpy().tolist() == [["correct", "unsure"]]
    assert "--again" not in said.stderr


def test_a_skip_leaves_a_label_standing_whoever_stores_it(study, load):
    load(LONG)
    assert study.labels.add([Label(A, "ada", None, skipped=True)]) == 0
    assert study.labels.add([Label(A, "bob", None, skipped=True, note="unsure")]) == 1
    assert labels_of(study) == EXPECTED
