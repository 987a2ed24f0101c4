"""A round that a release began goes on, with no label lost. The labels are simulated.

A fixture's `server.json` holds the rows of its server's database: the accounts, the projects and
tasks as the release pushed them, and the annotations. Some of those were given after the last
pull, and `pulled.json` says what the release made of them.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import annotate
from annotate.server import environment, managed, process
from study import Study
from tests.support.label_studio import Visitor

ROUNDS = sorted((Path(__file__).parents[2] / "fixtures").glob("*/server.json"))


def restore_server(study, tables):
    data = managed.data_folder(study)
    environment.install()
    environment.prepare(data)
    with closing(sqlite3.connect(data / environment.DATABASE)) as database, database:
        for name, table in tables.items():
            columns = ", ".join(f'"{column}"' for column in table["columns"])
            marks = ", ".join("?" for _ in table["columns"])
            database.executemany(f"INSERT INTO {name} ({columns}) VALUES ({marks})", table["rows"])
    managed.start(study, None, process.free_port("127.0.0.1"), None)


@pytest.mark.parametrize("server_file", ROUNDS, ids=lambda path: path.parent.name)
def test_every_label_that_waited_on_a_released_server_is_pulled(server_file, tmp_path):
    expected = json.loads(server_file.with_name("pulled.json").read_text("utf-8"))
    with Study.open(shutil.copytree(server_file.parent, tmp_path / "study")) as study:
        assert len(study.labels.current()) < len(expected["labels"])
        try:
            restore_server(study, json.loads(server_file.read_text("utf-8")))
            assert annotate.pull(study) == annotate.Pulled(**expected["pulled"])
            logins = annotate.push(study)
            assert [login.added for login in logins] == [0, 0, 0]
            tasks = [task for each in logins for task in Visitor.of(each).tasks()]
            assert all("Answer" in task["data"]["_form"]["judged"] for task in tasks)
            assert any(task["annotations"] for task in tasks)
            assert annotate.pull(study) == annotate.Pulled()
        finally:
            annotate.down(study, pull=False)
        labels = study.labels.current()[["id", "annotator", "label", "note"]]
        assert json.loads(labels.to_json(orient="values")) == expected["labels"]
        assert study.labels.aside().empty


def test_a_sheet_that_format_2_wrote_comes_back_whole(tmp_path):
    folder = shutil.copytree(
        Path(__file__).parents[2] / "fixtures/round-of-format-2", tmp_path / "s"
    )
    rows = pd.read_csv(folder / "sheet.csv").assign(grounded="yes", fluency=3)
    rows.to_csv(folder / "sheet.csv", index=False)
    with Study.open(folder) as study:
        done = annotate.import_labels(study, folder / "sheet.csv")
    assert (done.added, done.set_aside) == (16, 0)
