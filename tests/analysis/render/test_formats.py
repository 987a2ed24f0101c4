"""Each format, read back by something that is not ours."""

import csv
import io
import json
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from analysis.audit import Audit
from analysis.evidence.options import Options
from analysis.registry import TABLES
from analysis.render.formats import FORMATS, render
from analysis.render.grid import lay_out
from analysis.render.latex import latex_table
from analysis.render.markdown import escape
from study import Answer, Question
from tests.support.browser import browser_page
from tests.support.stages import MARKUP


@pytest.fixture(scope="module")
def audit(marked_up):
    return Audit.open(marked_up)


@pytest.mark.parametrize("stage", ["empty", "answers", "unstated", "sampled", "started", "census"])
def test_every_table_reads_well_in_every_format(stages, stage):
    audit = Audit.open(stages[stage])
    reports = {format: render(audit, format, "all") for format in FORMATS}
    for format, report in reports.items():
        assert not re.search(r"\b(nan|NaN|None|Infinity|inf)\b", report), format
    assert max(map(len, reports["text"].splitlines())) <= 100
    assert all(audit.table(name).title in reports["text"] for name in TABLES)
    assert audit.table("population").title == "Hallucination rate"
    parsed = json.loads(reports["json"])
    assert {name for name, rows in parsed["tables"].items() if not rows} == {*parsed["unavailable"]}


@pytest.mark.parametrize("format", FORMATS)
def test_labels_that_are_not_human_are_stamped_on_each_table(audit, format):
    report = render(audit, format, "population,validity")
    assert report.lower().count("simulated labels, not human ones") >= 2


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
def test_a_report_for_reading_says_what_intervals_leave_out(stages, format):
    audit = Audit.open(stages["finished"], Options(describe="answers"))
    report = " ".join(unescape(render(audit, format, "population")).split())
    assert "neither new questions nor annotators' errors" in report
    assert "Ranges are 95% intervals for these answers" in report.replace("\\%", "%")
    assert "intervals treat the questions" not in report
    assert "intervals treat the questions as a sample" in render(audit, format, "detectors")


def test_json_holds_every_table_with_its_subgroups_by_default(audit):
    tables = json.loads(render(audit, "json"))["tables"]
    assert list(tables) == list(TABLES)
    assert {"all", MARKUP, "plain"} < {row["group"] for row in tables["validity"]}


def test_csv_holds_the_figures_of_the_json_and_no_formula(audit):
    rows = list(csv.DictReader(io.StringIO(render(audit, "csv", "comparison"))))
    expected = json.loads(render(audit, "json", "comparison"))["tables"]["comparison"]
    assert [float(row["low"]) for row in rows] == [row["low"] for row in expected]
    assert "'" + MARKUP in {row["group"] for row in rows}


def test_markdown_shows_a_name_as_it_is_in_one_cell(audit):
    page = MarkdownIt("commonmark").enable("table").render(render(audit, "markdown", "population"))
    assert MARKUP in map(unescape, re.findall(r"<td>([^<]*)</td>", page))


@pytest.mark.parametrize("text", ["- a", "1. a", "# a", "__a__ a_b", "`a`", "&amp;", "> a", "a\\"])
def test_escaped_markdown_is_plain_text(text):
    page = MarkdownIt("commonmark").render(escape(text))
    assert unescape(re.fullmatch(r"<p>([^<]*)</p>\n", page)[1]) == text


def test_text_spells_out_control_characters(study):
    study.answers.add([Answer("1", Question("q", "Why?", ("So",)), "So", "red\x1b[31m")])
    assert "red\\x1b[31m" in render(Audit.open(study.folder), methods=True)


def test_latex_of_every_table_compiles_and_fits_the_page(audit, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on PATH")
    (tmp_path / "report.tex").write_text(render(audit, "latex", "all"), encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=batchmode", "report"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    log = (tmp_path / "report.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert "Float too large" not in log
    assert not [over for over in re.findall(r"Overfull .hbox \((\d+)", log) if int(over) > 20]


def test_the_main_latex_table_is_one_float_with_every_figure(stages):
    grid = lay_out(Audit.open(stages["census"]).shown("validity"))
    table = latex_table(grid)
    assert len(grid.header) > 8
    assert table.count(r"\begin{table}") == 1
    (recall,) = (line for line in table.splitlines() if line.startswith("Recall"))
    at = grid.header.index("Recall")
    assert re.findall(r"& (\d\.\d+)", recall) == [line.boxes[at].text for line in grid.lines]


def test_a_chart_is_saved_from_the_command_line_with_its_stamp(cli, marked_up):
    flags = ("--format", "svg", "--chart", "by_subgroup", "--of", "recall")
    chart = ElementTree.fromstring(cli("report", marked_up, *flags).stdout)
    words = " ".join(chart.itertext())
    for each in ("Recall", "plain", "<b>x</b>", "not human"):
        assert each in words
    assert cli("report", marked_up, "--format", "pdf").stdout_bytes.startswith(b"%PDF")


def test_html_opens_offline_with_its_charts_and_names_as_text(audit):
    with browser_page() as page:
        requests = []
        page.context.set_offline(True)
        page.on("request", lambda request: requests.append(request.url))
        page.set_content(render(audit, "html"))
        assert page.locator("figure > svg").count() == 4
        assert page.locator("script, img, b").count() == 0
        assert MARKUP in page.locator("th").all_text_contents()
        assert [url for url in requests if not url.startswith("data:")] == []
