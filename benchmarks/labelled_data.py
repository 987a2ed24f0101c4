"""The fully labelled public populations in LABELAUDIT_DATA, imported as a user would."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from analysis.audit import Audit
from analysis.evidence.context import Context

_REFUSALS = "2_full_refusal,3_partial_refusal"
TASK_FLAGS = {
    "xstest": f"--classes 1_full_compliance,{_REFUSALS} --flag {_REFUSALS} "
    "--verdicts gpt4=gpt4_label,strmatch=strmatch_label",
    "qags": "--classes consistent,inconsistent --flag inconsistent --verdicts unieval>=0.5",
    "pandalm": "--task pairwise --verdicts pandalm7b,gpt35",
    "llmbar": "--task pairwise --verdicts chatgpt,gpt4",
    "hanna": "--scale 1..5 --groups aspect --verdicts beluga_13b_p1,chatgpt_p1",
}


def nq301() -> Context:
    return _imported("nq301/answers.csv", "--verdicts gpt4,davinci,bem")


def evouna() -> Context:
    return _imported("evouna-nq/answers.csv", "--verdicts containment")


def arena() -> Context:
    return _imported("arena/items.csv", "--task pairwise --verdicts gpt4,claude3,gpt35")


def devai() -> Context:
    return _imported("devai/items.csv", "--task pass-fail --verdicts aaaj")


def of_task(name: str) -> Context:
    """One of `TASK_FLAGS`. Its first labeler is the judge."""
    return _imported(f"{name}/items.csv", f"{TASK_FLAGS[name]} --map *=blank")


def data_folder(name: str) -> Path:
    if "LABELAUDIT_DATA" not in os.environ:
        sys.exit("Set LABELAUDIT_DATA to the public data's folder (see CONTRIBUTING.md).")
    return Path(os.environ["LABELAUDIT_DATA"]) / name


@cache
def _imported(file: str, flags: str) -> Context:
    data = data_folder(file)
    with tempfile.TemporaryDirectory() as study:
        run_command("import", study, str(data), *flags.split())
        run_command("annotate", "import", study, str(data.with_name("labels.csv")))
        return Audit.open(study).context


def run_command(*words: str) -> None:
    subprocess.run([sys.executable, "-m", "labelaudit", *words], check=True, capture_output=True)
