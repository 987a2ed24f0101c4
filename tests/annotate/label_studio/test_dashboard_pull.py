"""The dashboard's button, against the real server."""

import annotate
from tests.support.dashboard import Dashboard
from tests.support.label_studio import Visitor, fill, labels_of


def test_the_button_pulls_new_labels_and_the_page_shows_them(served):
    first, *_ = fill(served)
    (login,) = annotate.up(served, ["reader"])
    visitor = Visitor.of(login)
    visitor.label(visitor.tasks()[0], "incorrect")
    dashboard = Dashboard(served.folder)
    assert "No labels yet" in dashboard.text
    dashboard.run(dashboard.app.button("pull").click())
    assert labels_of(served) == {("reader", first): "incorrect"}
    assert "1 new" in dashboard.app.sidebar.success[0].value
    assert "1 of 8 answers" in dashboard.text
