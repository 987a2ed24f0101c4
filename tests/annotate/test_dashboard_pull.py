"""The dashboard's button against the real Label Studio, and against one that fails or hangs."""

import socket
import sqlite3
from contextlib import closing

import pytest

import annotate
from analysis.dashboard import app as frame
from annotate.server.settings import Address, Credentials, save_address
from study import Study
from study.store import FILE_NAME
from tests.support.dashboard import Dashboard
from tests.support.label_studio import Visitor, fill, labels_of


def test_the_button_pulls_a_waiting_label_into_the_page(served):
    first, *_ = fill(served)
    ada = Visitor.of(annotate.up(served, ["ada"])[0]).unsealed(served)
    ada.label(ada.tasks()[0], "incorrect")
    dashboard = Dashboard(served.folder)
    assert "No labels yet" in dashboard.text
    assert "labelled by" not in dashboard.text
    dashboard.run(dashboard.app.button("pull").click())
    assert "Pulled: 1 new" in dashboard.app.sidebar.success[0].value
    assert "1 labelled by 1 human annotator" in dashboard.text
    assert "1 of 8 answers" in dashboard.text
    assert labels_of(served) == {("ada", first): "incorrect"}


@pytest.mark.parametrize(
    ("hangs", "said"), [(True, "not finished answering"), (False, "Check that it is running")]
)
def test_a_faulty_server_gets_a_message_and_the_page_stays(
    served, tmp_path, monkeypatch, hangs, said
):
    fill(served)
    annotate.up(served, ["ada"])
    with closing(sqlite3.connect(served.folder / FILE_NAME)) as database:
        database.execute("VACUUM INTO ?", [str(tmp_path / FILE_NAME)])
    Credentials(tmp_path).put("token", "any")
    with socket.socket() as silent, Study.open(tmp_path) as study:
        silent.bind(("127.0.0.1", 0))
        if hangs:
            silent.listen()
            monkeypatch.setattr(frame, "PATIENCE", 0.5)
        save_address(study, Address(own_url=f"http://127.0.0.1:{silent.getsockname()[1]}"))
        dashboard = Dashboard(tmp_path)
        dashboard.run(dashboard.app.button("pull").click())
    assert said in dashboard.app.sidebar.error[0].value
    assert "12 answers, 8 sampled" in dashboard.text
