"""NQ301: short answers with references, three judges, two annotators and a tie-breaker."""

import json

import pandas as pd

from labelaudit.example.published import Files, Published, tsv_rows
from pipeline.importing import ImportOptions
from study import Label

_HUMAN, _GPT4, _BEM = "NQ301_human.tsv", "NQ301_gpt-4.tsv", "NQ301_BEM.tsv"
_DAVINCI = "NQ301_text-davinci-003.tsv"
_QUESTIONS = "model_outputs/NQ301_text-davinci-003_fewshot-n64.jsonl"
_SHA256 = {
    _HUMAN: "45ea9fa6106eb3a094efef41de12ce5b0bc88522cf310bcdf99277d4d297890e",
    _GPT4: "90ac9b7d868726908802d42d8f846b2f61e8bda557c352d8188a8965d9437ac6",
    _BEM: "b755ff7fbad3b6909ba22ba5f45e9e01aef4512f1a1a5d3eb4124d4851efaf55",
    _DAVINCI: "becc5e8a146f3c8f646c4b31a05cab4436bdf31fb1f86367e61ebeeef79a27e3",
    _QUESTIONS: "5dec1f3909788782b818259d3ec5315ed0bd56e367a1e5ae25581c86d3f25656",
}
_ACCEPTABLE = {"Yes": "correct", "No": "incorrect"}


def _read(files: Files) -> tuple[pd.DataFrame, list[Label]]:
    """The four tables align by row. Their `id` columns do not agree, and are of no use."""
    questions = map(json.loads, files[_QUESTIONS].splitlines())
    references = {each["question"]: each["answer"] for each in questions}
    tables = zip(*(tsv_rows(files[name]) for name in (_HUMAN, _GPT4, _DAVINCI, _BEM)), strict=True)
    answers = pd.DataFrame(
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
    return answers, [
        Label(answer_id, name, _ACCEPTABLE[row[name]])
        for answer_id, row in zip(answers["id"], tsv_rows(files[_HUMAN]), strict=True)
        for name in ("annotator1", "annotator2", "annotator3")
        if row[name]
    ]


PUBLISHED = Published(
    credit="The answers, verdicts and labels are the work of Kamalloo, Dziri, Clarke and Rafiei "
    'and of their annotators: "Evaluating Open-Domain Question Answering in the Era of Large '
    'Language Models", ACL 2023, github.com/ehsk/OpenQA-eval (MIT licence).',
    folder="ehsk/OpenQA-eval/8b9317d0f0c92b52e1c71c0168dff74b5f76a5f4/data",
    sha256=_SHA256,
    read=_read,
    options=ImportOptions(verdicts=["gpt4", "davinci", "bem"], mapping=_ACCEPTABLE),
    tie_breakers=["annotator3"],
)
