"""DevAI: does a coding agent's work meet each requirement? The judge is an agent too."""

import hashlib
import io
import json
import re
import zipfile
from pathlib import Path

import pandas as pd

from labelaudit.example.published import Files, Published, download
from pipeline.importing import ImportOptions
from study import Label, UserError

ARCHIVE = (
    "https://codeload.github.com/metauto-ai/agent-as-a-judge/zip/"
    "43c2fa7b84ef0c1522e8250576e6798bace29dd0"
)
_LABELS = re.compile(r"(?:^|/)([\w-]+)/human_as_a_judge/(\d+)_[^/]*\.json$")
_CHECKED = ["id", "unit_id", "aaaj", "label"]
_VALUES_HASH = "53cbb50c95a40bd785db0f2f74f200cc4fc9958b87a4e9e305d38a80dae7f624"
"""Of those columns, since the files are 330."""


class _Judgments(Published):
    def fetch(self, source: Path | None) -> Files:
        if source is not None:
            paths = [*source.glob("*.csv"), *source.rglob("*_as_a_judge/**/*.json")]
            return {x.relative_to(source).as_posix(): x.read_text("utf-8") for x in paths}
        with zipfile.ZipFile(io.BytesIO(download(ARCHIVE))) as archive:
            names = (x for x in archive.namelist() if "/judgment/" in x and x.endswith(".json"))
            return {name: archive.read(name).decode() for name in names}


def _items(files: Files) -> pd.DataFrame:
    """A row for each requirement of each run, with the judge's verdict and the people's label."""
    if {"items.csv", "labels.csv"} <= files.keys():
        texts = (io.StringIO(files[name]) for name in ("items.csv", "labels.csv"))
        items, labels = (pd.read_csv(each, dtype=str) for each in texts)
        return items.merge(labels.drop(columns="annotator"))
    rows, said = [], {True: "pass", False: "fail"}
    for name in sorted(files):
        judged = name.replace("human_as_a_judge", "agent_as_a_judge/gray_box")
        if not (found := _LABELS.search(name)) or judged not in files:
            continue
        (system, task), run = found.groups(), json.loads(files[name])
        shown = {"id": f"{system}/{task}", "question_id": task, "system": system}
        shown |= {"question": run["query"], "answer": f"workspace of {system} for task {task}"}
        verdicts = json.loads(files[judged])["requirements"]
        for item, verdict in zip(run["requirements"], verdicts, strict=True):
            unit = {"unit_id": str(item["requirement_id"]), "unit": item["criteria"]}
            values = {"aaaj": said[verdict["satisfied"]], "label": said[item["satisfied"]]}
            rows.append(shown | unit | values)
    return pd.DataFrame(rows)


def _read(files: Files) -> tuple[pd.DataFrame, list[Label]]:
    items = _items(files)
    values = json.dumps(items.reindex(columns=_CHECKED).to_numpy().tolist())
    if hashlib.sha256(values.encode()).hexdigest() != _VALUES_HASH:
        raise UserError(
            f"These are not DevAI's published judgments: {len(items):,} of 1,098 were found, or "
            f"they differ. Give --from the folder benchmark/judgment of {ARCHIVE}."
        )
    rows = items[["id", "label", "unit_id"]].to_numpy()
    labels = [Label(id_, "published", label, unit_id=unit_id) for id_, label, unit_id in rows]
    return items.drop(columns="label"), labels


PUBLISHED = _Judgments(
    credit="The labels are the work of Zhuge et al. and of their annotators (2024). They are "
    "taken, with the verdicts, from github.com/metauto-ai/agent-as-a-judge (MIT licence).",
    folder="",
    sha256={},
    read=_read,
    options=ImportOptions(task="pass-fail", verdicts=["aaaj"]),
    sample_size=40,
)
