"""`run`, `generate` and `score` as a user types them."""

import json
import signal
import subprocess
import sys
import time
import weakref
from pathlib import Path

import pandas as pd
import pytest

from backends import entailment
from backends.generation import choice
from pipeline.detectors import DETECTORS
from pipeline.generation.systems import EXAMPLES
from pipeline.run_config import read_grid
from study import Study
from tests.support.scripted_endpoint import says, scripted_endpoint
from tests.support.tiny_models import save_entailment, save_generator

SMALL = ("--draws", 3, "--max-tokens", 8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    save_generator(folder / "tiny")
    save_generator(folder / "other", "qwen3")
    save_entailment(folder / "nli")
    for name, count in (("sums", 6), ("more", 2)):
        rows = [f"q{n},{name}: what follows {n}?,{n + 1}" for n in range(count)]
        (folder / f"{name}.csv").write_text("\n".join(["id,question,references", *rows]))
    return folder


@pytest.fixture
def inputs(folder):
    return ("--questions", folder / "sums.csv", "--model", folder / "tiny", *SMALL)


@pytest.fixture
def no_judge(folder):
    return ("--entailment-model", folder / "nli", "--judge", "none")


def read(path, what):
    with Study.open(path) as study:
        return what(study)


def generations(study):
    return {id_: [each.text for each in study.generations.of(id_)] for id_ in study.answers.ids()}


@pytest.mark.heavy
def test_run_on_nq_open_with_the_embedded_models(cli, data_dir, tmp_path):
    questions = data_dir / "nq-open" / "NQ-open.dev.jsonl"
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    result = cli("run", tmp_path, "--questions", questions, "--model", model, "--limit", 1, *SMALL)
    with Study.open(tmp_path) as study:
        [answer] = study.answers.each()
        assert answer.question.references == ("14 December 1972 UTC", "December 1972")
        assert study.generations.of(answer.id)[0].details["path"] == "tuned"
        assert set(study.scores.table().dropna().detector) == set(DETECTORS)
        assert set(study.verdicts.labelers()) == {"rouge", "local"}
    assert "Next: labelaudit sample" in result.stderr


def test_killed_and_run_again_it_neither_redoes_nor_duplicates(cli, folder, no_judge, tmp_path):
    rows = ({"question": f"What follows {n}?", "answer": [str(n + 1)]} for n in range(60))
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = ("--questions", tmp_path / "q.jsonl", "--model", folder / "tiny", *SMALL, *no_judge)
    flags += ("--dtype", "float32")
    path = tmp_path / "killed"
    Study.open(path, create=True).close()
    command = [sys.executable, "-m", "labelaudit", "run", path, *flags, "--batch-size", 1]
    with subprocess.Popen(list(map(str, command))) as process, Study.open(path) as study:
        while study.answers.count() < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    kept = len(read(path, generations))
    assert 3 <= kept < 60
    assert f"{60 - kept} new answers, {kept} stored before" in cli("run", path, *flags).stdout
    cli("run", tmp_path / "whole", *flags)
    assert read(path, generations) == read(tmp_path / "whole", generations)
    scores = [read(each, lambda study: study.scores.table()) for each in (path, tmp_path / "whole")]
    pd.testing.assert_frame_equal(*scores, rtol=1e-3, atol=1e-3)


def test_a_finished_run_repeated_loads_no_model_and_changes_nothing(
    cli, inputs, no_judge, tmp_path, monkeypatch
):
    cli("run", tmp_path, *inputs, *no_judge)
    before = read(tmp_path, lambda study: study.revision)
    for module in (choice, entailment):
        monkeypatch.setattr(module, "load_model", lambda *_, **__: pytest.fail("a model loaded"))
    assert "0 new answers, 6 stored before" in cli("run", tmp_path, *inputs, *no_judge).stdout
    assert read(tmp_path, lambda study: study.revision) == before


def test_the_generator_is_gone_before_the_entailment_model_loads(
    cli, inputs, no_judge, tmp_path, monkeypatch
):
    models, load_model = [], choice.load_model

    def watched(*arguments, **options):
        assert not any(model() for model in models)
        loaded = load_model(*arguments, **options)
        models.append(weakref.ref(loaded.model))
        return loaded

    for module in (choice, entailment):
        monkeypatch.setattr(module, "load_model", watched)
    cli("run", tmp_path, *inputs, *no_judge)
    assert len(models) == 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (("--questions", "nowhere.csv"), "There is no file nowhere.csv"),
        (("--model", "./no-model"), "no model folder"),
        (("--model", "not a name"), "Unknown model"),
        (("--entailment-model", "./no-model"), "no model folder"),
        (("--judge", "oracle"), "Unknown labeler"),
        (("--detectors", "perplexity,luck"), "Unknown detector 'luck'"),
        (("--style", "florid"), "concise, short, regular, verbose"),
        (("--shots", 6), "--examples FILE"),
        (("--draws", -1), "0 or more"),
        (("--temperature", "nan"), "0 or more"),
        (("--limit", 0), "1 or more"),
        (("--device", "toaster"), "toaster"),
        (("--base-url", "http://127.0.0.1:1/v1"), "write the model as openai:"),
        (("--config", "grid.toml"), "cannot be combined"),
    ],
)
def test_a_mistake_names_its_fix_and_changes_nothing(
    cli, inputs, no_judge, tmp_path, mistake, message
):
    assert message in cli("run", tmp_path / "new", *inputs, *no_judge, *mistake, status=2).stderr
    assert not (tmp_path / "new").exists()
    with Study.open(tmp_path / "old", create=True) as study:
        before = study.revision
        cli("run", study.folder, *inputs, *no_judge, *mistake, status=2)
        assert study.revision == before


def test_score_before_generate_names_the_missing_step(cli, study):
    assert "labelaudit generate" in cli("score", study.folder, status=2).stderr


def test_score_needs_no_generator(cli, folder, tmp_path):
    model = Path(save_generator(tmp_path / "model"))
    cli("generate", tmp_path / "s", "--questions", folder / "sums.csv", "--model", model, *SMALL)
    (model / "model.safetensors").unlink()
    cli("score", tmp_path / "s", "--entailment-model", folder / "nli")
    assert len(read(tmp_path / "s", lambda study: study.scores.table())) == 6 * len(DETECTORS)


def test_other_settings_make_another_system(cli, inputs, tmp_path):
    cli("generate", tmp_path, *inputs)
    cli("generate", tmp_path, *inputs, "--shots", 5, "--style", "short")
    assert "other settings (seed)" in cli("generate", tmp_path, *inputs, "--seed", 1).stderr
    assert "tiny-2: 0 new answers" in cli("generate", tmp_path, *inputs, "--seed", 1).stdout
    named = cli("generate", tmp_path, *inputs, "--seed", 2, "--system", "tiny", status=2)
    assert "seed is 0, not 2" in named.stderr
    systems = read(tmp_path, lambda study: list(study.answers.systems()))
    assert systems == ["tiny", "tiny-5shot-short", "tiny-2"]


def test_answers_cut_off_by_the_token_limit_are_counted(cli, inputs, tmp_path):
    result = cli("generate", tmp_path, *inputs, "--max-tokens", 1)
    written = read(tmp_path, lambda s: [s.generations.of(i)[0].tokens for i in s.answers.ids()])
    assert f"{sum(written)}  cut off by the token limit" in result.stdout


def test_an_example_is_never_evaluated(cli, folder, tmp_path):
    (tmp_path / "q.csv").write_text(f"question,references\n{EXAMPLES[0][0].upper()},a\nWhy?,b")
    flags = ("--model", folder / "tiny", *SMALL, "--shots", 2)
    cli("generate", tmp_path / "ours", "--questions", tmp_path / "q.csv", *flags)
    assert read(tmp_path / "ours", lambda study: list(study.answers.table().question)) == ["Why?"]
    sums = folder / "sums.csv"
    cli("generate", tmp_path / "own", "--questions", sums, "--examples", sums, *flags)
    ids = read(tmp_path / "own", lambda study: list(study.answers.table().question_id))
    assert ids == ["q2", "q3", "q4", "q5"]


def test_another_question_under_a_stored_id_is_refused(cli, folder, inputs, tmp_path):
    cli("generate", tmp_path, *inputs)
    more = ("generate", tmp_path, "--questions", folder / "more.csv", *inputs[2:])
    assert "--dataset" in cli(*more, status=2).stderr
    assert "2 new answers" in cli(*more, "--dataset", "more").stdout


def test_an_endpoint_gives_the_detectors_that_its_replies_allow(cli, folder, no_judge, tmp_path):
    def generator(body):
        return says(str(body["seed"] % 3))

    with (
        scripted_endpoint(generator) as server,
        scripted_endpoint(lambda _: says('{"verdict": "refuse"}')) as judge,
    ):
        result = cli(
            *("run", tmp_path, "--questions", folder / "sums.csv", *SMALL, *no_judge),
            *("--model", "openai:m", "--base-url", server.url),
            *("--judge", "openai:j", "--judge-base-url", judge.url),
        )
    scored = read(tmp_path, lambda study: set(study.scores.table().dropna().detector))
    assert scored == {"discrete_semantic_entropy", "len", "mean_len", "std_len"}
    assert "6  perplexity unavailable: the endpoint gave no log-probabilities" in result.stdout
    assert "6  eigenscore unavailable: an endpoint gives no hidden states" in result.stdout
    assert "6  refuse" in result.stdout
    assert (len(server.requests), len(judge.requests)) == (6 * 4, 6)


def test_a_question_that_an_endpoint_fails_on_is_asked_again_alone(cli, folder, tmp_path):
    def script(body):
        return says(None if "follows 2" in body["messages"][0]["content"] else "7")

    command = ("generate", tmp_path, "--questions", folder / "sums.csv", "--model", "openai:m")
    with scripted_endpoint(script) as server:
        assert "1  not answered" in cli(*command, *SMALL, "--base-url", server.url).stdout
    with scripted_endpoint(lambda _: says("3")) as server:
        assert "1 new answer, 5 stored" in cli(*command, *SMALL, "--base-url", server.url).stdout
    assert len(server.requests) == 4


def test_an_endpoint_that_now_serves_another_model_is_refused(cli, folder, tmp_path):
    reply = says("7")
    command = ("generate", tmp_path, "--questions", folder / "sums.csv", "--model", "openai:m")
    with scripted_endpoint(lambda _: reply) as server:
        cli(*command, *SMALL, "--base-url", server.url, "--limit", 2)
        reply.body["model"] = "newer"
        assert (
            "now serves 'newer'" in cli(*command, *SMALL, "--base-url", server.url, status=2).stderr
        )
    assert read(tmp_path, lambda study: study.answers.count()) == 2


GRID = """
models = ["tiny", { model = "other" }]
datasets = [
    { questions = "sums.csv", name = "a", limit = 3 },
    { questions = "more.csv", name = "b" },
]
prompts = [{ max_tokens = 4 }, { shots = 2, style = "short", max_tokens = 4 }]
draws = 2
detectors = ["perplexity", "mean_len"]
judge = "none"
"""


def test_a_study_file_runs_its_whole_grid_and_resumes(cli, folder, tmp_path):
    (folder / "grid.toml").write_text(GRID)
    cli("run", tmp_path, "--config", folder / "grid.toml", "--limit", 1)
    result = cli("run", tmp_path, "--config", folder / "grid.toml")
    assert result.stdout.count("3 new answers, 2 stored before") == 4
    sizes = read(
        tmp_path, lambda study: study.answers.table().groupby(["system", "dataset"]).size()
    )
    systems = ("tiny", "tiny-2shot-short", "other", "other-2shot-short")
    assert sizes.to_dict() == {(s, d): n for s in systems for d, n in (("a", 3), ("b", 2))}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("draws = 2", "draw = 2", "did you mean `draws`?"),
        ("shots = 2", 'shots = "2"', "`prompts` no. 2 `shots`"),
        ("models =", "# models =", "`models` is missing"),
        ('"none"', "none", "not valid TOML"),
        ('"other"', '"./nowhere"', "no model folder"),
    ],
)
def test_a_mistake_in_a_study_file_stops_it_before_any_work(
    cli, folder, tmp_path, before, after, message
):
    (folder / "wrong.toml").write_text(GRID.replace(before, after))
    assert message in cli("run", tmp_path / "s", "--config", folder / "wrong.toml", status=2).stderr
    assert not (tmp_path / "s").exists()


def test_the_papers_grid_has_twelve_cells():
    grid = read_grid(Path(__file__).parents[2] / "examples" / "paper.toml")
    assert len(grid.models) * len(grid.datasets) * len(grid.prompts) == 12
