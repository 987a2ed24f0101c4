"""An annotator's first minutes, in a real browser."""

import json
from types import SimpleNamespace

from playwright.sync_api import expect

import annotate
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page
from tests.support.label_studio import JUDGE, SYSTEM, Visitor, choice, fill, labels_of

HTML = '<img src=x onerror="window.hacked=1"><b>bold</b> &amp; $question **md**'


def test_an_annotator_labels_blind_by_keyboard_from_the_printed_link(served, cli, tmp_path):
    ids = fill(served, count=8, texts=[f"{HTML} {number}" for number in range(8)])
    answers = served.answers.get(ids)
    printed = cli("annotate", "up", served.folder, "--annotators", "ada,bob").stdout.splitlines()
    link, email, password = (line.split()[-1] for line in printed[1:4])
    bob = Visitor(*(line.split()[-1] for line in printed[5:8]))
    note = {"from_name": "note", "to_name": "answer", "type": "textarea"}
    bob.label(bob.tasks()[0], result=[*choice("refuse"), note | {"value": {"text": ["bobs-note"]}}])

    responses, requests, pages = [], [], []
    with browser_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        ada = AtScreen(page, SimpleNamespace(link=link, email=email, password=password))
        page.wait_for_url("**/projects/**")
        page.on("requestfinished", lambda request: responses.append(request.response()))

        def arrive(number):
            shown = page.locator(".judged .words")
            expect(shown).to_have_text(answers[ids[number]].text)
            ada.sees_answer(answers[ids[number]].text)
            pages.append(page.content())

        def choose(key, name):
            page.keyboard.press(key)
            expect(page.locator(f"input[name={name}]")).to_be_checked()

        arrive(0)
        page.screenshot(path=tmp_path / "screen.png")
        assert page.locator(".judged img, .judged b").count() == 0
        assert page.evaluate("window.hacked") is None
        assert page.locator("input[type=radio]:checked").count() == 0
        expect(page.get_by_text("An outdated reference")).to_be_attached()
        choose("1", "correct")
        page.keyboard.press("Control+Enter")
        arrive(1)
        choose("2", "incorrect")
        page.get_by_placeholder("Note (optional)").press_sequentially("off by 1")
        page.keyboard.press("Enter")
        page.keyboard.press("Control+Enter")
        arrive(2)
        page.keyboard.press("Control+Space")
        arrive(3)
        choose("3", "refuse")
        page.keyboard.press("Control+Enter")
        arrive(4)
        fetched = [each.text() for each in responses if "/api/" in each.url and each.status == 200]

    tasks = Visitor(link, email, password).tasks()
    for task in tasks:
        assert set(task["data"]) == {
            "item_id",
            "question",
            "references",
            "answer",
            "_form",
            "_check",
        }
        assert not task["meta"]
        assert not task["predictions"]
    assert any("item_id" in body for body in fetched)
    seen = "\n".join([*pages, *fetched, json.dumps(tasks)])
    hidden = [SYSTEM, JUDGE, "rouge", "stratified", "judge-only", "bobs-note", "bob@"]
    assert [word for word in hidden if word in seen] == []
    assert [url for url in requests if not url.startswith((bob.url, "data:", "blob:"))] == []

    annotate.pull(served)
    given = [labels_of(served)["ada", each] for each in ids[:4]]
    assert given == ["correct", "incorrect", "skip", "refuse"]
    hers = served.labels.current().query("annotator == 'ada'").set_index("id")
    assert hers.loc[ids[1], "note"] == "off by 1"
    assert (hers["seconds"] > 0).all()
