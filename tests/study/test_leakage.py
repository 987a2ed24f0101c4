"""Which labels a labeler could have seen. The labels are simulated."""

import json

import pytest

from tests.support import tasks
from tests.support.graded import IDS, JUDGED, TRUTH
from tests.support.scripted_endpoint import says, scripted_endpoint

FIRST = {id_: TRUTH[id_] for id_ in IDS[:10]}


def late(graded):
    return json.loads(graded.run("status", "--format", "json").stdout)["study"]["late"]


def sealed(graded):
    return graded.read(lambda study: study.sample.sealed_ids())


def ask(graded, *flags):
    with scripted_endpoint(lambda _body: says('{"verdict": "pass"}')) as server:
        graded.run("label", "--with", "openai:llm", "--base-url", server.url, *flags)


def test_a_blank_column_that_is_filled_in_after_the_labels_is_late(graded):
    graded.judge("copy", dict.fromkeys(IDS, ""))
    graded.label()
    graded.judge("copy", TRUTH)
    assert (late(graded), graded.seen("copy")) == (["copy"], set(IDS))
    graded.run("report", "--require", "copy.kappa>0", status=1)


def test_one_verdict_after_its_label_exposes_all_the_labels_so_far(graded):
    graded.judge("copy", {id_: JUDGED[id_] for id_ in IDS[1:]})
    graded.label(FIRST)
    graded.judge("copy", {"a0": "fail"})
    graded.label()
    assert graded.seen("copy") == set(FIRST)


def test_verdicts_that_each_come_before_their_own_label_are_not_late(graded):
    graded.judge("steady", {id_: JUDGED[id_] for id_ in FIRST})
    graded.label(FIRST)
    graded.judge("steady", JUDGED)
    graded.label()
    rows = [{"id": id_, "steady": JUDGED[id_], "why": "Because."} for id_ in IDS]
    graded.run("import", graded.write(rows), "--verdicts", "steady", "--reasons", "steady=why")
    assert late(graded) == []


def test_a_new_text_with_its_new_verdict_makes_no_judge_late(graded):
    graded.label()
    row = {"id": "a0", "answer": "Another reply", "judge": "pass"}
    graded.run("import", graded.write([row]), "--verdicts", "judge", "--replace")
    graded.label({"a0": "pass"})
    assert late(graded) == []


@pytest.mark.parametrize("sealed_first", [False, True])
def test_sealing_hides_no_label_that_was_there_already(graded, sealed_first):
    graded.label()
    steps = [("sample", "--n", 20, "--holdout", 0.5), None]
    for step in steps if sealed_first else steps[::-1]:
        graded.run(*step) if step else graded.judge("copy", TRUTH)
    assert sealed(graded)
    assert graded.seen("copy") == set(IDS)


def test_a_holdout_hides_labels_until_it_is_opened_and_a_later_one_changes_nothing(graded):
    graded.run("sample", "--n", 14, "--holdout", 0.5)
    first, sampled = sealed(graded), graded.read(lambda study: set(study.sample.drawn()["id"]))
    graded.label({id_: TRUTH[id_] for id_ in sampled})
    graded.judge("before", TRUTH)
    graded.run("sample", "--unseal")
    graded.judge("after", TRUTH)
    graded.run("sample", "--add", 6, "--holdout", 1)
    graded.label()
    graded.judge("last", TRUTH)
    assert graded.seen("before") == sampled - first
    assert graded.seen("after") == graded.seen("last") == sampled


def test_a_fit_cannot_recall_the_labels_that_were_sealed_before_it(study, cli):
    tasks.label(study, tasks.fill(study, "faithfulness", 80))
    cli("sample", study.folder, "--n", 60, "--holdout", 0.3)
    cli("label", study.folder, "--with", "fitted:judge,other")
    seen = {f"a{row}" for row in study.leakage.seen("faithfulness")["fitted"]}
    assert set(study.answers.ids()) - seen == study.sample.sealed_ids() != set()


def test_labels_that_moved_to_another_name_have_still_been_seen(graded):
    graded.label()
    graded.run("annotate withdraw", "ada")
    graded.judge("copy", TRUTH)
    graded.run("annotate withdraw", "ada", "--to", "eve")
    assert late(graded) == ["copy"]


def test_a_judge_that_labelaudit_runs_is_late_only_by_its_settings_or_its_rubric(graded):
    graded.run("sample", "--n", 10)
    ask(graded, "--only", "sample")
    graded.label()
    graded.run("sample", "--add", 4)
    ask(graded, "--only", "sample")
    graded.run("task", "--rubric", graded.text_file("Fail each third."), "--keep-labels")
    assert late(graded) == []
    ask(graded)
    assert late(graded) == ["llm"]


def test_a_new_rubric_for_judge_and_people_alike_makes_no_judge_late(graded):
    ask(graded)
    graded.label()
    graded.run("task", "--rubric", graded.text_file("Would you send it?"))
    ask(graded)
    graded.judge("copy", TRUTH)
    graded.label(TRUTH, "--relabelled")
    assert late(graded) == ["copy"]


def test_a_label_on_another_scale_or_criterion_cannot_be_copied(graded):
    graded.label()
    graded.run("task", "--scale", "1..5")
    graded.judge("judge", grades := {id_: 1 + n % 5 for n, id_ in enumerate(IDS)})
    graded.label(grades)
    graded.run("task", "--criterion", "tone", "--scale", "1..5")
    graded.judge("judge.tone", grades)
    graded.label(grades, criterion="tone")
    assert graded.seen("judge") == graded.seen("judge", "tone") == set()


@pytest.mark.parametrize("retired", [False, True])
def test_a_panel_has_seen_what_a_member_has(graded, retired):
    graded.judge("copy", {"a19": "pass"})
    graded.run("label", "--with", "panel:judge,copy")
    graded.label(FIRST)
    graded.judge("copy", TRUTH)
    graded.run("label", "--with", "panel:judge,copy")
    if retired:
        graded.run("retire", "copy")
    assert graded.seen("panel") == set(FIRST)


def put(graded, ids, text, verdicts):
    rows = [{"id": x, "answer": text.format(x), "judge": verdicts[x]} for x in ids]
    return graded.run("import", graded.write(rows), "--verdicts", "judge", "--replace").stderr


@pytest.mark.parametrize("text", ["Reply {}", "Another reply {}"])
@pytest.mark.parametrize("kept", [{}, {"a2": TRUTH["a2"]}])
def test_verdicts_that_are_all_put_back_make_no_judge_late(graded, text, kept):
    graded.label()
    assert ("judge is late" in put(graded, IDS[:5], text, TRUTH)) == (text == "Reply {}")
    said = put(graded, IDS[:5], "Reply {}", JUDGED | kept)
    assert late(graded) == ["judge"] * len(kept)
    assert ("judge is late" in said) == (bool(kept) and text != "Reply {}")


def test_a_verdict_that_was_corrected_before_the_labels_cannot_be_picked_after_them(graded):
    graded.judge("judge", {"a2": TRUTH["a2"]}, "--replace")
    graded.label()
    graded.judge("judge", JUDGED, "--replace")
    assert late(graded) == ["judge"]


def test_a_judge_that_is_retired_and_imported_again_is_late_and_the_import_says_so(graded):
    graded.label()
    graded.run("retire", "judge")
    assert "--untuned judge" in graded.judge("judge", JUDGED).stderr
    assert late(graded) == ["judge"]
