"""`annotate withdraw`, the ways back, and the warning about copies that leads to it."""

import json

import pytest

import annotate
from study import team
from tests.support.label_studio import SYSTEM, fill, labels_of

IDS = [f"{n}-{SYSTEM}" for n in range(12)]
GIVEN = {id_: ("correct", "incorrect", "refuse")[n % 3] for n, id_ in enumerate(IDS)}
FILE = "id,label,note,updated_at\n" + "".join(f"{k},{v},hm,2020-01-01\n" for k, v in GIVEN.items())


def of(name):
    return {(name, id_): label for id_, label in GIVEN.items()}


@pytest.fixture
def load(study, cli, tmp_path):
    """`ada` has labelled every answer."""

    def run(name, *options, text=FILE, status=0):
        (file := tmp_path / "labels.csv").write_text(text)
        words = ("annotate", "import", study.folder, file, "--annotator", name, *options)
        return cli(*words, status=status)

    fill(study)
    run("ada")
    return run


@pytest.fixture
def withdraw(study, cli):
    return lambda *words, status=0: cli("annotate", "withdraw", study.folder, *words, status=status)


def test_withdrawn_labels_stay_in_the_history(study, cli, load, withdraw):
    before = study.labels.history()
    assert "Withdrew 12 labels of ada" in withdraw("ada").stdout
    assert labels_of(study) == {}
    withdraw("ada")
    after = study.labels.history()
    assert after["label"][:12].tolist() == before["label"].tolist()
    assert after["origin"][12:].tolist() == ["withdrawn"] * 12
    cli("status", study.folder)
    assert "'ada'" in withdraw("adda", status=2).stderr


@pytest.mark.parametrize(("name", "source"), [("ada", "human"), ("ada", "model"), ("Ada", "human")])
def test_the_file_comes_back_under_the_right_name_or_source(study, load, withdraw, name, source):
    withdraw("ada")
    assert "equal" not in load(name, "--source", source).stderr
    assert labels_of(study) == of(name)
    assert set(study.labels.current()["source"]) == {source}
    assert "withdraw" in load(name, "--source", "simulated", status=2).stderr


@pytest.mark.parametrize("later", [False, True])
def test_labels_move_to_another_name_with_their_notes_and_times(study, load, withdraw, later):
    before = study.labels.current()[["id", "note", "updated_at"]]
    if later:
        withdraw("ada")
    withdraw("ada", "--to", "bob")
    assert labels_of(study) == of("bob")
    assert study.labels.current()[list(before)].equals(before)


def test_a_source_is_corrected_and_the_old_one_kept(study, load, withdraw):
    withdraw("ada", "--source", "model")
    assert labels_of(study) == of("ada")
    assert study.labels.annotators()["ada"].source == "model"
    assert json.loads(study.corrections.table()["before"].item()) == {"source": "human"}


def test_moving_labels_overwrites_nobodys(study, load, withdraw):
    load("bob", text=f"id,label\n{IDS[0]},refuse\n")
    revision = study.revision
    assert IDS[0] in withdraw("ada", "--to", "bob", status=2).stderr
    assert study.revision == revision


def test_nobody_waits_for_a_withdrawn_member(study, load, withdraw):
    annotate.write_sheets(study, annotators=["ada", "bob"])
    load("bob")
    withdraw("ada")
    assert [each.name for each in team.people(study)] == ["bob"]
    assert team.Queues(study).awaited("human") == set()
    load("ada", "--source", "model")
    assert study.labels.annotators()["ada"].source == "model"


def test_a_copy_of_another_annotator_is_pointed_out(study, load):
    revision = study.revision
    said = load("bob", "--dry-run").stderr
    assert "All 12 labels of 'bob' that can be compared equal those of 'ada'" in said
    assert f"annotate withdraw {study.folder} bob" in said
    assert study.revision == revision
    assert "equal" not in load("cy", text=FILE.replace(",refuse", ",correct", 1)).stderr


def test_a_copy_of_a_labeler_is_pointed_out(study, load):
    verdicts = study.verdicts.table().query("labeler == 'rouge'")[["id", "verdict"]]
    said = load("bob", "--column", "label=verdict", text=verdicts.to_csv(index=False)).stderr
    assert "equal the verdicts of 'rouge'" in said


def test_labels_that_were_moved_do_not_count_twice(study, load, withdraw):
    withdraw("ada", "--to", "bob")
    assert "--annotator bob" in load("ada", status=2).stderr
    withdraw("bob", "--to", "cy")
    assert "moved to 'cy'" in load("ada", status=2).stderr
    for flags in (("--to", "eve"), ("--source", "model")):
        assert "moved to 'cy'" in withdraw("ada", *flags, status=2).stderr
    load("cy")
    assert labels_of(study) == of("cy")
    withdraw("cy")
    load("ada")
    assert labels_of(study) == of("ada")


def test_someone_whose_labels_were_moved_can_give_their_own(study, load, withdraw):
    withdraw("ada", "--to", "bob")
    load("ada", text=FILE.replace(",refuse", ",correct"))
    load("ada", "--relabelled")
    assert labels_of(study) == of("ada") | of("bob")


def test_a_stand_in_on_a_sheet_is_not_said_to_be_replayed(study, cli, load, withdraw, tmp_path):
    annotate.write_sheets(study, annotators=["bob"])
    load("bob", "--source", "simulated")
    again = ("annotate", "sheets", study.folder, "--annotators", "bob", "--out", tmp_path / "more")
    assert "a simulated annotator called 'bob'. Use" in cli(*again, status=2).stderr
    withdraw("bob", "--source", "human")
    cli("annotate", "add", study.folder, "bob")
