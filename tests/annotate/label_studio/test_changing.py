"""`--keep-labels` and `labelaudit task` during a round on a real server. Labels are simulated."""

import pandas as pd
import pytest

import annotate
from annotate.sampling import draw_sample
from pipeline.importing import ImportOptions, import_answers
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page
from tests.support.label_studio import Visitor, choice

ANSWERS = pd.DataFrame(
    {"id": [f"a{n}" for n in range(5)], "answer": [f"Txet {n}" for n in range(5)]}
)


@pytest.fixture
def ada(served):
    import_answers(served, ANSWERS, ImportOptions(task="pass-fail"))
    draw_sample(served, 5)
    return Visitor.of(annotate.up(served, ["ada"])[0])


def counted(study):
    return study.labels.current().groupby("criterion")["label"].agg(sorted).to_dict()


def test_a_mended_typo_keeps_the_labels_that_wait_and_the_task_that_is_open(served, ada):
    waiting, still_open, *_ = before = ada.tasks()
    ada.label(waiting, "pass")
    mended = ANSWERS.assign(answer=ANSWERS["answer"].str.replace("Txet", "Text"))
    import_answers(served, mended, ImportOptions(replace=True, keep_labels=True))
    assert annotate.push(served)[0].added == 0
    after = ada.tasks()
    assert [task["id"] for task in after] == [task["id"] for task in before]
    assert ["Text" in str(task["data"]) for task in after] == [False, True, True, True, True]
    ada.label(still_open, "fail")
    annotate.pull(served)
    assert counted(served) == {"quality": ["fail", "pass"]}
    assert served.labels.aside().empty


def test_labels_on_the_old_form_never_count_for_new_classes(served, ada, cli):
    pulled, late, *_ = ada.tasks()
    ada.label(pulled, "pass")
    said = cli("task", served.folder, "--classes", "good,fail").stdout
    assert "1 label will no longer count" in said
    ada.label(late, "fail")
    assert annotate.push(served)[0].added == 5
    assert counted(served) == {}
    assert 'value="good"' in ada.call("GET", f"projects/{ada.project}")["label_config"]
    ada.label(ada.tasks()[0], "good")
    annotate.pull(served)
    assert counted(served) == {"quality": ["good"]}

    cli("task", served.folder, "pass-fail")
    assert counted(served) == {"quality": ["fail", "pass"]}
    assert annotate.push(served)[0].outstanding == len(ada.tasks()) == 3


def test_a_new_criterion_leaves_the_labels_that_wait_alone(served, ada, cli):
    cli("task", served.folder, "--criterion", "depth", "--scale", "1..3")
    ada.label(ada.tasks()[0], "pass")
    assert annotate.push(served)[0].added == 5
    assert counted(served) == {"quality": ["pass"]}
    given = {"quality": "fail", "depth": "2"}
    both = [choice(value)[0] | {"from_name": name} for name, value in given.items()]
    ada.label(ada.tasks()[1], result=both)
    annotate.pull(served)
    assert counted(served) == {"depth": [2], "quality": ["fail", "pass"]}


def test_a_reworded_form_keeps_its_tasks(served, ada, cli, tmp_path):
    first, second, *_ = ada.tasks()
    ada.label(first, "pass")
    (rubric := tmp_path / "rubric.txt").write_text("Would you send it as it is?")
    flags = ("--rubric", rubric, "--classes", "pass,fail,unsure", "--keep-labels")
    cli("task", served.folder, *flags)
    assert annotate.push(served)[0].added == 0
    assert "Would you send it" in ada.call("GET", f"projects/{ada.project}")["label_config"]
    ada.label(second, "unsure")
    annotate.pull(served)
    assert counted(served) == {"quality": ["pass", "unsure"]}


def test_an_open_page_shows_the_new_rubric_with_the_new_tasks(served, cli, tmp_path):
    import_answers(served, ANSWERS, ImportOptions(task="pass-fail"))
    draw_sample(served, 5)
    (rubric := tmp_path / "rubric.txt").write_text("Would you send it as it is?")
    with browser_page(1280, 760) as page:
        ada = AtScreen(page, annotate.up(served, ["ada"])[0])
        ada.sees_answer("Txet")
        ada.sees("0 of 5 labelled")
        cli("task", served.folder, "--rubric", rubric)
        annotate.push(served)
        ada.sees("Would you send it as it is?")
        page.wait_for_timeout(3500)  # A page that loaded during the push loads once more.
        ada.sees_answer("Txet")
        ada.submit("2")
    annotate.pull(served)
    assert counted(served) == {"quality": ["fail"]}


def test_a_round_of_qa_goes_on_under_classes_of_its_own(served, cli):
    answers = ANSWERS.assign(question="Who?", references="Ann")
    import_answers(served, answers)
    draw_sample(served, 5)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    ada.label(ada.tasks()[0], "refuse")
    cli("task", served.folder, "--classes", "correct,incorrect,refuse,partly", "--keep-labels")
    [login] = annotate.push(served)
    assert (login.added, login.outstanding) == (0, 4)
    ada.label(next(task for task in ada.tasks() if not task["annotations"]), "partly")
    annotate.pull(served)
    assert counted(served) == {"correctness": ["partly", "refuse"]}
