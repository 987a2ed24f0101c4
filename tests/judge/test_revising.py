"""Labelers that learn from people's labels, and the table of a labeler's mistakes."""

import io

import numpy as np
import pandas as pd
import pytest

from annotate.sampling import draw_sample
from judge import make_labeler
from pipeline.labelling import label_study
from study import Annotator, Label, StoredLabeler, Verdict
from tests.support.scripted_endpoint import says, scripted_endpoint
from tests.support.stored import verdicts_of
from tests.support.tasks import TASKS, answer, fill, label


def audited(study, kind, holdout=0.3):
    """Returns all values as places, and the unsealed and sealed ids. One person labels."""
    places = fill(study, kind)
    draw_sample(study, 100, judge="judge", holdout=holdout)
    drawn = study.sample.drawn()
    label(study, places, drawn["id"], people=["ann1"])
    return places, *(set(drawn["id"][drawn["holdout"] == sealed]) for sealed in (False, True))


def wrong(said, ids):
    return {id_ for id_ in ids if said["judge"][int(id_[1:])] != said["ann1"][int(id_[1:])]}


@pytest.mark.parametrize("kind", ["flagged", "pairs", "chat"])
def test_the_mistakes_are_those_on_unsealed_answers(study, cli, kind):
    places, unsealed, sealed = audited(study, kind)
    first = TASKS[kind].criterion()
    said = places[first.name]
    noted = min(wrong(said, unsealed))
    value = first.scale.options[said["ann1"][int(noted[1:])]].value
    study.labels.add([Label(noted, "ann1", value, note="Look twice")])
    printed = cli("export", study.folder, "mistakes", "--labeler", "judge").stdout
    table = pd.read_csv(io.StringIO(printed))
    assert wrong(said, sealed)
    assert sorted(table["id"]) == sorted(
        x for each in places.values() for x in wrong(each, unsealed)
    )
    [row] = table.dropna(subset="notes").itertuples()
    assert (row.id, row.labels, row.notes) == (noted, f"ann1: {value}", "ann1: Look twice")
    assert row.consensus == value != row.verdict
    assert {"reply", *TASKS[kind].fields} <= set(table)


def test_without_labels_there_are_no_mistakes(study, cli):
    fill(study, "grades", size=5)
    assert (
        "no labeler" in cli("export", study.folder, "mistakes", "--labeler", "x", status=2).stderr
    )
    assert len(cli("export", study.folder, "mistakes", "--labeler", "judge").stdout.split()) == 1


@pytest.mark.parametrize("words", [("fitted:judge",), ("openai:m", "--from-labels", 2)])
def test_nothing_is_learned_without_a_holdout(study, cli, words):
    audited(study, "faithfulness", holdout=0)
    with scripted_endpoint(lambda _: says("supported")) as server:
        served = ("--base-url", server.url) if len(words) > 1 else ()
        refusal = cli("label", study.folder, "--with", *words, *served, status=2).stderr
    assert "--add 60 --holdout 1" in refusal
    assert not server.requests


def test_examples_are_unsealed_mistakes_first_and_stay_for_a_rerun(study, cli):
    places, unsealed, _ = audited(study, "faithfulness")
    mistakes = wrong(places["faithfulness"], unsealed)
    with scripted_endpoint(lambda _: says("supported")) as server:
        words = ("label", study.folder, "--with", "openai:m", "--base-url", server.url)
        words += ("--from-labels", len(mistakes) + 3, "--name", "taught")
        cli(*words, "--only", "sample")
        settings = study.verdicts.labeler("taught").settings
        study.labels.add([Label(id_, "ann1", None) for id_ in mistakes])
        cli(*words)
    assert mistakes < set(settings["learned_from"]) < unsealed
    assert (len(settings["learned_from"]), settings["revises"]) == (len(mistakes) + 3, "judge")
    [shown] = {
        body["messages"][0]["content"].rpartition("</example>")[0] for body in server.requests
    }
    assert len(server.requests) == 240
    for id_, example in zip(
        dict(settings["examples"]["faithfulness"]), shown.split("<example>")[1:], strict=True
    ):
        truth = ("supported", "unsupported")[places["faithfulness"]["ann1"][int(id_[1:])]]
        assert f"item {id_[1:]}." in example
        assert f"Verdict: {truth}" in example


def test_examples_come_with_the_notes_of_those_who_gave_their_label(study, cli):
    places, unsealed, sealed = audited(study, "faithfulness")
    said = places["faithfulness"]
    noted, names = min(wrong(said, unsealed)), ("supported", "unsupported")
    for id_, note in ((noted, "No </example> passage says so"), (min(sealed), "Secret")):
        study.labels.add([Label(id_, "ann1", names[said["ann1"][int(id_[1:])]], note=note)])
    with scripted_endpoint(lambda _: says("supported")) as server:
        words = ("label", study.folder, "--with", "openai:m", "--base-url", server.url)
        words += ("--from-labels", len(unsealed))
        cli(*words, "--only", "sample")
        study.labels.add([Label(noted, "ann1", None)])
        cli(*words)
    [shown] = {x["messages"][0]["content"].rpartition("</example>")[0] for x in server.requests}
    [example] = (each for each in shown.split("<example>") if "notes>" in each)
    assert f"item {noted[1:]}." in example
    assert "No &lt;/example&gt; passage says so" in example


@pytest.mark.parametrize("kind", ["flagged", "pairs", "chat"])
def test_a_fitted_labeler_undoes_a_systematic_error_and_learns_only_once(study, kind):
    places, unsealed, _ = audited(study, kind)
    study.verdicts.add_labeler(StoredLabeler("mirror"))
    for each in TASKS[kind].criteria:
        values = [each.scale.options[-1 - place].value for place in places[each.name]["ann1"]]
        study.verdicts.add(
            "mirror", [Verdict(f"a{n}", x, criterion=each.name) for n, x in enumerate(values)]
        )
    label_study(study, make_labeler("fitted:mirror,other", study=study))
    settings = study.verdicts.labeler("fitted").settings
    assert (set(settings["learned_from"]), settings["revises"]) == (unsealed, "mirror")
    for name, said in places.items():
        np.testing.assert_array_equal(study.columns.said("fitted", name).codes, said["ann1"])
    label(study, places, people=["ann2", "ann3"])
    study.answers.add([answer(kind, 240)])
    for member in ("mirror", "other"):
        study.verdicts.add(member, [Verdict("a240", verdicts_of(study, member, ["a0"])["a0", 0])])
    assert label_study(study, make_labeler("fitted:mirror,other", study=study)).new == 1
    scores = study.columns.said("fitted").scores
    assert scores[240] == pytest.approx(scores[0])


def test_one_scored_member_gets_a_new_threshold_that_no_sealed_label_moves(study):
    fill(study, "faithfulness")
    scores = np.linspace(0, 1, 240)
    study.verdicts.add_labeler(StoredLabeler("score", settings={"threshold": 0.5}))
    names = ("unsupported", "supported")
    study.verdicts.add(
        "score", [Verdict(f"a{n}", names[x >= 0.5], x) for n, x in enumerate(scores.tolist())]
    )
    draw_sample(study, 200, judge="score", holdout=0.5)
    study.labels.add_annotator(Annotator("ann", "simulated"))
    study.labels.add(
        Label(x.id, "ann", names[bool(scores[x.row] > 0.75 or x.holdout)])
        for x in study.sample.drawn().itertuples()
    )
    label_study(study, make_labeler("fitted:score", study=study))
    passes = study.columns.said("fitted").codes == 0
    assert scores[~passes].max() < scores[passes].min() == pytest.approx(0.75, abs=0.05)


def test_a_revision_by_hand_records_what_it_revises(study, cli):
    fill(study, "faithfulness", size=3)
    with scripted_endpoint(lambda _: says("supported")) as server:
        words = ("label", study.folder, "--with", "openai:m", "--base-url", server.url)
        assert "no labeler 'nobody'" in cli(*words, "--revises", "nobody", status=2).stderr
        cli(*words, "--revises", "judge")
        cli(*words)
    settings = study.verdicts.labeler("m").settings
    assert settings["revises"] == "judge"
    assert "learned_from" not in settings
