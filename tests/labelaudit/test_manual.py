"""The manual's commands and code, run as they are written."""

import io
import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import labelaudit
from analysis.registry import TABLES
from labelaudit.cli import app
from tests.support.scripted_endpoint import says, scripted_endpoint

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines]


@pytest.fixture
def desk(data_dir, tmp_path, monkeypatch):
    """A working folder that holds the files which the manual speaks of."""
    for name in ("answers.csv", "labels.csv"):
        shutil.copy(data_dir / "nq301" / name, tmp_path)
    (tmp_path / "prompt.txt").write_text("{question} {references} {answer} correct or incorrect?")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.heavy
def test_the_walk_through_for_auditing_a_judge(cli, desk, monkeypatch):
    with scripted_endpoint(lambda _: says("incorrect")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        try:
            for words in commands("audit-your-judge.md"):
                # The dashboard serves until it is stopped, and has a browser test of its own.
                cli(*words, *["--help"] * (words[0] == "dashboard"))
        finally:
            cli("annotate", "down", "mine", "--no-pull")
    tables = labelaudit.tables("mine")
    assert tables.study["sampled"] == 300
    assert set(tables["holdout"]["labeler"]) == {"revised"}


def test_the_walk_through_from_an_audit_through_a_revision_to_the_next_batch(
    cli, desk, monkeypatch
):
    answers, labels = (pd.read_csv(name, dtype=str) for name in ("answers.csv", "labels.csv"))
    answers[:1000].to_csv("answers.csv", index=False)
    answers[1000:].to_csv("march.csv", index=False)

    def label_the_sample(file, among):
        cli("export", "mine", "sample", "--output", f"drawn-for-{file}")
        drawn = set(pd.read_csv(f"drawn-for-{file}")["id"]) & set(among["id"])
        labels[labels["id"].isin(drawn)].to_csv(file, index=False)

    cli("import", "mine", "answers.csv", "--verdicts", "gpt4")
    cli("sample", "mine", "--n", 200, "--holdout", 0.3)
    label_the_sample("labels.csv", answers)
    cli("annotate", "import", "mine", "labels.csv")
    with scripted_endpoint(lambda _: says("incorrect")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for words in commands("revising.md"):
            if words[0] == "annotate":
                assert "unaudited" in cli("report", "mine", "--tables", "waves").stdout
                label_the_sample(words[-1], answers[1000:])
            # On NQ301 a fit gains nothing, so the gate must fail.
            cli(*words, status=int("--require" in words))
    assert len(pd.read_excel("mistakes.xlsx")) > 10
    tables = labelaudit.tables("mine")
    assert tables.study["sampled"] == 260
    assert set(tables["holdout"]["labeler"]) == {"revised", "gpt-4o-8-examples", "fitted"}
    votes = labels[labels["id"].isin(answers["id"][1000:])]
    truth = ((votes["label"] != "correct").groupby(votes["id"]).mean() > 0.5).mean()
    [rate] = tables["population"].query("group == 'march'").head(1).itertuples()
    assert rate.low < truth < rate.high
    assert "gpt4" in set(tables["wave_comparison"]["labeler"])


@pytest.mark.heavy
def test_the_walk_through_for_the_papers_pipeline(cli, desk, data_dir):
    smaller = {
        "nq-open": data_dir / "nq-open/NQ-open.dev.jsonl",
        "HuggingFaceTB/SmolLM2-360M-Instruct": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "300": 3,
        "200": 3,
    }
    for words in commands("paper-pipeline.md"):
        cli(*(smaller.get(word, word) for word in words))
    tables = labelaudit.tables("paper")
    assert {"semantic_entropy", "len"} <= set(tables["detectors"]["detector"])
    assert not tables["experiment_repetition"].empty
    assert len(list(desk.glob("paper/sheets/*.xlsx"))) == 3


def test_the_walk_throughs_for_other_tasks(cli, desk, data_dir):
    for name in ("qags", "xstest", "llm-rubric", "llmbar"):
        (desk / name).symlink_to(data_dir / name)
    texts = blocks("tasks.md", "toml") + blocks("tasks.md", "csv")
    for name, text in zip(("task.toml", "replies.csv", "graded.csv"), texts, strict=True):
        (desk / name).write_text(text)
    for words in commands("tasks.md"):
        if words[0] == "report":
            tables = json.loads(cli(*words, "--format", "json").stdout)["tables"]
            assert all(tables[name] for name in words[-1].split(",")), words
        else:
            cli(*words)
    errors = labelaudit.tables("replies", criterion="fluency")["validity_scale"]
    assert errors.query("metric == 'mae' and group == 'all'")["estimate"].item() == 1.5 / 4


def test_the_walk_throughs_for_steps_and_claims(cli, desk, data_dir, monkeypatch):
    runs = json.loads((data_dir / "tau-bench/gpt-4o-airline.json").read_text())[:21]
    (desk / "runs.json").write_text(json.dumps(runs))
    shutil.copy(data_dir / "factcheck/items.jsonl", "claims.jsonl")
    shutil.copy(data_dir / "factcheck/labels.csv", "claim-labels.csv")

    def reply(request):
        """Fails the steps that call a tool, and the claims that hold a digit."""
        unit = re.search("<unit>(.*)</unit>", request["messages"][0]["content"], re.DOTALL)[1]
        if unit.startswith("The assistant's turn"):
            return says("fail" if "Call: " in unit else "pass")
        return says("false" if re.search(r"\d", unit) else "true")

    with scripted_endpoint(reply) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for words in commands("units.md"):
            if words[:3] == ["annotate", "import", "agent"]:
                verdicts = pd.read_csv(io.StringIO(cli("export", "agent", "verdicts").stdout))
                labels = verdicts[["id", "unit_id"]].assign(annotator="me", label="pass")
                labels.to_csv("labels.csv", index=False)
                words += ["--source", "simulated"]
            cli(*words)
    steps = [turn for run in runs for turn in run["traj"] if turn["role"] == "assistant"]
    assert list(verdicts["verdict"] == "fail") == [bool(x.get("tool_calls")) for x in steps]
    claims = pd.read_json("claims.jsonl", lines=True)
    flags = (
        labelaudit.tables("facts")["flags"].query("group == 'all'").set_index("level")["flagged"]
    )
    flagged = claims["unit"].str.contains(r"\d")
    assert flags.to_dict() == {"unit": flagged.sum(), "answer": claims["id"][flagged].nunique()}
    [task] = blocks("units.md", "toml")
    (desk / "both.toml").write_text(task)
    cli("import", "both", "claims.jsonl", "--task", "both.toml")
    assert (
        "step of each unit"
        in cli("task", "both").output + cli("import", "both", "claims.jsonl").output
    )


def test_the_commands_for_choosing(cli, desk):
    cli("import", "mine", "answers.csv", "--verdicts", "gpt4,davinci")
    cli("annotate", "import", "mine", "labels.csv")
    first, second, *further = commands("choosing.md")
    report, _ = (cli(*words).stdout for words in (first, second))
    for words in further:  # ROUGE can be asked again, and it marks a doubled answer down.
        probing = "probe" in " ".join(words)
        asked = [word.replace("gpt4", "rouge") if probing else word for word in words]
        cli(*asked, status=int(probing and "--require" in words))
    assert "gpt4 can take the surest 100%" in " ".join(report.split())
    assert len(pd.read_csv("to-check.csv")) == 3  # Those that it gave no verdict on.


def test_the_api_pages_code(cli, desk, data_dir, capsys):
    cli("example", "nq301", "studies/nq301", "--from", data_dir / "nq301/original")
    for code in blocks("api.md", "python"):
        exec(code, {})
    printed = capsys.readouterr().out
    assert "precision" in printed
    assert "hallucination_rate" in printed


def test_every_command_and_table_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    reference = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in get_command(app).commands if f"| `{name} " not in reference] == []
    assert [name for name in TABLES if f"`{name}`" not in manual] == []


def test_every_link_between_pages_leads_to_a_file():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


@pytest.fixture
def joined(desk):
    labels = pd.read_csv("labels.csv").pivot(index="id", columns="annotator", values="label")
    answers = pd.read_csv("answers.csv", keep_default_na=False)
    answers.join(labels, on="id").to_csv("nq301.csv", index=False)


def test_the_readme_shows_what_check_prints(cli, joined):
    [shown] = blocks("../README.md", "console")
    command, *lines, dots = shown.splitlines()
    assert (len(lines) > 5, dots) == (True, "...")
    assert cli(*shlex.split(command)[2:]).stdout.splitlines()[: len(lines)] == lines


def test_the_check_pages_code_and_workflow(cli, joined):
    names = {}
    exec("".join(blocks("check.md", "python")), names)
    names["test_the_judge"]()
    assert names["result"].conclusions[0]["conclusion"] == "usable"
    [workflow] = blocks("check.md", "yaml")
    command, summary = workflow.split("run: >")[1].split(">>")
    assert summary.strip() == '"$GITHUB_STEP_SUMMARY"'
    assert cli(*shlex.split(command)[1:]).stdout.startswith("# Label audit")
    failing = cli(*shlex.split(command.replace("0.6", "0.9"))[1:], status=1)
    assert failing.stdout.startswith("# Label audit")


def test_a_new_users_pages_are_short():
    pages = ("README.md", "docs/check.md", "docs/first-round.md")
    assert sum(len((ROOT / page).read_text(encoding="utf-8").split()) for page in pages) < 2500
