"""Damaged files, full disks, odd names and terminals that are not UTF-8."""

import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import annotate
from labelaudit.cli import app
from study import Answer, Question, Study, UserError

JUDGE = "ju\x01dgé東"
PAGE = 4096


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    root = tmp_path_factory.mktemp("damage")
    grades = ("correct", "incorrect")
    rows = [
        f"a{n},Q{n}?,x,{'xy'[n % 2]},s\x1b\uffff{n % 2},{grades[n % 3 % 2]},{grades[n % 5 % 2]}"
        for n in range(40)
    ]
    text = "\n".join([f"id,question,references,answer,system,{JUDGE},ada", *rows])
    (root / "all.csv").write_text(text, encoding="utf-8")
    cli("import", root / "my study", root / "all.csv", "--verdicts", JUDGE)
    cli("annotate", "import", root / "my study", root / "all.csv")
    return root / "my study"


def run(*words, **more):
    command = [sys.executable, "-m", "labelaudit", *map(str, words)]
    return subprocess.run(command, **{"stdout": -1, "stderr": -1, "check": False} | more)


def test_any_zeroed_page_gives_the_same_labels_or_says_that_the_file_is_damaged(folder, tmp_path):
    def labels(path):
        with Study.open(path) as study:
            return study.labels.current().to_csv()

    whole, right, noticed = (folder / "study.sqlite").read_bytes(), labels(folder), 0
    for start in range(0, len(whole), PAGE):
        (tmp_path / "study.sqlite").write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE :])
        try:
            assert labels(tmp_path) == right
        except UserError as error:
            noticed += 1
            assert "is damaged" in str(error)  # noqa: PT017
    assert noticed > 3


def test_a_full_disk_is_named_and_loses_nothing(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "s")
    many = [Answer(f"b{n}", Question("q", "Q", ("x",)), "x" * 999) for n in range(99)]
    with pytest.raises(UserError, match="is full"), Study.open(tmp_path / "s") as study:  # noqa: PT012
        study._database.execute("PRAGMA max_page_count = 1")
        study.answers.add(many)
    with Study.open(tmp_path / "s") as study:
        assert (study.answers.count(), study.labels.count()) == (40, 40)


def test_a_study_that_cannot_be_written_can_be_made_later(cli, folder, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    failed = run("import", tmp_path / "s", folder.parent / "all.csv", preexec_fn=limit)
    assert (failed.returncode, b"is full" in failed.stderr) == (2, True)
    assert "Imported 40" in cli("import", tmp_path / "s", folder.parent / "all.csv").stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_is_named(folder):
    with Path("/dev/full").open("wb") as full:
        failed = run("export", folder, "labels", stdout=full)
    assert (failed.returncode, failed.stderr.count(b"\n")) == (2, 1)
    assert b"No space left" in failed.stderr


def test_a_terminal_that_lacks_a_letter_gets_it_spelt_out(folder):
    said = CliRunner(charset="cp1252").invoke(app, ["status", str(folder)], catch_exceptions=False)
    assert "ju\\x01dgé\\u6771" in said.stdout


def test_a_name_in_another_encoding_is_refused(cli, folder):
    flags = ("--column", "label=ada", "--annotator", os.fsdecode(b"Ren\xe9"))
    said = cli("annotate", "import", folder, folder.parent / "all.csv", *flags, status=2).stderr
    assert "UTF-8" in said


def test_control_characters_in_names_reach_the_html_reports_charts(folder):
    done = run("report", folder, "--format", "html", "--tables", "validity,system_comparison")
    assert done.returncode == 0
    assert re.search("<svg.*ju\N{SYMBOL FOR START OF HEADING}dgé東", done.stdout.decode(), re.S)


def test_suggested_commands_quote_their_paths(folder):
    def suggested(call):
        with pytest.raises(UserError) as caught:
            call()
        return shlex.split(str(caught.value).split("`")[1])

    assert str(folder / "it's") in suggested(lambda: Study.open(folder / "it's"))
    with Study.open(folder) as study:
        assert str(folder) in suggested(lambda: annotate.write_sheets(study))
        assert str(folder) in suggested(lambda: annotate.pull(study))
