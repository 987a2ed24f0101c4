"""PandaLM: which of two answers follows an instruction better? It has two judges."""

import json

import pandas as pd

from labelaudit.example.published import Files, Published
from pipeline.importing import ImportOptions
from study import Label

_PAIRS, _GPT = "testset-v1.json", "gpt-3.5-turbo-testset-v1.json"
_PANDALM = "pandalm-7b-testset-v1.json"
_PREFERRED = {"0": "tie", "1": "A", "2": "B"}


def _read(files: Files) -> tuple[pd.DataFrame, list[Label]]:
    pairs, gpt, own = (
        {each["idx"]: each for each in json.loads(files[name])} for name in (_PAIRS, _GPT, _PANDALM)
    )
    answers = pd.DataFrame(
        {
            "id": f"p{number}",
            "question": pair["instruction"],
            "context": pair["input"],
            # A few answers are JSON's true.
            "answer_a": str(pair["response1"]),
            "answer_b": str(pair["response2"]),
            **dict(zip(("system_a", "system_b"), pair["cmp_key"].split("_"), strict=True)),
            "pandalm7b": own[number]["pandalm_result"],
            "pandalm7b_reason": own[number]["pandalm_reason"],
            "gpt35": gpt[number]["gpt_result"],
            "gpt35_reason": gpt[number]["gpt_reason"],
        }
        for number, pair in pairs.items()
    )
    return answers, [
        Label(f"p{number}", name, _PREFERRED[str(pair[name])])
        for number, pair in pairs.items()
        for name in ("annotator1", "annotator2", "annotator3")
    ]


PUBLISHED = Published(
    credit="The pairs, verdicts and labels are the work of Wang et al. and of their annotators "
    "(ICLR 2024), github.com/WeOpenML/PandaLM (Apache-2.0 licence).",
    folder="WeOpenML/PandaLM/3871806e72b4832f815ecafd24d3503c73403f48/data",
    sha256={
        _PAIRS: "cc154f9067c7382d7ea86f8f246511a5e1ac87e1fddd845c5938d789505b07a4",
        _GPT: "4c00aa7b3eeae504050a037422ba6f5b0a2ee041680f47bb77b8a4b549b128e3",
        _PANDALM: "9a40b62a7bb2aa87ca77eb8bfcb51539b5a62f974ce91678d30e834d65ed0a7e",
    },
    read=_read,
    options=ImportOptions(
        task="pairwise",
        verdicts=["pandalm7b", "gpt35"],
        reasons=["pandalm7b=pandalm7b_reason", "gpt35=gpt35_reason"],
        mapping=_PREFERRED | {"garbage": "blank"},
    ),
)
