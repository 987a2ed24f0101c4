"""Each kind of task's form, labelled in a real browser. The labels are simulated."""

import json
import re
from dataclasses import replace

import pytest

import annotate
from annotate.label_studio.form import hotkeys
from annotate.sampling import draw_sample
from study import Label, UserError
from study.declaring import declare_task
from study.team import pace
from tests.support import tasks
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page
from tests.support.label_studio import Visitor, exported

KEYS = {
    "faithfulness": {"faithfulness": {"supported": "1", "unsupported": "2"}},
    "chat": {"grounded": {"yes": "q", "no": "w"}, "fluency": {n: str(n) for n in range(1, 6)}},
    "pairs": {"preference": {"A": "1", "B": "2", "tie": "3"}},
}


def figures(cli, study):
    tables = json.loads(cli("report", study.folder, "--format", "json").stdout)["tables"]
    del tables["plan"]  # Its hours follow from the measured pace, which the file lacks.
    return tables


def box(page, selector):
    return page.locator(selector).bounding_box()


def said(study, places, answer_id):
    return {
        each.name: each.scale.options[places[each.name]["ann1"][int(answer_id[1:])]].value
        for each in study.task.criteria
    }


@pytest.mark.parametrize("kind", KEYS)
def test_labels_given_in_the_browser_give_the_figures_of_a_direct_import(
    served, study, cli, kind, tmp_path
):
    for each in (served, study):
        places = tasks.fill(each, kind, 40)
        draw_sample(each, 8, judge="judge", against="none")
    ids, rows = served.sample.drawn()["id"].tolist(), ["id,annotator,criterion,label"]
    (login,) = annotate.up(served, ["ada"])
    with browser_page(1280, 760) as page:
        ada = AtScreen(page, login)
        for answer_id in ids:
            ada.sees_answer(f"word{answer_id[1:]}")
            labels = said(served, places, answer_id)
            rows += [f"{answer_id},ada,{name},{label}" for name, label in labels.items()]
            # Whoever prefers an answer goes by its text, wherever it stands.
            if "Another answer" in page.locator(".judged").first.inner_text():
                labels = {x: {"A": "B", "B": "A"}.get(y, y) for x, y in labels.items()}
            if answer_id == ids[0]:
                page.screenshot(path=tmp_path / f"{kind}.png")
                tops = {each.bounding_box()["y"] for each in page.locator(".judged").all()}
                assert not re.search(r"\d:\d|authors", page.inner_text(".exhibits"))
                assert len(tops) == 1, "a pair stands side by side"
            ada.submit(*(KEYS[kind][name][label] for name, label in labels.items()))
        ada.sees("You have finished")
    annotate.pull(served)
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    annotate.import_labels(study, tmp_path / "labels.csv")

    direct = figures(cli, study)
    assert any(row["estimate"] for row in direct["population"])
    assert figures(cli, served) == direct
    (progress,) = pace.progress(served)
    assert (progress.total, progress.done, progress.left) == (8, 8, 0)


@pytest.mark.parametrize("kind", ["chat", "pairs"])
def test_replayed_labels_and_their_exports_come_back_as_they_went_in(served, kind, tmp_path):
    def standing():
        rows = served.labels.current().itertuples()
        return {(row.id, row.criterion): row.label for row in rows}

    places = tasks.fill(served, kind, 12)
    draw_sample(served, 12, judge="judge", against="none")
    given = {(x, c): y for x in served.answers.ids() for c, y in said(served, places, x).items()}
    labels = [Label(x, "bot", label, criterion=name) for (x, name), label in given.items()]
    assert annotate.replay(served, labels, source="simulated").submitted == len(labels)
    annotate.pull(served)
    assert standing() == given
    assert annotate.replay(served, labels, source="simulated").unchanged == len(labels)
    for form in ("JSON", "JSON_MIN", "CSV"):
        done = annotate.import_labels(served, exported(served, "bot", form, tmp_path), again=True)
        assert (done.read, done.added, done.set_aside) == (len(labels), 0, 0)


def test_a_form_is_replayed_whole_or_not_at_all(study):
    tasks.fill(study, "chat", 12)
    draw_sample(study, 12, judge="judge")
    with pytest.raises(UserError, match="only some criteria"):
        annotate.replay(study, [Label("a0", "bot", 3, criterion="fluency")], source="model")


def test_a_missing_choice_is_not_taken_from_another_criterion(served):
    criteria = [{"name": name, "scale": [1, 5]} for name in ("depth", "style")]
    served.set_task(declare_task({"criteria": criteria}))
    served.answers.add([tasks.answer("grades", row) for row in range(8)])
    draw_sample(served, 8, judge="none")
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    ada.label(ada.tasks()[0], result=[{"from_name": "style", "value": {"choices": ["2"]}}])
    assert annotate.pull(served) == annotate.Pulled(set_aside=1)


@pytest.mark.parametrize("lines", [2, 60])
def test_an_answer_of_any_length_is_read_to_its_end_beside_a_longer_context(served, lines):
    served.set_task(tasks.TASKS["faithfulness"])
    long = {"text": "claim\n" * lines + "end", "fields": {"context": ["fact\n" * 300]}}
    served.answers.add([replace(tasks.answer("faithfulness", row), **long) for row in range(8)])
    draw_sample(served, 8, judge="none")
    with browser_page(1280, 760) as page:
        AtScreen(page, annotate.up(served, ["ada"])[0]).sees_answer("claim")
        assert box(page, ".judged")["y"] == box(page, ".given")["y"]
        for _ in range(5):
            page.keyboard.press("PageDown")
        answer, context, choices = (box(page, x) for x in (".judged", ".given", ".asked"))
        assert 100 < answer["y"] + answer["height"] < choices["y"]
        assert 760 - context["height"] < context["y"] < -1500


def test_the_users_words_stay_text_on_the_form(served, tmp_path):
    odd = '<b>$answer</b> & "x"'
    asked = {"name": "answer", "rubric": f"Is it {odd}?\n\n3. third\n4. fourth"}
    classes = {odd: odd, "ça va": ""}
    served.set_task(declare_task({"criteria": [asked | {"classes": classes}], "show": [odd]}))
    plain = (tasks.answer("grades", row) for row in range(8))
    served.answers.add([replace(each, fields={odd: odd}) for each in plain])
    draw_sample(served, 8, judge="none")
    (login,) = annotate.up(served, ["ada"])
    with browser_page() as page:
        ada = AtScreen(page, login)
        ada.sees_answer("word")
        assert page.inner_text(".audit").replace("\N{WORD JOINER}", "").count(odd) == 8
        assert page.locator(".audit b").count() == 0
        style = "list => [list.start, getComputedStyle(list).listStyleType]"
        assert page.locator(".guidelines ol").evaluate(style) == [3, "decimal"]
        ada.submit("1")
    annotate.pull(served)
    assert served.labels.current()["label"].tolist() == [odd]


@pytest.mark.parametrize(
    ("scales", "expected"),
    [
        ([{"scale": [0, 3]}], ["0 1 2 3"]),
        ([{"scale": [0, 10]}], ["0 1 2 3 4 5 6 7 8 9 q"]),
        ([{"classes": ["x", "y"]}, {"scale": [2, 4]}, {"scale": [1, 2]}], ["q w", "2 3 4", "a s"]),
    ],
)
def test_a_grade_has_its_own_digit_and_no_key_serves_twice(scales, expected):
    entries = [{"name": f"c{number}"} | scale for number, scale in enumerate(scales)]
    keys = hotkeys(declare_task({"criteria": entries}).criteria)
    assert [" ".join(keys[each["name"]]) for each in entries] == expected
