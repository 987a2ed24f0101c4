"""Fixtures that tests of every package share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from labelaudit.cli import app
from study import Study
from tests.support.graded import Graded
from tests.support.heavy import is_heavy

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(is_heavy, items):
        item.add_marker("heavy")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("LABELAUDIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set LABELAUDIT_DATA to the public data's folder (see CONTRIBUTING.md)")
    return Path(folder).resolve()


@pytest.fixture
def study(tmp_path):
    with Study.open(tmp_path / "study", create=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def cli():
    """`cli("status", path)` runs a command in this process and checks its exit status."""

    def run(*words, status=0):
        result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def graded(cli, tmp_path):
    return Graded(cli, tmp_path)
