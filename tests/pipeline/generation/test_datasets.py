"""The real loaders on small files of our own, in the data sets' published layouts."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from backends.errors import BackendError
from pipeline.generation.datasets import load_questions
from study import Question, UserError
from tests.support.hub import local_hub

SPLIT = "validation-00000-of-00001.parquet"


def trivia(id_, question, value, aliases):
    answer = {"aliases": aliases, "normalized_aliases": ["other"], "value": value, "type": "Entity"}
    pages = {"doc_source": ["TagMe"], "title": ["A page"]}
    return {"question": question, "question_id": id_, "entity_pages": pages, "answer": answer}


def squad(id_, question, texts):
    answers = {"text": texts, "answer_start": [0] * len(texts)}
    return {
        "id": id_,
        "title": "T",
        "context": "Passage.",
        "question": question,
        "answers": answers,
    }


HUB = {
    "nq-open": (
        "google-research-datasets/nq_open",
        f"nq_open/{SPLIT}",
        [{"question": f"what follows {n}", "answer": [str(n + 1), "next"]} for n in range(40)],
    ),
    "triviaqa": (
        "mandarjoshi/trivia_qa",
        f"rc.nocontext/{SPLIT}",
        [trivia("t1", "Which planet is red?", "Mars", ["Sol 4", "Mars"])] * 2,
    ),
    "squad": (
        "rajpurkar/squad_v2",
        f"squad_v2/{SPLIT}",
        [squad("s1", "When was it built? ", ["1850", "1850", "in 1850"]), squad("s2", "Why?", [])],
    ),
}
EXPECTED = {
    "triviaqa": [Question("t1", "Which planet is red?", ("Mars", "Sol 4"), "triviaqa")],
    "squad": [Question("s1", "When was it built?", ("1850", "in 1850"), "squad")],
}


def write(folder, name):
    _, path, rows = HUB[name]
    (folder / path).parent.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(rows), folder / path)
    return folder / path


@pytest.fixture
def hub(monkeypatch, tmp_path):
    files = {
        f"/datasets/{repository}/resolve/main/{path}": write(
            tmp_path / name / "hub", name
        ).read_bytes()
        for name, (repository, path, _) in HUB.items()
    }
    monkeypatch.chdir(tmp_path / "squad")
    with local_hub(monkeypatch, tmp_path / "cache", files):
        yield files


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize("name", EXPECTED)
def test_by_name_or_hub_id_each_answerable_question_comes_once(name):
    assert load_questions(name) == load_questions(HUB[name][0]) == EXPECTED[name]


@pytest.mark.usefixtures("hub")
def test_a_subset_is_seeded_and_grows_by_adding():
    few, more = load_questions("nq-open", limit=5), load_questions("NQ_Open", limit=10)
    assert few == more[:5]
    assert {(each.dataset, each.references[1]) for each in more} == {("nq-open", "next")}
    assert [each.text for each in few] != [f"what follows {n}" for n in range(5)]
    assert load_questions("nq-open", limit=5, subset_seed=1) != few


def test_a_failed_download_says_how_to_use_a_file(hub):
    hub.clear()
    with pytest.raises(BackendError, match=f"download its file rc.nocontext/{SPLIT}"):
        load_questions("triviaqa")


@pytest.mark.parametrize("name", EXPECTED)
def test_the_hubs_file_its_folder_and_its_jsonl_export_read_alike(tmp_path, name):
    export = tmp_path / "export.jsonl"
    export.write_text("\n".join(map(json.dumps, HUB[name][2])))
    for source in (write(tmp_path, name), tmp_path, export):
        assert load_questions(source) == EXPECTED[name]


def test_triviaqa_as_its_authors_publish_it(tmp_path):
    answer = {"Aliases": ["Sol 4", "Mars"], "Value": "Mars"}
    item = {"Answer": answer, "Question": "Which planet is red?", "QuestionId": "t1"}
    document = {"Data": [item], "Domain": "Web", "Split": "dev", "Version": 1.0}
    (tmp_path / "web-dev.json").write_text(json.dumps(document))
    assert load_questions(tmp_path / "web-dev.json") == EXPECTED["triviaqa"]


def test_squad_as_its_authors_publish_it(tmp_path):
    answers = [{"text": text, "answer_start": 0} for text in ("1850", "in 1850")]
    qas = [
        {"id": "s1", "question": "When was it built?", "answers": answers, "is_impossible": False},
        {"id": "s2", "question": "Why?", "answers": [], "plausible_answers": answers},
    ]
    articles = [{"title": "T", "paragraphs": [{"context": "Passage.", "qas": qas}]}]
    (tmp_path / "dev.json").write_text(json.dumps({"version": "v2.0", "data": articles}))
    assert load_questions(tmp_path / "dev.json") == EXPECTED["squad"]


def test_a_test_split_without_answers_is_refused(tmp_path):
    (tmp_path / "test.jsonl").write_text(json.dumps(trivia("t1", "Who?", "<unk>", [])))
    with pytest.raises(UserError, match="validation split"):
        load_questions(tmp_path / "test.jsonl")


def test_the_nq_open_file_gives_its_3610_questions_in_order(data_dir):
    path = data_dir / "nq-open" / "NQ-open.dev.jsonl"
    published = [json.loads(line)["question"] for line in path.read_text("utf-8").splitlines()]
    assert [each.text for each in load_questions(path)] == published
    assert len(published) == 3610
    assert [each.text for each in load_questions(path, limit=3)] == published[:3]
