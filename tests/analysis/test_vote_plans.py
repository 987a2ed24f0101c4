"""Rounds in which not everyone labels every answer. The labels are simulated."""

import json
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from analysis.prose.methods import methods
from annotate.sampling import draw_sample
from study import Label, UserError, team
from study.team import Member, Queues, contested
from tests.support import tasks
from tests.support.populations import GRADE, add_labels, audit, figure, noisy, population

NAMES = ("ada", "bob", "cy")


def begin(study, n, names=NAMES, **settings):
    truth = population(study)
    draw_sample(study, n, **settings)
    team.save(study, *map(Member, names))
    return {name: noisy(truth, 0.12, seed) for seed, name in enumerate(names, 10)}


def work(study, votes, names=None):
    """Each of `names` labels what is in their queue now."""
    queues = Queues(study)
    for name in names or votes:
        study.labels.add_annotator(Member(name).annotator)
        ids = queues.outstanding(team.person(study, name))
        study.labels.add(Label(each, name, GRADE[votes[name][int(each[1:])]]) for each in ids)


def loads(study):
    return {each.name: Queues(study).assigned(each) for each in team.people(study)}


def test_two_votes_and_a_third_on_ties_give_the_consensus_of_all_three(study):
    votes = begin(study, 150, votes="ties")
    assert [len(each) for each in loads(study).values()] == [100, 100, 100]
    work(study, votes)
    midway = audit(study)
    assert (midway.summary["awaiting_votes"], midway.summary["labelled"]) == (0, 150)
    assert contested(study, False, True, "hallucination") == (set(), midway.summary["open"])
    work(study, votes)

    found, rows = audit(study), study.sample.drawn()["row"]
    wrong = np.array([[each[row] == "i" for row in rows] for each in votes.values()])
    assert (found.context.gold.outcomes[rows] == (wrong.sum(axis=0) >= 2)).all()
    assert found.summary["labels"] == 300 + midway.summary["open"] < 350
    assert (found.summary["open"], found.summary["provisional"], found.warnings) == (0, 0, [])
    assert found.rows("agreement") == midway.rows("agreement")
    assert "a third only if they differed" in methods(found)
    wide, narrow = (figure(each, "population", "hallucination_rate") for each in (midway, found))
    assert wide["low"] < narrow["low"] < narrow["high"] < wide["high"]


def test_a_vote_that_is_retracted_and_given_again_does_not_become_the_third(study):
    votes = begin(study, 150, votes="ties")
    work(study, votes)
    work(study, votes)
    before, current = audit(study).rows("agreement"), study.labels.current()
    own = current[current["annotator"] == "ada"]
    study.labels.add(Label(each, "ada", None) for each in own["id"])
    study.labels.add(map(Label, own["id"], own["annotator"], own["label"]))
    assert audit(study).rows("agreement") == before


@pytest.mark.parametrize("size", [1, 2, 4, 7])
@pytest.mark.parametrize(("plan", "each"), [("ties", 2), ("one", 1)])
def test_any_team_shares_the_work_evenly(study, size, plan, each):
    begin(study, 168, [f"p{k}" for k in range(size)], votes=plan, overlap=0.2)
    sample, queues = study.sample.table(), loads(study)
    asked = Counter(answer for queue in queues.values() for answer in queue)
    assert [asked[x] for x in sample["id"]] == [
        size if shared else min(each, size) for shared in sample["overlap"]
    ]
    assert np.ptp([len(queue) for queue in queues.values()]) <= 2
    cells = sample.groupby("cell")["overlap"]
    assert cells.sum().tolist() == np.ceil(cells.size() / 5).tolist()


def test_a_skip_passes_the_answer_on_and_a_successor_takes_only_the_leavers_place(study):
    votes = begin(study, 60, votes="one", overlap=0)
    before = loads(study)
    work(study, votes, ["ada"])
    study.labels.add([Label(before["ada"][0], "ada", None)])
    study.labels.add([Label(before["ada"][0], "ada", None, skipped=True)])
    assert set(loads(study)["bob"]) == {*before["bob"], before["ada"][0]}
    team.save(study, Member("bob", active=False), Member("dee", replaces=["bob"]))
    assert loads(study)["cy"] == before["cy"]
    assert set(loads(study)["dee"]) == {*before["bob"], before["ada"][0]}


def test_single_votes_describe_a_random_annotator_once_all_have_come_as_far(study):
    votes = begin(study, 600, votes="one")
    work(study, votes, ["ada", "bob"])
    assert figure(study, "population", "hallucination_rate")["labels"] < 5
    work(study, votes)
    found = audit(study, describe="answers")
    every = np.array([x == "i" for x in "".join(votes.values())])
    judge = np.tile(found.context.encoded.flags["judge"], 3)
    rate = figure(found, "population", "hallucination_rate")
    assert (rate["answers"], rate["labels"]) == (600, 600)
    assert rate["low"] < every.mean() < rate["high"] < rate["low"] + 0.07
    kappa = figure(found, "validity", "kappa", labeler="judge")
    assert kappa["low"] < cohen_kappa_score(every, judge) < kappa["high"]
    assert figure(found, "agreement", "mean_cohen_kappa")["labels"] == pytest.approx(61, abs=2)
    assert "randomly picked annotator" in found.warnings[0]
    assert "one annotator, in rotation" in methods(found)


def test_grades_have_no_ties_and_overlap_needs_a_plan(study):
    tasks.fill(study, "chat", 40)
    with pytest.raises(UserError, match="no tie to break"):
        draw_sample(study, 30, votes="ties")
    with pytest.raises(UserError, match="needs --votes"):
        draw_sample(study, 30, overlap=0.1)


def test_the_plan_prices_each_vote_plan_and_foretells_its_width(cli, study):
    votes = begin(study, 300, votes="one")
    printed = cli("plan", study.folder, "--n", 300, "--seconds", 36, "--format", "json").stdout
    rows = [r for r in json.loads(printed)["tables"]["vote_plans"] if r["labeler"] is None]
    assert [(r["votes"], r["budget"], r["judgments"], round(r["hours"], 2)) for r in rows] == [
        ("all", 300, 900, 9),
        ("ties", 300, 636, 6.36),
        ("one", 300, 360, 3.6),
    ]
    work(study, votes)
    got = figure(study, "population", "hallucination_rate")
    assert rows[2]["estimate"] == pytest.approx(got["high"] - got["low"], rel=0.2)


@pytest.mark.parametrize("plan", ["all", "ties", "one"])
@pytest.mark.parametrize("kind", ["questions", "answers"])
def test_simulate_counts_judgments_and_takes_the_plans_own_truth(cli, study, plan, kind):
    truth = population(study)
    votes = {name: noisy(truth, 0.12, seed) for seed, name in enumerate(NAMES, 10)}
    add_labels(study, **votes)
    flags = ("--n", 600, "--draws", 3, "--votes", plan, "--describe", kind, "--format", "json")
    rows = json.loads(cli("simulate", study.folder, *flags).stdout)["tables"]["simulation"]
    wrong = np.array([[x == "i" for x in each] for each in votes.values()])
    split = 2 / 3 * (wrong.any(axis=0) != wrong.all(axis=0)).sum()
    assert rows[0]["judgments"] == pytest.approx(
        {"all": 1800, "ties": 1200 + split, "one": 720}[plan], abs=0.1
    )
    rate = wrong.mean() if plan == "one" else np.mean(wrong.sum(axis=0) >= 2)
    assert rows[0]["truth"] == pytest.approx(rate)
    assert (rows[0]["width"] > 0) == (plan == "one" or kind == "questions")
