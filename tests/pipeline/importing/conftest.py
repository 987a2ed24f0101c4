import json

import pytest


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "imported"


@pytest.fixture
def load(cli, tmp_path, folder):
    """Imports a text, or records as JSONL."""

    def run(content, *flags, status=0, into=folder):
        if not isinstance(content, str):
            content = "\n".join(map(json.dumps, content))
        (file := tmp_path / "file.txt").write_text(content, encoding="utf-8")
        return cli("import", into, file, *flags, status=status)

    return run
