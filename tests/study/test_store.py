import sqlite3
from contextlib import closing

import pytest

from study import (
    Annotator,
    Answer,
    BusyError,
    Label,
    Question,
    StoredLabeler,
    Study,
    UserError,
    Verdict,
    formats,
)
from study import database as database_module
from study.formats import MIGRATIONS
from tests.support.populations import add_answers, add_labels


def raw(study):
    return closing(sqlite3.connect(study.folder / "study.sqlite", isolation_level=None))


def test_a_missing_study_is_named_and_not_made(tmp_path):
    with pytest.raises(UserError, match="There is no study in"):
        Study.open(tmp_path / "none")
    assert not list(tmp_path.iterdir())


def test_a_study_that_fails_while_empty_leaves_nothing_behind(tmp_path):
    with (
        pytest.raises(UserError),
        Study.open(tmp_path / "a" / "b", create=True) as study,
        study.lock("import"),
    ):
        raise UserError("bad input")
    assert not list(tmp_path.iterdir())


def test_a_new_study_that_holds_answers_survives_a_failure(tmp_path):
    def fail():
        with Study.open(tmp_path / "s", create=True) as study:
            add_answers(study, "ci")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    with Study.open(tmp_path / "s") as study:
        assert study.answers.count() == 2


def test_a_failed_inner_transaction_undoes_only_itself(study):
    def fail():
        with study.transaction():
            study.notes.put("t", "inner", 2)
            raise UserError("no")

    with study.transaction():
        study.notes.put("t", "outer", 1)
        with pytest.raises(UserError):
            fail()
    assert study.notes.all("t") == {"outer": 1}


def test_the_revision_grows_only_when_something_changes(study):
    add_answers(study, "ci")
    before = study.revision
    study.answers.add(list(study.answers.each()))
    assert study.revision == before
    add_labels(study, x="c")
    assert study.revision > before


def test_a_snapshot_does_not_see_another_commands_writes(study):
    add_answers(study, "c")
    with study.snapshot(), Study.open(study.folder) as other:
        assert study.answers.count() == 1
        add_answers(other, "i")
        assert study.answers.count() == 1
    assert study.answers.count() == 2


def test_a_second_command_in_one_stage_is_told_that_the_study_is_busy(study):
    with (
        study.lock("generate"),
        Study.open(study.folder) as other,
        pytest.raises(BusyError, match="busy"),
        other.lock("generate"),
    ):
        pass


def test_a_writer_that_waits_too_long_is_told_that_the_study_is_busy(study, monkeypatch):
    monkeypatch.setattr(database_module, "BUSY_SECONDS", 0.01)
    with study.transaction(), Study.open(study.folder) as other, pytest.raises(BusyError):
        other.notes.put("t", "k", 1)


def test_a_newer_format_is_refused(study):
    with raw(study) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        Study.open(study.folder)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "study.sqlite").write_text("not a database, though long enough to be read as one")
    with pytest.raises(UserError, match="is damaged, or is no study"):
        Study.open(tmp_path)


def test_a_failed_migration_leaves_the_study_as_it_was(study, tmp_path, monkeypatch):
    add_answers(study, "ci")
    script = tmp_path / "9999.sql"
    script.write_text("CREATE TABLE later (x);\nINSERT INTO nowhere VALUES (1);\n")
    for module in (formats, database_module):
        monkeypatch.setattr(module, "MIGRATIONS", [*MIGRATIONS, script])
    with pytest.raises(UserError):
        Study.open(study.folder)
    script.write_text("CREATE TABLE later (x);\n")
    with Study.open(study.folder) as migrated, raw(study) as connection:
        assert migrated.answers.count() == 2
        migrated.notes.put("first", "write", 1)
        assert connection.execute("SELECT count(*) FROM later").fetchone() == (0,)


def test_an_id_never_changes_its_content(study):
    add_answers(study, "c")
    with pytest.raises(UserError, match="'a0'"):
        study.answers.add(
            [
                Answer("new", Question("q", "?", ("x",)), "y"),
                Answer("a0", Question("q", "?", ("x",)), "y"),
            ]
        )
    assert study.answers.ids() == ["a0"]


def test_other_settings_never_overwrite_a_labeler(study):
    add_answers(study, "c")
    with pytest.raises(UserError, match=r"threshold is 0\.3, not 0\.5"):
        study.verdicts.add_labeler(StoredLabeler("rouge", "metric", {"threshold": 0.5}))


def test_no_labeler_can_pose_as_the_consensus(study):
    with pytest.raises(UserError, match="annotators' majority"):
        study.verdicts.add_labeler(StoredLabeler("consensus"))
    assert not study.verdicts.labelers()


def test_only_a_missing_verdict_is_ever_replaced(study):
    add_answers(study, "cc", judge="i-")
    study.verdicts.add("judge", [Verdict("a0", "correct"), Verdict("a1", "correct")])
    assert study.columns.said("judge").codes.tolist() == [1, 0]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM label",
        "UPDATE label SET label = 'refuse'",
        "UPDATE annotator SET source = 'model'",
    ],
)
def test_the_file_itself_refuses_to_change_a_label_or_its_source(study, sql):
    add_answers(study, "c")
    add_labels(study, x="c")
    with raw(study) as connection, pytest.raises(sqlite3.IntegrityError):
        connection.execute(sql)


def test_an_edit_and_a_retraction_are_history(study):
    add_answers(study, "c")
    study.labels.add_annotator(Annotator("x"))
    study.labels.add(Label("a0", "x", grade) for grade in ("correct", "incorrect", None))
    assert study.labels.history()["label"].fillna("none").tolist() == [
        "correct",
        "incorrect",
        "none",
    ]
    assert study.labels.current().empty


def test_reading_an_old_origin_again_does_not_undo_a_later_edit(study):
    add_answers(study, "c")
    study.labels.add_annotator(Annotator("x"))
    first = Label("a0", "x", "correct", origin="monday.csv")
    assert study.labels.add([first, Label("a0", "x", "incorrect", origin="friday.csv"), first]) == 2
    assert study.labels.current()["label"].tolist() == ["incorrect"]


def test_another_programs_database_and_an_empty_file_are_left_alone(tmp_path):
    file = tmp_path / "study.sqlite"
    file.touch()
    with pytest.raises(UserError, match="is empty"):
        Study.open(tmp_path)
    with sqlite3.connect(file) as connection:
        connection.execute("CREATE TABLE theirs (x)")
    before = file.read_bytes()
    with pytest.raises(UserError, match="another program's database"):
        Study.open(tmp_path, create=True)
    assert file.read_bytes() == before
