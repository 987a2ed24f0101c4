"""What the managed server's page does over a whole queue, and how it reads."""

from playwright.sync_api import expect

import annotate
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page
from tests.support.label_studio import Visitor, choice, fill, labels_of

LINES = ["def f(x):", "    return x", "w" * 400, "שלום עולם!"]
TEXT = ".judged [class*=wrapperText--] span:last-child"
LONG = "\n".join([*LINES, *(f"Line {number} of a long answer." for number in range(80))])


def test_a_queue_counts_truly_survives_a_cut_and_ends(served, tmp_path):
    ids = fill(served, count=8)
    texts = [served.answers.get(ids)[each].text for each in ids]
    (login,) = annotate.up(served, ["ada"])
    # What an earlier release's page could leave behind: a filter, and a change never submitted.
    earlier = Visitor.of(login).unsealed(served)
    tasks = earlier.tasks()
    first, *_ = [earlier.label(task, "correct") for task in tasks[:4]]
    draft = {"result": choice("refuse")}
    earlier.call("POST", f"tasks/{tasks[0]['id']}/annotations/{first}/drafts", json=draft)
    none = {"filter": "filter:tasks:id", "operator": "less", "type": "Number", "value": 0}
    filters = {"filters": {"conjunction": "and", "items": [none]}}
    earlier.call("POST", "dm/views/", json={"project": earlier.project, "data": filters})
    query = {"id": "next_task", "project": earlier.project}
    assert Visitor.of(login).call("POST", "dm/actions", params=query, json=filters)["id"]

    with browser_page(1280, 760) as page:
        refused = []
        page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
        ada = AtScreen(page, login)
        ada.sees_answer(texts[4])
        ada.sees("4 of 8 labelled")
        page.get_by_placeholder("Note (optional)").fill("unclear")
        page.get_by_role("button", name="Skip").click()
        ada.sees_answer(texts[5])
        ada.submit("2")
        ada.sees("5 of 8 labelled, 1 skipped")

        ada.sees_answer(texts[6])
        for _ in range(2):
            page.get_by_test_id("prev-task").click()
            ada.sees_answer(texts[5])
            assert ada.chosen() == ["incorrect"]
            ada.choose("3")
            page.get_by_test_id("next-task").click()
            ada.sees_answer(texts[6])

        page.context.set_offline(True)
        ada.choose("1")
        page.keyboard.press("Control+Enter")
        ada.sees("Your label was not saved")
        page.screenshot(path=tmp_path / "cut.png")
        assert "finished" not in page.inner_text("body")
        page.context.set_offline(False)
        ada.sees_answer(texts[7])
        expect(page.locator("#audit-warning")).to_be_hidden()
        ada.submit("1")

        ada.sees_answer(texts[4])
        ada.submit()
        ada.sees("You have finished")
        page.reload()
        ada.sees("You have finished")
        ada.sees("7 of 8 labelled, 1 skipped")
        page.screenshot(path=tmp_path / "end.png")
        annotate.pull(served)
        given = [labels_of(served)["ada", each] for each in ids[3:]]
        assert given == ["correct", "skip", "incorrect", "correct", "correct"]

        page.get_by_text("All answers").first.click()
        said = ["correct"] * 4 + ["skipped", "incorrect", "correct", "correct"]
        expect(page.locator("td:last-child")).to_have_text(said)
        page.screenshot(path=tmp_path / "list.png")
        page.get_by_text(texts[0], exact=True).click()
        ada.sees_answer(texts[0])
        expect(page.locator("input[name=correct]")).to_be_checked()
        page.screenshot(path=tmp_path / "older.png")
        ada.submit("2")
        page.goto(f"{login.link.partition('?')[0]}?task={tasks[4]['id']}")
        ada.sees_answer(texts[4])
        ada.submit("3")
    annotate.pull(served)
    assert [labels_of(served)["ada", ids[at]] for at in (0, 4)] == ["incorrect", "refuse"]
    assert served.labels.current().set_index("id").loc[ids[4], "note"] == "unclear"
    assert refused == []


def test_a_skip_in_a_second_tab_takes_no_label_back(served):
    ids = fill(served)
    texts = [served.answers.get(ids)[each].text for each in ids]
    (login,) = annotate.up(served, ["ada"])
    with browser_page() as page:
        one = AtScreen(page, login)
        one.sees_answer(texts[0])
        other = one.in_new_tab()
        other.sees_answer(texts[0])
        one.submit("1")
        other.submit()
        for tab in (one, other):
            tab.sees_answer(texts[1])
            expect(tab.page.locator("#audit-count")).to_have_text("1 of 8 labelled")
        annotate.pull(served)
        assert labels_of(served) == {("ada", ids[0]): "correct"}

        # After going back to a label, the page sends a skip as an edit of it.
        one.submit("2")
        one.sees_answer(texts[2])
        page.get_by_test_id("prev-task").click()
        one.sees_answer(texts[1])
        with page.expect_response(lambda r: "/annotations" in r.url) as skip:
            page.keyboard.press("Control+Space")
        assert (skip.value.request.method, skip.value.ok) == ("PATCH", True)
        page.get_by_text("All answers").first.click()
        expect(page.locator("td:last-child")).to_have_text(["correct", "incorrect"] + [""] * 6)
    annotate.pull(served)
    assert labels_of(served) == {("ada", ids[0]): "correct", ("ada", ids[1]): "incorrect"}


def test_of_two_labels_the_page_opens_the_one_that_counts(served):
    ids = fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    task = ada.tasks()[0]
    first, _ = ada.label(task, "correct"), ada.label(task, "incorrect")
    ada.edit(first, "refuse")
    ada.call("PATCH", f"annotations/{first}/", json={"result": [], "was_cancelled": True})
    shown = ada.call("GET", f"tasks/{task['id']}")["annotations"]
    assert [each["result"] for each in shown] == [choice("refuse")]
    annotate.pull(served)
    assert labels_of(served) == {("ada", ids[0]): "refuse"}


def test_a_skip_that_is_sent_again_after_a_lost_reply_counts_once(served):
    fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    task = ada.tasks()[0]
    sent = [ada.label(task, was_cancelled=True, lead_time=seconds) for seconds in (2.5, 2.5, 1.5)]
    assert sent[0] == sent[1] != sent[2]


def test_texts_read_well_on_a_laptop_and_on_a_phone(served, tmp_path):
    fill(served, count=8, texts=[LONG] * 8)
    (login,) = annotate.up(served, ["ada"])
    with browser_page(390, 760) as page:
        page.goto(login.link)
        expect(page.get_by_role("button", name="Log In")).to_be_in_viewport(ratio=1)
        page.screenshot(path=tmp_path / "phone-login.png")
        ada = AtScreen(page, login)
        ada.sees_answer("Line 79")
        for name, width in (("laptop", 1280), ("phone", 390)):
            page.set_viewport_size({"width": width, "height": 760})
            page.screenshot(path=tmp_path / f"{name}.png")
            code, indented, long, hebrew = (start_of(page, line) for line in range(4))
            assert code < indented < width / 2 < hebrew
            assert long == code
            assert page.evaluate("s => s.scrollWidth <= innerWidth", page.query_selector(".audit"))
            for control in (".asked .lsf-choices", "input[name=note]", "button[name=submit]"):
                expect(page.locator(control)).to_be_in_viewport(ratio=0.99)
        assert "Regions" not in page.inner_text("body")
        far = LONG.splitlines().index(next(x for x in LONG.splitlines() if "Line 20 of" in x))
        assert start_of(page, far, "y") > 760
        page.keyboard.press("PageDown")
        page.keyboard.press("PageDown")
        page.wait_for_timeout(1000)
        assert 0 < start_of(page, far, "y") < 760
        expect(page.locator(".asked .lsf-choices")).to_be_in_viewport(ratio=0.99)
        page.locator(".asked").get_by_text("refuse").click()
        page.click("button[name=submit]")
        assert page.locator("[class*=toast-viewport]").bounding_box()["y"] < 10
        expect(page.locator("#audit-count")).to_have_text("1 of 8 labelled")
        expect(page.locator(".given").get_by_text("query")).to_be_in_viewport()


def test_an_empty_answer_says_so_and_references_stand_apart(served):
    fill(served, count=8, texts=[""] * 8)
    with browser_page() as page:
        AtScreen(page, annotate.up(served, ["ada"])[0]).sees("alias", ".given")
        before = "line => getComputedStyle(line, '::before').content"
        assert page.locator(TEXT).evaluate(before) == '"(empty)"'
        rules = "lines => lines.map(line => getComputedStyle(line).borderTopWidth)"
        references = page.locator(".given .exhibit").last.locator("[class*=phraseContainer--]")
        assert references.evaluate_all(rules) == ["0px", "1px"]


def start_of(page, line, axis="x"):
    """Where on the screen the first letter of one of the answer's lines stands."""
    script = """(text, line) => {
        const range = new Range(), lines = text.textContent.split("\\n");
        const before = lines.slice(0, line).reduce((sum, each) => sum + each.length + 1, 0);
        const at = before + lines[line].search(/\\S/);
        range.setStart(text.firstChild, at);
        range.setEnd(text.firstChild, at + 1);
        return range.getBoundingClientRect().toJSON();
    }"""
    return page.locator(TEXT).evaluate(script, line)[axis]
