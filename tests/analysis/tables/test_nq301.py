"""The published NQ301 labels, against figures that were computed without labelaudit."""

import json
import shutil

import pytest

from analysis.audit import Audit
from analysis.evidence.options import Options
from tests.support.populations import figure
from tests.support.tables import METRICS

CENSUS = {
    "rouge": (1490, 0.6707, 0.8220, 0.7387, 0.7369, 0.4792),
    "gpt4": (1487, 0.8095, 0.8674, 0.8374, 0.8480, 0.6951),
    "davinci": (1490, 0.7959, 0.8620, 0.8276, 0.8376, 0.6745),
    "bem": (1490, 0.7350, 0.8932, 0.8064, 0.8060, 0.6157),
}


@pytest.fixture(scope="module")
def folder(cli, data_dir, tmp_path_factory):
    path = tmp_path_factory.mktemp("nq301")
    cli("import", path, data_dir / "nq301/answers.csv", "--verdicts", "gpt4,davinci,bem")
    cli("annotate", "import", path, data_dir / "nq301/labels.csv")
    return path


@pytest.fixture(scope="module")
def census(folder):
    return Audit.open(folder, Options(describe="answers"))


@pytest.mark.parametrize("labeler", CENSUS)
def test_the_census_table_is_reproduced_to_four_decimals(census, labeler):
    rows = [figure(census, "validity", metric, labeler=labeler) for metric in METRICS]
    assert (rows[0]["judged"], *(round(row["estimate"], 4) for row in rows)) == CENSUS[labeler]
    assert all(row["low"] == row["estimate"] == row["high"] for row in rows)


@pytest.mark.checks("agreement")
def test_the_rate_and_the_annotators_kappa_are_reproduced(census):
    kappa = figure(census, "agreement", "cohen_kappa", raters=["annotator1", "annotator2"])
    assert (kappa["labels"], round(kappa["estimate"], 4)) == (1483, 0.7347)
    assert figure(census, "population", "hallucination_rate")["estimate"] == pytest.approx(
        674 / 1490
    )


def test_the_third_annotator_is_found_to_have_only_broken_ties(census):
    assert figure(census, "agreement", "fleiss_kappa")["raters"] == ["annotator1", "annotator2"]
    pair = figure(census, "agreement", "cohen_kappa", raters=["annotator1", "annotator3"])
    assert "only broke ties" in pair["note"]


@pytest.mark.checks("thresholds")
def test_the_sweep_at_the_studys_threshold_is_rouge_itself(census):
    assert round(figure(census, "thresholds", "kappa", current=True)["estimate"], 4) == 0.4792
    best = figure(census, "thresholds", "kappa", best=True)
    assert best["estimate"] > 0.4792
    assert "chosen on these same labels" in best["note"]


def test_simulate_shows_the_bias_of_labelling_disagreements(cli, folder):
    flags = ("--draws", 60, "--judge", "gpt4", "--describe", "answers", "--format", "json")
    printed = cli("simulate", folder, *flags).stdout
    rows = json.loads(printed)["tables"]["simulation"]
    by_design = {
        r["design"]: r for r in rows if (r["labeler"], r["metric"]) == ("rouge", "precision")
    }
    assert by_design["disagreement"]["bias"] == pytest.approx(-0.30, abs=0.02)
    assert by_design["disagreement"]["coverage"] == 0
    assert abs(by_design["two-arm"]["bias"]) < 3.5 * by_design["two-arm"]["bias_error"]
    assert by_design["two-arm"]["width"] < 0.132 < by_design["uniform"]["width"]


@pytest.mark.checks("plan")
def test_the_plan_foretells_the_width_that_a_sample_gives(cli, folder, tmp_path):
    plan = json.loads(cli("plan", folder, "--width", 0.127, "--format", "json").stdout)
    budget = plan["study"]["budget_for_width"]
    cli("sample", shutil.copytree(folder, tmp_path / "copy"), "--n", budget)
    got = figure(Audit.open(tmp_path / "copy"), "validity", "precision", labeler="gpt4")
    assert got["high"] - got["low"] == pytest.approx(0.127, abs=0.015)
    assert round(got["census"], 4) == 0.8095
