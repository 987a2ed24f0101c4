"""Studies that releases wrote must open, whole, and go on. Their labels are simulated."""

import functools
import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from study import Study
from study.formats import MIGRATIONS
from tests.support.scripted_endpoint import says, scripted_endpoint
from tests.support.stored import contents

FOLDER = Path(__file__).parents[1] / "fixtures"
FIXTURES = sorted(FOLDER.glob("format-*"))
"""Named `format-N`, or `format-N-WHAT` where a format has several."""


def stored(fixture, name):
    return json.loads((fixture / name).read_text("utf-8"))


def version(file):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


ESTIMATED = [
    pytest.param(file.parent, table, id=f"{file.parent.name}-{table}")
    for file in sorted(FOLDER.glob("format-*/estimates.json"))
    for table in stored(file.parent, file.name)
]


@pytest.fixture(scope="module")
def reported(tmp_path_factory, cli):
    @functools.cache
    def tables(fixture):
        folder = shutil.copytree(fixture, tmp_path_factory.mktemp("released") / "study")
        report = cli("report", folder, "--tables", "all", "--format", "json")
        return json.loads(report.stdout)["tables"]

    return tables


def test_every_format_has_a_fixture():
    formats = {int(each.name.split("-")[1]) for each in FIXTURES}
    assert formats == set(range(1, len(MIGRATIONS) + 1))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_released_study_opens_with_all_that_it_held(fixture, tmp_path):
    found = contents(shutil.copytree(fixture, tmp_path / "study"))
    for name, columns in stored(fixture, "expected.json").items():
        for column, values in columns.items():
            assert found[name][column] == pytest.approx(values), (name, column)


@pytest.mark.parametrize(("fixture", "table"), ESTIMATED)
def test_a_released_study_gives_the_released_point_estimates(fixture, table, reported):
    released = stored(fixture, "estimates.json")[table]
    found = {
        str([row.get(key) for key in released["keys"]]): row["estimate"]
        for row in reported(fixture)[table.replace("three_class", "classes")]
    }
    expected = {str(row[:-1]): row[-1] for row in released["rows"]}
    assert {key: found.get(key) for key in expected} == pytest.approx(expected, abs=1e-8)


def test_a_released_round_gives_no_estimate_while_a_third_vote_is_due(reported):
    [rate, *_] = reported(FOLDER / "format-1-round")["population"]
    assert (rate["estimate"], rate["labels"]) == (None, 0)


CORRECTED = [file.parent for file in sorted(FOLDER.glob("format-*/round.json"))]
"""Rounds under way, after corrections of texts and verdicts, a withdrawal and an opened holdout."""


def counting(folder, annotator):
    with Study.open(folder) as study:
        return set(study.labels.current().query("annotator == @annotator")["id"])


@pytest.mark.parametrize("fixture", CORRECTED, ids=lambda path: path.name)
def test_a_released_labeler_has_seen_the_labels_that_it_had(fixture, tmp_path):
    with Study.open(shutil.copytree(fixture, tmp_path / "study")) as study:
        ids, seen = study.answers.ids(), study.leakage.seen("quality")
    found = {name: sorted(ids[row] for row in rows) for name, rows in seen.items()}
    assert found == stored(fixture, "round.json")["seen"]


@pytest.mark.parametrize("fixture", CORRECTED, ids=lambda path: path.name)
def test_a_released_round_goes_on_with_the_versions_that_it_had(fixture, tmp_path, cli):
    folder, facts = shutil.copytree(fixture, tmp_path / "study"), stored(fixture, "round.json")
    before, sheet = counting(folder, "bob"), pd.DataFrame(facts["sheet"])
    sheet.assign(label="pass").to_csv(tmp_path / "bob.csv", index=False)
    cli("annotate", "import", folder, tmp_path / "bob.csv")
    asked = set(sheet["answer"].str.split().str[-1])
    assert counting(folder, "bob") == before | asked - set(facts["replaced since the sheet"])
    cli("annotate", "withdraw", folder, "cy", "--to", "eve")
    assert counting(folder, "eve") == set(facts["withdrawn and still standing"])


def test_reading_leaves_an_old_study_as_it_is_and_writing_keeps_a_copy(tmp_path, cli):
    folder = shutil.copytree(FOLDER / "format-1-estimates", tmp_path / "study")
    before = contents(folder)
    for command in ("status", "report", "plan"):
        cli(command, folder)
    assert (folder / "study.sqlite").read_bytes() == (
        FOLDER / "format-1-estimates/study.sqlite"
    ).read_bytes()
    with Study.open(folder) as study:
        study.notes.put("first", "write", 1)
    assert contents(folder) == before
    assert [version(each) for each in sorted(folder.glob("*.sqlite"))] == [1, len(MIGRATIONS)]
    (folder / "study.format-1.sqlite").replace(folder / "study.sqlite")
    assert contents(folder) == before


def test_a_released_judge_is_asked_only_about_answers_without_a_verdict(tmp_path, cli):
    folder = shutil.copytree(FOLDER / "format-1-estimates", tmp_path / "study")

    def verdicts():
        with Study.open(folder) as study:
            table = study.verdicts.table().query("labeler == 'first'")
        return table.set_index("id")["verdict"]

    before = verdicts()
    with scripted_endpoint(lambda _body: says('{"verdict": "refuse"}')) as server:
        judge = ("--with", "openai:scripted", "--name", "first", "--base-url", server.url)
        cli("label", folder, *judge)
    with Study.open(folder) as study:
        lacking = study.answers.get(before.index[before.isna()]).values()
    distinct = {(answer.question.text, answer.text) for answer in lacking}
    assert len(server.requests) == len(distinct) == 5
    assert verdicts().to_dict() == before.fillna("refuse").to_dict()


@pytest.fixture
def from_a_workbook(tmp_path):
    """Release 0.1 imported these files, and then moved the simulated labels from ada to bob."""
    files = shutil.copytree(FOLDER / "older-workbook", tmp_path / "study")
    (files / "study.sqlite").write_bytes(gzip.decompress((files / "study.sqlite.gz").read_bytes()))
    return files


@pytest.mark.parametrize("flags", [(), ("--replace", "--keep-labels")])
def test_a_workbook_with_control_characters_does_not_come_in_twice(from_a_workbook, cli, flags):
    cli("import", from_a_workbook, from_a_workbook / "answers.xlsx", "--verdicts", "j", *flags)
    with Study.open(from_a_workbook) as study:
        assert (study.answers.count(), len(study.labels.current())) == (6, 6)
        assert ("\r" in next(study.answers.each()).text) == ("--keep-labels" in flags)


def test_replace_alone_stores_the_workbooks_other_words_under_the_old_ids(from_a_workbook, cli):
    cli("import", from_a_workbook, from_a_workbook / "answers.xlsx", "--verdicts", "j", "--replace")
    with Study.open(from_a_workbook) as study:
        outdated = study.labels.latest("bob", outdated=True)["outdated"]
        assert (study.answers.count(), outdated.tolist()) == (6, [True] * 6)


def test_labels_that_a_release_moved_are_refused_under_the_old_name(from_a_workbook, cli):
    labels = (from_a_workbook / "labels.csv", "--source", "simulated")
    assert "moved to 'bob'" in cli("annotate", "import", from_a_workbook, *labels, status=2).stderr
