"""What is special about `qa` is declared, so a copy behaves alike. The labels are simulated."""

import json
import sqlite3
from contextlib import closing
from importlib import resources

import pytest

from analysis.audit import Audit
from analysis.dashboard.pages import PAGES
from annotate.label_studio.form import label_config
from judge import make_labeler
from judge.protocol import digest
from study import Study, UserError
from study.declaring import declare_task
from study.task import CRITERION_KEYS, QA
from tests.support.invented import ANNOTATORS, invented_answers

PRESET = (resources.files("study") / "presets" / "qa.toml").read_text("utf-8")
RELEASED = {key: QA.declaration[key] for key in ("name", "needs", "criteria")}
[CRITERION] = QA.declaration["criteria"]


@pytest.fixture
def audited(cli, tmp_path):
    """`audited(name, text)` is the folder of a labelled study with that task file."""

    def build(name, text, renamed=None, *flags):
        folder, answers = tmp_path / name, invented_answers().replace(renamed or {})
        (tmp_path / "task.toml").write_text(text, "utf-8")
        answers.to_csv(tmp_path / "answers.csv", index=False)
        answers[["id", *ANNOTATORS]].to_csv(tmp_path / "labels.csv", index=False)
        task = ("--task", tmp_path / "task.toml", "--verdicts", "first")
        cli("import", folder, tmp_path / "answers.csv", *task, *flags)
        cli("sample", folder, "--n", 60, "--seed", 4)
        cli("annotate", "import", folder, tmp_path / "labels.csv", "--source", "simulated")
        return folder

    return build


def report(cli, folder, *flags):
    return json.loads(cli("report", folder, "--format", "json", *flags).stdout)


def settings(study):
    return make_labeler("openai:m", study=study, base_url="http://127.0.0.1/v1").settings


def test_a_copy_under_another_name_gives_the_same_sample_tables_and_conclusions(audited, cli):
    def found(name):
        folder = audited(name, PRESET.replace('"qa"', f'"{name}"'), None, "--scores", "doubt")
        whole = report(cli, folder, "--tables", "all", "--source", "simulated")
        assert whole["study"]["task"] == name
        assert whole["tables"]["abstention"]
        assert whole["tables"]["detector_refusals"]
        said = json.dumps([whole[key] for key in ("tables", "conclusions", "lead")])
        with Study.open(folder) as study:
            drawn = study.sample.table().to_csv()
            return said.replace(str(folder), ""), drawn, settings(study), label_config(study)

    assert found("copy") == found("qa")


def test_a_task_may_have_words_of_its_own_for_all_of_it(audited, cli):
    classes = {"correct": "right", "incorrect": "wrong", "refuse": "unsure"}
    text = PRESET.replace('"qa"', '"own"').replace("hallucination", "slip")
    for old, new in classes.items():
        text = text.replace(f'"{old}"', f'"{new}"').replace(f"\n{old} =", f"\n{new} =")
    flags = ("--tables", "population,cells,length_by_label", "--refusals", "exclude")
    own = report(cli, audited("own", text, classes), *flags)["tables"]
    usual = report(cli, audited("qa", PRESET), *flags)["tables"]
    assert {row["metric"] for row in own["population"]} == {"slip_rate"}
    assert {row["metric"] for row in usual["population"]} == {"hallucination_rate"}
    assert {row["label"] for row in own["length_by_label"]} == {*classes.values()}
    for name, rows in usual.items():
        assert [row["estimate"] for row in own[name]] == [row["estimate"] for row in rows]


def test_the_length_that_an_import_adds_shows_no_detectors(audited):
    audit = Audit.open(audited("qa", PRESET))
    assert list(audit.context.data.detectors) == ["len_words"]
    assert "detectors" not in audit.headlines(long=True)
    assert not audit.table("detectors").rows
    assert not audit.table("risk_coverage").rows
    assert not PAGES["detectors"].applies(audit.context)


@pytest.mark.parametrize(
    ("stored", "judge", "lost"),
    [
        ({"groups": ["topic"]}, "4d8b76222411330e2b402c66cc632656", set()),
        ({"show": ["hint"]}, "6f2a02a37b649d846bf3c333afbbbd90", set()),
        (
            {"criteria": [CRITERION | {"rubric": "Is it so?"}]},
            "111e99894edfa0aa1afff43fec066e6e",
            {"prompt", "guidelines"},
        ),
    ],
)
def test_a_released_declaration_gains_the_keys_and_keeps_its_judge(study, stored, judge, lost):
    with closing(sqlite3.connect(study.folder / "study.sqlite")) as database, database:
        database.execute("UPDATE study SET task = ?", [json.dumps(RELEASED | stored)])
    assert CRITERION_KEYS - study.task.declaration.keys() == lost
    assert digest(settings(study)) == judge  # From 0.1.0.


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"abstain": "incorrect"}, "abstain"),
        ({"criteria": [CRITERION | {"flag": ["incorrect"]}]}, "abstain"),
        ({"criteria": [CRITERION, CRITERION | {"name": "other"}]}, "abstain"),
        ({"abstain": None}, "baseline"),
        ({"needs": []}, "baseline"),
        ({"baseline": "bleu"}, "baseline"),
        ({"baseline": None}, "cells"),
        ({"cells": dict([*QA.declaration["cells"].items()][1:])}, "cells"),
        ({"prior": {"judge": 1}}, "prior.judge"),
        ({"failures": "labels"}, "failures"),
        ({"rate": "kappa"}, "rate"),
    ],
)
def test_a_key_that_does_not_fit_is_named(change, key):
    with pytest.raises(UserError, match=f"The task's `{key}`"):
        declare_task({**QA.declaration, **change})


def test_an_edit_of_the_printed_task_drops_what_it_outdates(audited, cli, tmp_path):
    folder, file = audited("qa", PRESET), tmp_path / "edited.toml"

    def keys_after(text):
        file.write_text(text, "utf-8")
        cli("task", folder, file)
        with Study.open(folder) as study:
            return study.task.name, CRITERION_KEYS & study.task.declaration.keys()

    printed = cli("task", folder).stdout
    assert keys_after(printed) == ("qa", CRITERION_KEYS)
    reworded = printed.replace('rubric = "Does', 'rubric = "Strictly, does')
    assert keys_after(reworded) == ("qa", CRITERION_KEYS - {"prompt", "guidelines"})
    assert keys_after(printed) == ("qa", CRITERION_KEYS)
    assert keys_after(printed + '[[criteria]]\nname = "tone"\nscale = [1, 3]') == ("custom", set())
