"""The examples against the cleaned tables, and the demo's bundled questions."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import pandas as pd
import pytest

from labelaudit.example import EXAMPLES
from pipeline.generation.datasets import read_questions
from study import Study


def published(data_dir, name):
    return pd.read_csv(data_dir / "nq301" / name, dtype=str, keep_default_na=False)


# The files' paths in each repository at its commit, written out apart from the code's own.
LAYOUTS = {
    "nq301": (
        "ehsk/OpenQA-eval/8b9317d0f0c92b52e1c71c0168dff74b5f76a5f4/data",
        *("NQ301_BEM.tsv", "NQ301_gpt-4.tsv", "NQ301_human.tsv", "NQ301_text-davinci-003.tsv"),
        "model_outputs/NQ301_text-davinci-003_fewshot-n64.jsonl",
    ),
    "qags": (
        "maszhongming/UniEval/d33e7b6cfebe97b2bafe435adbd818230d5a416a/reproduce/unieval_predict/fact",
        *("qags_cnndm_result.json", "qags_xsum_result.json"),
    ),
    "llm-rubric": (
        "microsoft/LLM-Rubric/70d56fc4e9a26e60642bc14b62b96d2d0a500edd/data/real_data",
        *("real_data.json", "human_judges_real_convs_FIXED_ANON.tsv"),
        "gpt-3.5-turbo-16k_real_evaluations_FIXED.tsv",
    ),
    "pandalm": (
        "WeOpenML/PandaLM/3871806e72b4832f815ecafd24d3503c73403f48/data",
        *("testset-v1.json", "gpt-3.5-turbo-testset-v1.json", "pandalm-7b-testset-v1.json"),
    ),
}


@pytest.fixture(scope="module")
def host(data_dir, tmp_path_factory):
    """A folder that holds each file at its published path, and nowhere else."""
    root = tmp_path_factory.mktemp("host")
    for name, (folder, *paths) in LAYOUTS.items():
        for path in paths:
            (root / folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data_dir / name / "original" / path, root / folder / path)
    return root


@pytest.fixture(scope="module")
def original(host):
    return host / LAYOUTS["nq301"][0]


@pytest.fixture(scope="module")
def built(cli, original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "study"
    cli("example", "nq301", folder, "--from", original)
    with Study.open(folder) as study:
        yield study


@pytest.fixture
def serve(monkeypatch):
    """Publish a folder on loopback, in place of the pinned address."""
    servers = []

    def start(folder):
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr("labelaudit.example.published.HOST", address)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_answers_and_verdicts_equal_the_cleaned_table(built, data_dir):
    clean = published(data_dir, "answers.csv")
    verdicts = built.verdicts.table().pivot(index="id", columns="labeler", values="verdict")
    stored = built.answers.table().join(verdicts.fillna(""), on="id")
    assert stored[clean.columns].to_numpy().tolist() == clean.to_numpy().tolist()


def test_labels_equal_the_cleaned_table(built, data_dir):
    clean = published(data_dir, "labels.csv")
    assert built.labels.current()[clean.columns].to_numpy().tolist() == clean.to_numpy().tolist()


def test_the_third_annotator_breaks_ties(built):
    annotators = built.labels.annotators().values()
    assert [each.role for each in annotators] == ["annotator", "annotator", "tie-breaker"]
    assert {each.source for each in annotators} == {"human"}


def test_the_sample_has_200_answers_and_no_labeler_saw_a_label(built):
    assert (len(built.sample.table()), built.sample.design().judge) == (200, "gpt4")
    assert {len(rows) for rows in built.leakage.seen(built.task.names[0]).values()} == {0}


def test_building_again_changes_nothing_and_gives_credit(cli, built, original):
    before = built.revision
    said = cli("example", "nq301", built.folder, "--from", original).stdout
    assert built.revision == before
    assert "Kamalloo" in said


def test_files_that_were_saved_side_by_side_are_found_too(original, tmp_path):
    for path in LAYOUTS["nq301"][1:]:
        shutil.copy(original / path, tmp_path)
    assert EXAMPLES["nq301"].fetch(tmp_path) == EXAMPLES["nq301"].fetch(original)


def test_a_download_gives_the_same_study(cli, built, host, serve, tmp_path):
    serve(host)
    cli("example", "nq301", tmp_path / "study")
    with Study.open(tmp_path / "study") as study:
        assert study.sample.table().equals(built.sample.table())
        assert study.labels.count() == built.labels.count()


def test_a_failed_download_names_the_way_round(cli, serve, tmp_path):
    serve(tmp_path)
    assert "--from DIR" in cli("example", "nq301", tmp_path / "study", status=2).stderr
    assert not (tmp_path / "study").exists()


def test_an_altered_file_is_refused(cli, original, tmp_path):
    copy = shutil.copytree(original, tmp_path / "copy", copy_function=shutil.copyfile)
    file = copy / "NQ301_human.tsv"
    file.write_bytes(file.read_bytes().replace(b"Yes", b"No", 1))
    said = cli("example", "nq301", tmp_path / "study", "--from", copy, status=2).stderr
    assert "NQ301_human.tsv is not the published file" in said


def test_the_example_keeps_out_of_another_study(cli, tmp_path):
    (file := tmp_path / "own.csv").write_text("question,references,answer\nQ,a,b\n")
    cli("import", tmp_path / "study", file)
    said = cli("example", "nq301", tmp_path / "study", "--from", tmp_path, status=2).stderr
    assert "already holds a study" in said


@pytest.mark.parametrize(
    ("name", "flags", "authors"),
    [
        ("qags", ["--task", "faithfulness", "--verdicts", "unieval>=0.5"], "Wang, Cho and Lewis"),
        ("llm-rubric", ["--scale", "1..4", "--verdicts", "gpt35"], "Hashemi"),
        ("pandalm", ["--task", "pairwise", "--verdicts", "pandalm7b,gpt35"], "Wang et al."),
    ],
)
def test_another_tasks_example_equals_its_cleaned_tables(
    cli, data_dir, host, serve, tmp_path, name, flags, authors
):
    serve(host)
    said = cli("example", name, tmp_path / "built").stdout
    cli("import", tmp_path / "clean", data_dir / name / "items.csv", *flags)
    labels = pd.read_csv(data_dir / name / "labels.csv")
    labels = labels.replace({"consistent": "supported", "inconsistent": "unsupported"})
    with Study.open(tmp_path / "built") as built, Study.open(tmp_path / "clean") as clean:
        pd.testing.assert_frame_equal(built.answers.table(), clean.answers.table())
        pd.testing.assert_frame_equal(built.verdicts.table(), clean.verdicts.table())
        stored = built.labels.current()[labels.columns]
        assert stored.to_numpy().tolist() == labels.to_numpy().tolist()
        assert len(built.sample.table()) == EXAMPLES[name].sample_size
    assert authors in said


def test_the_bundled_questions_are_distinct_and_read_without_their_aliases():
    file = files("labelaudit") / "data" / "questions.jsonl"
    records = [json.loads(line) for line in file.read_bytes().splitlines()]
    questions = read_questions(file)
    assert len({each.text for each in questions}) == 200
    assert [list(each.references) for each in questions] == [r["references"] for r in records]
    assert not any({*record["aliases"]} & {*record["references"]} for record in records)
