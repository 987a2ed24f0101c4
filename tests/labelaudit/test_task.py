"""`labelaudit task`. The labels are simulated."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import labelaudit
from annotate.label_studio.screen import task_data
from judge import make_labeler
from pipeline.importing import ImportOptions, import_answers
from pipeline.labelling import label_study
from study import Study, UserError
from study.exporting import export_table
from study.task import PRESETS
from tests.support import tasks
from tests.support.graded import IDS, JUDGED, TRUTH
from tests.support.label_studio import choice
from tests.support.scripted_endpoint import says, scripted_endpoint
from tests.support.stored import verdicts_of

TONE = '[[criteria]]\nname = "tone"\nscale = [1, 3]\n'
GRADES = {id_: 1 + n % 3 for n, id_ in enumerate(IDS)}


@pytest.fixture
def finished(graded):
    """All 20 are sampled, and ada has labelled them on a sheet."""
    graded.run("sample", "--n", 20)
    graded.hand_in(graded.sheet(), label=TRUTH)
    return graded


def verdicts(graded, name, criterion=None):
    found = graded.read(lambda study: verdicts_of(study, name, IDS, criterion))
    return {id_: verdict for (id_, _), verdict in found.items()}


def ask(graded):
    with scripted_endpoint(lambda _body: says('{"verdict": "pass"}')) as server:
        graded.run("label", "--with", "openai:llm", "--base-url", server.url)
    return [json.dumps(each, default=str) for each in server.requests]


def kappa(graded):
    rows = labelaudit.tables(graded.folder, criterion="quality")["validity"]
    return rows.query("labeler == 'judge' and metric == 'kappa'")["estimate"].iloc[0]


@pytest.mark.parametrize("kind", tasks.TASKS)
def test_the_task_is_shown_as_a_file_that_changes_nothing(cli, study, tmp_path, kind):
    tasks.fill(study, kind)
    (file := tmp_path / "task.toml").write_text(cli("task", study.folder).stdout)
    revision = study.revision
    assert "already" in cli("task", study.folder, file).stdout
    assert study.revision == revision


def test_any_rubric_is_shown_as_it_is(graded):
    rubric = 'Is "it" \\ fine?\n\n\t서울 \x1b[31m \x7f \u202e end'
    graded.run("task", "--rubric", graded.text_file(rubric))
    assert "already" in graded.run("task", graded.text_file(graded.run("task").stdout)).stdout
    shown = json.loads(graded.run("task", "--format", "json").stdout)
    assert shown["task"]["criteria"][0]["rubric"] == rubric


def test_a_new_rubric_outdates_the_labels_and_what_labelaudit_computed(finished):
    ask(finished)
    flags = ("--rubric", finished.text_file("Would you send it?"))
    tried = finished.run("task", *flags, "--dry-run").stdout
    assert tried.startswith("quality: changed. 20 labels will no longer count.")
    assert finished.counted() == TRUTH
    assert finished.run("task", *flags).stdout.splitlines()[:-1] == tried.splitlines()[:-1]

    assert (finished.counted(), verdicts(finished, "llm")) == ({}, {})
    assert verdicts(finished, "judge") == JUDGED
    history, replaced = (
        finished.read(lambda s, x=x: export_table(s, x)) for x in ("history", "replaced")
    )
    assert history.query("outdated").set_index("id")["label"].to_dict() == TRUTH
    assert replaced["kind"].tolist() == ["verdict"] * 20 + ["task"]
    asked = ask(finished)
    assert len(asked) == 20
    assert all("Would you send it?" in each for each in asked)
    finished.hand_in(finished.sheet(), label=TRUTH)
    assert finished.counted() == TRUTH


def test_keep_labels_keeps_labels_verdicts_and_the_sheets_that_are_out(finished):
    ask(finished)
    sheet, rubric = finished.sheet("bob"), finished.text_file("Would you send it?")
    said = finished.run("task", "--rubric", rubric, "--keep-labels").stdout
    assert "20 labels will still count" in said
    finished.hand_in(sheet, label=TRUTH)
    assert finished.counted() == finished.counted("bob") == TRUTH
    assert (finished.sheet(), ask(finished)) == ({}, [])


@pytest.mark.parametrize("change", [("--classes", "good,bad"), ("--scale", "1..5")])
def test_an_old_sheet_is_kept_for_the_task_that_it_asked(finished, change):
    sheet = finished.sheet("bob")
    assert "judge loses 20 verdicts" in finished.run("task", *change).stdout
    assert "20 set aside" in finished.hand_in(sheet, label=TRUTH).stdout
    assert finished.counted("bob") == {}
    finished.run("report", "--format", "json")
    assert "40 earlier labels will count again" in finished.run("task", "pass-fail").stdout
    assert finished.counted() == finished.counted("bob") == TRUTH


def test_the_old_label_file_does_not_count_for_a_new_rubric(graded):
    graded.label({id_: TRUTH[id_] for id_ in IDS[1:]})
    graded.run("task", "--rubric", graded.text_file("Would you send it?"))
    graded.label()
    assert list(graded.counted()) == ["a0"]


def test_a_class_that_stays_keeps_its_meaning_its_flag_and_the_imported_verdicts(finished):
    finished.run("task", "--classes", "pass,partly,fail")
    [criterion] = finished.read(lambda study: study.task.declaration["criteria"])
    assert (criterion["flag"], criterion["classes"]["fail"]) == (["fail"], "It does not.")
    assert (finished.counted(), verdicts(finished, "judge")) == ({}, JUDGED)


def test_another_flag_changes_no_label(finished):
    finished.run("task", "--flag", "pass")
    assert finished.counted() == TRUTH
    rates = labelaudit.tables(finished.folder)["population"]
    assert rates["estimate"].iloc[0] == pytest.approx(13 / 20)


@pytest.mark.parametrize("first", [False, True])
def test_a_new_criterion_leaves_the_others_figures_alone_while_it_is_labelled(finished, first):
    finished.hand_in(finished.sheet("bob"), label=TRUTH)
    before, old = kappa(finished), finished.run("task").stdout.partition("\n\n")[2]
    finished.run("task", finished.text_file(TONE + old if first else old + TONE))
    assert (finished.counted(), verdicts(finished, "judge", "quality")) == (TRUTH, JUDGED)
    sheet = finished.sheet()
    assert len(sheet) == 20
    finished.hand_in(dict(list(sheet.items())[:5]), tone=GRADES)
    assert kappa(finished) == before
    assert len(finished.counted(criterion="tone")) == 5
    assert finished.read(lambda study: study.sample.design().criterion) == (
        "quality" if first else None
    )


def test_a_sheet_of_two_criteria_counts_for_the_one_that_stands(graded):
    graded.run("task", "--criterion", "tone", "--scale", "1..3")
    graded.run("sample", "--n", 20)
    sheet = graded.sheet()
    graded.run("task", "--criterion", "quality", "--classes", "good,bad")
    graded.hand_in(sheet, quality=TRUTH, tone=GRADES)
    assert (graded.counted(), graded.counted(criterion="tone")) == ({}, GRADES)


def test_an_export_of_label_studio_is_read_by_the_form_that_it_showed(graded):
    graded.run("sample", "--n", 20)
    data = graded.read(lambda study: task_data(study, ["a0"]))["a0"]
    graded.run("task", "--criterion", "tone", "--scale", "1..3")
    graded.replace(["a0"], "--keep-labels")
    export = [{"data": data, "annotations": [{"completed_by": 7, "result": choice("fail")}]}]
    graded.run("annotate import", graded.text_file(json.dumps(export), ".json"))
    assert graded.counted("7") == {"a0": "fail"}


def test_a_pairs_old_sheet_keeps_its_sides(study, cli, tmp_path):
    tasks.fill(study, "pairs", 20)
    cli("sample", study.folder, "--n", 20)
    cli("annotate", "sheets", study.folder, "--annotators", "ada", "--format", "csv")
    sheet = pd.read_csv(study.folder / "sheets/ada.csv", dtype=str)
    answers = study.answers.table().query("id != 'a0'")
    mended = answers.assign(answer_b=answers["answer_b"] + " Indeed.")
    import_answers(study, mended, ImportOptions(replace=True, keep_labels=True))
    (rubric := tmp_path / "rubric.txt").write_text("Which would you send?")
    cli("task", study.folder, "--rubric", rubric, "--keep-labels")
    sheet["label"] = sheet["answer_a"].str.startswith("word").map({True: "A", False: "B"})
    sheet.to_csv(tmp_path / "ada.csv", index=False)
    cli("annotate", "import", study.folder, tmp_path / "ada.csv")
    assert study.labels.current()["label"].tolist() == ["A"] * 20


def test_a_fitted_labeler_stays_on_its_criterion_and_goes_with_its_labels(study, cli, tmp_path):
    places = tasks.fill(study, "faithfulness", 80)
    cli("sample", study.folder, "--n", 60, "--holdout", 0.3)
    tasks.label(study, places)
    cli("label", study.folder, "--with", "fitted:judge,other")
    cli("task", study.folder, "--criterion", "tone", "--scale", "1..3")
    cli("label", study.folder, "--with", "fitted:judge,other", "--criterion", "faithfulness")
    assert study.verdicts.coverage("fitted") == (80, 80)
    (rubric := tmp_path / "rubric.txt").write_text("Is it all there?")
    cli("task", study.folder, "--criterion", "faithfulness", "--rubric", rubric)
    assert "fitted" not in study.verdicts.labelers()


def test_the_criterion_that_cut_the_cells_can_go(finished):
    assert "quality: removed. 20 labels" in finished.run("task", finished.text_file(TONE)).stdout
    finished.hand_in(finished.sheet(), label=GRADES)
    finished.run("report", "--tables", "all", "--methods")
    assert labelaudit.tables(finished.folder)["population"]["estimate"].iloc[0] == pytest.approx(
        1.95
    )
    history = finished.read(lambda study: export_table(study, "history"))
    assert history["criterion"].value_counts().to_dict() == {"quality": 20, "tone": 20}


def test_a_changed_task_reopens_a_closed_round(graded):
    graded.run("sample", "--n", 20)
    graded.run("sample", "--close")
    graded.run("task", "--classes", "good,bad")
    assert len(graded.sheet()) == 20


def test_a_rubric_in_qa_reaches_the_annotators_and_leaves_rouge(cli, tmp_path):
    folder, file = tmp_path / "qa", tmp_path / "answers.csv"
    file.write_text("id,question,references,answer\na,Who?,Ann,Ann\nb,Who?,Ann,Bo\n")
    cli("import", folder, file)
    cli("sample", folder, "--n", 2)
    file.write_text("Nicknames are wrong.")
    cli("task", folder, "--rubric", file)
    cli("annotate", "sheets", folder, "--format", "csv")
    assert "Nicknames are wrong." in (folder / "sheets" / "guidelines.txt").read_text()
    with Study.open(folder) as study:
        assert (study.task.name, study.verdicts.coverage("rouge")) == ("qa", (2, 2))


@pytest.mark.parametrize(
    "change",
    [("--classes", "ok,bad,odd", "--flag", "bad"), ("--criterion", "tone", "--scale", "1..3")],
)
def test_a_study_of_qa_can_leave_the_preset_and_come_back(cli, tmp_path, change):
    def rate():
        return labelaudit.tables(folder)["population"]["estimate"].iloc[0]

    folder = shutil.copytree(
        Path(__file__).parents[1] / "fixtures/format-1-estimates", tmp_path / "qa"
    )
    before = rate()
    assert "now custom" in cli("task", folder, *change).stdout
    cli("plan", folder)
    cli("report", folder, "--tables", "all")
    assert "now qa" in cli("task", folder, "qa").stdout
    cli("label", folder, "--with", "rouge")
    assert rate() == before


def test_a_judge_that_is_at_work_stores_nothing_on_the_old_rubric(graded):
    def reply(_body):
        if graded.read(lambda study: len(study.versions().tasks)) == 1:
            graded.run("task", "--rubric", graded.text_file("Would you send it?"))
        return says('{"verdict": "pass"}')

    with scripted_endpoint(reply) as server, Study.open(graded.folder) as study:
        judge = make_labeler("openai:llm", study=study, base_url=server.url, concurrency=1)
        with pytest.raises(UserError, match="changed while llm was at work"):
            label_study(study, judge)
        assert "llm" not in study.verdicts.labelers()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--classes", "good,bad", "--keep-labels"], "cannot stand for good or bad"),
        ([TONE, "--keep-labels"], "Keep the name"),
        (["pairwise"], "holds no pairs"),
        (["faithfulness"], "imported without 'context'"),
        (['groups = ["tier"]\n' + TONE], "imported without 'tier'"),
        (["[[criteria]\n"], "not valid TOML"),
        (["nothing.toml"], ", ".join(PRESETS)),
        (["--classes", "one"], "Give 2 to"),
        (["--criterion", "tone", "--flag", "rude"], "no criterion 'tone'"),
        (["--rubric", "nothing.txt"], "nothing.txt"),
        (["--keep-labels"], "Say what changes"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(graded, words, message):
    revision = graded.read(lambda study: study.revision)
    words = [graded.text_file(each) if "\n" in each else each for each in words]
    assert message in graded.run("task", *words, status=2).stderr
    assert graded.read(lambda study: study.revision) == revision
