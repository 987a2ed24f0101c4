"""`import --replace` and `annotate withdraw` while a round is under way on a real server."""

import pytest

import annotate
from pipeline.importing import ImportOptions, import_answers
from study import UserError
from tests.support.label_studio import Visitor, fill, labels_of


def test_labels_on_an_older_text_never_count_and_the_new_text_is_asked_again(served):
    ids = fill(served)
    rouge = {"method": "rouge", "stemmer": True, "strict": False, "threshold": 0.3}
    served.verdicts.set_settings("rouge", rouge)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    pulled, waiting, untouched, other = ada.tasks()[:4]
    ada.label(pulled, "correct")
    annotate.pull(served)
    ada.label(waiting, "refuse")
    ada.label(other, "incorrect")
    answers = served.answers.table()
    corrected = answers[answers["id"].isin(ids[:3])].assign(answer="Another text")
    import_answers(served, corrected, ImportOptions(replace=True))

    assert annotate.push(served)[0].added == 3
    assert labels_of(served) == {("ada", ids[3]): "incorrect"}
    assert "correct" in served.labels.history().query("id == @ids[0]")["label"].tolist()
    assert any("refuse" in content for content in served.labels.aside()["content"])
    tasks = {task["id"]: task for task in ada.tasks()}
    assert tasks.keys().isdisjoint(task["id"] for task in (pulled, waiting, untouched))

    for task in tasks.values():
        if task["data"]["answer"][0]["text"] == "Another text":
            ada.label(task, "incorrect")
    assert annotate.pull(served).new == 3
    assert labels_of(served) == {("ada", each): "incorrect" for each in ids[:4]}


def test_withdrawn_labels_stay_on_the_server_until_their_annotator_joins_again(served):
    ids = fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    first, second = ada.tasks()[:2]
    ada.label(first, "correct")
    annotate.pull(served)
    ada.label(second, "refuse")
    assert annotate.withdraw(served, "ada") == 2
    annotate.pull(served)
    assert labels_of(served) == {}
    annotate.add_annotator(served, "ada")
    assert labels_of(served) == {("ada", ids[0]): "correct", ("ada", ids[1]): "refuse"}


def test_a_project_whose_labels_were_moved_is_not_read_a_second_time(served):
    ids = fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    ada.label(ada.tasks()[0], "correct")
    annotate.withdraw(served, "ada", to="eve")
    with pytest.raises(UserError, match="moved to 'eve'"):
        annotate.add_annotator(served, "ada")
    annotate.pull(served)
    assert labels_of(served) == {("eve", ids[0]): "correct"}
