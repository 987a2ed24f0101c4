"""Every page under AppTest."""

import re
import shutil

import pytest

from analysis.audit import Audit
from analysis.dashboard import app
from analysis.dashboard.pages import PAGES
from analysis.evidence.data import StudyData
from analysis.prose.lead import lead
from annotate.sampling import draw_sample
from study import Study
from study.records import DEFAULT_NAME
from tests.support import tasks
from tests.support.dashboard import Dashboard
from tests.support.populations import add_answers, add_judge, add_labels, noisy, only
from tests.support.stages import STAGES

SLIPS = re.compile(r"\b(nan|NaN|None)\b(?! has)|-0\.0+\b|(?<![\d,.])1 (answers|labels|pairs)\b")


def every_page(folder, **address):
    dashboard = Dashboard(folder, **address)
    for path in dashboard.menu:
        app = dashboard.open(path).app
        assert app.title[0].value == PAGES[path].title
        assert not app.error
        assert dashboard.tables or app.info or app.get("vega_lite_chart"), path
        assert not SLIPS.search(dashboard.text), (path, SLIPS.search(dashboard.text))
        assert sum("n/a" in line for line in dashboard.tables.splitlines()) < 6, path
        yield dashboard


@pytest.mark.parametrize("stage", STAGES)
def test_every_page_has_something_to_say_at_every_stage(stages, stage):
    for dashboard in every_page(stages[stage]):
        stamps = [each for each in dashboard.app.warning if "not human" in each.value]
        assert len(stamps) == (stage == "simulated")


@pytest.mark.parametrize("kind", ["faithfulness", "classes", "pairs", "chat"])
def test_every_page_speaks_in_the_tasks_own_words(study, kind):
    places = tasks.fill(study, kind, 120)
    draw_sample(study, 50)
    tasks.label(study, places, study.sample.table()["id"])
    for dashboard in every_page(study.folder):
        assert "hallucinat" not in dashboard.text.lower()
    assert not {"abstention", "detectors", "waves", "revisions"} & set(dashboard.menu)


@pytest.mark.parametrize("level", ["unit", "answer"])
def test_every_page_shows_either_level(cli, data_dir, tmp_path, level):
    cli("example", "devai", tmp_path / "devai", "--from", data_dir / "devai")
    said = {x.app.title[0].value: x.tables for x in every_page(tmp_path / "devai", level=level)}
    assert "aaaj" in said["Overview"]
    assert ("open-unit" in said["Mistakes"]) == (level == "unit")


def test_waves_and_revisions_get_their_pages_and_the_usual_system_no_name(study):
    truth = noisy("c" * 200, 0.4, seed=0)
    add_answers(study, noisy(truth, 0.25, 1), [DEFAULT_NAME] * 200, judge=noisy(truth, 0.1, 2))
    draw_sample(study, 60, holdout=0.5)
    add_labels(study, ada=only(truth, study.sample.drawn()["id"]))
    assert not {"waves", "revisions", "systems"} & set(Dashboard(study.folder).menu)
    add_judge(study, "revised", truth)
    add_answers(study, "i", [DEFAULT_NAME] * 201, judge="i")
    said = {each.app.title[0].value: each.text for each in every_page(study.folder)}
    assert "after the draw are unaudited" in said["Waves"]
    assert "revised" in said["Revisions"]
    assert not [title for title, text in said.items() if re.search(r"\bdefault\b", text)]


def test_the_overview_shows_the_lead_and_the_figures_of_the_report(stages):
    audit, dashboard = Audit.open(stages["finished"]), Dashboard(stages["finished"])
    for row in audit.brief("validity").rows:
        assert f"[{row['low']:.3f}, {row['high']:.3f}]" in dashboard.tables
    for sentence in lead(audit):
        assert sentence.replace("`", "") in dashboard.text


def test_unweighted_figures_are_a_switch_away(stages):
    dashboard = Dashboard(stages["finished"])
    assert "unweighted" not in dashboard.text.lower()
    dashboard.run(dashboard.app.toggle("unweighted").set_value(True))
    assert "unweighted" in dashboard.tables.lower()


def test_the_kind_of_interval_is_a_choice_in_the_address(stages):
    dashboard = Dashboard(stages["census"])
    assert "for new questions like these" in dashboard.text
    dashboard.run(dashboard.app.selectbox("describe").set_value("answers"))
    assert "answers" in dashboard.app.query_params["describe"]
    assert "for these answers alone" in dashboard.text
    assert "Every answer is labelled." in Dashboard(stages["census"], describe="answers").text


def test_other_labels_than_peoples_give_a_conclusion_only_once_they_are_chosen(stages):
    dashboard = Dashboard(stages["simulated"])
    assert "<strong>Unaudited</strong>" in dashboard.tables
    dashboard.run(dashboard.app.selectbox("source").set_value("simulated"))
    assert "naudited" not in dashboard.text


def test_a_late_judge_gets_its_figures_when_the_reader_vouches_for_it(study):
    add_answers(study, "ci" * 20)
    add_labels(study, x="ci" * 20)
    add_judge(study, "judge", "ci" * 20)
    dashboard = Dashboard(study.folder)
    assert "may be tuned to every label" in dashboard.text
    dashboard.run(dashboard.app.multiselect("untuned").select("judge")).open("overview")
    assert "<strong>Reliable</strong>" in dashboard.tables


def test_refusal_policy_and_subgroup_hold_across_pages(stages):
    dashboard = Dashboard(stages["census"], page="Sample", show="all")
    dashboard.run(dashboard.app.selectbox("refusals").set_value("not-hallucination"))
    dashboard.run(dashboard.app.selectbox("group").set_value("careful")).open("overview")
    wrong = sum((votes == 1) * 1 for votes in stages.votes.values())[1::2] >= 2
    assert f"<strong>{wrong.mean():.1%}</strong>" in dashboard.tables
    assert dashboard.open("answers").matches == len(wrong)


def test_mistakes_are_those_that_the_tables_count_when_refusals_are_left_out(study):
    add_answers(study, "cccccccc", judge="ccirricr")
    add_labels(study, x="cirrici.")
    dashboard = Dashboard(study.folder, page="answers", refusals="exclude")
    assert (dashboard.matches, dashboard.open_answer) == (3, "a1")
    assert Dashboard(study.folder, page="answers", refusals="exclude", show="labelled").matches == 5


def test_a_subgroup_has_its_own_counts_on_every_page_and_in_the_report(cli, stages):
    with Study.open(stages["finished"]) as study:
        n = sum(int(each[1:]) % 2 for each in study.sample.table()["id"])
    facts = f"120 answers in the group careful, {n} sampled, {n} labelled"
    dashboard = Dashboard(stages["finished"], group="careful")
    for path in dashboard.menu:
        text = dashboard.open(path).text
        # A page that compares the systems keeps them all, and says so.
        assert ("every system, not only careful" if path == "systems" else facts) in text
    report = cli("report", stages["finished"], "--group", "careful", "--format", "html").stdout
    assert facts in report
    assert f"{3 * n} labels" in report.partition("<h2>Methods")[2]


def test_an_address_of_another_study_or_subgroup_says_so(stages):
    elsewhere = Dashboard(stages["finished"], study="another")
    assert "not served here" in elsewhere.text
    assert not elsewhere.tables
    assert "no group 'nobody'" in Dashboard(stages["finished"], group="nobody").app.warning[0].value


def test_the_slider_scores_the_systems_at_its_penalty(stages):
    dashboard = Dashboard(stages["judged"], page="Abstention")
    dashboard.run(dashboard.app.slider[0].set_value(2.5))
    bold = stages.judge[::2]
    assert f"<td>{(bold == 0).mean() - 2.5 * (bold == 1).mean():.3f}" in dashboard.tables


def test_a_further_table_appears_when_it_is_picked(stages):
    dashboard = Dashboard(stages["finished"], page="Sample")
    assert "Recall" not in dashboard.tables
    dashboard.run(dashboard.app.selectbox("more").set_value("uniform_arm"))
    assert "Recall" in dashboard.tables


def test_an_experiments_table_joins_the_detectors_page(stages, cli, tmp_path):
    folder = shutil.copytree(stages["judged"], tmp_path / "copy")
    cli("experiment", "repetition", folder, "--system", "bold", "--judge", "none")
    dashboard = Dashboard(folder, page="Detectors")
    assert "bold+repeated-4" in dashboard.tables


def test_the_study_is_read_once_per_change(stages, tmp_path, monkeypatch):
    folder, reads, read = shutil.copytree(stages["sampled"], tmp_path / "copy"), [], StudyData.read
    monkeypatch.setattr(StudyData, "read", lambda study: reads.append(1) or read(study))
    dashboard = Dashboard(folder).open("sample").open("overview")
    assert len(reads) == 1
    with Study.open(folder) as study:
        stages.label(study, study.sample.table()["id"][:5])
    assert "80 sampled, 5 labelled" in dashboard.run().text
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


def test_pace_and_systems_are_true_to_the_subgroup_in_their_header(study):
    tasks.label(study, tasks.fill(study, "flagged", 40))
    pace = Dashboard(study.folder, page="agreement", group="a").text
    assert "20 answers in the group a" in pace
    assert "ann1simulatedannotator2000not timed" in pace  # 20 done, none skipped or left.
    systems = Dashboard(study.folder, page="systems", group="a").text
    assert "in the group" not in systems
    assert "This page has every system, not only a." in systems
    long = Dashboard(study.folder, page="systems", group="7-9 words").text
    (estimate,) = re.findall(r"is: a (\d+)\.0%", long)
    assert f"\na0.{estimate}0" in long, "the chart has the figures of the sentence"


def test_the_settings_on_choose_hold_across_pages_and_in_the_saved_report(stages, monkeypatch):
    saved = []
    monkeypatch.setattr(app, "_actions", lambda session, server: saved.append(session))
    dashboard = Dashboard(stages["finished"], page="choose")
    dashboard.run(dashboard.app.number_input("errors").set_value(20))
    dashboard.run(dashboard.app.text_area("family").set_value("judge=bold"))
    dashboard.run(dashboard.app.text_area("price").set_value("judge=1,2")).open("sample")
    options = saved[-1].options
    assert (options.prices, options.families) == ({"judge": (1, 2)}, {"judge": ["bold"]})
    assert "For an error of at most 20%" in app._report(saved[-1])
    assert dashboard.open("choose").app.number_input("errors").value == 20


def test_a_wrong_setting_on_choose_is_left_out_and_can_be_mended(stages):
    dashboard = Dashboard(stages["finished"], page="choose", price="nobody=1,2", errors="many")
    assert "The price on Choose is not used" in dashboard.app.error[0].value
    assert not dashboard.run(dashboard.app.text_area("price").set_value("")).app.error


def test_choose_advises_no_probe_of_imported_verdicts(cli, tmp_path):
    (tmp_path / "answers.csv").write_text("id,answer,judge\na,Yes,pass\nb,No,fail\n")
    words = ("--task", "pass-fail", "--verdicts", "judge")
    cli("import", tmp_path / "mine", tmp_path / "answers.csv", *words)
    text = Dashboard(tmp_path / "mine", page="choose").text
    assert "these verdicts were imported" in text
    assert "labelaudit probe" not in text


def test_the_sample_page_says_how_many_annotators_it_counts(stages):
    assert "those of 3 annotators together" in Dashboard(stages["finished"], page="sample").text
