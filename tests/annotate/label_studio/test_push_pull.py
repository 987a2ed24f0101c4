"""Push and pull against a real server, with all that annotators can do to an unsealed one."""

import json

import pytest

import annotate
from annotate import Pulled
from annotate.label_studio import pushing
from annotate.sampling import draw_sample
from annotate.server.client import Client, ServerError
from study import Label
from study.pulls import LIVE_LOCK
from tests.support.label_studio import Visitor, fill, labels_of


@pytest.fixture
def ids(served):
    return fill(served)


@pytest.fixture
def ada(served, ids):
    return Visitor.of(annotate.up(served, ["ada"])[0]).unsealed(served)


@pytest.fixture
def stranger(served, server):
    return Visitor.of(server[2]).unsealed(served)


def questions(visitor):
    return [task["data"]["question"][0]["text"] for task in visitor.tasks()]


def asked(study, ids):
    answers = study.answers.get(ids)
    return [answers[each].question.text for each in ids]


def test_three_annotators_get_projects_of_their_own_in_one_order(served, ids):
    visitors = [Visitor.of(login) for login in annotate.up(served)]
    assert len({visitor.project for visitor in visitors}) == 3
    for visitor in visitors:
        assert questions(visitor) == asked(served, ids)


def test_with_one_vote_each_only_the_overlap_is_in_two_projects(served):
    fill(served, count=24, sample=0)
    draw_sample(served, 24, votes="one", overlap=0.25)
    ada, bob = ({*questions(Visitor.of(each))} for each in annotate.up(served, ["ada", "bob"]))
    sample = served.sample.drawn()
    assert ada & bob == {*asked(served, sample["id"][sample["overlap"]])} != set()
    assert (len(ada), len(ada | bob)) == (len(bob), 24)


def test_repeating_push_and_pull_changes_nothing(served, ada, ids):
    ada.label(ada.tasks()[0], "correct")
    assert annotate.pull(served) == Pulled(new=1)
    revision, tasks = served.revision, ada.tasks()
    with served.lock(LIVE_LOCK):  # Without the live pull, each pull records its time.
        assert annotate.push(served)[0].added == 0
        assert annotate.pull(served) == Pulled()
    assert (served.revision, ada.tasks()) == (revision, tasks)


def test_a_top_up_adds_only_the_new_answers(served, ada, ids, cli):
    ada.label(ada.tasks()[0], "correct")
    annotate.pull(served)
    cli("sample", served.folder, "--add", 3)
    assert annotate.push(served)[0].added == 3
    assert questions(ada) == asked(served, served.sample.table()["id"].tolist())


def test_a_push_whose_reply_was_lost_does_not_duplicate(served, ids, monkeypatch):
    real = Client.import_tasks

    def lose_reply(self, project, tasks):
        real(self, project, tasks)
        raise ServerError("timed out")

    with monkeypatch.context() as patch:
        patch.setattr(Client, "import_tasks", lose_reply)
        with pytest.raises(ServerError):
            annotate.up(served, ["ada"])
    assert questions(Visitor.of(annotate.push(served)[0])) == asked(served, ids)


def test_an_import_that_lands_during_the_next_push_is_waited_for(served, ids, monkeypatch):
    real, late = Client.import_tasks, []

    def time_out(self, project, tasks):
        late.append((project, tasks))
        raise ServerError("timed out")

    with monkeypatch.context() as patch:
        patch.setattr(Client, "import_tasks", time_out)
        with pytest.raises(ServerError):
            annotate.up(served, ["ada"])
    export = Client.export

    def export_then_land(self, *asked):
        tasks = export(self, *asked)
        if late:
            real(self, *late.pop())
        return tasks

    monkeypatch.setattr(Client, "export", export_then_land)
    monkeypatch.setattr(pushing, "SETTLE_SECONDS", 3600)
    (login,) = annotate.push(served)
    assert login.added == 0
    assert questions(Visitor.of(login)) == asked(served, ids)


def test_a_project_made_just_before_a_crash_is_found_again(served, ada):
    served.notes.remove("annotate.projects", "ada")
    assert Visitor.of(annotate.push(served)[0]).project == ada.project


def test_duplicate_tasks_are_removed_but_never_one_with_a_label(served, ada, ids):
    ada.call("POST", f"projects/{ada.project}/import", json=[t["data"] for t in ada.tasks()[:2]])
    ada.label(ada.tasks()[-1], "refuse")
    annotate.push(served)
    assert sorted(questions(ada)) == sorted(asked(served, ids))
    assert ada.tasks()[-1]["annotations"]
    assert labels_of(served) == {("ada", ids[1]): "refuse"}


def test_edits_and_retractions_become_history(served, ada, ids):
    annotation = ada.label(ada.tasks()[0], "correct")
    steps = [annotate.pull(served)]
    for value in ("incorrect", "correct"):
        ada.edit(annotation, value)
        steps.append(annotate.pull(served))
    ada.call("DELETE", f"annotations/{annotation}/")
    steps += [annotate.pull(served), annotate.pull(served)]
    assert steps == [Pulled(new=1), *[Pulled(edited=1)] * 2, Pulled(retracted=1), Pulled()]
    history = served.labels.history()["label"].fillna("none").tolist()
    assert history == ["correct", "incorrect", "correct", "none"]
    assert labels_of(served) == {}


def test_a_skip_is_no_label_even_with_a_choice(served, ada, ids):
    task = ada.tasks()[0]
    ada.label(task, "refuse", was_cancelled=True)
    assert annotate.pull(served) == Pulled(skipped=1)
    assert labels_of(served) == {("ada", ids[0]): "skip"}
    ada.label(task, "correct")
    assert annotate.pull(served) == Pulled(new=1)


@pytest.mark.parametrize("pulled_between", [False, True])
def test_a_skip_never_takes_a_label_back_until_that_is_deleted(served, ada, ids, pulled_between):
    task = ada.tasks()[0]
    label = ada.label(task, "correct")
    if pulled_between:
        annotate.pull(served)
    note = {"from_name": "note", "type": "textarea", "value": {"text": ["unsure"]}}
    ada.label(task, result=[note], was_cancelled=True)
    annotate.pull(served)
    assert served.labels.current()[["label", "note"]].to_numpy().tolist() == [["correct", "unsure"]]
    assert annotate.pull(served) == Pulled()
    ada.call("DELETE", f"annotations/{label}/")
    annotate.pull(served)
    assert labels_of(served) == {("ada", ids[0]): "skip"}
    assert annotate.pull(served) == Pulled()


def test_a_pulled_label_outlives_a_skip_that_is_written_over_it(served, ada, ids):
    annotation = ada.label(ada.tasks()[0], "correct")
    annotate.pull(served)
    ada.call("PATCH", f"annotations/{annotation}/", json={"was_cancelled": True})
    assert annotate.pull(served) == Pulled()
    assert labels_of(served) == {("ada", ids[0]): "correct"}


def test_a_label_on_the_server_counts_though_a_later_skip_stands_in_the_study(served, ada, ids):
    ada.label(ada.tasks()[0], "correct")
    annotate.pull(served)
    served.labels.add([Label(ids[0], "ada", None), Label(ids[0], "ada", None, skipped=True)])
    assert [annotate.pull(served), annotate.pull(served)] == [Pulled(new=1), Pulled()]
    assert labels_of(served) == {("ada", ids[0]): "correct"}


def test_the_latest_annotation_counts_until_it_is_deleted(served, ada, ids):
    task = ada.tasks()[0]
    ada.label(task, "correct")
    annotate.pull(served)
    second = ada.label(task, "incorrect")
    annotate.pull(served)
    assert labels_of(served) == {("ada", ids[0]): "incorrect"}
    ada.call("DELETE", f"annotations/{second}/")
    annotate.pull(served)
    assert labels_of(served) == {("ada", ids[0]): "correct"}
    assert annotate.pull(served) == Pulled()


def test_unusable_labels_are_set_aside_once_and_asked_again(served, ada, stranger, ids, cli):
    tasks = ada.tasks()
    ada.label(tasks[0], "maybe")
    ada.label(tasks[1])
    ada.label(tasks[2], "correct", "refuse")
    stranger.label(tasks[3], "correct")
    ada.call("PATCH", f"tasks/{tasks[4]['id']}/", json={"data": tasks[4]["data"] | {"answer": "x"}})
    ada.label(tasks[4], "correct")

    warnings = cli("annotate", "pull", served.folder).stderr
    for reason in ("3 labels with an unknown", "1 label made by another", "text was changed"):
        assert reason in warnings
    assert labels_of(served) == {}
    assert annotate.pull(served) == Pulled()

    annotate.push(served)
    assert sorted(t["data"]["answer"][0]["text"] for t in ada.tasks()) == sorted(
        t["data"]["answer"][0]["text"] for t in tasks
    )
    assert not any(task["annotations"] for task in ada.tasks())
    kept = map(json.loads, served.labels.aside()["content"])
    assert [each["id"] for each in kept] == ids[:5]


def test_a_pulled_label_survives_other_peoples_changes(served, ada, stranger, ids):
    tasks = ada.tasks()
    annotation = ada.label(tasks[0], "correct")
    ada.label(tasks[1], "refuse")
    annotate.pull(served)
    stranger.edit(annotation, "incorrect")
    ada.call("PATCH", f"tasks/{tasks[1]['id']}/", json={"data": tasks[1]["data"] | {"answer": "x"}})
    assert annotate.pull(served) == Pulled(set_aside=1)
    assert labels_of(served) == {("ada", ids[0]): "correct", ("ada", ids[1]): "refuse"}


def test_a_deleted_project_loses_no_pulled_label_and_push_restores_the_rest(served, ada, ids, cli):
    for task in ada.tasks()[:3]:
        ada.label(task, "incorrect")
    annotate.pull(served)
    ada.call("DELETE", f"projects/{ada.project}/")
    assert "annotate push" in cli("annotate", "pull", served.folder).stderr
    again = Visitor.of(annotate.push(served)[0])
    assert questions(again) == asked(served, ids[3:])
    assert annotate.pull(served) == Pulled()
    assert labels_of(served) == {("ada", each): "incorrect" for each in ids[:3]}


def test_a_deleted_task_withdraws_nothing(served, ada, ids):
    tasks = ada.tasks()
    ada.label(tasks[0], "correct")
    annotate.pull(served)
    for task in tasks[:2]:
        ada.call("DELETE", f"tasks/{task['id']}/")
    assert annotate.push(served)[0].added == 1
    assert labels_of(served) == {("ada", ids[0]): "correct"}


def test_push_brings_new_guidelines_to_a_project_with_labels(served, ada, tmp_path):
    ada.label(ada.tasks()[0], "correct")
    (tmp_path / "rules.md").write_text('Prices in $dollars & "euros" count <b>alike</b>.')
    annotate.push(served, guidelines=tmp_path / "rules.md")
    config = ada.call("GET", f"projects/{ada.project}/")["label_config"]
    assert "Prices in" in config
    assert "A synonym" not in config


@pytest.mark.parametrize("kind", ["JSON", "JSON_MIN", "CSV"])
def test_an_export_of_our_project_is_that_annotators_labels(served, ada, ids, kind, tmp_path):
    ada.label(ada.tasks()[0], "refuse")
    export = ada.http.get(f"/api/projects/{ada.project}/export", params={"exportType": kind})
    (tmp_path / "export").write_bytes(export.content)
    annotate.import_labels(served, tmp_path / "export")
    assert labels_of(served) == {("ada", ids[0]): "refuse"}
    assert annotate.pull(served) == Pulled()


def test_an_older_export_undoes_no_later_label_or_retraction(served, ada, ids, cli, tmp_path):
    edited, deleted = (ada.label(task, "correct") for task in ada.tasks()[:2])
    annotate.pull(served)
    for kind in ("JSON", "CSV"):
        export = ada.http.get(f"/api/projects/{ada.project}/export", params={"exportType": kind})
        (tmp_path / kind).write_bytes(export.content)
    ada.edit(edited, "incorrect")
    ada.call("DELETE", f"annotations/{deleted}/")
    annotate.pull(served)
    for kind in ("JSON", "CSV"):
        assert "--again" in cli("annotate", "import", served.folder, tmp_path / kind).stderr
        assert labels_of(served) == {("ada", ids[0]): "incorrect"}


def test_a_pull_repairs_an_export_of_an_edit_that_was_taken_back(served, ada, ids, tmp_path):
    annotation = ada.label(ada.tasks()[0], "correct")
    annotate.pull(served)
    ada.edit(annotation, "refuse")
    (tmp_path / "export").write_bytes(ada.http.get(f"/api/projects/{ada.project}/export").content)
    ada.edit(annotation, "correct")
    annotate.pull(served)
    annotate.import_labels(served, tmp_path / "export")
    annotate.pull(served)
    assert labels_of(served) == {("ada", ids[0]): "correct"}


@pytest.mark.parametrize("pulled_between", [False, True])
def test_a_note_left_with_a_skip_stays_and_is_shown(served, ada, ids, cli, pulled_between):
    task = ada.tasks()[0]
    note = {"from_name": "note", "type": "textarea", "value": {"text": ["cut off?\x1b[2J"]}}
    ada.label(task, result=[note], was_cancelled=True)
    if pulled_between:
        annotate.pull(served)
    ada.label(task, "refuse")
    assert f"ada on {ids[0]}: cut off? [2J" in cli("annotate", "status", served.folder).stdout
    assert "refuse,human,annotator,cut off?" in cli("export", served.folder, "labels").stdout


def test_status_pulls_and_shows_pace(served, ada, ids, cli):
    tasks = ada.tasks()
    for task, seconds in zip(tasks, (0.4, 0.5, 0.6, 0.7, 30), strict=False):
        ada.label(task, "correct", lead_time=seconds)
    ada.label(tasks[5], was_cancelled=True)
    line = cli("annotate", "status", served.folder).stdout.splitlines()[1]
    assert line.split() == ["ada", "5", "1", "2", "0.6", "1", "min", "implausibly", "fast"]
