"""Every page under AppTest."""

import re
import shutil

import pytest

from analysis.audit import Audit
from analysis.dashboard.pages import PAGES
from analysis.data import StudyData
from study import Study
from tests.support.dashboard import Dashboard
from tests.support.stages import STAGES


@pytest.mark.parametrize("stage", STAGES)
def test_every_page_has_something_to_say_at_every_stage(stages, stage):
    dashboard = Dashboard(stages[stage])
    for page in PAGES:
        app = dashboard.open(page).app
        assert app.title[0].value == page
        assert not app.error
        assert dashboard.tables or app.dataframe or app.info, page
        assert not re.search(r"\b(nan|NaN|None)\b(?! has)", dashboard.text), page
        stamps = [each for each in app.warning if "not human" in each.value]
        assert len(stamps) == (stage == "simulated"), page


def test_the_overview_shows_the_figures_of_the_report(stages):
    rows = Audit.open(stages["finished"]).brief("validity").rows
    dashboard = Dashboard(stages["finished"])
    for row in rows:
        assert f"[{row['low']:.3f}, {row['high']:.3f}]" in dashboard.tables


def test_refusal_policy_and_subgroup_hold_across_pages(stages):
    dashboard = Dashboard(stages["census"], page="Sample")
    dashboard.app.selectbox("refusals").set_value("not-hallucination")
    dashboard.run(dashboard.app.selectbox("group").set_value("careful")).open("Overview")
    wrong = sum((votes == 1) * 1 for votes in stages.votes.values())[1::2] >= 2
    assert dashboard.app.metric[-1].value == f"{wrong.mean():.3f}"
    assert dashboard.open("Answers").listed == set(stages.ids[1::2])


def test_the_slider_scores_the_systems_at_its_penalty(stages):
    dashboard = Dashboard(stages["judged"], page="Abstention")
    dashboard.run(dashboard.app.slider[0].set_value(2.5))
    bold = stages.judge[::2]
    assert f"<td>{(bold == 0).mean() - 2.5 * (bold == 1).mean():.3f}" in dashboard.tables


def test_a_further_table_appears_when_it_is_picked(stages):
    dashboard = Dashboard(stages["finished"], page="Sample")
    assert "Recall" not in dashboard.tables
    dashboard.run(dashboard.app.main.selectbox[-1].set_value("uniform_arm"))
    assert "Recall" in dashboard.tables


def test_an_experiments_table_joins_the_detectors_page(stages, cli, tmp_path):
    folder = shutil.copytree(stages["judged"], tmp_path / "copy")
    cli("experiment", "repetition", folder, "--system", "bold", "--judge", "none")
    dashboard = Dashboard(folder, page="Detectors")
    assert "bold+repeated-4" in dashboard.tables


def test_the_study_is_read_once_per_change(stages, tmp_path, monkeypatch):
    folder, reads, read = shutil.copytree(stages["sampled"], tmp_path / "copy"), [], StudyData.read
    monkeypatch.setattr(StudyData, "read", lambda study: reads.append(1) or read(study))
    dashboard = Dashboard(folder).open("Sample").open("Overview")
    assert len(reads) == 1
    with Study.open(folder) as study:
        stages.label(study, study.sample.table()["id"][:5])
    assert "5 of 80 answers" in dashboard.run().text
    assert len(reads) == 2


def test_with_no_study_it_explains_how_to_make_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "labelaudit import" in Dashboard().app.code[0].value


def test_with_none_named_it_offers_the_studies_nearby(stages, tmp_path, monkeypatch):
    for stage in ("empty", "rouge"):
        shutil.copytree(stages[stage], tmp_path / "studies" / stage)
    monkeypatch.chdir(tmp_path)
    assert Dashboard().app.selectbox[0].options == ["studies/empty", "studies/rouge"]


def test_a_wrong_path_gets_the_cause_and_the_fix(tmp_path):
    assert "There is no study" in Dashboard(tmp_path / "absent").app.error[0].value
