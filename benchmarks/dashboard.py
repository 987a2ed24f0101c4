"""Each page of the dashboard on a large study, against the default report.

    python -m benchmarks.dashboard [--answers 100000]

Times are the server's processor seconds until Chromium has the whole page. Each first visit is to a
new server, so it includes loading the libraries and reading the study. The study is synthetic.
The last word is the largest ratio of a first visit.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from analysis.audit import Audit
from analysis.dashboard.pages import PAGES
from analysis.render.terminal import columns
from benchmarks.commands import build, seconds
from tests.support.browser import browser_page
from tests.support.dashboard import served, settled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as scratch, browser_page(timeout=600) as tab:
        study, rows = build(Path(scratch, "study"), answers=parser.parse_args().answers), []
        report = min(seconds(("-m", "labelaudit", "report", study)) for _ in range(3))
        context = Audit.open(study).context
        for path, page in ((k, each) for k, each in PAGES.items() if each.applies(context)):
            with served(scratch, study) as (url, server):
                visits = []
                for _ in range(2):
                    before = sum(server.cpu_times()[:2])
                    tab.goto(f"{url}/{path.removeprefix('overview')}")
                    settled(tab, page.title)
                    visits.append(sum(server.cpu_times()[:2]) - before)
            rows.append((page.title, *visits, visits[0] / report))
    table = pd.DataFrame(rows, columns=["page", "first", "second", "ratio"])
    print(columns(table, first="{:.1f}", second="{:.1f}", ratio="{:.2f}"))
    print(f"The report took {report:.1f} s. Largest ratio: {table['ratio'].max():.2f}")


if __name__ == "__main__":
    main()
