"""The report command, its findings and `--require`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from analysis.audit import Audit
from analysis.prose.findings import findings
from analysis.prose.methods import methods


def module(*words, **environment):
    command = [sys.executable, "-m", "analysis.report", *map(str, words)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment)


@pytest.fixture(scope="module")
def example(nq301_example):
    return Audit.open(nq301_example)


@pytest.fixture(scope="module")
def finished(stages):
    return Audit.open(stages["finished"])


def kappa(audit, table="validity", **keys):
    wanted = {"group": "all", "metric": "kappa", **keys}.items()
    return next(row for row in audit.table(table).rows if wanted <= row.items())


def test_the_published_census_is_a_switch_away(cli, nq301_example):
    assert "unweighted" not in cli("report", nq301_example).stdout.lower()
    lines = cli("report", nq301_example, "--unweighted").stdout.splitlines()
    # ROUGE's precision, recall, F1, accuracy and kappa on all 1,490 published labels.
    rouge = next(line for line in lines if "unweighted / census" in line).split()
    assert rouge[5::3] == ["0.671", "0.822", "0.739", "0.737", "0.479"]


def test_before_labels_it_shows_what_it_can_and_says_what_is_missing(cli, stages):
    report = cli("report", stages["sampled"]).stdout
    for words in ("No labels yet", "each labeler flags", "between labelers", "cells", "AUROC"):
        assert words in report


def test_the_same_study_gives_the_same_bytes_elsewhere(cli, stages, tmp_path, monkeypatch):
    shutil.copytree(stages["finished"], tmp_path / "finished")
    flags = ["--format", "html", "--tables", "default"]
    settings = {"COLUMNS": "40", "PYTHONHASHSEED": "7", "LC_ALL": "C", "TZ": "Asia/Tokyo"}
    settings["PYTHONPATH"] = str(Path(__file__).parents[2])
    monkeypatch.chdir(tmp_path)
    elsewhere = module("finished", *flags, **settings)
    monkeypatch.chdir(stages.folder)
    assert elsewhere.stdout == cli("report", "finished", *flags).stdout_bytes


def test_the_module_reports_a_mistake_as_the_command_does(cli, tmp_path):
    done = module(tmp_path / "absent")
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.decode() == cli("report", tmp_path / "absent", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--tables", "validty"], "validity"),
        (["--tables", ""], "validity"),
        (["--group", "nobody"], "careful"),
        (["--epsilon", "2"], "--epsilon"),
        (["--reward", "1,0"], "--reward"),
        (["--format", "docx"], "latex"),
        (["--chart", "plan"], "--format svg"),
        (["--format", "svg", "--chart", "pie"], "by_subgroup"),
        (["--format", "svg", "--chart", "waves"], "nothing to show"),
        (["--format", "svg", "--chart", "confusion", "--of", "gpt9"], "judge"),
        (["--require", "judge.kappa"], "FIGURE>=NUMBER"),
        (["--require", "rate<=20"], "can never fail"),
        (["--describe", "people"], "answers"),
        (["--require", "gpt9.kappa>=0.5"], "rouge, judge"),
    ],
)
def test_a_mistake_exits_2_with_the_fix_and_no_report(cli, stages, flags, fix):
    result = cli("report", stages["finished"], *flags, status=2)
    assert fix in result.stderr
    assert result.stdout == ""


def test_the_readers_choices_reach_the_figures(cli, stages):
    flags = ["--format", "json", "--tables", "population", "--group", "careful"]
    report = cli("report", stages["census"], *flags, "--refusals", "not-hallucination")
    [row] = json.loads(report.stdout)["tables"]["population"]
    votes = sum((votes == 1) * 1 for votes in stages.votes.values())
    assert row["estimate"] == pytest.approx((votes[1::2] >= 2).mean())
    assert "No model labels" in cli("report", stages["census"], "--source", "model").stdout


def test_require_sets_the_exit_status_and_still_prints_the_report(cli, stages):
    flags = ["--tables", "population", "--require", "judge.kappa>=0.1"]
    assert "Met: judge.kappa" in cli("report", stages["finished"], *flags).stderr
    failed = cli("report", stages["finished"], *flags, "--require", "rouge.f1>=0.99", status=1)
    assert "Not met: rouge.f1" in failed.stderr
    assert "Findings" in failed.stdout


def test_findings_name_a_winner_only_where_the_interval_leaves_out_zero(example):
    assert kappa(example, "comparison", labeler="gpt4", baseline="rouge")["low"] > 0
    level = kappa(example, "comparison", labeler="davinci", baseline="gpt4")
    assert level["low"] < 0 < level["estimate"]
    said = "\n".join(findings(example))
    assert "gpt4, davinci and bem match the consensus better than rouge" in said
    assert "not shown to differ from gpt4" in said
    assert "better than gpt4" not in said


def test_findings_give_no_population_figure_for_labels_picked_somehow(stages):
    [finding] = findings(Audit.open(stages["unstated"]))
    assert "not the population" in finding


def test_methods_state_the_design_counts_seed_models_and_versions(finished):
    paragraph = methods(finished)
    for fact in (
        "240 answers to 120 questions",
        "80 answers with seed 0: 40 uniformly",
        "3 human annotators gave 240 labels",
        "model some-model",
        "below 0.3",
        "scikit-learn 1.",
    ):
        assert fact in paragraph
