"""A label counts only for the text that it was given on. The labels are simulated."""

import re
from datetime import UTC, datetime

import pytest

from tests.support.graded import IDS, TRUTH

CHANGED, SAME = IDS[:12], {id_: TRUTH[id_] for id_ in IDS[12:]}


def flipped(*ids):
    return {id_: "pass" if TRUTH[id_] == "fail" else "fail" for id_ in ids}


def test_labels_that_move_to_another_name_keep_their_version(graded):
    graded.label()
    graded.run("annotate withdraw", "ada")
    graded.replace(CHANGED)
    assert "Withdrew 8 labels" in graded.run("annotate withdraw", "ada", "--to", "eve").stdout
    assert graded.counted("eve") == SAME
    graded.replace(CHANGED, text="Reply {}")
    assert (graded.counted("eve"), graded.counted("ada")) == (TRUTH, {})


def test_a_withdrawal_takes_back_the_outdated_labels_too(graded):
    graded.label()
    graded.replace(CHANGED)
    graded.run("annotate withdraw", "ada")
    graded.replace(CHANGED, text="Reply {}")
    assert graded.counted() == {}


@pytest.mark.parametrize("flags", [(), ("--again",)])
@pytest.mark.parametrize("edit", [{}, flipped("a0"), flipped("a15")])
def test_the_old_file_with_a_row_added_or_edited_brings_no_old_label_back(graded, edit, flags):
    graded.label({id_: TRUTH[id_] for id_ in IDS[:-1]})
    graded.replace(CHANGED)
    assert "--relabelled" in graded.label(TRUTH | edit, *flags).stderr
    assert graded.counted() == SAME | edit


def test_the_old_file_under_another_name_brings_none_back_either(graded):
    graded.label()
    graded.run("annotate withdraw", "ada")
    graded.replace(CHANGED)
    graded.label(name="eve")
    assert graded.counted("eve") == SAME


def test_the_old_file_undoes_no_edit_on_the_new_text(graded):
    graded.label()
    graded.replace(CHANGED)
    graded.label({"a0": TRUTH["a0"]}, "--relabelled")
    graded.label(flipped("a0"))
    graded.label(note="once more")
    assert graded.counted() == SAME | flipped("a0")


@pytest.mark.parametrize("table", ["labels", "history"])
def test_an_old_export_brings_no_old_label_back(graded, table):
    graded.label()
    graded.run("export", table, "-o", file := graded.text_file("", ".csv"))
    graded.replace(CHANGED)
    graded.run("annotate import", file, "--rename", "ada=bob")
    assert graded.counted("bob") == SAME


def test_an_exported_history_gives_another_study_only_the_labels_that_count(graded, cli, tmp_path):
    graded.label()
    graded.replace(CHANGED)
    for table in ("answers", "history"):
        graded.run("export", table, "-o", tmp_path / f"{table}.csv")
    graded.folder = tmp_path / "other"
    graded.run("import", tmp_path / "answers.csv", "--task", "pass-fail")
    graded.run("annotate import", tmp_path / "history.csv")
    assert graded.counted() == SAME


@pytest.mark.parametrize("how", ["flag", "time", "day", "text", "others differ"])
def test_a_label_that_is_given_anew_counts_though_it_is_the_same(graded, how):
    graded.label(updated_at="2020-01-01T10:00:00Z")
    graded.replace(CHANGED)
    now, again = datetime.now(UTC), {"a0": TRUTH["a0"]}
    if how == "others differ":
        again |= flipped("a1", "a2")
    columns = {
        "time": {"updated_at": now.isoformat(timespec="seconds")},
        "day": {"updated_at": now.date()},
        "text": {"answer": "Another reply a0"},
    }
    graded.label(again, *["--relabelled"] * (how == "flag"), **columns.get(how, {}))
    assert graded.counted() == SAME | again


@pytest.mark.parametrize("columns", [{"updated_at": "2020-01-01"}, {"answer": "Reply a0"}])
def test_a_label_that_its_row_shows_to_be_old_is_kept_for_the_old_text(graded, columns):
    graded.replace(["a0"])
    assert "1 set aside" in graded.label({"a0": "pass"}, **columns).stdout
    assert graded.counted() == {}
    graded.replace(["a0"], text="Reply {}")
    assert graded.counted() == {"a0": "pass"}


def test_a_sheet_that_is_out_while_a_typo_is_mended_counts(graded):
    graded.run("sample", "--n", 20)
    sheet = graded.sheet()
    graded.replace(CHANGED, "--keep-labels")
    graded.replace(CHANGED[:6], "--keep-labels", text="A third reply {}")
    assert "0 set aside" in graded.hand_in(sheet, label=TRUTH).stdout
    assert graded.counted() == TRUTH
    assert graded.sheet() == {}


def test_keep_labels_does_not_reach_past_a_change_of_meaning(graded):
    graded.run("sample", "--n", 20)
    sheet = graded.sheet()
    graded.replace(CHANGED)
    graded.replace(CHANGED, "--keep-labels", text="A third reply {}")
    graded.hand_in(sheet, label=TRUTH)
    assert graded.counted() == SAME
    graded.hand_in(graded.sheet(), label=TRUTH)
    assert graded.counted() == TRUTH


def test_a_forgotten_keep_labels_is_made_up_for_by_going_back(graded):
    graded.label({"a0": "pass"})
    graded.replace(["a0"])
    graded.label({"a0": "fail"}, name="bob")
    graded.replace(["a0"], text="Reply {}")
    graded.replace(["a0"], "--keep-labels")
    assert (graded.counted(), graded.counted("bob")) == ({"a0": "pass"}, {"a0": "fail"})


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize("change", ["rubric", "text"])
def test_the_old_file_with_rename_brings_no_old_label_back(graded, change, size):
    graded.label(labels := dict([*TRUTH.items()][:size]))
    if change == "text":
        graded.replace(IDS)
    else:
        graded.run("task", "--rubric", graded.text_file("Would you send it?"))
    said = graded.label(labels, "--rename", "ada=ann").stderr
    assert (graded.counted("ann"), "--relabelled" in said, "'a9'" in said) == ({}, True, False)


def test_nor_does_it_without_the_rename_of_its_first_import(graded):
    graded.label(TRUTH, "--rename", "ada=ann")
    graded.replace(CHANGED)
    graded.label()
    assert graded.counted() == SAME


def test_a_new_criterion_leads_to_labelling_it(graded):
    graded.run("sample", "--n", 20)
    graded.hand_in(graded.sheet(), label=TRUTH)
    graded.run("task", "--criterion", "tone", "--scale", "1..3")
    assert re.search(r"labelled on tone +none yet", graded.run("status").stdout)
    for command in ("status", "annotate status"):
        assert "Next: labelaudit annotate up" in graded.run(command).stderr
