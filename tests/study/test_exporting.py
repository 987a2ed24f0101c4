import csv
import io

import pytest

from annotate.sampling import draw_sample
from study import Answer, Question, Study
from study.exporting import TABLES
from tests.support.populations import add_answers, add_labels, only, population

AWKWARD = ["=1+1", "007", "", "NA", 'a "b", c\nd', "서울", "https://example.org"]
AWKWARD += ['=HYPERLINK("a","b")', "'=1+1", "''@a", "'tis", "- a\r\n- b", "\ra", "-5", "\t+1"]


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode(), newline="")))


@pytest.fixture
def awkward(study):
    study.answers.add(
        [Answer(f"-a{n}", Question("q", "?", ("x, y",)), text) for n, text in enumerate(AWKWARD)]
    )
    return study


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_exported_answers_import_back_unchanged(cli, awkward, tmp_path, ending):
    cli("export", awkward.folder, "answers", "--output", tmp_path / f"out.{ending}")
    cli("import", tmp_path / "copy", tmp_path / f"out.{ending}")
    with Study.open(tmp_path / "copy") as copy:
        assert [each.text for each in copy.answers.each()] == AWKWARD
        assert copy.answers.ids() == awkward.answers.ids()
        assert {each.question for each in copy.answers.each()} == {Question("q", "?", ("x, y",))}


def test_labels_are_the_current_ones_unless_history_is_asked_for(cli, study):
    add_answers(study, "cc")
    add_labels(study, x="c-")
    add_labels(study, x="i.")
    assert [
        (r["id"], r["label"], r["source"]) for r in rows(cli("export", study.folder, "labels"))
    ] == [("a0", "incorrect", "human")]
    history = rows(cli("export", study.folder, "labels", "--history"))
    assert [r["event"] for r in history] == ["label", "skip", "label"]


def test_the_samples_weights_add_up_to_the_population(cli, study):
    population(study, 300)
    draw_sample(study, 50)
    assert sum(
        float(r["weight"]) for r in rows(cli("export", study.folder, "sample"))
    ) == pytest.approx(300)


def test_sealed_labels_can_be_left_out_until_they_are_unsealed(cli, study):
    truth = population(study, 300)
    draw_sample(study, 50, holdout=0.3)
    sample = study.sample.table()
    add_labels(study, x=only(truth, sample["id"]))
    assert "sealed" in cli("export", study.folder, "labels").stderr
    shown = rows(cli("export", study.folder, "labels", "--without-sealed"))
    assert {r["id"] for r in shown} == set(sample["id"][~sample["holdout"]])
    cli("sample", study.folder, "--unseal")
    assert len(rows(cli("export", study.folder, "labels", "--without-sealed"))) == 50


@pytest.mark.parametrize("table", sorted(set(TABLES) - {"set-aside"}))
def test_an_empty_study_exports_a_header(cli, study, table):
    assert cli("export", study.folder, table).stdout.startswith("id,")
