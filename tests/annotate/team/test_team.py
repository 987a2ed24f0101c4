"""Changing the team and adjudicating, on a real server."""

import json

import pytest

import annotate
from study import Annotator, Label, UserError
from study.consensus import resolve
from study.team import pace
from tests.support.label_studio import Visitor, fill, labels_of


def give(study, name, ids, grades, **fields):
    study.labels.add_annotator(Annotator(name))
    pairs = zip(ids, grades, strict=False)
    study.labels.add(Label(each, name, grade, grade is None, **fields) for each, grade in pairs)


def test_an_annotator_added_mid_round_gets_the_whole_sample(served):
    ids = fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    ada.label(ada.tasks()[0], "correct")
    added = Visitor.of(annotate.add_annotator(served, "Zoë Ñ")[0])
    assert [t["data"] for t in added.tasks()] == [t["data"] for t in ada.tasks()]
    added.label(added.tasks()[0], "refuse")
    annotate.pull(served)
    assert labels_of(served) == {("ada", ids[0]): "correct", ("Zoë Ñ", ids[0]): "refuse"}


def test_a_replacement_takes_over_the_rest_and_the_leaver_is_locked_out(served):
    ids = fill(served)
    (login,) = annotate.up(served, ["leaver"])
    leaver = Visitor.of(login)
    tasks = leaver.tasks()
    for task in tasks[:3]:
        leaver.label(task, "correct")
    heir = Visitor.of(annotate.replace_annotator(served, "leaver", "heir")[0])
    assert [task["data"] for task in heir.tasks()] == [task["data"] for task in tasks[3:]]
    assert labels_of(served) == {("leaver", each): "correct" for each in ids[:3]}
    assert not Visitor.of(login).logged_in
    assert leaver.http.get("/api/projects/").status_code == 401
    assert [each.name for each in annotate.up(served)] == ["heir"]
    assert [each.name for each in annotate.up(served, ["leaver"])] == ["heir"]
    assert [each.name for each in annotate.add_annotator(served, "leaver")] == ["leaver"]


def test_someone_can_be_removed_while_the_server_is_down(served):
    ids = fill(served)
    login, _ = annotate.up(served, ["leaver", "ada"])
    leaver = Visitor.of(login)
    leaver.label(leaver.tasks()[0], "correct")
    annotate.down(served, pull=False)
    annotate.remove_annotator(served, "leaver")
    assert labels_of(served) == {("leaver", ids[0]): "correct"}
    assert not annotate.has_server(served)
    assert [each.name for each in annotate.up(served)] == ["ada"]
    assert not Visitor.of(login).logged_in


def test_a_password_reset_ends_the_old_password_and_keeps_the_work(served):
    fill(served)
    (old,) = annotate.up(served, ["ada"])
    visitor = Visitor.of(old)
    visitor.label(visitor.tasks()[0], "correct")
    (new,) = annotate.reset_password(served, "ada")
    assert not Visitor.of(old).logged_in
    assert Visitor.of(new).tasks()[0]["annotations"]


def test_pulls_go_on_after_an_annotator_resets_their_token(served):
    fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0]).unsealed(served)
    ada.label(ada.tasks()[0], "correct")
    ada.call("POST", "current-user/reset-token/")
    assert annotate.pull(served).new == 1


def test_a_ruling_sets_the_consensus_and_leaves_agreement_alone(served, cli):
    ids = fill(served)
    give(served, "ada", ids, ["correct"] * 4 + ["incorrect"] * 4)
    give(served, "bob", ids, ["incorrect"] + ["correct"] * 3 + ["incorrect"] * 4)

    def agreement():
        report = cli("report", served.folder, "--format", "json").stdout
        return [row["estimate"] for row in json.loads(report)["tables"]["agreement"]]

    before = agreement()
    referral = annotate.adjudicate(served, "chair")
    chair = Visitor.of(referral.logins[0])
    (task,) = chair.tasks()
    assert set(task["data"]) == {"item_id", "question", "references", "answer", "_form", "_check"}
    chair.label(task, "incorrect")
    assert annotate.adjudicate(served).sent == 0
    ruled = resolve(served.labels.current()).set_index("id").loc[ids[0]]
    assert (ruled["consensus"], ruled["adjudicated"], ruled["votes"]) == ("incorrect", True, 2)
    assert any(before)
    assert agreement() == before


@pytest.mark.parametrize(
    ("options", "sent", "waiting"),
    [({}, 2, 1), ({"wait": False}, 3, 0), ({"disagreements": True}, 4, 1)],
)
def test_which_answers_go_to_the_adjudicator(study, options, sent, waiting):
    ids = fill(study)
    for name in ("ada", "bob", "cy"):
        annotate.add_annotator(study, name)
    c, i, r = "correct", "incorrect", "refuse"
    # Unanimous; two to one; a tie; skipped by all; split on refusing; a tie that cy may break.
    give(study, "ada", ids, [c, c, c, None, i, c])
    give(study, "bob", ids, [c, c, i, None, r, i])
    give(study, "cy", ids, [c, i, None, None, i])
    referral = annotate.adjudicate(study, **options)
    assert (referral.sent, referral.waiting) == (sent, waiting)


def test_progress_needs_no_server_and_flags_only_hasty_work(study):
    ids = fill(study)
    for name, seconds in (("ada", 12), ("bob", 0.8)):
        annotate.add_annotator(study, name)
        give(study, name, ids, ["correct"] * 5 + [None], seconds=seconds)
    ada, bob = pace.progress(study)
    assert (ada.done, ada.skipped, ada.left, ada.seconds_left) == (5, 1, 2, 24)
    assert (ada.too_fast, bob.too_fast) == (False, True)


@pytest.mark.parametrize("name", ["", "../up", "a" * 31, "ada=no address", "ADA", "bot"])
def test_a_bad_or_taken_name_is_refused(study, name):
    annotate.add_annotator(study, "ada")
    study.labels.add_annotator(Annotator("bot", "model"))
    with pytest.raises(UserError, match="name"):
        annotate.add_annotator(study, name)
