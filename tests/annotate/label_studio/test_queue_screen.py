"""What the managed server's page does over a whole queue, and how it reads."""

from playwright.sync_api import expect

import annotate
from annotate.sampling import draw_sample
from tests.support import tasks as kinds
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page
from tests.support.label_studio import Visitor, choice, fill, labels_of

LINES = ["def f(x):", "    return x", "w" * 400, "שלום עולם!"]
TEXT = ".judged .words"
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
        ada.sees("5 of 8 labelled, 3 left")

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
        ada.sees("7 of 8 labelled, 1 left")
        ada.sees("You skipped this answer before. Your note: unclear")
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
            expect(tab.page.locator("#audit-count")).to_have_text("1 of 8 labelled, 7 left")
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
        expect(page.locator("#audit-count")).to_have_text("1 of 8 labelled, 7 left")
        expect(page.get_by_text("Annotation saved").first).to_be_hidden()
        for each in page.locator("#audit-bar :is(b, a)").all():
            expect(each).to_be_in_viewport(ratio=0.99)
        expect(page.locator(".given").get_by_text("query")).to_be_in_viewport()


def test_an_empty_answer_says_so_and_references_stand_apart(served):
    fill(served, count=8, texts=[""] * 8)
    with browser_page() as page:
        AtScreen(page, annotate.up(served, ["ada"])[0]).sees("alias", ".given")
        before = "line => getComputedStyle(line, '::before').content"
        assert page.locator(TEXT).evaluate(before) == '"(empty)"'
        rules = "lines => lines.map(line => getComputedStyle(line).borderTopWidth)"
        references = page.locator(".given .exhibit").last.locator(".part")
        assert references.evaluate_all(rules) == ["0px", "1px"]


def test_the_keys_work_in_the_note_and_a_missing_choice_gets_a_hint(served):
    kinds.fill(served, "chat", 8)
    draw_sample(served, 8, judge="none")
    ids = served.sample.drawn()["id"].tolist()
    hints = "rows => rows.map(row => getComputedStyle(row, '::after').content != 'none')"
    with browser_page() as page:
        ada = AtScreen(page, annotate.up(served, ["ada"])[0])
        ada.sees_answer(f"word{ids[0][1:]}")
        size = page.locator(".asked sup").first.evaluate("x => getComputedStyle(x).fontSize")
        assert float(size.removesuffix("px")) >= 13
        page.keyboard.press("q")
        page.keyboard.press("Control+Enter")
        assert page.locator(".criterion").evaluate_all(hints) == [False, True]
        page.keyboard.press("4")
        assert page.locator(".criterion").evaluate_all(hints) == [False, False]
        assert page.get_by_role("dialog").count() == 0
        page.get_by_placeholder("Note (optional)").press_sequentially("close call")
        page.keyboard.press("Control+Enter")
        ada.sees_answer(f"word{ids[1][1:]}")
        assert page.locator(".criterion").evaluate_all(hints) == [False, False]
        ada.choose("w", "1")
        page.get_by_placeholder("Note (optional)").press_sequentially("cut off")
        page.keyboard.press("Control+Space")
        ada.sees_answer(f"word{ids[2][1:]}")
    annotate.pull(served)
    given = served.labels.current().query("criterion == 'fluency'").set_index("id")
    assert given.loc[ids[:2], "note"].tolist() == ["close call", "cut off"]
    assert given.loc[ids[0], "label"] == 4


def test_a_page_says_when_its_answer_its_password_or_its_annotator_is_gone(served):
    fill(served, count=9, sample=0)
    draw_sample(served, 9, votes="ties")
    logins = annotate.up(served, ["ada", "bob", "cy"])
    (ada, bob, third), login = map(Visitor.of, logins), logins[2]
    votes = {x["data"]["item_id"]: ada.label(x, "refuse") for x in ada.tasks()}
    for visitor in (bob, third):
        for task in visitor.tasks():
            visitor.label(task, "correct")
    annotate.push(served)
    ties = [each["data"] for each in third.tasks() if not each["annotations"]]
    texts = [each["answer"][0]["text"] for each in ties]
    with browser_page() as page:
        cy = AtScreen(page, login)
        cy.sees_answer(texts[0])
        cy.choose("2")
        ada.edit(votes[ties[0]["item_id"]], "correct")
        annotate.push(served)
        page.keyboard.press("Control+Enter")
        cy.sees("No longer needed")
        cy.sees_answer(texts[1])
        assert "not saved" not in page.inner_text("body")
        history = third.call("GET", f"projects/{third.project}/label-stream-history")
        assert {x["taskId"] for x in history} <= {x["id"] for x in third.tasks()}

        (login,) = annotate.reset_password(served, "cy")
        cy.choose("3")
        page.keyboard.press("Control+Enter")
        cy.sees("Your password was reset")
        with page.context.expect_page() as opened:
            page.get_by_text("Log in again").click()
        AtScreen(opened.value, login)
        cy.sees_answer(texts[2])
        annotate.replace_annotator(served, "cy", "dee")
        cy.sees("You are no longer on this round's team")
    given = [label for (name, _), label in labels_of(served).items() if name == "cy"]
    assert sorted(given) == ["correct"] * 6 + ["refuse"]


def test_a_label_never_lands_on_another_task_that_got_the_same_number(served):
    fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    task = ada.tasks()[0]
    for created, status in (("2020-01-01T00:00:00Z", 403), (task["created_at"], 201)):
        sent = {
            "json": {"result": choice("correct")},
            "headers": {"X-Task": f"{task['id']} {created}"},
        }
        assert ada.http.post(f"/api/tasks/{task['id']}/annotations/", **sent).status_code == status


def start_of(page, line, axis="x"):
    """Where on the screen the first letter of one of the answer's lines stands."""
    script = """(text, line) => {
        const range = new Range(), lines = text.textContent.split("\\n");
        const before = lines.slice(0, line).reduce((sum, each) => sum + each.length + 1, 0);
        let at = before + lines[line].search(/\\S/);
        const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
        while (walker.nextNode().length <= at) at -= walker.currentNode.length;
        range.setStart(walker.currentNode, at);
        range.setEnd(walker.currentNode, at + 1);
        return range.getBoundingClientRect().toJSON();
    }"""
    return page.locator(TEXT).evaluate(script, line)[axis]
