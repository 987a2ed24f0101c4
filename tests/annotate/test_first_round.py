"""docs/first-round.md as it is written, through a real Label Studio. The labels are simulated."""

import json
import re
import shlex
from pathlib import Path

import pytest

import annotate
import labelaudit
from tests.support.dashboard import Dashboard
from tests.support.label_studio import Visitor
from tests.support.scripted_endpoint import says, scripted_endpoint

PAGE = Path(__file__).parents[2] / "docs" / "first-round.md"
OF_A_TEAM = re.compile(r"(?i)\b(votes?|ties?|agree\w*|majority|adjudicat\w+)\b")
NOTE = "<b>guesses</b> at the date"


def trace(number):
    reply = f"Parcel {number} comes on Monday{', I guess' if number % 3 == 0 else ''}."
    turns = (("user", f"Where is parcel {number}?"), ("assistant", reply))
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


def label_the_queue(printed):
    """Log in as `annotate up` said, and label what waits. Returns the labels given."""
    person, given = Visitor(*re.findall(r"(?:link|email|password) +(\S+)", printed)), []
    for task in person.tasks():
        if not task["annotations"]:
            fails = "I guess" in json.dumps(task["data"])
            given.append("fail" if fails else "pass")
            result = [{"from_name": "label", "type": "choices", "value": {"choices": given[-1:]}}]
            result += [{"from_name": "note", "type": "textarea", "value": {"text": [NOTE]}}] * fails
            person.label(task, result=[each | {"to_name": "answer"} for each in result])
    return given


def test_one_person_gets_from_traces_to_an_audited_judge(served, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("traces.jsonl").write_text("".join(json.dumps(trace(n)) + "\n" for n in range(150)))
    Path("rubric.txt").write_text("An answer fails if it is unsure of a date.")
    smaller = {"first": served.folder, "100": 30}
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", PAGE.read_text())).splitlines()
    rounds, reports = [], []
    with scripted_endpoint(lambda x: says("fail" if "I guess" in str(x) else "pass")) as judge:
        monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
        for line in lines:
            words = [smaller.get(word, word) for word in shlex.split(line)[1:]]
            if words[0] == "dashboard":
                dashboard = Dashboard(served.folder)
                assert "agreement" not in dashboard.menu
                assert not OF_A_TEAM.findall(dashboard.text)
                notes = dashboard.open("notes").text
                assert notes.count(", I guess.") == rounds[0].count("fail")
                assert NOTE in notes
            elif words[:2] != ["annotate", "down"]:  # The other tests need the server.
                result = cli(*words)
                assert not OF_A_TEAM.findall(result.output), line
            if words[:2] == ["annotate", "up"]:
                rounds.append(label_the_queue(result.stdout))
                annotate.pull(served)
            elif words[0] == "report":
                reports.append(" ".join(result.stdout.split()))
                page = cli(*words, "--format", "markdown", "--methods").stdout
                assert not OF_A_TEAM.findall(page)

    first, last = reports
    assert list(map(len, rounds)) == [30, 30]
    assert f"By the labels, {rounds[0].count('fail') / 30:.1%}" in first
    assert first.count(NOTE) == rounds[0].count("fail") > 0
    assert "The judge is reliable" in last
    tables = labelaudit.tables(served.folder)
    kappa = tables["validity"].query("group == 'all' and metric == 'kappa'").iloc[0]
    assert (kappa["estimate"], kappa["labels"]) == (1, 30)
    rate = (rounds[0] + rounds[1]).count("fail") / 60
    assert tables["population"]["estimate"][0] == pytest.approx(rate)
