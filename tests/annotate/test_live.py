"""A round that runs by itself, and the accidents that can befall it. The labels are simulated."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, nullcontext, suppress

import psutil
import pytest

import annotate
import labelaudit
from annotate import watching
from annotate.sampling import draw_sample
from annotate.server import environment, managed, process
from annotate.server.access import TURN
from annotate.server.client import Client
from study import Study, UserError
from study.pulls import is_live, waiting_notice
from study.team import pace
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page
from tests.support.dashboard import Dashboard
from tests.support.label_studio import Visitor, fill, labels_of, wait_until

KEYS = {"correct": "1", "incorrect": "2"}


@pytest.fixture
def live(served, start_watching, monkeypatch):
    """As `served`, with the live pull."""
    monkeypatch.setattr(watching, "start", start_watching)
    yield served
    with served.lock(TURN, wait=600):  # Not while it restarts the server.
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                if watching.__name__ in " ".join(child.cmdline()):
                    process.end(child)


def kill_server(study):
    running = process.find(managed.data_folder(study))
    running.kill()
    wait_until(lambda: process.find(managed.data_folder(study)) != running)


def back_up(data, copy):
    name = environment.DATABASE
    shutil.copytree(data, copy, ignore=shutil.ignore_patterns(f"{name}*"))
    with closing(sqlite3.connect(data / name)) as database:
        database.execute("VACUUM INTO ?", [str(copy / name)])


def test_three_people_finish_a_ties_round_with_no_command_despite_a_kill(live, cli):
    def opinion(name, number):
        return "incorrect" if (name, number % 2) in {("ada", 1), ("bob", 0)} else "correct"

    def label_one(name):
        """Label what the page shows, if it shows an answer that is new to this person."""
        shown = screens[name].answer_shown()
        if shown and (key := (name, ids[int(shown[1])])) not in acknowledged:
            screens[name].sees_answer(" ".join(shown))
            screens[name].submit(KEYS[label := opinion(name, int(shown[1]))])
            acknowledged[key] = label
            if len(acknowledged) == 5:
                kill_server(live)
                wait_until(lambda: waiting_notice(live))

    fill(live, count=8, sample=0)
    draw_sample(live, 8, votes="ties")
    ids, acknowledged = live.answers.ids(), {}
    logins = annotate.up(live, ["ada", "bob", "cy"])
    assert sum(login.outstanding for login in logins) == 16
    with browser_page() as page:
        browser = page.context.browser
        screens = {login.name: AtScreen(browser.new_page(), login) for login in logins}

        def is_over():
            for name in screens:
                label_one(name)
            return labels_of(live) == acknowledged and not any(
                row.left for row in pace.progress(live)
            )

        wait_until(is_over, seconds=600)
        for each in screens.values():
            each.sees("You have finished")
    assert "live" in cli("status", live.folder).stdout
    assert annotate.down(live) == annotate.Pulled(new=len(acknowledged))

    assert live.labels.count() == len(acknowledged) > 16
    history = live.labels.history().groupby("id")["label"].agg(list)
    for number, votes in enumerate(history[ids]):
        assert len(votes) == (2 if votes[0] == votes[1] else 3)
        everyone = Counter(opinion(name, number) for name in screens)
        assert Counter(votes).most_common(1)[0][0] == everyone.most_common(1)[0][0]
    wait_until(lambda: not is_live(live))
    assert waiting_notice(live) is None


def test_the_live_pull_exports_only_the_tasks_that_changed(served, monkeypatch):
    def export(*asked):
        exported.append(real(*asked))
        return exported[-1]

    ids, exported, real = fill(served), [], Client.export
    ada, watcher = Visitor.of(annotate.up(served, ["ada"])[0]), watching.Watcher(nullcontext)
    tasks = ada.tasks()
    first, _ = (ada.label(task, "correct") for task in tasks[:2])
    watcher.step(served)
    monkeypatch.setattr(Client, "export", export)
    ada.edit(first, "refuse")
    ada.label(tasks[2], "incorrect")
    watcher.step(served)
    assert [{task["id"] for task in each} for each in exported] == [
        {tasks[0]["id"], tasks[2]["id"]}
    ]
    assert [labels_of(served)["ada", x] for x in ids[:3]] == ["refuse", "correct", "incorrect"]
    ada.unsealed(served).call("DELETE", f"annotations/{first}/")
    watcher.step(served)
    assert labels_of(served).keys() == {("ada", each) for each in ids[1:3]}


def test_a_renamed_study_keeps_its_server_and_its_live_pull(live):
    fill(live)
    logins = annotate.up(live, ["ada"])
    ada, before = Visitor.of(logins[0]), process.find(managed.data_folder(live))
    ada.label(ada.tasks()[0], "correct")
    moved = live.folder.rename(live.folder.with_name("renamed"))
    try:
        with Study.open(moved) as study:
            ada.label(ada.tasks()[1], "refuse")
            wait_until(lambda: sorted(labels_of(study).values()) == ["correct", "refuse"])
            assert annotate.up(study)[0].link == logins[0].link
            assert process.find(managed.data_folder(study)) == before
        assert not live.folder.exists()
    finally:
        moved.rename(live.folder)


def test_after_a_crash_labels_are_said_to_wait_and_down_fetches_them(served, cli, tmp_path):
    ids, data = fill(served), managed.data_folder(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    ada.label(ada.tasks()[0], "refuse")
    kill_server(served)
    for command in (["status"], ["report"], ["annotate", "status"]):
        assert "Labels may be waiting" in cli(*command, served.folder).output
    assert "Labels may be waiting" in Dashboard(served.folder).text
    assert json.loads(cli("status", served.folder, "--format", "json").stdout)["study"]["waiting"]

    shutil.move(data, tmp_path / "elsewhere")
    with pytest.raises(UserError, match="Put the folder back"):
        annotate.up(served)
    assert "never pulled" in cli("annotate", "down", served.folder).stderr
    assert not data.exists()
    shutil.move(tmp_path / "elsewhere", data)

    assert "Pulled 1 new" in cli("annotate", "down", served.folder).stdout
    assert labels_of(served) == {("ada", ids[0]): "refuse"}
    assert not annotate.has_server(served)
    assert "waiting" not in cli("status", served.folder).output


def test_an_older_copy_of_the_servers_folder_changes_nothing(served, tmp_path):
    ids, data = fill(served), managed.data_folder(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    tasks = ada.tasks()
    edited = ada.label(tasks[0], "correct")
    ada.label(tasks[1], was_cancelled=True)
    back_up(data, tmp_path / "older")
    ada.edit(edited, "refuse")
    for task in tasks[1:4]:
        ada.label(task, "incorrect")
    (login,) = annotate.reset_password(served, "ada")
    annotate.down(served)
    record = served.labels.history()
    shutil.rmtree(data)
    shutil.move(tmp_path / "older", data)

    assert annotate.up(served)[0].password == login.password
    assert annotate.pull(served) == annotate.Pulled()
    assert served.labels.history().equals(record)
    ada = Visitor.of(login)
    unlabelled = [task for task in ada.tasks() if not task["annotations"]]
    assert unlabelled == [task for task in ada.tasks() if task["id"] >= tasks[4]["id"]]
    ada.label(unlabelled[0], "correct")  # It takes the number of an annotation that was lost.
    assert annotate.pull(served) == annotate.Pulled(new=1)
    given = [labels_of(served)["ada", each] for each in ids[:5]]
    assert given == ["refuse", "incorrect", "incorrect", "incorrect", "correct"]


def test_a_round_ends_by_itself_and_keeps_the_label_that_is_submitted_just_then(
    live, cli, tmp_path
):
    fill(live, count=64, sample=0)
    cli("sample", live.folder, "--n", 64, "--judge", "none", "--until", "rate<=0.9")
    ids = live.sample.drawn()["id"].tolist()
    (login,) = labelaudit.annotate.up(live, ["ada"])
    earlier = Visitor.of(login).unsealed(live)
    for task in earlier.tasks()[:7]:
        earlier.label(task, "correct")
    with browser_page(1100, 620) as page:
        ada = AtScreen(page, login)
        ada.sees("7 of 64 labelled")
        ada.sees_answer(live.answers.get(ids)[ids[7]].text)
        with live.lock(TURN, wait=600):  # The next answer is open before the look is taken.
            ada.submit("1")
            ada.sees_answer(live.answers.get(ids)[ids[8]].text)
        ada.sees("The round has ended")
        page.screenshot(path=tmp_path / "ended.png")
        ada.submit("2")
        ada.sees("You have finished")
        ada.sees("9 labelled")
        page.screenshot(path=tmp_path / "finished.png")
        wait_until(lambda: labels_of(live).get(("ada", ids[8])) == "incorrect")
        assert [(x.labels, x.outcome) for x in live.sample.design().until.looks] == [(8, "passes")]
        cli("report", live.folder, "--require", "rate<=0.9")
        cli("sample", live.folder, "--reopen")
        ada.sees("9 of 64 labelled")
        ada.sees_answer(live.answers.get(ids)[ids[9]].text)
