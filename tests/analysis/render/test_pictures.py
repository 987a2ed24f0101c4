"""What a saved chart says, read from its SVG."""

import re

import pandas as pd
import pytest

from analysis.audit import Audit
from analysis.charts.points import points
from analysis.charts.registry import CHARTS
from analysis.charts.source import ChartSource
from analysis.charts.style import drawn
from analysis.prose.methods import methods
from analysis.render.pictures import chart_file
from tests.support import tasks


def texts(svg):
    return re.findall(r">([^<>]+)</text>", svg.decode())


@pytest.fixture
def battles(cli, tmp_path):
    sides = [("x", "y"), ("y", "z"), ("x", "z")] * 10
    rows = pd.DataFrame(sides, columns=["system_a", "system_b"]).assign(
        id=range(30), question="Why?", answer_a="So.", answer_b="Thus.", judge=list("AABAB" * 6)
    )
    rows.to_csv(tmp_path / "pairs.csv", index=False)
    labels = rows[["id"]].assign(annotator="ada", label=list("ABBAA" * 6))
    labels.to_csv(tmp_path / "labels.csv", index=False)
    folder = tmp_path / "battles"
    cli("import", folder, tmp_path / "pairs.csv", "--task", "pairwise", "--verdicts", "judge")
    cli("annotate", "import", folder, tmp_path / "labels.csv")
    return Audit.open(folder)


def test_the_leaderboard_has_whole_ranks_and_says_what_a_difference_is(battles):
    ranks = texts(chart_file(battles, "svg", "leaderboard", ["rank"]))
    assert [float(x) for x in ranks if re.fullmatch(r"[\d.]+", x)] == [1, 2, 3]
    gaps = chart_file(battles, "svg", "leaderboard", ["difference"])
    assert "The rating by judge minus that by the labels, with 95% intervals" in texts(gaps)
    assert (
        b'aria-label="The rating by judge minus that by the labels, with 95% intervals: 0"' in gaps
    )


def test_the_methods_of_pairs_name_systems_and_not_their_battles(battles):
    said = methods(battles)
    assert "30 pairs of answers to 1 question, given by 3 systems (x, y and z)." in said
    assert " vs " not in said


def test_the_systems_axis_names_its_share_and_a_row_with_no_figure_says_so(study):
    tasks.label(study, tasks.fill(study, "flagged", 40))
    picture = CHARTS["systems"](ChartSource(Audit.open(study.folder)))
    whole = texts(drawn(picture.chart, "svg"))
    assert any(x.startswith("Share that are") for x in whole)
    assert "n/a" not in whole
    picture.table.rows[0].update(estimate=None, low=None, high=None)
    assert texts(drawn(points(picture.table, {}, down="group").chart, "svg")).count("n/a") == 1
