"""The entailment judge, with a real model."""

import pandas as pd
import pytest

from judge.normalising import statements
from pipeline.importing import ImportOptions, import_answers
from study import Answer, Question
from tests.support.tasks import TASKS

NLI = "cross-encoder/nli-deberta-v3-small"
SHOP = ["The shop is open.", "The shop sells bread."]


@pytest.mark.heavy
def test_local_on_faithfulness_fails_an_answer_for_its_weakest_sentence(study, cli):
    study.set_task(TASKS["faithfulness"])
    rows = {
        "right": (SHOP, "Summary:\nThe shop sells bread."),
        "wrong": (SHOP, "The shop is shut."),
        "both": (SHOP, "The shop sells bread. The shop is shut."),
        "other context": (["The shop is closed."], "The shop is shut."),
        "late": (["Rain fell on the hills. " * 90, "The shop is closed."], "The shop is shut."),
        "none": ("", "The shop is shut."),
    }
    asked = Question("q", "", ())
    study.answers.add(
        [Answer(id_, asked, text, fields={"context": given}) for id_, (given, text) in rows.items()]
    )
    assert "entailment" in cli("label", study.folder, "--with", f"local:{NLI}").stderr
    table = study.verdicts.table(details=True).set_index("id")
    supported = table.index[table["verdict"] == "supported"]
    assert list(supported) == ["right", "other context", "late"]
    assert table["score"]["both"] == pytest.approx(table["score"]["wrong"], abs=1e-4)
    assert table["reason"].dropna().to_dict() == {"none": "the context or the answer is empty"}
    assert study.verdicts.labeler("local").cutoff("faithfulness").threshold == 0.5


@pytest.mark.heavy
def test_each_sentence_gets_a_verdict_of_its_own(study, cli):
    row = {"context": [SHOP], "answer": "The shop sells bread. The shop is shut."}
    import_answers(study, pd.DataFrame(row), ImportOptions(task="faithfulness", units="sentences"))
    cli("label", study.folder, "--with", f"entailment:{NLI}")
    verdicts = study.verdicts.table().set_index("unit_id")["verdict"]
    assert verdicts.to_dict() == {"1": "supported", "2": "unsupported"}


def test_only_the_assistants_turns_make_claims():
    chat = [
        {"role": "user", "content": "It snows."},
        {"role": "assistant", "content": "1. It rains."},
    ]
    assert statements(chat) == ["It rains."]
    assert statements("42") == ["42"]
