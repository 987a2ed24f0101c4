"""The dashboard under Streamlit's AppTest."""

import sys
from unittest.mock import patch

from streamlit.testing.v1 import AppTest

from analysis.dashboard.launch import SCRIPT


class Dashboard:
    def __init__(self, *arguments, page=None):
        self.arguments = [str(SCRIPT), *map(str, arguments)]
        self.app = AppTest.from_file(str(SCRIPT), default_timeout=300)
        if page:
            self.app.query_params["page"] = page
        self.run()

    def run(self, _changed=None):
        """Rerun after a widget was set, as in `run(app.toggle[0].set_value(True))`."""
        with patch.object(sys, "argv", self.arguments):
            self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def open(self, page):
        return self.run(self.app.radio("page").set_value(page))

    @property
    def tables(self):
        return "\n".join(each.proto.body for each in self.app.main.get("html"))

    @property
    def text(self):
        kinds = ("markdown", "caption", "info", "warning", "error", "text", "title", "subheader")
        said = [each.value for kind in kinds for each in getattr(self.app.main, kind)]
        return "\n".join(said).replace("\\", "") + self.tables

    @property
    def listed(self):
        """The ids on the Answers page."""
        return set(self.app.dataframe[0].value["id"]) if self.app.dataframe else set()
