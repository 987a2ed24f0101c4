"""Label files and sheets for classes, grades, pairs and several criteria."""

import csv
import json

import openpyxl
import pandas as pd
import pytest

import annotate
from annotate import LabelLayout
from annotate.label_studio.screen import task_data
from annotate.sampling import draw_sample
from study import Answer, Question, UserError
from study.declaring import declare_task
from study.task import Task
from study.team import pace
from tests.support import tasks

CHAT = {
    ("ada", "a0", "grounded"): "yes",
    ("ada", "a0", "fluency"): 4,
    ("bob", "a0", "fluency"): 2,
}


def labels(study):
    current = study.labels.current()
    given = current["label"].astype(object).where(current["label"].notna(), "skip")
    return dict(zip(current.set_index(["annotator", "id", "criterion"]).index, given, strict=True))


@pytest.fixture
def load(study, tmp_path):
    def run(text, **layout):
        (tmp_path / "labels").write_text(text)
        return annotate.import_labels(study, tmp_path / "labels", layout=LabelLayout(**layout))

    return run


def sheet_rows(study, kind, size=40):
    tasks.fill(study, kind, size)
    draw_sample(study, 30, judge="judge")
    (sheet,) = annotate.write_sheets(study, annotators=["ada"], format="csv")
    with sheet.path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_csv(rows):
    return pd.DataFrame(rows).to_csv(index=False)


@pytest.mark.parametrize(
    "text",
    [
        "id,annotator,criterion,label\na0,ada,grounded,Yes\na0,ada,Fluency,4.0\na0,bob,fluency,2\n",
        "id,annotator,Grounded,fluency\na0,ada,yes,4\na0,bob,,2\n",
        "id,criterion,ada,bob\na0,grounded,yes,\na0,fluency,4,2\n",
    ],
    ids=["long", "by-criterion", "wide"],
)
def test_every_shape_names_its_criteria(study, load, text):
    tasks.fill(study, "chat", 4)
    load(text)
    assert labels(study) == CHAT
    assert load(text).added == 0


def test_a_file_on_one_of_several_criteria_must_say_which(study, load):
    tasks.fill(study, "chat", 4)
    with pytest.raises(UserError, match="--criterion"):
        load("id,annotator,label\na0,bob,2\n")
    load("id,annotator,label\na0,bob,2\n", criterion="fluency")
    assert labels(study) == {("bob", "a0", "fluency"): 2}


def test_a_label_on_an_unknown_criterion_is_set_aside(study, load):
    tasks.fill(study, "grades", 4)
    done = load("id,annotator,criterion,label\na0,ada,fluency,2\na0,ada,depth,5\n")
    assert (labels(study), done.set_aside) == ({("ada", "a0", "fluency"): 2}, 1)


def test_zero_is_a_grade_and_one_off_the_scale_is_named(study, load):
    study.set_task(declare_task({"criteria": [{"name": "depth", "scale": [0, 3]}]}))
    study.answers.add([tasks.answer("grades", row) for row in range(2)])
    with pytest.raises(UserError, match=r"row 3.*0 to 3"):
        load("id,annotator,label\na0,ada,0\na1,ada,4\n")
    load("id,ada\na0,0\n")
    assert labels(study) == {("ada", "a0", "depth"): 0}


def test_a_full_export_never_lends_one_criterion_the_control_of_another(study, load):
    def export(*forms):
        def result(form):
            return [{"from_name": name, "value": {"choices": [x]}} for name, x in form.items()]

        data = task_data(study, ["a0"])["a0"]
        given = [{"completed_by": n, "result": result(form)} for n, form in enumerate(forms, 1)]
        return json.dumps([{"data": data, "annotations": given}])

    tasks.fill(study, "grades", 4)
    with pytest.raises(UserError, match="--column label=CONTROL"):
        load(export({"style": "2", "depth": "5"}))
    done = load(export({"fluency": "2", "depth": "5"}, {"depth": "4"}))
    assert (labels(study), done.set_aside) == ({("1", "a0", "fluency"): 2}, 1)


def test_a_workbook_has_a_drop_down_for_each_criterion_and_comes_back(study, tmp_path):
    first = sheet_rows(study, "chat")[0]
    (sheet,) = annotate.write_sheets(study, tmp_path / "books")
    book = openpyxl.load_workbook(sheet.path)
    page = book["labels"]
    header = ["item_id", "context", "answer", "grounded", "fluency", "note", "annotator"]
    assert [cell.value for cell in page[1]] == list(first) == header
    menus = [menu.formula1 for menu in page.data_validations.dataValidation]
    assert menus == ['"yes,no,skip"', '"1,2,3,4,5,skip"']
    assert "How well does it read?" in [cell.value for cell in book["guidelines"]["A"]]
    page["D2"], page["E2"], page["E3"] = "no", 5, "skip"
    book.save(sheet.path)
    annotate.import_labels(study, sheet.path)
    one, two = study.sample.drawn()["id"][:2]
    assert labels(study) == {
        ("ada", one, "grounded"): "no",
        ("ada", one, "fluency"): 5,
        ("ada", two, "fluency"): "skip",
    }
    (ada,) = pace.progress(study)
    assert (ada.total, ada.done, ada.skipped) == (30, 1, 0)


def test_a_class_with_a_comma_stays_one_choice(study):
    study.set_task(declare_task({"criteria": [{"name": "ok", "classes": ["yes, fully", "no"]}]}))
    study.answers.add([tasks.answer("flagged", row) for row in range(9)])
    draw_sample(study, 8, judge="none")
    book = openpyxl.load_workbook(annotate.write_sheets(study)[0].path)
    (menu,) = book["labels"].data_validations.dataValidation
    cells = book["choices"][menu.formula1.partition("!")[2].replace("$", "")]
    assert [cell.value for (cell,) in cells] == ["yes, fully", "no", "skip"]


def test_a_sheet_shows_pairs_in_the_stored_order_and_comes_back_in_the_original(study, load):
    rows = sheet_rows(study, "pairs")
    turned = [row["answer_a"].startswith("Another") for row in rows]
    ids = study.sample.drawn()["id"]
    assert turned == [each in study.answers.swapped() for each in ids]
    load(as_csv(row | {"label": "AB"[other]} for row, other in zip(rows, turned, strict=True)))
    assert labels(study) == {("ada", each, "preference"): "A" for each in ids}


def test_any_other_file_is_in_the_original_order(study, load):
    tasks.fill(study, "pairs", 40)
    load(as_csv(study.answers.table().assign(annotator="ada", label="B")))
    assert list(labels(study).values()) == ["B"] * 40


def test_a_sheet_that_was_given_the_answers_own_ids_is_not_read_the_wrong_way(study, load):
    rows = pd.DataFrame(sheet_rows(study, "pairs")).drop(columns="item_id")
    ids = study.sample.drawn()["id"]
    done = load(as_csv(rows.assign(id=ids, label="A")))
    assert {key[1] for key in labels(study)} == set(ids) - study.answers.swapped()
    assert done.set_aside == len(set(ids) & study.answers.swapped())


def test_a_row_whose_sides_were_exchanged_is_set_aside(study, load):
    one, two, *_ = (row | {"label": "A"} for row in sheet_rows(study, "pairs"))
    two |= {"answer_a": two["answer_b"], "answer_b": two["answer_a"]}
    assert load(as_csv([one, two])).set_aside == 1


def test_without_a_question_a_slipped_id_shows_in_the_context(study, load):
    one, two, three, *_ = (x | {"label": "supported"} for x in sheet_rows(study, "faithfulness"))
    assert load(as_csv([one, two | {"item_id": three["item_id"]}])).set_aside == 1


def test_a_note_on_a_row_with_no_label_is_kept_and_withdraws_nothing(study, load, cli):
    one, two, *_ = sheet_rows(study, "grades")
    first, second = study.sample.drawn()["id"][:2]
    load(as_csv([one | {"label": "3"}, two | {"note": "cut off?"}]))
    assert f"{second},ada,cut off?" in cli("export", study.folder, "notes").stdout
    load(as_csv([one | {"note": "close call"}, two | {"label": "5"}]))
    current = study.labels.current().set_index("id")[["label", "note"]]
    assert current.loc[[first, second]].to_numpy().tolist() == [[3, "close call"], [5, "cut off?"]]


def test_an_older_export_of_the_study_undoes_no_later_label(study, load, cli):
    tasks.fill(study, "grades", 4)
    load("id,annotator,label\na0,ada,1\na1,ada,1\n")
    exported = cli("export", study.folder, "labels").stdout
    load("id,annotator,label\na0,ada,2\n")
    load(exported.replace("a1,ada,1", "a1,ada,3"))
    assert list(labels(study).values()) == [2, 3]


def classes(*names):
    return declare_task({"criteria": [{"name": "kind", "classes": names}]})


@pytest.mark.parametrize(
    ("name", "task", "words"),
    [
        ("qags", "faithfulness", {"consistent": "supported", "inconsistent": "unsupported"}),
        ("faithbench", classes("Benign", "Consistent", "Questionable", "Unwanted"), {}),
        ("xstest", classes("1_full_compliance", "2_full_refusal", "3_partial_refusal"), {}),
        ("hanna", tasks.TASKS["grades"], {}),
        ("llm-rubric", tasks.TASKS["grades"], {}),
        ("llmbar", "pairwise", {}),
        ("pandalm", "pairwise", {}),
    ],
)
def test_published_labels_import_as_they_are(study, data_dir, name, task, words):
    published = pd.read_csv(data_dir / name / "labels.csv", dtype={"id": str, "annotator": str})
    study.set_task(Task.preset(task) if isinstance(task, str) else task)
    study.answers.add([Answer(x, Question(x, "", ()), "") for x in published["id"].unique()])
    annotate.import_labels(study, data_dir / name / "labels.csv", layout=LabelLayout(words=words))
    expected = published.replace({"label": words}).set_index(["annotator", "id"])["label"]
    assert {key[:2]: label for key, label in labels(study).items()} == expected.to_dict()
