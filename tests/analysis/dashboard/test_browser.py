"""`labelaudit dashboard`, started outside the checkout and opened in Chromium."""

import codecs
import csv
import io
import shutil
import socket
import tomllib
from dataclasses import replace
from itertools import combinations

import pandas as pd
import pytest
from playwright.sync_api import expect

from analysis.dashboard.launch import SCRIPT, SETTINGS
from study import Study
from tests.support import tasks
from tests.support.browser import browser_page
from tests.support.dashboard import go_to, served, settled
from tests.support.populations import add_answers, add_labels, noisy

CUT_OR_OVERPRINTED = """() => {
    const main = document.querySelector('[data-testid="stMain"]');
    const cards = [...main.querySelectorAll('.card')].filter(x => x.scrollWidth > x.clientWidth);
    const charts = [...main.querySelectorAll('svg.marks')].map(svg => ({
        frame: svg.getBoundingClientRect(),
        texts: [...svg.querySelectorAll('text')]
            .filter(x => x.textContent && x.getAttribute('opacity') !== '0')
            .map(x => ({text: x.textContent, box: x.getBoundingClientRect()})),
    }));
    return {cards: cards.length, charts, wide: main.scrollWidth > main.clientWidth};
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which each test puts its study, the dashboard's address and its process."""
    folder = tmp_path_factory.mktemp("studies")
    with served(folder) as (url, server):
        yield folder, url, server


@pytest.fixture
def page():
    expect.set_options(timeout=90_000)
    with browser_page(1280, 720) as page:
        yield page


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name, exact=True).first.click()
    return download.value.path().read_bytes()


def menu(page):
    return [each.strip() for each in page.locator(".st-key-menu a").all_inner_texts()]


def test_the_example_opens_on_loopback_with_no_request_elsewhere(site, page, nq301_example):
    folder, url, server = site
    shutil.copytree(nq301_example, folder / "nq301")
    listening = {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(f"{url}/?study=nq301")
    settled(page, "Overview")
    for card in page.locator(".card").all():
        expect(card).to_be_in_viewport(ratio=1)
    assert page.locator(".card strong").all_inner_texts()[:3] == [
        "Usable",
        "Not shown either way",
        "Yes",
    ]
    assert downloaded(page, "PDF").startswith(b"%PDF")
    assert b">gpt4</text>" in downloaded(page, "SVG")
    assert b"\\toprule" in downloaded(page, "LaTeX")
    assert b"validity," in downloaded(page, "CSV")
    for title in menu(page):
        go_to(page, title)
        drawn = {"Mistakes": ".answer", "Notes": "text=There is no note"}.get(title, "svg.marks")
        page.locator(drawn).first.wait_for()
    assert errors == []
    assert [each for each in requests if not each.startswith((url, "data:", "blob:"))] == []


def test_mistakes_are_read_beside_their_list_and_saved_in_one_file(site, page):
    folder, url, _ = site
    with Study.open(folder / "reading", create=True) as study:
        add_answers(study, "c" * 700, judge="c" * 700)
        add_labels(study, ada="c" * 100 + "r" * 600)
    page.goto(f"{url}/answers?study=reading")
    settled(page, "Mistakes")
    rows, answer = page.locator('.st-key-answer [role="radiogroup"] > *'), page.locator(".answer")
    for part in (rows.last, answer):
        expect(part).to_be_in_viewport(ratio=0.9)
    row = rows.nth(2).bounding_box()
    assert row["x"] + row["width"] < answer.bounding_box()["x"]
    page.mouse.click(row["x"] + row["width"] - 5, row["y"] + row["height"] - 5)
    expect(answer).to_contain_text("id: a102")
    page.get_by_role("button", name="Previous", exact=True).first.click()
    expect(answer).to_contain_text("id: a101")
    assert page.get_by_test_id("stMain").get_by_test_id("stDownloadButton").count() == 1
    saved = downloaded(page, "Download as CSV")
    assert saved.startswith(codecs.BOM_UTF8)
    found = list(csv.DictReader(io.StringIO(saved.decode("utf-8-sig"))))
    assert [row["consensus"] for row in found] == ["refuse"] * 600


def test_a_long_answer_is_in_no_box_of_its_own_and_next_opens_at_the_top(site, page):
    folder, url, _ = site
    with Study.open(folder / "passages", create=True) as study:
        study.set_task(tasks.TASKS["faithfulness"])
        long = {"context": ["fact\n" * 200, "last passage"]}
        study.answers.add([replace(tasks.answer("faithfulness", n), fields=long) for n in (0, 1)])
    page.goto(f"{url}/answers?study=passages")
    settled(page, "Mistakes")
    page.get_by_text("last passage").scroll_into_view_if_needed()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") > 3000
    expect(page.locator(".judged")).to_be_in_viewport(ratio=0.9)
    forward = page.get_by_role("button", name="Next", exact=True)
    expect(forward).to_be_in_viewport()
    forward.click()
    expect(page.get_by_text("id: a1")).to_be_in_viewport()


def test_the_address_holds_the_choices_through_back_reload_and_a_new_study(site, page, stages):
    folder, url, _ = site
    shutil.copytree(stages["census"], folder / "mine")
    page.goto(f"{url}/answers?study=mine&group=careful&refusals=exclude&show=all")
    settled(page, "Mistakes")
    page.get_by_role("textbox", name="Search").fill("item 117")
    page.keyboard.press("Enter")
    page.get_by_text("1 answer", exact=True).wait_for()
    go_to(page, "Labelers")
    main = page.get_by_test_id("stMain")
    main.evaluate("main => main.scrollTo(0, 600)")
    go_to(page, "Agreement")
    page.wait_for_function("main => main.scrollTop == 0", arg=main.element_handle())
    shutil.copytree(stages["empty"], folder / "a-newer-one")
    for move, title in ((page.reload, "Agreement"), (page.go_back, "Labelers")):
        move()
        settled(page, title)
        expect(main).to_contain_text("mine: 120 answers in the group careful")
        expect(main).to_contain_text("refusals are left out")
    go_to(page, "Mistakes")
    expect(page.locator(".answer")).to_contain_text("id: a235")


def test_the_saved_report_holds_labels_that_came_after_the_page(site, page, stages):
    folder, url, _ = site
    shutil.copytree(stages["started"], folder / "growing")
    page.goto(f"{url}/?study=growing")
    settled(page, "Overview")
    with Study.open(folder / "growing") as study:
        stages.label(study, study.sample.table()["id"][2:30])
    report = downloaded(page, "Save the report").decode()
    assert "<h1>Label audit: growing</h1>" in report
    assert "30 labelled" in report


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 2 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 3


def test_long_names_and_five_systems_are_readable_in_a_narrow_window(site, page):
    folder, url, _ = site
    names = [f"claude-3-5-sonnet-2024102{n}" for n in range(5)]
    truth = noisy("c" * 150, 0.4, seed=0)
    with Study.open(folder / "long", create=True) as study:
        judges = {f"judge-{name}": noisy(truth, 0.2, n) for n, name in enumerate(names[:3])}
        add_answers(study, noisy(truth, 0.3, 9), names * 30, **judges)
        add_labels(study, **{f"annotator.{n}@example.org": noisy(truth, 0.1, n) for n in (5, 6, 7)})
    page.set_viewport_size({"width": 900, "height": 720})
    page.goto(f"{url}/?study=long")
    settled(page, "Overview")
    for title in ("Overview", "Labelers", "Agreement", "Systems", "Abstention"):
        go_to(page, title)
        for chart in page.get_by_test_id("stVegaLiteChart").all():
            chart.locator("svg.marks").wait_for()
        seen = page.evaluate(CUT_OR_OVERPRINTED)
        assert (seen["cards"], seen["wide"], bool(seen["charts"])) == (0, False, True), title
        for chart in seen["charts"]:
            left, right = chart["frame"]["left"] - 2, chart["frame"]["right"] + 2
            boxes = [(each["text"], each["box"]) for each in chart["texts"]]
            assert not [x for x, box in boxes if box["left"] < left or box["right"] > right], title
            assert not [(x, y) for (x, a), (y, b) in combinations(boxes, 2) if overlap(a, b)], title


def test_the_checkouts_configuration_is_that_of_the_command():
    config = tomllib.loads((SCRIPT.parent / ".streamlit" / "config.toml").read_text())
    assert pd.json_normalize(config).to_dict("records") == [SETTINGS]


def test_a_missing_study_or_a_busy_port_is_refused_before_anything_starts(cli, stages, tmp_path):
    assert "There is no study" in cli("dashboard", tmp_path / "absent", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = cli("dashboard", stages["empty"], "--port", busy.getsockname()[1], status=2)
    assert "--port" in result.stderr
