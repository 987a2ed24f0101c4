"""Rounds on units, in a real Label Studio. The labels are simulated or replayed."""

import json
from contextlib import nullcontext

import pandas as pd
from playwright.sync_api import expect

import annotate
from annotate import watching
from annotate.label_studio import screen
from annotate.sampling import draw_sample
from study import Label, Study
from study.item_ids import ItemIds
from tests.support import claims
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page
from tests.support.claims import said
from tests.support.label_studio import Visitor, exported
from tests.support.own_server import own_server

ALL_TRUE = {"1.1": "yes", "1.10": "yes", "007": "yes", "": "fine"}
WITH_A_CLASS = """fields = ["question"]
criteria = [
    { name = "true", classes = ["yes", "no", "unsure"], flag = ["no"], level = "unit" },
    { name = "style", classes = ["dull", "fine"] },
]
"""


def result(chosen):
    return [
        {"from_name": x, "type": "choices", "value": {"choices": [y]}} for x, y in chosen.items()
    ]


def ballot(*words):
    return result({f"true__{at}": word for at, word in enumerate(words)} | {"style": "fine"})


def asked(study, task):
    return [each.name for each in screen.asked_controls(study.task, task["data"]["_form"])]


def test_a_third_vote_follows_the_units_that_split_while_they_change(served):
    claims.fill(served, 1, votes="ties")
    logins = sorted(annotate.up(served, ["ada", "bob", "cy"]), key=lambda x: -x.outstanding)
    (one, two, third), name = map(Visitor.of, logins), logins[2].name
    step = watching.Watcher(nullcontext).step
    one.label(one.tasks()[0], result=ballot("yes", "yes", "yes"))
    vote = two.label(two.tasks()[0], result=ballot("no", "yes", "yes"))

    def after(*words):
        two.call("PATCH", f"annotations/{vote}/", json={"result": ballot(*words)})
        step(served)
        return [asked(served, each) for each in third.tasks()]

    assert after("no", "yes", "yes") == [["true__0"]]
    assert after("yes", "no", "yes") == [["true__1"]]
    third.label(third.tasks()[0], result=result({"true__1": "no"}))
    assert after("yes", "no", "no") == [["true__1"], ["true__1", "true__2"]]
    third.label(third.tasks()[1], result=result({"true__1": "no", "true__2": "yes"}))
    assert len(after("yes", "no", "no")) == 2
    assert said(served, name, "a0") == {"1.10": "no", "007": "yes"}
    assert served.labels.aside().empty

    (ruling,) = annotate.adjudicate(served, "dee", disagreements=True).logins
    assert [asked(served, each) for each in Visitor.of(ruling).tasks()] == [["true__1", "true__2"]]
    assert annotate.withdraw(served, name) == 2


def test_a_third_vote_from_a_page_that_lacked_a_new_split_is_asked_for_the_rest(served):
    claims.fill(served, 1, votes="ties")
    logins = sorted(annotate.up(served, ["ada", "bob", "cy"]), key=lambda x: -x.outstanding)
    (one, two, third), step = map(Visitor.of, logins), watching.Watcher(nullcontext).step
    one.label(one.tasks()[0], result=ballot("yes", "yes", "yes"))
    two.label(two.tasks()[0], result=ballot("no", "no", "yes"))
    step(served)
    third.label(third.tasks()[0], result=result({"true__1": "no"}))
    step(served)
    assert [asked(served, each) for each in third.tasks()] == [["true__0", "true__1"]] * 2


def test_unsent_choices_and_the_note_return_to_their_places_under_a_new_class(
    served, cli, tmp_path
):
    claims.fill(served, 1)
    with browser_page(1280, 760) as page:
        ada = AtScreen(page, annotate.up(served, ["ada"])[0])
        ada.sees("Claim <b>0</b>", ".unit.current")
        for key in "212w":
            page.keyboard.press(key)
        page.get_by_placeholder("Note (optional)").press_sequentially("A hard call.")
        page.wait_for_function("Object.values(localStorage).join().includes('A hard call.')")
        (tmp_path / "task.toml").write_text(WITH_A_CLASS)
        cli("task", served.folder, tmp_path / "task.toml", "--keep-labels")
        annotate.push(served)
        ada.sees("unsure", ".unit.current")
        expect(page.locator(".criterion :checked")).to_have_count(4)
        page.keyboard.press("Control+Enter")
        ada.sees("You have finished")
    annotate.pull(served)
    assert said(served, "ada", "a0") == ALL_TRUE | {"1.1": "no", "007": "no"}
    assert set(served.labels.current()["note"]) == {"A hard call."}


def test_units_are_labelled_by_keyboard_and_outlast_a_reload(served):
    claims.fill(served, 1, [f"u{n}" for n in range(30)])
    keys = ["2" if n % 7 == 3 else "1" for n in range(30)]
    with browser_page(1280, 760) as page:
        ada = AtScreen(page, annotate.up(served, ["ada"])[0])
        ada.sees("Claim <b>0</b>", ".unit.current")
        for key in ["2", "ArrowLeft", *keys[:5], "ArrowRight", "1"]:
            page.keyboard.press(key)
        page.reload()
        ada.sees("Claim <b>5</b>", ".unit.current")
        for key in keys[5:]:
            page.keyboard.press(key)
        unit, choices = (page.locator(f".current .{x}") for x in ("subject", "criterion"))
        expect(choices).to_be_in_viewport(ratio=0.99)
        assert abs(unit.bounding_box()["y"] - choices.bounding_box()["y"]) < 5
        page.keyboard.press("w")
        page.keyboard.press("Control+Enter")
        ada.sees("You have finished")
    annotate.pull(served)
    expected = {f"u{n}": {"1": "yes", "2": "no"}[key] for n, key in enumerate(keys)}
    assert said(served, "ada", "a0") == expected | {"": "fine"}


def test_units_are_labelled_on_a_server_that_lacks_our_additions(server, study):
    folder, address, owner = server
    claims.fill(study, 1)
    with own_server(folder, address) as front, browser_page() as page:
        token = Visitor(front.url, owner.email, owner.password).token()
        (login,) = annotate.connect(study, front.url, token, [f"me={owner.email}"])
        me = AtScreen(page, type(owner)(**vars(login) | {"password": owner.password}))
        me.sees_answer("Claim <b>2</b>")
        assert page.locator("#audit-bar").count() == 0
        for key in "12w":  # No key is bound to a unit that may be out of sight.
            page.keyboard.press(key)
        assert me.chosen() == ["fine"]
        page.locator(".unit input[name=yes]").first.click()
        page.keyboard.press("Control+Enter")
        me.sees("wherever the edge is amber")
        page.get_by_role("button", name="OK").click()
        page.locator(".unit input[name=no]").nth(1).focus()
        for key in ("Space", "Tab", "Tab", "Space"):
            page.keyboard.press(key)
        with page.expect_response(lambda r: "/annotations" in r.url and r.ok):
            page.click("button[name=submit]")
        annotate.pull(study)
    assert said(study, "me", "a0") == ALL_TRUE | {"1.10": "no"}


def test_replayed_units_and_their_exports_come_back_as_they_went_in(served, tmp_path):
    claims.fill(served)
    given = ALL_TRUE | {"007": "no"}
    labels = [
        Label(id_, "bot", *said, "A note.", criterion="true" if unit else "style", unit_id=unit)
        for unit, label in given.items()
        for id_, said in (("a0", (label, False)), ("a1", (None, True)))
    ]
    assert annotate.replay(served, labels, source="simulated").submitted == 8
    annotate.pull(served)
    assert [said(served, "bot", x) for x in ("a0", "a1")] == [given, dict.fromkeys(given, "skip")]
    assert annotate.replay(served, labels, source="simulated").unchanged == 8
    for form, held in (("JSON", 8), ("JSON_MIN", 4), ("CSV", 4)):
        done = annotate.import_labels(served, exported(served, "bot", form, tmp_path), again=True)
        assert (done.read, done.added, done.set_aside) == (held, 0, 0)
    # New guidelines change a form whose controls have been used.
    (tmp_path / "new.md").write_text("Mind the dates.")
    ada = Visitor.of(annotate.up(served, ["ada"])[0])
    ada.label(
        ada.tasks()[0], result=[x | {"to_name": "_unit_0"} for x in result({"true__0": "no"})]
    )
    annotate.push(served, guidelines=tmp_path / "new.md")
    assert "Mind the dates" in ada.call("GET", f"projects/{ada.project}")["label_config"]


def test_factchecks_claims_under_ties_give_the_figures_of_a_direct_import(
    served, cli, data_dir, tmp_path
):
    """Two people repeat the published labels. The third differs on every fifth claim."""
    items = pd.read_json(data_dir / "factcheck/items.jsonl", lines=True)
    items["judge"] = items["unit"].str.contains(r"\d").map({True: "false", False: "true"})
    items.to_json(tmp_path / "items.jsonl", orient="records", lines=True)
    published = pd.read_csv(data_dir / "factcheck/labels.csv", dtype=str)
    truth = published.set_index(["id", "unit_id"])["label"]
    differing = truth.mask(published.index % 5 == 0, truth.map({"true": "false", "false": "true"}))
    flags = ("--classes", "true,false", "--flag", "false", "--verdicts", "judge")
    for folder in (served.folder, tmp_path / "direct"):
        cli("import", folder, tmp_path / "items.jsonl", *flags)
        with Study.open(folder) as each:
            draw_sample(each, 30, judge="judge", votes="ties")
    rows = []
    with Study.open(served.folder) as study:
        ids, visitors = ItemIds(study), {}
        for login in annotate.up(study, ["ada", "bob", "cy"]):
            visitors[login.name] = Visitor.of(login)
        for _ in ("the first two votes", "the third"):
            for name, visitor in visitors.items():
                for task in (each for each in visitor.tasks() if not each["annotations"]):
                    id_, chosen = ids.answer_id(task["data"]["item_id"]), {}
                    units = items.loc[items["id"] == id_, "unit_id"].tolist()
                    for control, _, at in screen.asked_controls(study.task, task["data"]["_form"]):
                        chosen[control] = (differing if name == "cy" else truth)[id_, units[at]]
                        rows.append((id_, units[at], name, chosen[control]))
                    visitor.label(task, result=result(chosen))
            logins = annotate.push(study)
    assert [each.outstanding for each in logins] == [0, 0, 0]
    given = pd.DataFrame(rows, columns=["id", "unit_id", "annotator", "label"])
    votes = given.groupby(["id", "unit_id"])["label"]
    assert set(zip(votes.size(), votes.nunique(), strict=True)) == {(2, 1), (3, 2)}
    given.to_csv(tmp_path / "labels.csv", index=False)
    cli("annotate", "import", tmp_path / "direct", tmp_path / "labels.csv")

    def figures(folder):
        tables = json.loads(cli("report", folder, "--format", "json").stdout)["tables"]
        return {name: tables[name] for name in ("population", "validity", "agreement")}

    direct = figures(tmp_path / "direct")
    assert {row["level"] for row in direct["validity"] if row["estimate"]} == {"unit", "answer"}
    assert figures(served.folder) == direct
