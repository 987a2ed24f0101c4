"""A data set with human labels as its authors published it, and how its files are fetched."""

import csv
import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx
import pandas as pd

from pipeline.importing import ImportOptions
from study import Annotator, Label, UserError
from study.progress import progress

HOST = "https://raw.githubusercontent.com"

Files = Mapping[str, str]
"""Each published file's text, by its path in the published folder."""


@dataclass(frozen=True)
class Published:
    """`folder` is the repository, the commit and the path. `sha256` is by path in that folder."""

    credit: str
    folder: str
    sha256: Mapping[str, str]
    read: Callable[[Files], tuple[pd.DataFrame, list[Label]]]
    options: ImportOptions
    sample_size: int = 200
    tie_breakers: Sequence[str] = ()

    def annotator(self, name: str) -> Annotator:
        return Annotator(name, role="tie-breaker" if name in self.tie_breakers else "annotator")

    def fetch(self, source: Path | None) -> Files:
        files = {}
        with progress("Reading the published files", len(self.sha256)) as advance:
            for name, expected in self.sha256.items():
                url = f"{HOST}/{self.folder}/{name}"
                content = download(url) if source is None else self._copy(source, name)
                if hashlib.sha256(content).hexdigest() != expected:
                    raise UserError(
                        f"{name} is not the published file: its SHA-256 hash differs. "
                        f"Get it again, unchanged, from {url}."
                    )
                files[name] = content.decode()
                advance(1)
        return files

    def _copy(self, source: Path, name: str) -> bytes:
        """From its published place, or else from beside the others, as saved one by one."""
        file, beside = source / name, source / Path(name).name
        try:
            return (beside if beside.is_file() and not file.is_file() else file).read_bytes()
        except OSError as error:
            raise UserError(
                f"Cannot read {file}: {error.strerror}. --from needs the folder that holds the "
                f"published files: {', '.join(self.sha256)}."
            ) from None


def tsv_rows(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter="\t"))


def download(url: str) -> bytes:
    try:
        return httpx.get(url, timeout=30, follow_redirects=True).raise_for_status().content
    except httpx.HTTPError as error:
        raise UserError(
            f"Cannot download {url} ({str(error).partition(chr(10))[0]}). Check the connection, or "
            "pass --from DIR with a copy of that folder."
        ) from None
