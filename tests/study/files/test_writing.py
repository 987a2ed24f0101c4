"""No file that labelaudit writes holds a live formula, and each reads back as it was."""

import csv
import io
import json

import openpyxl
import pandas as pd
import pytest

from study import Study
from study.exporting import TABLES
from study.files import read_table

TEXTS = ['=HYPERLINK("a","b")', "+1", "- a\n- b", "@a", "'=a", "{=1+1}", "<r>a & b</r>", "'tis"]
SCORES = [-0.1 - 0.2, 1e-20, -2.0, 1 / 3, 1e300, 0.0, -1.5, 7.0]
TASK = ("--scale", "-2..2", "--groups", "+group")


def cells(written):
    return [cell for row in csv.reader(io.StringIO(written.decode(), newline="")) for cell in row]


def live(written):
    def is_number(cell):
        return cell.startswith("-") and pd.notna(pd.to_numeric(cell, errors="coerce"))

    return [x for x in cells(written) if x.lstrip().startswith((*"=+-@",)) and not is_number(x)]


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    """A study in which every name and text that a user can give starts like a formula."""
    root = tmp_path_factory.mktemp("formulas")
    ids, grades = [f"={n}" for n in range(8)], [-2, -1, 0, 1, 2, -2, -1, 0]
    answers = {"id": ids, "question": TEXTS, "answer": TEXTS, "system": "@s", "+group": "=g"}
    answers |= {"j": grades, "why": TEXTS, "d": list(map(repr, SCORES))}
    labels = {"id": ids, "annotator": "-ada", "label": grades[::-1], "note": TEXTS}
    for name, columns in (("answers", answers), ("labels", labels)):
        pd.DataFrame(columns).to_csv(root / f"{name}.csv", index=False)
    flags = ("--verdicts", "@j=j", "--reasons", "@j=why", "--scores", "+d=d")
    cli("import", root / "study", root / "answers.csv", *TASK, *flags)
    cli("sample", root / "study", "--n", 8)
    cli("annotate", "import", root / "study", root / "labels.csv")
    return root / "study"


@pytest.mark.parametrize("table", TABLES)
def test_no_export_holds_a_live_formula(cli, folder, table):
    done = cli("export", folder, table)
    assert (live(done.stdout_bytes), done.stderr) == ([], "")


def test_no_report_holds_a_live_formula(cli, folder):
    written = cli("report", folder, "--format", "csv").stdout_bytes
    assert "'@j" in cells(written)
    assert live(written) == []


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_study_is_rebuilt_unchanged_from_its_exports(cli, folder, tmp_path, ending):
    files = {x: tmp_path / f"{x}.{ending}" for x in ("answers", "verdicts", "scores", "labels")}
    for table, file in files.items():
        cli("export", folder, table, "-o", file)
    cli("import", copy := tmp_path / "copy", files["answers"], *TASK)
    cli("import", copy, files["verdicts"])
    cli("import", copy, files["scores"], "--scores", "+d")
    cli("annotate", "import", copy, files["labels"])
    with Study.open(folder) as first, Study.open(copy) as second:
        assert [each.text for each in second.answers.each()] == TEXTS
        for table in ("answers", "verdicts", "scores"):
            assert TABLES[table](second).equals(TABLES[table](first))
        said = ["id", "annotator", "label", "note"]
        assert second.labels.current()[said].equals(first.labels.current()[said])


def test_jsonl_and_parquet_hold_each_text_and_number_exactly(cli, folder, tmp_path):
    for table, column, wanted in (("answers", "answer", TEXTS), ("scores", "score", SCORES)):
        for ending in ("jsonl", "parquet"):
            cli("export", folder, table, "-o", tmp_path / f"out.{ending}")
        lines = (tmp_path / "out.jsonl").read_bytes().splitlines()
        assert [json.loads(line)[column] for line in lines][-8:] == wanted
        assert pd.read_parquet(tmp_path / "out.parquet")[column].tolist()[-8:] == wanted


def test_workbooks_and_sheets_hold_texts_as_texts(cli, folder, tmp_path):
    cli("export", folder, "answers", "-o", tmp_path / "all.xlsx")
    for form in ("xlsx", "csv"):
        words = ("--annotators", "bob", "--out", tmp_path, "--format", form)
        cli("annotate", "sheets", folder, *words)
    for name in ("all.xlsx", "bob.xlsx"):
        column = openpyxl.load_workbook(tmp_path / name).active["C"][1:]
        assert {(x.value, x.data_type) for x in column} == {(text, "s") for text in TEXTS}
    assert live((tmp_path / "bob.csv").read_bytes()) == []
    assert {row.get("answer") for row in read_table(tmp_path / "bob.csv").rows()} == {*TEXTS}


def test_a_workbook_gives_back_control_characters_and_texts_that_look_escaped(cli, tmp_path):
    texts = ["a\r\nb", "a\x0bb\rc", "a_x000D_b", "_x005F_ x005F_", "a\tb\n"]
    rows = [json.dumps({"id": f"a{n}", "answer": text}) for n, text in enumerate(texts)]
    (first := tmp_path / "answers.jsonl").write_text("\n".join(rows))
    cli("import", folder := tmp_path / "study", first, "--task", "pass-fail")
    cli("export", folder, "answers", "-o", book := tmp_path / "answers.xlsx")
    assert [row.get("answer") for row in read_table(book).rows()] == texts
    cli("import", folder, book)
