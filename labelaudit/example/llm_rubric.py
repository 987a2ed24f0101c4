"""LLM-Rubric: how satisfied would the user of a chat be, from 1 to 4? The judge is GPT-3.5."""

import json

import pandas as pd

from labelaudit.example.published import Files, Published, tsv_rows
from pipeline.importing import ImportOptions
from study import Label

_CHATS, _HUMAN = "real_data.json", "human_judges_real_convs_FIXED_ANON.tsv"
_JUDGE = "gpt-3.5-turbo-16k_real_evaluations_FIXED.tsv"
_OVERALL = "Q0"  # The last of the rubric's nine questions.
_CRITERION = {
    "name": "satisfaction",
    "rubric": "All in all, how satisfied would the user be with the assistant in this chat?",
    "scale": [1, 4],
}


def _read(files: Files) -> tuple[pd.DataFrame, list[Label]]:
    chats = {chat["_id"]: chat for chat in json.loads(files[_CHATS])}
    overall = (row for row in tsv_rows(files[_JUDGE]) if row["criterion"] == _OVERALL)
    judged, people = {row["text_id"]: row["sample_llm"] for row in overall}, tsv_rows(files[_HUMAN])
    answers = pd.DataFrame(
        {
            "id": row["text_id"],
            "system": f"v{row['dialogue_system']}",
            "context": chats[row["text_id"]].get("ref"),
            "answer": chats[row["text_id"]]["messages"],
            "gpt35": judged[row["text_id"]],
        }
        for row in people
    )
    return answers, [Label(x["text_id"], f"a{x['annotator_id']}", int(x[_OVERALL])) for x in people]


PUBLISHED = Published(
    credit="The chats, verdicts and labels are the work of Hashemi et al. and of their annotators "
    "(ACL 2024), github.com/microsoft/LLM-Rubric (MIT licence).",
    folder="microsoft/LLM-Rubric/70d56fc4e9a26e60642bc14b62b96d2d0a500edd/data/real_data",
    sha256={
        _CHATS: "a90d29e9cdffe29d5c34303e340819464cf6a8150d193452aa4e94c92de5673b",
        _HUMAN: "eb67373ee383ac13c1b3ea0a5e3b366756821da12faeacbd8641789c8e8a1dd4",
        _JUDGE: "4e19ce59c872485cf000225047340b3136c3b83ca57f39ec5e17a5291c41ccf8",
    },
    read=_read,
    options=ImportOptions(task={"criteria": [_CRITERION]}, verdicts=["gpt35"]),
    sample_size=100,
)
