"""The fully labelled public populations in LABELAUDIT_DATA, imported as a user would."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from analysis.audit import Audit
from analysis.context import Context


def nq301() -> Context:
    return _imported("nq301", "gpt4,davinci,bem")


def evouna() -> Context:
    return _imported("evouna-nq", "containment")


def data_folder(name: str) -> Path:
    if "LABELAUDIT_DATA" not in os.environ:
        sys.exit("Set LABELAUDIT_DATA to the public data's folder (see CONTRIBUTING.md).")
    return Path(os.environ["LABELAUDIT_DATA"]) / name


def _imported(name: str, verdicts: str) -> Context:
    data = data_folder(name)
    with tempfile.TemporaryDirectory() as study:
        for words in (
            ["import", study, str(data / "answers.csv"), "--verdicts", verdicts],
            ["annotate", "import", study, str(data / "labels.csv")],
        ):
            subprocess.run(
                [sys.executable, "-m", "labelaudit", *words], check=True, capture_output=True
            )
        return Audit.open(study).context
