"""Units in sheets and in label files. The labels are simulated."""

import json

import openpyxl
import pandas as pd
import pytest

import annotate
from study import Study, UserError
from study.exporting import export_table
from tests.support import claims
from tests.support.claims import said

ALL_TRUE = {"1.1": "yes", "1.10": "yes", "007": "yes", "": "fine"}


def read(path):
    reader = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
    return reader(path, dtype=str).fillna("")


def hand_in(study, sheet, rows):
    save = rows.to_excel if sheet.path.suffix == ".xlsx" else rows.to_csv
    save(sheet.path, index=False)
    return annotate.import_labels(study, sheet.path)


def filled_in(sheet, false=()):
    rows = read(sheet.path)
    rows.loc[rows["unit_id"] != "", "true"] = "yes"
    rows.loc[rows["unit_id"].isin(false), "true"] = "no"
    rows.loc[rows["unit_id"] == "", "style"] = "fine"
    return rows


@pytest.fixture
def load(study, tmp_path):
    def run(text):
        (tmp_path / "labels.csv").write_text(text)
        return annotate.import_labels(study, tmp_path / "labels.csv")

    claims.fill(study)
    return run


@pytest.mark.parametrize("form", ["xlsx", "csv"])
def test_a_third_sheet_asks_only_for_the_unit_that_split(study, tmp_path, form):
    claims.fill(study, 1, votes="ties")
    one, two = annotate.write_sheets(study, tmp_path / "1", ["ada", "bob", "cy"], format=form)
    rows = read(one.path)
    assert rows["unit_id"].tolist() == ["", *claims.UNIT_IDS]
    assert rows["answer"].tolist() == ["Reply a0.", "", "", ""]
    hand_in(study, one, filled_in(one))
    hand_in(study, two, filled_in(two, false=["1.10"]))
    assert said(study, one.annotator, "a0") == ALL_TRUE

    (third,) = annotate.write_sheets(study, tmp_path / "2", format=form)
    if form == "xlsx":
        cells = (cell for row in openpyxl.load_workbook(third.path)["labels"][2:3] for cell in row)
        assert [x.coordinate for x in cells if x.fill.fgColor.rgb == "FFFFF8DC"] == ["F3"]
    rows = read(third.path)
    assert rows["unit"].tolist() == ["", "Claim <b>1</b> of a0."]
    hand_in(study, third, rows.assign(true=["", "no"]))
    assert said(study, third.annotator, "a0") == {"1.10": "no"}
    assert annotate.write_sheets(study, tmp_path / "3") == []


def test_an_id_that_a_spreadsheet_has_changed_labels_no_other_unit(study):
    claims.fill(study, 1)
    (sheet,) = annotate.write_sheets(study, annotators=["ada"], format="csv")
    rows = filled_in(sheet, false=["1.10"]).assign(unit_id=["", "1.1", "1.1", "7"])
    assert hand_in(study, sheet, rows).set_aside == 2
    assert said(study, "ada", "a0") == {"1.1": "yes", "": "fine"}


def test_a_skip_or_a_note_in_an_answers_own_row_is_kept(study):
    claims.fill(study)
    (sheet,) = annotate.write_sheets(study, annotators=["ada"], format="csv")
    rows = read(sheet.path)
    skipped = "a" + rows["answer"][0][-2]
    rows.loc[0, ["true", "style"]], rows.loc[1, "true"], rows.loc[4, "note"] = "skip", "no", "odd"
    hand_in(study, sheet, rows)
    assert said(study, "ada", skipped) == dict.fromkeys(ALL_TRUE, "skip") | {"1.1": "no"}
    assert study.labels.latest()["note"].dropna().tolist() == ["odd"]


@pytest.mark.parametrize(
    "text",
    [
        "id,unit_id,annotator,true,style\na0,1.1,ada,yes,fine\na0,1.10,ada,yes,fine\na0,007,ada,yes,\n",
        "id,Unit ID,criterion,ada\na0,1.1,true,yes\na0,1.10,true,yes\n"
        "a0,007,true,yes\na0,,style,fine",
    ],
)
def test_any_shape_of_file_can_name_units(study, load, cli, text):
    assert load(text).added == 4
    assert said(study, "ada", "a0") == ALL_TRUE
    assert load(cli("export", study.folder, "labels").stdout).added == 0
    assert annotate.withdraw(study, "ada", to="eve") == 4
    assert (said(study, "ada", "a0"), said(study, "eve", "a0")) == ({}, ALL_TRUE)


def test_a_label_that_names_no_unit_stops_the_import(study, load):
    with pytest.raises(UserError, match=r"row 3: .* whose `unit_id`"):
        load("id,unit_id,annotator,true\na0,007,ada,yes\na1,,ada,no\n")
    assert study.labels.current().empty


def test_a_steps_row_has_what_was_said_before_it(study, cli, tmp_path):
    said = [("user", "Book it."), ("assistant", "Sure?"), ("user", "pass"), ("assistant", "Done.")]
    run = {"id": "r", "answer": [{"role": role, "content": text} for role, text in said]}
    (tmp_path / "run.json").write_text(json.dumps([run]))
    cli("import", study.folder, tmp_path / "run.json", "--task", "pass-fail", "--units", "steps")
    cli("sample", study.folder, "--n", 1, "--judge", "none")
    with Study.open(study.folder) as opened:
        (sheet,) = annotate.write_sheets(opened, annotators=["ada"])
        rows = read(sheet.path)
        steps = rows[["preceded_by", "unit"]][1:].to_numpy().tolist()
        assert steps == [["user: Book it.", "Sure?"], ["user: pass", "Done."]]
        assert hand_in(opened, sheet, rows.assign(label=["", "pass", "fail"])).added == 2


@pytest.mark.parametrize("votes", ["ties", "all"])
def test_a_rehearsal_is_also_asked_only_for_the_unit_that_split(study, tmp_path, votes):
    claims.fill(study, 3, votes=votes)
    names = ["ada", "bob", "cy"] if votes == "ties" else ["ada", "bob"]
    sheets = annotate.write_sheets(study, tmp_path / "1", names, format="csv")
    for sheet in sheets:
        filled_in(sheet, ["1.10"] if sheet.annotator == "ada" else []).to_csv(
            sheet.path, index=False
        )
        annotate.import_labels(study, sheet.path, source="simulated")
    if votes == "all":
        annotate.adjudicate(study)
    later = annotate.write_sheets(study, tmp_path / "2", format="csv")
    assert {x.annotator for x in later} <= {"bob", "cy", "adjudicator"}
    assert {each for x in later for each in read(x.path)["unit_id"]} == {"", "1.10"}


@pytest.mark.parametrize(("stored", "given"), [("1", "1.0"), ("1.0", "1")])
def test_a_units_number_may_gain_or_lose_its_point(cli, tmp_path, stored, given):
    folder, file = tmp_path / "study", tmp_path / "file.csv"
    file.write_text(f"id,answer,unit_id,unit\na,One. Ten.,{stored},One.\na,One. Ten.,10,Ten.\n")
    cli("import", folder, file, "--task", "pass-fail")
    file.write_text(f"id,unit_id,judge\na,{given},fail\na,10.0,pass\n")
    cli("import", folder, file, "--verdicts", "judge")
    cli("annotate", "import", folder, file, "--annotators", "judge", "--rename", "judge=ada")
    with Study.open(folder) as study:
        labels, verdicts = study.labels.current(), study.verdicts.table()
    wanted = {stored: "fail", "10": "pass"}
    assert labels.set_index("unit_id")["label"].to_dict() == wanted
    assert verdicts.set_index("unit_id")["verdict"].to_dict() == wanted


@pytest.mark.parametrize(
    ("numbers", "stored"), [("01", None), ("23", None), ("0", None), ("012", 2), ("123", 2)]
)
def test_units_that_are_counted_from_another_number_are_refused(cli, tmp_path, numbers, stored):
    folder, file = tmp_path / "study", tmp_path / "file.csv"
    file.write_text("id,answer\na,It rained. Nobody came.\n")
    cli("import", folder, file, "--task", "pass-fail", "--units", "sentences")
    file.write_text("id,unit_id,annotator,label\n" + "".join(f"a,{x},ada,pass\n" for x in numbers))
    said = cli("annotate", "import", folder, file, status=0 if stored else 2).stderr
    assert ("run from 1 to 2" in said) == (stored is None)
    with Study.open(folder) as study:
        assert study.labels.count() == (stored or 0)


def test_merged_cells_of_ids_stop_the_import(study, tmp_path):
    claims.fill(study, 1)
    rows = pd.DataFrame({"id": "a0", "unit_id": claims.UNIT_IDS, "annotator": "ada", "true": "yes"})
    rows.set_index(["id", "unit_id"]).to_excel(tmp_path / "labels.xlsx")
    with pytest.raises(UserError, match="row 3 has a label but no id"):
        annotate.import_labels(study, tmp_path / "labels.xlsx")


@pytest.mark.parametrize(("last", "units"), [("", ["1.1", "1.10"]), ("unsure", [""])])
def test_a_note_on_only_some_units_stays_with_them(study, load, last, units):
    notes = zip(claims.UNIT_IDS, ["unsure", "unsure", last], strict=True)
    load("id,unit_id,annotator,true,note\n" + "".join(f"a0,{x},ada,yes,{y}\n" for x, y in notes))
    assert export_table(study, "notes")["unit_id"].tolist() == units


def test_a_skips_note_stays_one_note_beside_later_ones_on_units(study, load, caplog):
    load("id,unit_id,annotator,true,style,note\na0,,ada,skip,skip,too long\n")
    notes = zip(claims.UNIT_IDS, ["odd", "", ""], strict=True)
    load("id,unit_id,annotator,true,note\n" + "".join(f"a0,{x},ada,yes,{y}\n" for x, y in notes))
    found = export_table(study, "notes")[["unit_id", "note"]].to_numpy().tolist()
    assert sorted(found) == [["", "too long"], ["1.1", "odd"]]
    assert "earlier label" not in caplog.text
