"""Which answers a round still waits for. The labels are simulated."""

import pytest

from study import Label, team
from study.team import Member, Queues
from tests.support.label_studio import fill


@pytest.fixture
def ids(study):
    return fill(study)


def give(study, member, ids, label="correct"):
    study.labels.add_annotator(member.annotator)
    study.labels.add(Label(each, member.name, label, skipped=label is None) for each in ids)


def test_an_answer_is_awaited_until_every_annotator_has_labelled_or_skipped_it(study, ids):
    ada, bob = Member("ada"), Member("bob")
    team.save(
        study, ada, bob, Member("judy", role="adjudicator"), Member("tim", role="tie-breaker")
    )
    give(study, ada, ids)
    assert Queues(study).awaited("human") == set(ids)
    give(study, bob, ids[:3])
    give(study, bob, ids[3:5], label=None)
    assert Queues(study).awaited("human") == set(ids[5:])
    study.labels.add([Label(ids[0], "ada", None)])
    assert Queues(study).awaited("human") == {ids[0], *ids[5:]}


def test_nothing_is_awaited_where_the_labels_came_from_files(study, ids):
    team.save(study, Member("ada"))
    give(study, Member("outsider"), ids[:3])
    assert Queues(study).awaited("human") == set()


def test_someone_who_left_owes_nothing_and_their_successor_owes_the_rest(study, ids):
    ada = Member("ada", active=False)
    team.save(study, ada)
    give(study, ada, ids[:3])
    assert Queues(study).awaited("human") == set()
    team.save(study, Member("dee", replaces=["ada"]))
    assert Queues(study).awaited("human") == set(ids[3:])


def test_each_source_waits_for_its_own_members_and_their_own_queues(study, ids):
    ada, bot = Member("ada"), Member("bot", "simulated", replayed=True, answers=ids[:4])
    team.save(study, ada, bot)
    give(study, ada, ids[:6])
    give(study, bot, ids[:1])
    assert Queues(study).awaited("simulated") == set(ids[1:4])
    assert Queues(study).awaited("human") == set(ids[6:])
    assert Queues(study).awaited("model") == set()
