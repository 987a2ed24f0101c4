"""What the page of mistakes lists, and what it keeps from an organiser who also labels."""

import shutil

import numpy as np
import pytest
from markupsafe import escape

from study import Study
from study.consensus import REFUSAL_POLICIES
from tests.support import tasks
from tests.support.dashboard import Dashboard
from tests.support.populations import add_answers, add_labels, only
from tests.support.stages import MARKUP


def mistakes(folder, **address):
    return Dashboard(folder, page="answers", **address)


def walk(dashboard):
    """The ids that Next leads through."""
    ids = [dashboard.open_answer] if dashboard.matches else []
    while ids and not dashboard.app.button("next").disabled:
        ids.append(dashboard.run(dashboard.app.button("next").click()).open_answer)
    return ids


def sample_of(folder):
    with Study.open(folder) as study:
        return study.sample.table()


@pytest.mark.parametrize(
    ("selection", "rule"),
    [
        ("against-everyone", lambda judge, votes: (votes != judge).all(axis=0)),
        ("mistakes", lambda judge, votes: (votes.sum(axis=0) >= 2) != judge),
        ("misses", lambda judge, votes: (votes.sum(axis=0) >= 2) & ~judge),
        ("false-alarms", lambda judge, votes: (votes.sum(axis=0) < 2) & judge),
        ("split", lambda judge, votes: votes.any(axis=0) & ~votes.all(axis=0)),
    ],
)
def test_one_choice_finds_the_disagreements(stages, selection, rule):
    wanted = rule(stages.judge > 0, np.array(list(stages.votes.values())) > 0)
    assert wanted.any()
    assert walk(mistakes(stages["census"], show=selection)) == list(np.array(stages.ids)[wanted])


def test_one_annotator_is_every_annotator(study):
    add_answers(study, "cccc", judge="ciic")
    add_labels(study, ada="ccii")
    assert walk(mistakes(study.folder, show="against-everyone")) == ["a1", "a3"]


@pytest.mark.parametrize("refusals", REFUSAL_POLICIES)
def test_the_consensus_on_a_refusal_is_refuse_under_any_policy(study, refusals):
    add_answers(study, "ci", judge="cc")
    add_labels(study, ada="cr", bob="cr")
    dashboard = mistakes(study.folder, show="all", answer="a1", refusals=refusals)
    assert "Consensus: <strong>refuse</strong>" in dashboard.tables


@pytest.mark.parametrize(
    ("words", "ids"),
    [("ITEM 117?", ["a234", "a235"]), ("row 230", ["a230"]), ("*y*", ["a0"]), (".*(", [])],
)
def test_search_finds_the_very_characters_in_texts_and_notes(stages, words, ids):
    dashboard = mistakes(stages["census"], show="all")
    assert walk(dashboard.run(dashboard.app.text_input("search").set_value(words))) == ids


def test_an_answer_shows_as_text_with_its_id_system_labels_note_and_reply(stages):
    dashboard = mistakes(stages["census"], show="all")
    assert str(escape(MARKUP)) in dashboard.tables
    for words in ("id: a0", "system: bold", "ann2: ", "unsure about row 0", "The answer is"):
        assert words in dashboard.text


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        ("chat", ["Passage two on item 3.", "assistant", "What is item 3?"]),
        ("pairs", ['class="side"', "Another answer on item 3."]),
    ],
)
def test_an_answer_shows_in_its_tasks_layout(study, kind, parts):
    tasks.fill(study, kind, 12)
    shown = mistakes(study.folder, answer="a3").tables
    assert [part for part in parts if part not in shown] == []


def test_sampled_answers_are_hidden_during_the_round_until_the_user_looks(stages):
    sampled = sample_of(stages["started"])["id"]
    dashboard = mistakes(stages["started"], show="all", answer=sampled[0])
    assert dashboard.matches == 240 - len(sampled)
    assert dashboard.open_answer not in set(sampled)
    dashboard.run(dashboard.app.toggle("look").set_value(True))
    assert (dashboard.matches, dashboard.open_answer) == (240, sampled[0])


def test_a_round_run_by_imports_lasts_until_its_slowest_annotator_ends(stages, tmp_path):
    folder = shutil.copytree(stages["sampled"], tmp_path / "copy")
    sampled = sample_of(folder)["id"]
    with Study.open(folder) as study:
        add_labels(study, ada=only("c" * 240, sampled), bob=only("c" * 240, sampled[:24]))
        assert mistakes(folder, show="all").matches == 240 - len(sampled)
        add_labels(study, bob=only("c" * 240, sampled[24:]))
    assert mistakes(folder, show="all").matches == 240


def test_sealed_answers_stay_hidden_until_they_are_unsealed(stages, cli, tmp_path):
    folder = shutil.copytree(stages["sealed"], tmp_path / "copy")
    sealed = list(sample_of(folder).query("holdout")["id"])
    dashboard = mistakes(folder, show="all", answer=sealed[0])
    dashboard.run(dashboard.app.toggle("look").set_value(True))
    assert dashboard.matches == 240 - len(sealed)
    assert dashboard.open_answer not in sealed
    cli("sample", folder, "--unseal")
    assert (dashboard.run().matches, dashboard.open_answer) == (240, sealed[0])
