"""Studies that releases wrote must open, whole. Their labels are simulated."""

import json
import shutil
from pathlib import Path

import pytest

import labelaudit
from study import Study
from study.database import MIGRATIONS
from study.exporting import TABLES, export_table

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))


def contents(folder):
    """What a study holds, as columns of plain values."""
    with Study.open(folder) as study:
        tables = {name: export_table(study, name) for name in TABLES}
        generations = [each for id_ in study.answers.ids() for each in study.generations.of(id_)]
    figures = labelaudit.tables(folder)["validity"].query("group == 'all'")
    tables["validity"] = figures[["labeler", "metric", "estimate"]]
    found = {
        name: {
            column: json.loads(values.to_json(orient="values")) for column, values in table.items()
        }
        for name, table in tables.items()
    }
    found["generations"] = {
        "text": [each.text for each in generations],
        "logprob": [float(each.logprobs.sum()) for each in generations],
        "gram": [
            0 if each.token_gram is None else float(each.token_gram.trace()) for each in generations
        ],
    }
    return found


def test_every_format_has_a_fixture():
    assert [each.name for each in FIXTURES] == [f"format-{n + 1}" for n in range(len(MIGRATIONS))]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_released_study_opens_with_all_that_it_held(fixture, tmp_path):
    found = contents(shutil.copytree(fixture, tmp_path / "study"))
    for name, columns in json.loads((fixture / "expected.json").read_text("utf-8")).items():
        for column, values in columns.items():
            assert found[name][column] == pytest.approx(values), (name, column)
