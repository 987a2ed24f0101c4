"""The studies that the report's and the dashboard's tests share. No test may change them."""

import pytest

from tests.support.stages import MARKUP, Stages


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    return Stages(tmp_path_factory.mktemp("stages"))


@pytest.fixture(scope="session")
def marked_up(tmp_path_factory):
    """A study with simulated labels, one of whose systems has markup for a name."""
    return Stages(tmp_path_factory.mktemp("markup"), systems=(MARKUP, "plain"))["simulated"]


@pytest.fixture(scope="session")
def nq301_example(tmp_path_factory, data_dir, cli):
    folder = tmp_path_factory.mktemp("example") / "nq301"
    cli("example", "nq301", folder, "--from", data_dir / "nq301" / "original")
    return folder
