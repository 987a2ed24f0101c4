"""A round on spreadsheets."""

import csv
import zipfile

import openpyxl
import pytest

import annotate
from tests.support.label_studio import JUDGE, SYSTEM, fill, labels_of

AWKWARD = ["=1+1", "+SUM(A1)", "-2", "@cmd", "007", "日本語\nline", "bell\x07", "#N/A"]


@pytest.fixture
def ids(study):
    return fill(study, count=8, texts=AWKWARD)


def fill_in(path, grades):
    book = openpyxl.load_workbook(path)
    for row, grade in enumerate(grades, 2):
        book["labels"].cell(row, 5, grade)
    book.save(path)
    return book


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_annotator_gets_a_blind_workbook_with_a_drop_down(study, ids):
    sheets = annotate.write_sheets(study)
    assert [sheet.answers for sheet in sheets] == [8, 8, 8]
    book = openpyxl.load_workbook(sheets[0].path)
    (menu,) = book["labels"].data_validations.dataValidation
    assert (menu.formula1, str(menu.sqref)) == ('"correct,incorrect,refuse,skip"', "E2:E9")
    assert any("A synonym" in (cell.value or "") for cell in book["guidelines"]["A"])
    with zipfile.ZipFile(sheets[0].path) as archive:
        content = b"".join(map(archive.read, archive.namelist())).decode()
    assert not [word for word in (SYSTEM, JUDGE, "rouge", "stratified") if word in content]


def test_formulas_stay_text_in_a_workbook(study, ids):
    cells = openpyxl.load_workbook(annotate.write_sheets(study)[0].path)["labels"]["D"][1:]
    texts = [study.answers.get(ids)[each].text.replace("\x07", "\ufffd") for each in ids]
    assert [cell.value for cell in cells] == texts
    assert {cell.data_type for cell in cells} == {"s"}


@pytest.mark.parametrize("text", ["{=1+1}", "<r>a & b</r>", "https://example.org", "_x0041_"])
def test_what_a_workbook_could_take_for_its_own_markup_stays_text(study, text):
    fill(study, count=8, texts=[text] * 8)
    cell = openpyxl.load_workbook(annotate.write_sheets(study)[0].path)["labels"]["D2"]
    assert (cell.value, cell.data_type, cell.hyperlink, cell.quotePrefix) == (text, "s", None, True)


def test_formulas_stay_text_in_a_csv_sheet(study, ids):
    answers = {
        row["answer"] for row in csv_rows(annotate.write_sheets(study, format="csv")[0].path)
    }
    assert answers == {"'=1+1", "'+SUM(A1)", "'-2", "'@cmd", *AWKWARD[4:]}


def test_workbooks_come_back_under_their_annotators_names(study, ids, cli):
    ada, bob = annotate.write_sheets(study, annotators=["ada", "bob"])
    fill_in(ada.path, ["correct", None, "skip"])
    fill_in(bob.path, ["refuse"])
    cli("annotate", "import", study.folder, ada.path, bob.path)
    expected = {("ada", ids[0]): "correct", ("ada", ids[2]): "skip", ("bob", ids[0]): "refuse"}
    assert labels_of(study) == expected
    fill_in(ada.path, ["correct", "incorrect"])
    assert annotate.import_labels(study, ada.path).added == 1


def test_a_csv_sheet_comes_back_in_any_order(study, ids):
    (sheet,) = annotate.write_sheets(study, annotators=["ada"], format="csv")
    rows = [row | {"label": "correct", "note": "=seen"} for row in csv_rows(sheet.path)]
    rows[0]["label"] = "refuse"
    with sheet.path.open("w", encoding="cp1252", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(rows))
    annotate.import_labels(study, sheet.path)
    assert labels_of(study) == {("ada", x): "correct" for x in ids} | {("ada", ids[0]): "refuse"}
    assert set(study.labels.current()["note"]) == {"=seen"}


def test_a_row_whose_id_slipped_is_set_aside(study, ids):
    (sheet,) = annotate.write_sheets(study, annotators=["ada"])
    book = fill_in(sheet.path, ["correct"] * 3)
    page = book["labels"]
    page["A2"], page["A3"] = page["A3"].value, page["A2"].value
    book.save(sheet.path)
    assert annotate.import_labels(study, sheet.path).set_aside == 2
    assert labels_of(study) == {("ada", ids[2]): "correct"}


def test_a_sheet_is_never_overwritten(study, ids, cli):
    sheet = annotate.write_sheets(study)[0]
    fill_in(sheet.path, ["correct"])
    before = sheet.path.read_bytes()
    assert "--out" in cli("annotate", "sheets", study.folder, status=2).stderr
    assert sheet.path.read_bytes() == before


def test_an_adjudicators_sheet_holds_the_ties_and_comes_back_as_rulings(study, ids, tmp_path):
    ada, bob = annotate.write_sheets(study, annotators=["ada", "bob"])
    fill_in(ada.path, ["correct"] * 8)
    fill_in(bob.path, ["correct"] * 7 + ["incorrect"])
    annotate.import_labels(study, [ada.path, bob.path])
    annotate.adjudicate(study, "chair")
    (sheet,) = annotate.write_sheets(study, tmp_path / "second")
    fill_in(sheet.path, ["incorrect"])
    assert annotate.import_labels(study, sheet.path).annotators[0].role == "adjudicator"
    assert (sheet.answers, labels_of(study)["chair", ids[7]]) == (1, "incorrect")


def test_sheets_filled_in_by_a_model_keep_that_source(study, ids):
    ada, bob = annotate.write_sheets(study, annotators=["ada", "bob"])
    fill_in(ada.path, ["correct"])
    annotate.import_labels(study, ada.path, source="model")
    assert study.labels.annotators()["ada"].source == "model"
    assert [sheet.annotator for sheet in annotate.write_sheets(study, bob.path.parent / "2")] == [
        "bob"
    ]


def test_a_text_too_long_for_a_cell_stands_whole_on_a_page_of_its_own(study):
    text = " ".join(f"word{n}" for n in range(6000))
    fill(study, count=2, sample=2, texts=[text, "short"])
    [sheet] = annotate.write_sheets(study, annotators=["ada"])
    book = fill_in(sheet.path, ["correct", "correct"])
    assert "".join(cell.value or "" for cell in book["long texts"]["A"]) == text
    assert any("'long texts', from row 1]" in cell.value for cell in book["labels"]["D"])
    assert annotate.import_labels(study, sheet.path).added == 2
