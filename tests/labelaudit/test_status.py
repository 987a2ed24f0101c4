from pathlib import Path

from tests.support.populations import add_labels, only, population


def test_status_names_the_next_step_at_each_stage(cli, study):
    def next_step():
        return cli("status", study.folder).stderr.split(str(study.folder))[0].strip()

    assert next_step() == "Next: labelaudit import"
    truth = population(study)
    assert next_step() == "Next: labelaudit sample"
    cli("sample", study.folder, "--n", 40)
    assert next_step() == "Next: labelaudit annotate up"
    ids = study.sample.table()["id"]
    add_labels(study, x=only(truth, ids), y=only("c" * 600, ids))
    assert next_step() == "Next: labelaudit annotate adjudicate"
    add_labels(study, z=only(truth, ids))
    assert next_step() == "Next: labelaudit report"
    assert "40 of 600" in cli("status", study.folder).stdout


def test_simulate_and_plan_name_what_they_lack(cli, study):
    assert "labelaudit import" in cli("plan", study.folder, status=2).stderr
    add_labels(study, x=population(study)[:100])
    assert "500 of 600" in cli("simulate", study.folder, status=2).stderr
    assert "assumed rates" in cli("plan", study.folder).stdout


def test_one_of_anything_is_in_the_singular(cli, tmp_path):
    path, file = tmp_path / "one", tmp_path / "one.csv"
    file.write_text("id,question,answer,judge\na,Why?,Because,pass\n")
    importing = ("import", path, file, "--task", "pass-fail", "--verdicts", "judge")
    assert "Imported 1 answer.\n" in cli(*importing).stdout
    assert "Imported 0 answers; 1 was in the study already." in cli(*importing).stdout
    assert "Wrote 1 row to" in cli("export", path, "answers", "-o", tmp_path / "out.csv").stderr
    assert "with its 1 verdict." in cli("retire", path, "judge").stdout
    assert "Sampled 1 of 1 answer." in cli("sample", path, "--n", 1).stdout


def test_the_version_is_the_changelogs_newest(cli):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    newest = changelog.partition("\n## ")[2].split()[0]
    assert cli("--version").stdout == f"labelaudit {newest}\n"
