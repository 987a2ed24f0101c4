"""Builds a finished study from the human labels that were published for NQ301."""

import csv
import hashlib
import io
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import httpx
import pandas as pd

from annotate.sampling import draw_sample
from pipeline.importing import ImportOptions, import_answers
from study import Annotator, Grade, Label, Study, UserError
from study.progress import progress

CREDIT = (
    "The answers, verdicts and labels are the work of Kamalloo, Dziri, Clarke and Rafiei and of "
    'their annotators: "Evaluating Open-Domain Question Answering in the Era of Large Language '
    'Models", ACL 2023, github.com/ehsk/OpenQA-eval (MIT licence).'
)
PUBLISHED_AT = (
    "https://raw.githubusercontent.com/ehsk/OpenQA-eval/"
    "8b9317d0f0c92b52e1c71c0168dff74b5f76a5f4/data"
)
SAMPLE_SIZE = 200

_HUMAN, _GPT4, _BEM = "NQ301_human.tsv", "NQ301_gpt-4.tsv", "NQ301_BEM.tsv"
_DAVINCI, _QUESTIONS = "NQ301_text-davinci-003.tsv", "NQ301_text-davinci-003_fewshot-n64.jsonl"
_SHA256 = {
    _HUMAN: "45ea9fa6106eb3a094efef41de12ce5b0bc88522cf310bcdf99277d4d297890e",
    _GPT4: "90ac9b7d868726908802d42d8f846b2f61e8bda557c352d8188a8965d9437ac6",
    _BEM: "b755ff7fbad3b6909ba22ba5f45e9e01aef4512f1a1a5d3eb4124d4851efaf55",
    _DAVINCI: "becc5e8a146f3c8f646c4b31a05cab4436bdf31fb1f86367e61ebeeef79a27e3",
    _QUESTIONS: "5dec1f3909788782b818259d3ec5315ed0bd56e367a1e5ae25581c86d3f25656",
}
_ANNOTATORS = (
    Annotator("annotator1"),
    Annotator("annotator2"),
    Annotator("annotator3", role="tie-breaker"),
)
_ACCEPTABLE: dict[str, Grade] = {"Yes": "correct", "No": "incorrect"}


@dataclass(frozen=True)
class Example:
    answers: int
    labels: int
    sampled: int


def build_nq301(
    path: str | os.PathLike[str], source: str | os.PathLike[str] | None = None
) -> Example:
    """Build the study in `path`, from a download or from the published files in `source`."""
    with Study.open(path, create=True) as study:
        built = study.notes.get("example", "nq301")
        if built is not None:
            return Example(**built)
        if study.answers.count():
            raise UserError(f"{path} already holds a study. Name a new folder for the example.")
        files = _fetch(None if source is None else Path(source))
        answers = _answers(files)
        labels = [
            Label(answer_id, annotator.name, _ACCEPTABLE[row[annotator.name]], origin="nq301")
            for answer_id, row in zip(answers["id"], _rows(files[_HUMAN]), strict=True)
            for annotator in _ANNOTATORS
            if row[annotator.name]
        ]
        with study.transaction():
            options = ImportOptions(verdicts=["gpt4", "davinci", "bem"], mapping=_ACCEPTABLE)
            import_answers(study, answers, options)
            # In the order of a real study: labelers and the sample are fixed before any label.
            draw_sample(study, SAMPLE_SIZE, seed=0, judge="gpt4")
            for annotator in _ANNOTATORS:
                study.labels.add_annotator(annotator)
            example = Example(len(answers), study.labels.add(labels), SAMPLE_SIZE)
            study.notes.put("example", "nq301", vars(example))
    return example


def _fetch(source: Path | None) -> dict[str, str]:
    files = {}
    with progress("Reading NQ301", len(_SHA256)) as advance:
        for name, expected in _SHA256.items():
            content = _download(name) if source is None else _read(source / name)
            if hashlib.sha256(content).hexdigest() != expected:
                raise UserError(
                    f"{name} is not the published file: its SHA-256 hash differs. "
                    f"Get it again, unchanged, from {PUBLISHED_AT}/{name}."
                )
            files[name] = content.decode()
            advance(1)
    return files


def _download(name: str) -> bytes:
    url = f"{PUBLISHED_AT}/{name}"
    try:
        return httpx.get(url, timeout=30, follow_redirects=True).raise_for_status().content
    except httpx.HTTPError as error:
        raise UserError(
            f"Cannot download {url} ({str(error).partition(chr(10))[0]}). Check the connection, or "
            "pass --from DIR with a copy of that folder."
        ) from None


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise UserError(
            f"Cannot read {file}: {error.strerror}. --from needs the folder that holds the "
            f"published files: {', '.join(_SHA256)}."
        ) from None


def _rows(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter="\t"))


def _answers(files: Mapping[str, str]) -> pd.DataFrame:
    """The four tables align by row. Their `id` columns do not agree, and are of no use."""
    questions = map(json.loads, files[_QUESTIONS].splitlines())
    references = {each["question"]: each["answer"] for each in questions}
    tables = zip(*(_rows(files[name]) for name in (_HUMAN, _GPT4, _DAVINCI, _BEM)), strict=True)
    return pd.DataFrame(
        {
            "id": f"a{number:04d}",
            "question": human["Question"],
            "references": references[human["Question"]],
            "answer": human["Model answer"],
            # In one row GPT-4 graded some other answer.
            "gpt4": gpt4["Acceptable?"] if gpt4["Model answer"] == human["Model answer"] else "",
            # This table lacks the tab after the question, so its verdicts stand one column early.
            "davinci": davinci["Model answer"],
            "bem": bem["Acceptable?"],
        }
        for number, (human, gpt4, davinci, bem) in enumerate(tables)
    )
