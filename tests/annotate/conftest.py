"""One real Label Studio for the whole session, and a new study on it for each test."""

import pytest

import annotate
from annotate import watching
from annotate.server.settings import load_address, save_address
from study import Study
from study.store import FILE_NAME


@pytest.fixture(scope="session", autouse=True)
def start_watching():
    """A test of one push or pull must be the only one to make it, so the live pull is held back."""
    start = watching.start
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watching, "start", lambda *_: None)
        yield start


@pytest.fixture(scope="session")
def server(tmp_path_factory, start_watching):
    """The server's folder, its address, and the login of its first account."""
    folder = tmp_path_factory.mktemp("served") / "study"
    with Study.open(folder, create=True) as study:
        (owner,) = annotate.up(study, ["owner"])
        address = load_address(study)
    yield folder, address, owner
    with Study.open(folder) as study:
        annotate.down(study, pull=False)


@pytest.fixture
def served(server):
    """An empty study whose server is running. Starting one takes longer than most tests."""
    folder, address, _ = server
    for file in folder.glob(f"{FILE_NAME}*"):
        file.unlink()
    with Study.open(folder, create=True) as study:
        save_address(study, address)
        annotate.up(study, [])
        yield study
