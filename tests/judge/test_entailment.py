"""The entailment judge, with a real model and with tiny random checkers."""

import pandas as pd
import pytest

from backends.errors import BackendError
from judge import Case, make_labeler
from judge.normalising import statements
from pipeline.importing import ImportOptions, import_answers
from study import Answer, Question
from tests.support.tasks import TASKS
from tests.support.tiny_models import save_entailment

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
    listing = ["1969.", "It was banned in 1987 for these uses:", "- Pain, as Fig. 2 shows"]
    assert statements("\n".join([*listing, "```"])) == listing
    assert statements("Pros:\n他说：“好。”然后走了。") == ["他说：“好。”", "然后走了。"]
    table = "It is due on Jan. 5. Sales:\n| Year | Sum |\n|---|---|\n| 2023 | 99 |"
    assert statements(table) == ["It is due on Jan. 5.", "| Year | Sum | | 2023 | 99 |"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "classes", "supported", "texts"),
    [
        ("MiniCheck-tiny", ["LABEL_0", "LABEL_1"], 1, ["It rains.<|end|>It is wet."]),
        (
            "FactCG-tiny",
            ["LABEL_0", "LABEL_1"],
            1,
            [
                "It rains.\n\nChoose your answer: based on the paragraph above can we conclude "
                'that "It is wet."?\n\nOPTIONS:\n- Yes\n- No\nI think the answer is '
            ],
        ),
        ("named", ["entailment", "not_entailment"], 0, ["It rains.", "It is wet."]),
        ("unnamed", ["0", "1"], 1, ["It rains.", "It is wet."]),
    ],
)
def test_a_checker_with_two_classes_is_asked_in_its_own_format(
    study, tmp_path, caplog, name, classes, supported, texts
):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder = save_entailment(tmp_path / name, id2label=dict(enumerate(classes)))
    tokens = AutoTokenizer.from_pretrained(folder)(*texts, return_tensors="pt")
    logits = AutoModelForSequenceClassification.from_pretrained(folder)(**tokens).logits
    study.set_task(TASKS["faithfulness"])
    judge = make_labeler(f"entailment:{folder}", study=study, device="cpu")
    [[verdict]] = judge.label([Case("a", "", (), "It is wet.", fields={"context": "It rains."})])
    assert verdict.score == pytest.approx(logits.softmax(-1)[0, supported].item(), abs=1e-4)
    assert ("does not name its two classes" in caplog.text) == (name == "unnamed")


@pytest.mark.heavy
def test_a_classifier_of_something_else_is_refused(study, tmp_path):
    folder = save_entailment(tmp_path / "mood", id2label={0: "negative", 1: "positive"})
    study.set_task(TASKS["faithfulness"])
    with pytest.raises(BackendError, match="not an entailment model"):
        make_labeler(f"entailment:{folder}", study=study)
