"""Label files as Argilla, MTurk and Label Studio's further controls write them."""

import json

import pandas as pd
import pytest

import annotate
from annotate import LabelLayout
from study import Answer, Question, UserError
from study.declaring import declare_task
from study.task import Task
from tests.support.label_studio import labels_of

GRADES = declare_task({"criteria": [{"name": "grade", "scale": [1, 5]}]})
RESPONSES = {
    "i1": [(4, "u1", "submitted"), (1, "u2", "discarded")],
    "i2": [(2, "u1", "submitted"), (3, "u2", "submitted"), (5, "u3", "draft")],
    "i3": [],
}
SUBMITTED = {("u1", "i1"): 4, ("u1", "i2"): 2, ("u2", "i2"): 3}
BATCH = "HITId,AssignmentId,WorkerId,AssignmentStatus,Input.id,Answer.grade,Reject\n"
MTURK = LabelLayout(columns={"id": "Input.id", "annotator": "WorkerId", "label": "Answer.grade"})


def filled(study, task=GRADES):
    study.set_task(task)
    sides = {"answer_a": "Bus.", "answer_b": "Tram."} if task.paired else {}
    study.answers.add([Answer(x, Question(x, "", ()), "Bus.", fields=sides) for x in RESPONSES])
    return study


def flattened(id_, given):
    columns = ("quality.responses", "quality.responses.users", "quality.responses.status")
    lists = {name: [each[at] for each in given] or None for at, name in enumerate(columns)}
    return {"id": id_, "status": "completed", "answer": "Bus.", "quality.suggestion": 5} | lists


def of_argilla_1(id_, given):
    keys = ("value", "user_id", "status")
    return {"external_id": id_, "quality": [dict(zip(keys, x, strict=True)) for x in given]}


@pytest.mark.parametrize("shape", [flattened, of_argilla_1])
@pytest.mark.parametrize("form", ["json", "csv", "parquet"])
def test_only_argillas_submitted_responses_count(study, tmp_path, shape, form):
    frame = pd.DataFrame([shape(*each) for each in RESPONSES.items()])
    how = {"orient": "records", "lines": True} if form == "json" else {"index": False}
    getattr(frame, f"to_{form}")(path := tmp_path / f"records.{form}", **how)
    assert annotate.import_labels(filled(study), path).set_aside == 2
    assert labels_of(study) == SUBMITTED


def test_argillas_nested_export_is_read_by_question_and_warns_that_it_has_no_status(
    study, tmp_path, caplog
):
    said = {"quality": 4, "style": 2, "comment": "close"}
    responses = {name: [{"value": value, "user_id": "u1"}] for name, value in said.items()}
    records = [{"id": x, "fields": {"answer": "Bus."}, "responses": responses} for x in RESPONSES]
    (path := tmp_path / "records.json").write_text(json.dumps(records))
    with pytest.raises(UserError, match="--column label="):
        annotate.import_labels(filled(study), path)
    annotate.import_labels(study, path, layout=LabelLayout(columns={"label": "style"}))
    assert study.labels.current()[["label", "note"]].to_numpy().tolist() == [[2, "close"]] * 3
    assert "discarded" in caplog.text


@pytest.mark.parametrize("rejection", ["Rejected,i1,1,", "Submitted,i1,1,too fast"])
def test_rejected_work_is_set_aside_even_if_it_was_imported_before(study, tmp_path, rejection):
    path, approved = tmp_path / "batch.csv", BATCH + "h1,s1,W1,Approved,i1,4,\n"
    path.write_text(approved + "h1,s2,W2,Submitted,i1,1,\n")
    annotate.import_labels(filled(study), path, layout=MTURK)
    assert labels_of(study) == {("W1", "i1"): 4, ("W2", "i1"): 1}
    path.write_text(approved + f"h1,s2,W2,{rejection}\nh2,s3,W3,Rejected,i2,1,\n")
    assert annotate.import_labels(study, path, layout=MTURK).set_aside == 2
    assert labels_of(study) == {("W1", "i1"): 4}
    assert annotate.import_labels(study, path, layout=MTURK).added == 0


@pytest.mark.parametrize("form", ["JSON", "JSON_MIN"])
@pytest.mark.parametrize(
    ("task", "key", "given", "expected"),
    [
        (Task.preset("pairwise"), "selected", ["left", "right"], ["A", "B"]),
        (GRADES, "number", [4, 2.0], [4, 2]),
        (GRADES, "rating", [4, 2], [4, 2]),
    ],
)
def test_label_studios_other_controls_are_read(study, tmp_path, form, task, key, given, expected):
    def exported(id_, value):
        if form == "JSON_MIN":
            return {"item_id": id_, "label": [{key: value}], "annotator": 7, "annotation_id": 1}
        result = [{"from_name": "vote", "to_name": "text", "value": {key: value}}]
        return {"data": {"item_id": id_}, "annotations": [{"completed_by": 7, "result": result}]}

    (path := tmp_path / "export.json").write_text(json.dumps([*map(exported, RESPONSES, given)]))
    layout = LabelLayout(words={"left": "A", "right": "B"} if task.paired else {})
    annotate.import_labels(filled(study, task), path, layout=layout)
    assert study.labels.current()["label"].tolist() == expected


@pytest.mark.parametrize(
    "values",
    [
        "[4 2 3]",
        "[4. 2. 3.]",
        "[np.int64(4), np.int64(2), np.int64(3)]",
        "[['4'], ['2'], ['3']]",
        "[array(['4'], dtype=object) array(['2'], dtype='<U1')\n array([3])]",
    ],
)
def test_argillas_lists_as_numpy_spells_them(study, tmp_path, values):
    annotate.import_labels(filled(study), spelt_out(tmp_path, values))
    assert labels_of(study) == {("u1", "i1"): 4, ("u3", "i1"): 3}


@pytest.mark.parametrize("values", ["[None 2 3]", "[nan  2.  3.]", "[[], ['2'], ['3']]"])
def test_a_blank_response_keeps_its_place(study, tmp_path, values):
    path = spelt_out(tmp_path, values)
    annotate.import_labels(filled(study), path)
    assert labels_of(study) == {("u3", "i1"): 3}


@pytest.mark.parametrize(
    ("values", "cause"),
    [("[4 2]", "one response for each user"), ("[['4', '2'], ['3'], []]", "several labels")],
)
def test_a_response_never_goes_to_another_user(study, tmp_path, values, cause):
    with pytest.raises(UserError, match=cause):
        annotate.import_labels(filled(study), spelt_out(tmp_path, values))


def spelt_out(folder, values):
    record = {"id": "i1", "grade.responses": values, "grade.responses.users": "['u1' 'u2'\n 'u3']"}
    record["grade.responses.status"] = "['submitted' 'discarded' 'submitted']"
    pd.DataFrame([record]).to_csv(folder / "records.csv", index=False)
    return folder / "records.csv"


@pytest.mark.parametrize("path", ["Answer.taskAnswers.0.q.1", "Answer.taskAnswers[0].q.1"])
@pytest.mark.parametrize(
    "given", [(4, "{}"), ({"3": False, "4": True}, {"3": False, "4": False})], ids=["text", "radio"]
)
def test_a_crowd_forms_answers_are_in_a_column_with_a_dot_in_its_name(study, tmp_path, path, given):
    rows = [
        {"WorkerId": "W1", "Input.id": id_, "Answer.taskAnswers": json.dumps([{"q.1": each}])}
        for id_, each in zip(RESPONSES, given, strict=False)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "batch.csv", index=False)
    layout = LabelLayout(columns={**MTURK.columns, "label": path})
    annotate.import_labels(filled(study), tmp_path / "batch.csv", layout=layout)
    assert labels_of(study) == {("W1", "i1"): 4}
