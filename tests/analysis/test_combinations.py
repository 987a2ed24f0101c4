"""Every kind of task in every state, through everything that shows a study.

Nothing may raise, and one figure has one value everywhere. The tasks, tables, charts, exports,
pages and formats come from their registries, so a new one joins by itself.
"""

import csv
import html
import io
import json
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import product
from math import isnan

import pytest

import labelaudit
from analysis.audit import Audit
from analysis.charts.registry import CHARTS
from analysis.charts.source import ChartSource
from analysis.charts.style import specification
from analysis.conclusions import annotators_kappa
from analysis.dashboard.pages import PAGES
from analysis.estimators.completion import Completion
from analysis.estimators.reweighting import Reweighting
from analysis.evidence.data import StudyData
from analysis.evidence.options import Options
from analysis.prose import wording
from analysis.prose.lead import lead
from analysis.prose.reasons import records
from analysis.registry import TABLES, WHATEVER_THE_POLICY
from analysis.render.formats import FORMATS, render
from analysis.render.grid import lay_out
from analysis.render.latex import latex_table
from analysis.render.pictures import saved
from analysis.tables import metric_sets
from study import Study, exporting
from study.consensus import REFUSAL_POLICIES
from tests.support.combinations import KINDS, STATES, Combinations
from tests.support.dashboard import Dashboard
from tests.support.populations import require
from tests.support.tables import assert_as_declared

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Contestants add one table to what `pairwise` goes through in every state.
COMBINATIONS = [x for x in product(KINDS, STATES) if x[0] != "contestants" or x[1] in STATES[:3]]
COMBINATIONS += [("qa", "second wave")]
ENDS = ("estimate", "low", "high")
SLIPS = re.compile(r"\b(nan|NaN|None|STUDY)\b(?! has)")
REPEATS = {
    "corrected": ["population", "classes"],
    "waves": ["population", "classes"],
    "holdout": [f"{x}{y}" for x in ("validity", "comparison") for y in ("", "_classes", "_scale")],
    "system_differences": ["system_comparison"],
    "refusal_policies": ["population", "validity"],
    "detector_refusals": ["detectors"],
}
"""The tables that hold figures of others."""


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return Combinations(tmp_path_factory.mktemp("combinations"))


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Values need only be equal here, so few draws do. The charts' own tests validate them."""
    for method in (Completion, Reweighting):
        monkeypatch.setattr(method, "USUAL", 100)
    monkeypatch.setattr("altair.utils.schemapi.DEBUG_MODE", False)
    # Each visit would search the installed packages for components, of which the pages use none.
    scan = "streamlit.components.v2.manifest_scanner.scan_component_manifests"
    monkeypatch.setattr(scan, lambda *_, **__: [])


def opened(folder, **options):
    with Study.open(folder) as study:
        return Audit(StudyData.read(study), Options(**options))


def name_of(row):
    keys = ("criterion", "level", "group", "metric", "labeler", "baseline", "class", "detector")
    return (*(row.get(key) for key in keys), row.get("refusals", "hallucination"))


def ends(row):
    return [row[end] for end in ENDS]


@pytest.mark.parametrize(("kind", "state"), COMBINATIONS)
def test_one_figure_has_one_value_everywhere(studies, monkeypatch, kind, state):
    folder = studies[kind, state]
    describe = ("questions", "answers")[(list(KINDS).index(kind) + len(state)) % 2]
    tables = labelaudit.tables(folder, source="simulated", describe=describe)
    audit = tables._audit
    # A chart takes longer to draw than a study takes to estimate. Another test draws them all.
    monkeypatch.setattr("analysis.render.html.drawn", lambda *_: b"<svg/>")
    printed = {format: tables.report(format) for format in FORMATS}
    report = json.loads(printed["json"], parse_constant=pytest.fail)
    check_tables(audit, report)
    check_records(tables, report, printed["csv"])
    check_conclusions(audit, report)
    shown = headline_figures(audit)
    for format in set(FORMATS) - {"json", "csv"}:
        page = " ".join(printed[format].replace("$-$", "-").replace("\\", "").split())
        assert not SLIPS.search(page), format
        assert [each for each in shown if each not in page] == [], format
    cell = tables._repr_html_()
    assert not SLIPS.search(cell)
    assert cell.count("<li>") >= len(report["lead"])
    assert ("<table" in cell) or not shown
    for part, chart in product(audit.parts, CHARTS.values()):
        if (picture := chart(ChartSource(part))).chart is not None:
            assert json.dumps(specification(picture.chart), allow_nan=False)
            drawn = {tuple(ends(row)) for row in picture.table.rows}
            assert drawn <= {tuple(ends(row)) for row in report["tables"][picture.table.name]}
    with Study.open(folder) as study:
        for name in exporting.TABLES:
            assert len(exporting.export_table(study, name).columns), name
    check_dashboard(folder, audit, monkeypatch)


def check_tables(audit, report):
    for name in TABLES:
        assert_as_declared(audit.table(name), audit.context.data.task.groups)
        assert bool(report["tables"][name]) != (name in report["unavailable"])
        for row in report["tables"][name]:
            assert row["estimate"] is not None or row["note"], (name, row)
            assert None in ends(row) or row["low"] <= row["estimate"] <= row["high"], (name, row)
    for name, originals in REPEATS.items():
        first = {name_of(r): ends(r) for x in reversed(originals) for r in report["tables"][x]}
        for row in report["tables"][name]:
            assert first.get(name_of(row), ends(row)) == ends(row), (name, row)
    assert not SLIPS.search(" ".join([*report["lead"], *report["findings"], *report["warnings"]]))


def check_records(tables, report, printed):
    written = defaultdict(list)
    for line in csv.DictReader(io.StringIO(printed)):
        written[line["table"]].append([float(x) if x else None for x in ends(line)])
    for name, rows in report["tables"].items():
        frame = tables[name]
        given = zip(*(frame[end].tolist() for end in ENDS), strict=True)
        in_frame = [[None if isnan(x) else x for x in each] for each in given]
        assert written[name] == in_frame == list(map(ends, rows)), name
    assert tables.conclusions == report["conclusions"]


def check_conclusions(audit, report):
    """The short report has the same, and `--require` the same evidence and the same bound."""
    short = audit.shortened
    assert (records(short), lead(short)) == (report["conclusions"], report["lead"])
    for part, conclusion in zip(audit.parts, report["conclusions"], strict=True):
        metric_set, group = metric_sets.leading(part.context)[-1], conclusion["group"]
        ruling = require(audit, f"{conclusion['criterion']}.{group}.judge.{metric_set.lead}>=0.4")
        assert bool(ruling.gaps) == (conclusion["conclusion"] == "unaudited")
        assert ruling.met <= (conclusion["conclusion"] not in ("unreliable", "undecided"))
        if ruling.row:
            [row] = part.rows(
                metric_set.table, labeler="judge", metric=metric_set.lead, group=group
            )
            assert ends(ruling.row) == ends(row)


def headline_figures(audit):
    """The judge's kappa and the annotators', as every report for reading must print them."""
    found = []
    for part in audit.finished.parts:
        metric_set = metric_sets.leading(part.context)[-1]
        found += part.rows(metric_set.table, labeler="judge", metric=metric_set.lead)
        found += filter(None, [annotators_kappa(part)])
    return [wording.number(row["estimate"]) for row in found if row["estimate"] is not None]


def check_dashboard(folder, audit, monkeypatch):
    options = audit.context.options
    # The pages get the tables that are computed already, where they ask for these very options.
    ready = {x.context.options: x for x in audit.levels}
    of_answers = (x for x in audit.parts if x.context.level == "answer")
    ready |= {replace(x.context.options, level=None): x for x in of_answers}
    ready[replace(options, criterion=None, level=None)] = audit
    monkeypatch.setattr(
        "analysis.dashboard.session.Audit", lambda data, x: ready.get(x) or Audit(data, x)
    )
    dashboard, first = (
        Dashboard(folder, source="simulated", describe=options.describe),
        audit.parts[0],
    )
    if first.summary["basis"] != "none":
        assert lead(audit)[0].replace("`", "") in dashboard.text
        assert [x for x in headline_figures(first)[:1] if x not in dashboard.text] == []
    for path in dashboard.menu[1:]:
        assert dashboard.open(path).app.title[0].value == PAGES[path].title
        assert not dashboard.app.error, path
        assert not SLIPS.search(dashboard.text), path


@cache
def whole(folder):
    return opened(folder)


@pytest.mark.parametrize("kind", ["qa", "chat", "pairwise"])
def test_a_chosen_subgroup_reaches_every_table(studies, kind):
    folder = studies[kind, "finished"]
    chosen, everything = opened(folder, group="b"), whole(folder)
    for name in TABLES:
        rows, others = chosen.table(name).records(), everything.table(name).records()
        assert all("b" in (row["group"], row.get("subgroup")) for row in rows), name
        of_all = [ends(row) for row in others if row["group"] == "all"]
        if any(estimate and estimate % 1 for estimate, *_ in of_all):
            assert list(map(ends, rows)) != of_all, name
        if name not in ("system_comparison", "system_differences", "abstention_crossings"):
            found = [ends(row) for row in rows if row["group"] == "b"]
            assert all(ends(row) in found for row in others if row["group"] == "b"), name


def test_a_wave_that_awaits_its_labels_moves_no_figure_of_the_first(studies):
    before = whole(studies["qa", "finished"])
    after = opened(studies["qa", "later batch"], group="first")
    for name in (*before.headlines(long=True), "human_level", "corrected_differences"):
        found, expected = ([row["estimate"] for row in x.rows(name)] for x in (after, before))
        assert found == pytest.approx(expected), name
        assert None not in found, name


def test_the_refusal_policy_moves_the_tables_that_name_it_and_no_other(studies):
    audits = [opened(studies["qa", "finished"], refusals=each) for each in REFUSAL_POLICIES]
    for name in TABLES:
        usual, *others = (
            list(map(ends, each.table(name, subgroups=False).rows)) for each in audits
        )
        if any(estimate and estimate % 1 for estimate, *_ in usual):
            assert (others == [usual] * 2) == (name in WHATEVER_THE_POLICY), name


def test_every_saved_chart_and_table_names_the_readers_choices(studies):
    choices = {"group": "b", "refusals": "exclude", "describe": "answers"}
    qa, drawn = opened(studies["qa", "late labeler"], **choices), set()
    chat = opened(studies["chat", "finished"], criterion="fluency")
    further = (("qa", "second wave"), ("contestants", "finished"))
    others = [whole(studies[each]) for each in further]
    for audit, (name, chart) in product([qa, chat, *others], CHARTS.items()):
        if name in drawn or (picture := chart(ChartSource(audit))).chart is None:
            continue
        drawn.add(name)
        table, options = picture.table, audit.context.options
        said = [f"Subgroup: {options.group}", wording.DESCRIBES[table.rows[0]["describes"]][:30]]
        if audit is qa and table.name not in WHATEVER_THE_POLICY:
            said.append("refusals are left out")
        if audit is chat:
            said.append("criterion: fluency")
        picture_text, latex = (
            html.unescape(saved(picture, "svg").decode()),
            latex_table(lay_out(table)),
        )
        assert [each for each in said if each not in picture_text] == [], name
        assert [each for each in said if each not in latex and "95%" not in each] == [], name
    assert drawn == set(CHARTS)
    [line] = csv.DictReader(io.StringIO(render(qa, "csv", "population")))
    assert [line[key] for key in ("group", "refusals", "describes")] == list(choices.values())
