"""`import --replace`, `--dry-run` and `retire`, and the warnings that lead to them."""

import datetime
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

import annotate
import labelaudit
from study import Study
from study.exporting import TABLES, export_table

HEAD = "id,question,references,answer,judge,doubt\n"
ROWS = [
    f"a{n},Question {n}?,right,{'right' if n % 2 else 'wrong'},correct,0.{n}\n" for n in range(8)
]
FLAGS = ("--verdicts", "judge", "--scores", "doubt")
MENDED = HEAD + "a0,Question 0?,right,right,correct,0.0\n"


def table(folder, name):
    with Study.open(folder) as study:
        frame = export_table(study, name).astype(object)
    return frame.where(frame.notna(), None)


def values(folder, name, maker):
    frame = table(folder, name)
    own = frame[frame.iloc[:, 1] == maker]
    return dict(zip(own["id"], own.iloc[:, 2], strict=True))


def everything(folder):
    return {name: table(folder, name).to_numpy().tolist() for name in TABLES}


@pytest.fixture
def labelled(cli, load, folder, tmp_path):
    """All eight answers are sampled, and `ann` has labelled each as ROUGE does."""
    load(HEAD + "".join(ROWS), *FLAGS)
    cli("sample", folder, "--n", 8)
    labels = "".join(f"a{n},{'correct' if n % 2 else 'incorrect'}\n" for n in range(8))
    (file := tmp_path / "labels.csv").write_text("id,label\n" + labels)
    cli("annotate", "import", folder, file, "--annotator", "ann")
    return file


def test_replaced_verdicts_and_scores_keep_their_history_and_the_sample(load, folder, labelled):
    sample, labels = table(folder, "sample"), table(folder, "history")
    file = "id,judge,doubt\na0,incorrect,0.9\na1,correct,0.1\na2,,\n"
    assert "--replace" in load(file, *FLAGS, status=2).stderr
    said = load(file, *FLAGS, "--replace")
    assert "Replaced 2 verdicts, 2 scores." in said.stdout
    assert "--untuned judge" in said.stderr
    assert list(values(folder, "verdicts", "judge").values())[:3] == ["incorrect", "correct", None]
    assert list(values(folder, "scores", "doubt").values())[:3] == [0.9, 0.1, None]
    before = [json.loads(each) for each in table(folder, "replaced")["before"]]
    assert [x.get("verdict", x.get("value")) for x in before] == ["correct", "correct", 0, 0.2]
    assert table(folder, "sample").equals(sample)
    assert table(folder, "history").equals(labels)
    validity = labelaudit.tables(folder, untuned=["judge"])["validity"]
    recall = validity.query("labeler == 'judge' and metric == 'recall' and group == 'all'")
    assert recall["estimate"].item() == pytest.approx(1 / 3)
    again = everything(folder)
    assert "Replaced" not in load(file, *FLAGS, "--replace").stdout
    assert everything(folder) == again


@pytest.mark.parametrize("retired", [False, True])
def test_a_judge_corrected_after_the_labels_is_tested_only_on_later_ones(
    cli, load, folder, retired
):
    def label(numbers):
        text = "id,label\n" + "".join(f"a{n},incorrect\n" for n in numbers)
        (file := folder.parent / "labels.csv").write_text(text)
        cli("annotate", "import", folder, file, "--annotator", "ann")

    def accuracy(table):
        asked = "labeler == 'judge' and metric == 'accuracy' and group == 'all'"
        return labelaudit.tables(folder)[table].query(asked)["estimate"].iloc[0]

    load(HEAD + "".join(ROWS), *FLAGS)
    cli("sample", folder, "--n", 8)
    label(range(4))
    if retired:
        cli("retire", folder, "judge")
    tuned = "".join(f"a{n},{'incorrect' if n < 4 else 'correct'}\n" for n in range(8))
    load("id,judge\n" + tuned, "--verdicts", "judge", "--replace")
    label(range(4, 8))
    assert (accuracy("holdout"), accuracy("validity")) == (0, 0)


@pytest.mark.parametrize("change", ["verdicts", "text", "retire"])
def test_a_top_up_keeps_the_frozen_cells(cli, load, folder, change):
    load(HEAD + "".join(ROWS), *FLAGS)
    cli("sample", folder, "--n", 5)
    with Study.open(folder) as study:
        cells = study.sample.frozen().cells.tolist()
    if change == "retire":
        cli("retire", folder, "judge")
    elif change == "text":
        load(MENDED, "--replace")
    else:
        load("id,judge\na0,incorrect\na1,refuse\n", "--verdicts", "judge", "--replace")
    cli("sample", folder, "--add", 2)
    with Study.open(folder) as study:
        assert (study.sample.frozen().cells.tolist(), len(study.sample.drawn())) == (cells, 7)


def test_a_new_threshold_holds_for_scores_that_the_file_lacks(load, folder):
    load(HEAD + "".join(ROWS), "--verdicts", "j=doubt<0.2")
    load("id,doubt\na0,0.0\n", "--verdicts", "j=doubt<0.5", "--replace")
    assert list(values(folder, "verdicts", "j").values()) == ["correct"] * 5 + ["incorrect"] * 3


def test_a_computed_labeler_cannot_be_replaced(load):
    load(HEAD + "".join(ROWS))
    said = load("id,labeler,verdict\na0,rouge,correct\n", "--replace", status=2).stderr
    assert "another name" in said
    assert "--replace" not in said


def test_labels_on_an_older_text_stop_counting_and_stay_in_the_history(cli, load, folder, labelled):
    assert "add --replace" in load(MENDED, status=2).stderr
    said = load(MENDED, "--replace", "--scores", "doubt").stderr
    assert "1 label came with an older text of 'a0'. Such labels no longer count" in said
    assert table(folder, "answers")["answer"][0] == "right"
    assert json.loads(table(folder, "replaced")["before"][0])["answer"] == "wrong"
    assert values(folder, "verdicts", "rouge")["a0"] == "correct"
    assert "a0" not in values(folder, "verdicts", "judge")
    assert values(folder, "scores", "doubt")["a0"] == 0
    said = cli("annotate", "import", folder, labelled, "--annotator", "ann").stderr
    assert "from before a text was replaced or the task was changed, on 'a0'" in said
    assert "a0" not in values(folder, "labels", "ann")
    history = table(folder, "history").query("id == 'a0'")
    assert history[["label", "answer_version", "outdated"]].to_numpy().tolist() == [
        ["incorrect", 0, True]
    ]


def test_a_mended_typo_may_keep_its_labels_and_imported_verdicts(load, folder, labelled):
    assert "Such labels still count" in load(MENDED, "--replace", "--keep-labels").stderr
    assert values(folder, "labels", "ann")["a0"] == "incorrect"
    assert values(folder, "verdicts", "judge")["a0"] == "correct"
    assert values(folder, "verdicts", "rouge")["a0"] == "correct"


def test_a_sheet_of_the_older_text_is_set_aside(cli, load, folder):
    load(HEAD + "".join(ROWS), *FLAGS)
    cli("sample", folder, "--n", 8)

    def filled_sheet():
        with Study.open(folder) as study:
            path = annotate.write_sheets(study)[0].path
        book = openpyxl.load_workbook(path)
        for row in range(2, book["labels"].max_row + 1):
            book["labels"].cell(row, 5, "refuse")
        book.save(returned := folder.parent / path.name)
        return returned

    old = filled_sheet()
    load(MENDED, "--replace")
    cli("annotate", "import", folder, old)
    assert sorted(table(folder, "labels")["id"]) == [f"a{n}" for n in range(1, 8)]
    assert len(table(folder, "set-aside")) == 1
    shutil.rmtree(folder / "sheets")
    cli("annotate", "import", folder, filled_sheet())
    assert len(table(folder, "labels")) == 8


def test_another_system_keeps_the_labels_unless_the_sample_was_drawn_by_it(
    cli, load, folder, labelled, tmp_path
):
    file = HEAD + "".join(ROWS)
    load(file, "--system", "big", "--replace")
    assert len(table(folder, "labels")) == 8
    with Study.open(folder) as study:
        assert list(study.answers.systems()) == ["big"]
    load(file, into=(other := tmp_path / "other"))
    cli("sample", other, "--n", 8, "--by", "system")
    said = load(file, "--system", "big", "--replace", into=other, status=2).stderr
    assert "drawn by system" in said


def test_a_dry_run_says_the_same_and_changes_nothing(load, folder, labelled, tmp_path):
    before = everything(folder)
    tried = load(MENDED, "--replace", "--dry-run")
    assert everything(folder) == before
    assert "1 label came with an older text" in tried.stderr
    assert tried.stdout.startswith(load(MENDED, "--replace").stdout)
    assert "Imported 1 " in load(MENDED, "--dry-run", into=tmp_path / "new").stdout
    assert not (tmp_path / "new").exists()


def test_a_dry_run_leaves_an_older_format_as_it_is(load, folder):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "format-1", folder)
    before = (folder / "study.sqlite").read_bytes()
    assert "Imported 1 " in load(MENDED, "--id-prefix", "new", "--dry-run").stdout
    assert (folder / "study.sqlite").read_bytes() == before


def test_a_retired_judge_leaves_the_report_and_frees_its_name(cli, load, folder, labelled):
    sample = table(folder, "sample")
    assert "8 verdicts" in cli("retire", folder, "judge").stdout
    assert set(labelaudit.tables(folder)["validity"]["labeler"]) == {"rouge"}
    cli("report", folder, "--tables", "all", "--methods")
    cli("status", folder)
    assert table(folder, "sample").equals(sample)
    assert table(folder, "replaced")["kind"].tolist() == ["verdict"] * 8 + ["labeler"]
    load("id,judge\na0,refuse\n", "--verdicts", "judge")
    assert values(folder, "verdicts", "judge") == {"a0": "refuse"}
    assert "has to stay" in cli("retire", folder, "rouge", status=2).stderr
    assert "no labeler 'x'" in cli("retire", folder, "x", status=2).stderr


def test_an_opened_holdout_stays_no_test_of_later_or_revised_judges(cli, load, folder):
    load(HEAD + "".join(ROWS), "--verdicts", "first=judge,second=judge,third=judge")
    cli("sample", folder, "--n", 8, "--holdout", 0.5)
    (labels := folder.parent / "labels.csv").write_text(
        "id,label\n" + "".join(f"a{n},correct\n" for n in range(8))
    )
    cli("annotate", "import", folder, labels, "--annotator", "ann")
    cli("sample", folder, "--unseal")
    load("id,j\na0,refuse\n", "--verdicts", "second=j,late=j", "--replace")
    cli("retire", folder, "first")
    with Study.open(folder) as study:
        seen = {name: len(rows) for name, rows in study.leakage.seen("correctness").items()}
    assert seen == {"rouge": 0, "second": 8, "third": 0, "late": 8}


WITHOUT_IDS = "question,references,answer\nWho wrote Emma?,Jane Austin,Austen\nLegs?,eight,Six\n"


@pytest.mark.parametrize("typo", [("Austin", "Austen"), ("wrote", "wrot"), (",Austen", ",Austen.")])
def test_only_an_id_says_which_answer_a_changed_text_replaces(cli, load, folder, typo):
    load(WITHOUT_IDS)
    mended, before = WITHOUT_IDS.replace(*typo), table(folder, "answers")
    assert "has no ids" in load(mended, "--replace", "--dry-run").stderr
    shutil.copytree(folder, other := folder.parent / "other")
    assert "Replaced" not in load(mended, "--replace", into=other).stdout
    assert table(other, "answers")[:2].equals(before)

    header, row, _ = mended.splitlines()
    assert "Replaced 1 answer." in load(f"id,{header}\n{before['id'][0]},{row}", "--replace").stdout
    assert "Imported 0 " in load(mended).stdout
    with Study.open(folder) as study:
        first, _ = study.answers.each()
    assert f"{first.question.text},{first.question.references[0]},{first.text}" == row


def test_equal_texts_under_another_id_are_one_answer_once_replace_says_so(load, folder):
    load("id,question,references,answer\nold,Q?,a,b\n")
    again = "id,question,references,answer\nnew,Q?,a,b\n"
    assert "look like stored ones" in load(again).stderr
    load(again, "--replace")
    with Study.open(folder) as study:
        assert [each.id for each in study.answers.each() if each.in_frame] == ["old"]


def test_ids_that_a_spreadsheet_rewrote_are_noticed(load, folder):
    file = "id,question,references,answer\n1,Q?,a,a\n100000,R?,b,c\n"
    load(file)
    resaved = file.replace("100000", "1E+05").replace("1,Q", "1.0,Q")
    said = load(resaved, "--dry-run").stderr
    assert "2 new answers" in said
    assert "--replace" in said
    assert "Imported 0 " in load(resaved.replace("b,c", "b,d"), "--replace").stdout
    assert table(folder, "answers")["answer"].tolist() == ["a", "d"]


@pytest.mark.parametrize(
    ("file", "flags"),
    [
        (WITHOUT_IDS, ("--system", "other")),
        ("question,references,answer\nWho wrote Emma?,Jane Austin,Dickens\n", ()),
        ("question,references,answer\nHow many arms has an octopus?,eight,Six\n", ()),
        (WITHOUT_IDS + "Who wrote Emma?,Jane Austin,Austen.\n", ()),
    ],
)
def test_further_answers_are_no_lookalikes(load, file, flags):
    load(WITHOUT_IDS)
    assert "look like" not in load(file, *flags).stderr


def test_stripped_answers_without_ids_replace_those_that_thought(load, folder):
    file = "question,references,answer\nQ?,Canberra,<think>Canberra? It is small.</think>Sydney"
    load(file, "--grade-thinking")
    load(file, "--strip-thinking", "--replace")
    assert table(folder, "answers")["answer"].tolist() == ["Sydney"]


def test_a_row_of_totals_is_pointed_out(load):
    said = load("id,answer,risk\na,One,0.5\nTotal,,0.5\n", "--task", "pass-fail").stderr
    assert "row 3 has no answer, and looks like a total" in said


def test_a_second_header_is_pointed_out_and_rs_lists_are_read(load, folder):
    file = "id,question,references,answer\nID,Question text,Gold answers,Model output\n"
    file += '1,Q,"c(""eight"", ""8"")",8\n2,Q,"c(1, 2.5)",8\n3,Q,c(x),8\n'
    assert "row 2 has what look like the names of columns" in load(file).stderr
    references = list(map(json.loads, table(folder, "answers")["references"][1:]))
    assert references == [["eight", "8"], ["1", "2.5"], ["c(x)"]]


def test_a_workbooks_percentages_and_dates_are_pointed_out(cli, folder, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["question", "references", "answer", "doubt"])
    cells = [(501, "00000"), (0.71, "0%"), (datetime.date(2026, 7, 14), "d mmmm")]
    for row, (value, form) in enumerate(cells, 2):
        book.active.append(["Q", value, "a", 0.5])
        book.active.cell(row, 2).number_format = form
        book.active.cell(row, 4).number_format = "0%"
    book.save(file := tmp_path / "answers.xlsx")
    said = cli("import", folder, file, "--scores", "doubt").stderr
    assert "row 3 and 1 more have a formatted number or date in 'references'" in said
    assert "'doubt'" not in said


def test_a_stray_row_or_system_leaves_the_population_until_a_sample_rests_on_it(cli, load, folder):
    said = load(HEAD + "my id,Question,Gold,Output,,\n" + "".join(ROWS), *FLAGS).stderr
    assert "exclude STUDY 'my id'`" in said
    load(MENDED, "--system", "other", "--id-prefix", "o-")
    assert "holds 8" in cli("exclude", folder, "my id", "--system", "other").stdout
    assert "no answer with the id 'b'" in cli("exclude", folder, "a1", "b", status=2).stderr
    assert "holds 9" in cli("exclude", folder, "o-a0", "--undo").stdout
    cli("sample", folder, "--n", 9)
    assert "my id" not in set(table(folder, "sample")["id"])
    assert "weights rest on it" in cli("exclude", folder, "a1", status=2).stderr


def test_an_imported_detector_is_retired_with_its_history(cli, load, folder):
    load(HEAD + "".join(ROWS), *FLAGS)
    assert "8 scores" in cli("retire", folder, "doubt").stdout
    assert set(table(folder, "scores")["detector"]) == {"len_words"}
    assert json.loads(table(folder, "replaced")["before"][3])["value"] == 0.3
    assert "has to stay" in cli("retire", folder, "len_words", status=2).stderr
