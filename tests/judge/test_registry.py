"""Making a labeler from what a user types."""

import subprocess
import sys

import pytest

from judge import make_labeler
from judge.registry import METHODS
from pipeline.labelling import label_study
from study import Answer, Question, UserError
from study.declaring import declare_task
from tests.support.tasks import FLUENCY, GROUNDED, TASKS


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("gpt-4o", {}, "openai:MODEL"),
        ("openai", {}, "Write openai:MODEL"),
        ("bleu:4", {}, "Write bleu"),
        ("bleu", {"base_url": "x"}, "--base-url does not apply"),
        ("bleu", {"threshold": 30}, "fraction of 1"),
        ("bleu", {"name": "rouge"}, "kept for ROUGE"),
        ("bleu", {"name": " "}, "cannot name"),
    ],
)
def test_a_mistyped_labeler_names_the_fix(spec, options, message):
    with pytest.raises(UserError, match=message):
        make_labeler(spec, **options)


def test_only_the_model_labelers_need_torch():
    program = """
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Missing())
from judge import Case, make_labeler
for spec in ("rouge", "bleu", "token-f1"):
    print(next(make_labeler(spec).label([Case("a", "?", ["Paris"], "Paris")]))[0].verdict)
make_labeler("local")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["correct"] * 3
    assert 'pip install ".[local]"' in done.stderr


@pytest.mark.parametrize(
    ("need", "option"), [("endpoint", "base_url"), ("local model", "device"), ("study", "study")]
)
def test_a_method_declares_a_need_exactly_when_it_takes_what_meets_it(need, option):
    declaring = {name for name, method in METHODS.items() if need in method.needs}
    assert declaring == {name for name, method in METHODS.items() if option in method.options}


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("faithfulness", "rouge", "needs references"),
        ("faithfulness", "summac", "needs references"),
        ("grades", "local", "needs the classes of the task qa"),
        ("flagged", "entailment", "needs context"),
    ],
)
def test_a_labeler_says_what_the_task_lacks(study, kind, spec, message):
    study.set_task(TASKS[kind])
    with pytest.raises(UserError, match=message):
        make_labeler(spec, study=study)


def test_a_metric_gives_the_named_criterions_own_classes(study):
    study.set_task(declare_task({"criteria": [FLUENCY, GROUNDED], "fields": ["references"]}))
    asked = Question("q", "", ("Paris",))
    study.answers.add([Answer(text, asked, text) for text in ("Paris", "Lyon")])
    for criterion, message in ((None, "--criterion"), ("fluency", "one passing and one flagged")):
        with pytest.raises(UserError, match=message):
            make_labeler("rouge", study=study, criterion=criterion)
    label_study(study, make_labeler("rouge", study=study, criterion="grounded"))
    rows = study.verdicts.table()[["criterion", "verdict"]].to_numpy().tolist()
    assert rows == [["grounded", "yes"], ["grounded", "no"]]
