"""What the Answers page lists, and what it keeps from an organiser who also labels."""

import shutil

import numpy as np
import pytest

from study import Study
from tests.support.dashboard import Dashboard
from tests.support.stages import MARKUP


def sample_of(folder):
    with Study.open(folder) as study:
        return study.sample.table()


@pytest.mark.parametrize(
    ("selection", "rule"),
    [
        ("Against every annotator", lambda judge, votes: (votes != judge).all(axis=0)),
        ("Against the consensus", lambda judge, votes: (votes.sum(axis=0) >= 2) != judge),
        ("Annotators split", lambda judge, votes: votes.any(axis=0) & ~votes.all(axis=0)),
    ],
)
def test_one_click_finds_the_disagreements(stages, selection, rule):
    dashboard = Dashboard(stages["census"], page="Answers")
    dashboard.run(dashboard.app.button_group("selection").set_value(selection))
    wanted = rule(stages.judge > 0, np.array(list(stages.votes.values())) > 0)
    assert wanted.any()
    assert dashboard.listed == set(np.array(stages.ids)[wanted])


@pytest.mark.parametrize(
    ("words", "ids"),
    [("ITEM 117?", {"a234", "a235"}), ("row 230", {"a230"}), ("*y*", {"a0"}), (".*(", set())],
)
def test_search_finds_the_very_characters_in_texts_and_notes(stages, words, ids):
    dashboard = Dashboard(stages["census"], page="Answers")
    assert dashboard.run(dashboard.app.text_input[0].set_value(words)).listed == ids


def test_an_answer_shows_as_text_with_its_labels_note_and_reply(stages):
    app = Dashboard(stages["census"], page="Answers").app
    texts = [each.value for each in app.text]
    assert MARKUP in texts
    assert "ann1: unsure about row 0" in texts
    assert any(text.startswith("judge: The answer is") for text in texts)
    assert not any("<b>" in each.value for each in app.markdown)


def test_sampled_answers_are_hidden_during_the_round_until_the_user_looks(stages):
    dashboard = Dashboard(stages["started"], page="Answers")
    assert dashboard.listed == set(stages.ids) - set(sample_of(stages["started"])["id"])
    assert dashboard.run(dashboard.app.toggle("look").set_value(True)).listed == set(stages.ids)


def test_sampled_answers_show_once_the_round_has_ended(stages):
    assert Dashboard(stages["finished"], page="Answers").listed == set(stages.ids)


def test_sealed_answers_stay_hidden_until_they_are_unsealed(stages, cli, tmp_path):
    folder = shutil.copytree(stages["sealed"], tmp_path / "copy")
    sealed = set(sample_of(folder).query("holdout")["id"])
    dashboard = Dashboard(folder, page="Answers")
    dashboard.run(dashboard.app.toggle("look").set_value(True))
    assert sealed
    assert dashboard.listed == set(stages.ids) - sealed
    cli("sample", folder, "--unseal")
    assert dashboard.run().listed == set(stages.ids)
