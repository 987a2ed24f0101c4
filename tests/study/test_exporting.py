import csv
import io
import re

import pytest

from annotate.sampling import draw_sample
from study import Answer, Question, Study
from study.exporting import TABLES, export_table
from study.item_ids import item_id
from tests.support.populations import add_answers, add_judge, add_labels, population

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


@pytest.fixture
def sealed(study, cli, tmp_path):
    """The sealed ids. Every sampled answer has a label, a note and two rows that were set aside."""
    population(study, 300)
    draw_sample(study, 50, holdout=0.3)
    lines = ["id,annotator,question,label,note"]
    for id_ in study.sample.table()["id"]:
        lines.append(f"{id_},x,?,correct,note on {id_}.")
        lines += [f"{name},y,Who?,refuse,note on {id_}." for name in (id_, item_id(study, id_))]
    (file := tmp_path / "labels.csv").write_text("\n".join(lines))
    cli("annotate", "import", study.folder, file)
    assert len(study.labels.aside()) == 100
    return study.sample.sealed_ids()


@pytest.mark.parametrize("table", ["labels", "notes", "history", "set-aside"])
def test_sealed_labels_come_out_only_by_opening_the_holdout(cli, study, sealed, table):
    def noted(*flags):
        said = cli("export", study.folder, table, *flags).stdout
        return set(re.findall(r"note on (a\d+)", said))

    sampled = set(study.sample.table()["id"])
    assert noted() == noted("--without-sealed") == sampled - sealed != sampled
    add_judge(study, "before", "c" * 300)
    assert noted("--with-sealed") == noted() == sampled
    add_judge(study, "after", "c" * 300)
    seen = study.leakage.seen("correctness")
    assert (len(seen["before"]), len(seen["after"])) == (50 - len(sealed), 50)


def test_no_other_way_out_shows_a_sealed_note(cli, study, sealed):
    said = [cli("export", study.folder, table).stdout for table in TABLES]
    said += [export_table(study, table).to_csv() for table in TABLES]
    said.append(cli("annotate", "status", study.folder, "--format", "json").stdout)
    said.append(cli("report", study.folder, "--format", "json").stdout)
    noted = set(re.findall(r"note on (a\d+)", "".join(said)))
    assert len(noted) == 50 - len(sealed)
    assert noted.isdisjoint(sealed)


def test_an_export_that_shows_no_sealed_label_leaves_the_holdout_sealed(cli, study, sealed):
    cli("export", study.folder, "answers", "--with-sealed")
    cli("export", study.folder, "labels", "--with-sealed", "-o", study.folder / "a.doc", status=2)
    assert study.sample.sealed_ids() == sealed


@pytest.mark.parametrize("table", sorted(set(TABLES) - {"set-aside"}))
def test_an_empty_study_exports_a_header(cli, study, table):
    assert cli("export", study.folder, table).stdout.startswith("id,")
