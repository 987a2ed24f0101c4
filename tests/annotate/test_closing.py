"""`sample --close`. The labels are simulated."""

import pytest

import annotate
from analysis.evidence.data import StudyData
from annotate.sampling import draw_sample, extend_sample, top_up_sample
from study import team
from study.team import Member, Queues, pace
from tests.support.populations import add_answers, add_labels, audit, only, population

ADA, BOB = Member("ada"), Member("bob")


@pytest.fixture
def truth(study):
    """Of 40 sampled answers, ada has labelled the first 30 and bob the first 20."""
    truth = population(study)
    draw_sample(study, 40)
    team.save(study, ADA, BOB)
    ids = study.sample.drawn()["id"]
    add_labels(study, ada=only(truth, ids[:30]), bob=only(truth, ids[:20]))
    return truth


def counted(study):
    return len(audit(study).context.gold.evidence.rows)


def test_closing_empties_the_queues_and_lets_no_half_voted_answer_count(study, truth, cli):
    assert "20 of the 40" in cli("sample", study.folder, "--close").stdout
    assert StudyData.read(study).sample["closed"].tolist() == [False] * 20 + [True] * 20
    assert [Queues(study).outstanding(each) for each in (ADA, BOB)] == [[], []]
    assert [(each.done, each.left) for each in pace.progress(study)] == [(30, 0), (20, 0)]
    assert counted(study) == 20
    assert "labelaudit report" in cli("status", study.folder).stderr


def test_a_label_that_arrives_after_closing_is_kept(study, truth):
    annotate.close_round(study)
    add_labels(study, bob=only(truth, study.sample.drawn()["id"][20:35]))
    assert counted(study) == 30


def test_a_top_up_asks_for_the_closed_answers_of_its_wave_first(study, truth):
    annotate.close_round(study)
    top_up_sample(study, 10)
    assert Queues(study).outstanding(BOB) == study.sample.drawn()["id"][20:].tolist()


def test_a_new_wave_leaves_the_earlier_one_closed_until_it_is_reopened(study, truth, cli):
    annotate.close_round(study)
    add_answers(study, "ci" * 20, judge="ci" * 20)
    extend_sample(study, 10, "march")
    ids = study.sample.drawn()["id"].tolist()
    assert Queues(study).outstanding(BOB) == ids[40:]
    cli("sample", study.folder, "--reopen")
    assert Queues(study).outstanding(BOB) == ids[20:]


def test_a_round_of_imported_labels_closes_on_the_answers_that_nobody_labelled(study):
    truth = population(study)
    draw_sample(study, 40)
    add_labels(study, ada=only(truth, study.sample.drawn()["id"][:25]))
    assert annotate.close_round(study) == 15


def test_closing_takes_the_tasks_off_the_server(served):
    population(served)
    draw_sample(served, 12)
    annotate.add_annotator(served, "ada")
    annotate.close_round(served)
    assert [(each.added, each.outstanding) for each in annotate.push(served)] == [(0, 0)]
    annotate.reopen_round(served)
    assert [(each.added, each.outstanding) for each in annotate.push(served)] == [(0, 12)]
