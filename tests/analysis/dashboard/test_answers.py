"""What the page of mistakes lists, and what it keeps from an organiser who also labels."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from markupsafe import escape

from annotate.label_studio.screen import item_ids
from study import Annotator, Answer, Label, Question, StoredLabeler, Study, Verdict
from study.consensus import REFUSAL_POLICIES
from tests.support import claims, tasks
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
    [("ITEM 117?", ["a234", "a235"]), (" row 230 ", ["a230"]), ("*y*", ["a0"]), (".*(", [])],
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
        ("chat", ["[2]", "Passage two on item 3.", "assistant", "What is item 3?"]),
        ("pairs", ['class="pair"', "Another answer on item 3."]),
    ],
)
def test_an_answer_shows_in_its_tasks_layout(study, kind, parts):
    tasks.fill(study, kind, 12)
    shown = mistakes(study.folder, answer="a3").tables
    assert [part for part in parts if part not in shown] == []


def test_a_link_to_an_answer_that_is_not_listed_says_so(study):
    add_answers(study, "cc", judge="ci")
    add_labels(study, ada="cc")
    assert "'a0' is not in this list" in mistakes(study.folder, answer="a0").text
    assert "The study has no answer 'a7'" in mistakes(study.folder, answer="a7").text
    assert "'a1'" not in mistakes(study.folder, answer="a1").text


def test_a_row_of_the_list_has_the_start_of_a_long_answer(study):
    study.answers.add([Answer("a", Question("q", "Why?", ("So.",)), "Because of this. " * 40)])
    (row,) = mistakes(study.folder).app.radio("answer").options
    assert "Why?" in row
    assert "Because of this" in row


def test_mistakes_are_listed_by_unit_or_by_whole_answer(study):
    claims.fill(study)
    asks = [(id_, unit) for id_ in ("a0", "a1") for unit in claims.UNIT_IDS]
    wrong = [("a1", "1.10"), ("a1", "007")]
    study.verdicts.add_labeler(StoredLabeler("judge"))
    said = (
        Verdict(x, "no" if (x, y) in wrong else "yes", reply=f"On {y}.", unit_id=y) for x, y in asks
    )
    study.verdicts.add("judge", list(said))
    study.labels.add_annotator(Annotator("ada"))
    study.labels.add(Label(x, "ada", "yes", note="Dull.", unit_id=y) for x, y in asks)
    study.labels.add(Label(x, "ada", "fine", criterion="style") for x in ("a0", "a1"))

    dashboard = mistakes(study.folder, answer="a1#007")
    shown = dashboard.tables
    assert [x for x in ("On 007.", "On 1.10.", "Claim &lt;b&gt;0") if x in shown] == [
        "On 007.",
        "Claim &lt;b&gt;0",
    ]
    assert (shown.count('class="unit'), shown.count("unit current")) == (3, 1)
    assert walk(mistakes(study.folder)) == ["a1#1.10", "a1#007"]
    assert walk(mistakes(study.folder, show="all", search="on 1.10")) == ["a0#1.10", "a1#1.10"]
    whole = mistakes(study.folder, level="answer", search="dull")
    assert walk(whole) == ["a1"]
    assert "judge: no" in whole.text
    assert "**2 notes**" in Dashboard(study.folder, page="notes").text


def test_a_note_on_a_pair_says_which_way_round_its_annotator_saw_it(study, cli, tmp_path):
    tasks.fill(study, "pairs", 12)
    id_ = min(study.answers.swapped())
    rows = [f"{item_ids(study, [id_])[id_]},ada,A,B is wrong", f"{id_},bob,B,A is wrong"]
    (tmp_path / "labels.csv").write_text("\n".join(["id,annotator,label,note", *rows]))
    cli("annotate", "import", study.folder, tmp_path / "labels.csv")
    for text in (
        mistakes(study.folder, show="noted").text,
        cli("annotate", "status", study.folder).stdout,
    ):
        assert (text.count("swapped"), text.count("(Saw A and B swapped) B is wrong")) == (1, 1)
    for table in ("labels", "notes", "history"):
        exported = pd.read_csv(io.StringIO(cli("export", study.folder, table).stdout))
        said = exported[["note", "sides_swapped"]].to_numpy().tolist()
        assert said == [["B is wrong", True], ["A is wrong", False]]


def test_sampled_answers_are_hidden_during_the_round_until_the_user_looks(stages):
    sampled = sample_of(stages["started"])["id"]
    dashboard = mistakes(stages["started"], show="all", answer=sampled[0])
    assert dashboard.matches == 240 - len(sampled)
    assert dashboard.open_answer not in set(sampled)
    assert f"'{sampled[0]}' is hidden" in dashboard.text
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


def one_missed_claim(study):
    """The judge and ada fail a0 for different claims. Her note is on the one it missed."""
    claims.fill(study, 1)
    study.verdicts.add_labeler(StoredLabeler("judge"))
    said = zip(claims.UNIT_IDS, ("no", "yes", "yes"), strict=True)
    study.verdicts.add("judge", [Verdict("a0", value, unit_id=unit) for unit, value in said])
    study.labels.add_annotator(Annotator("ada"))
    given = zip(claims.UNIT_IDS, ("yes", "yes", "no"), (None, None, "Made up."), strict=True)
    study.labels.add(Label("a0", "ada", x, note=note, unit_id=unit) for unit, x, note in given)
    study.labels.add([Label("a0", "ada", "fine", criterion="style")])


@pytest.mark.parametrize("address", [{}, {"level": "answer"}, {"criterion": "style"}])
def test_a_note_on_a_unit_stands_beside_that_unit_and_its_verdicts(study, address):
    one_missed_claim(study)
    in_sight = Dashboard(study.folder, page="notes", **address).tables.partition("<details")[0]
    assert "judge: <strong>yes</strong>" in in_sight
    assert "Consensus: <strong>no</strong>" in in_sight
    assert [f"Claim &lt;b&gt;{n}" in in_sight for n in range(3)] == [False, False, True]


def test_a_search_of_notes_that_finds_none_says_how_many_there_are(study):
    one_missed_claim(study)
    dashboard = Dashboard(study.folder, page="notes")
    dashboard.run(dashboard.app.text_input[0].set_value("absent"))
    assert "No note matches, of 1." in dashboard.text


@pytest.mark.parametrize(("sentences", "folded"), [(1, False), (400, True)])
def test_only_a_long_answer_starts_folded_beside_its_note(study, sentences, folded):
    study.answers.add([Answer("a", Question("q", "Why?", ("So.",)), "Because. " * sentences)])
    study.labels.add_annotator(Annotator("ada"))
    study.labels.add([Label("a", "ada", "correct", note="Terse.")])
    assert ("Read the whole answer" in Dashboard(study.folder, page="notes").text) == folded


def test_counting_whole_answers_opens_the_answer_of_the_open_unit(study):
    claims.fill(study)
    dashboard = mistakes(study.folder, answer="a1#007")
    dashboard.run(dashboard.app.toggle("look").set_value(True))
    assert "are hidden" not in dashboard.text
    assert dashboard.run(dashboard.app.selectbox("level").set_value("answer")).open_answer == "a1"
    assert not dashboard.app.warning
