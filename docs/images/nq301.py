"""Take nq301.png, dashboard.png and mistakes.png anew: `python -m docs.images.nq301`."""

import os
import tempfile
from pathlib import Path
from subprocess import PIPE, run
from sys import executable

import vl_convert

from tests.support.browser import browser_page
from tests.support.dashboard import go_to, served, settled

HERE = Path(__file__).parent


def main() -> None:
    published = Path(os.environ["LABELAUDIT_DATA"]).resolve() / "nq301" / "original"
    with tempfile.TemporaryDirectory() as scratch:

        def labelaudit(*words: str) -> str:
            command = [executable, "-m", "labelaudit", *words]
            return run(command, cwd=scratch, check=True, stdout=PIPE, text=True).stdout

        labelaudit("example", "nq301", "nq301", "--from", str(published))
        chart = labelaudit("report", "nq301", "--format", "svg", "--unweighted")
        (HERE / "nq301.png").write_bytes(vl_convert.svg_to_png(chart, scale=1.5))
        with served(scratch, "nq301") as (url, _), browser_page(1280, 720) as page:
            page.goto(url)
            settled(page, "Overview")
            page.locator("svg.marks").wait_for()
            page.screenshot(path=HERE / "dashboard.png", animations="disabled")
            go_to(page, "Mistakes")
            page.screenshot(path=HERE / "mistakes.png", animations="disabled")


if __name__ == "__main__":
    main()
