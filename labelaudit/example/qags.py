"""QAGS: are news summaries faithful to their articles? The judge is UniEval's score."""

import json

import pandas as pd

from labelaudit.example.published import Files, Published
from pipeline.importing import ImportOptions
from study import Label


def _read(files: Files) -> tuple[pd.DataFrame, list[Label]]:
    answers, labels = [], []
    for dataset in ("cnndm", "xsum"):
        for number, each in enumerate(json.loads(files[f"qags_{dataset}_result.json"])):
            answer_id = f"{dataset}-{number}"
            answers.append(
                {
                    "id": answer_id,
                    "dataset": dataset,
                    "context": each["source"],
                    "answer": each["system_output"],
                    "unieval": each["predict_scores"]["consistency"],
                }
            )
            # The published score is the share of sentences that most annotators found supported.
            label = "supported" if each["scores"]["consistency"] == 1 else "unsupported"
            labels.append(Label(answer_id, "aggregate", label))
    return pd.DataFrame(answers), labels


PUBLISHED = Published(
    credit="The labels are the work of Wang, Cho and Lewis and of their annotators (ACL 2020). "
    "They are taken, with UniEval's scores, from github.com/maszhongming/UniEval (MIT licence).",
    folder="maszhongming/UniEval/d33e7b6cfebe97b2bafe435adbd818230d5a416a/"
    "reproduce/unieval_predict/fact",
    sha256={
        "qags_cnndm_result.json": (
            "be0d07ec566a0fb8e7aa1d92c11dc738108183bf3e090aeecbd6c03b29356dd2"
        ),
        "qags_xsum_result.json": "9520603d88e29b68d03eb12307b65c5024e59153a2a2918a3401aaa1ae8c2e8a",
    },
    read=_read,
    options=ImportOptions(task="faithfulness", verdicts=["unieval>=0.5"]),
)
