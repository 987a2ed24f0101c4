"""The report as one HTML file with its charts drawn in: no script, and nothing to fetch."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from analysis.audit import Audit
from analysis.charts.registry import CHARTS
from analysis.charts.source import ChartSource
from analysis.charts.style import drawn
from analysis.prose.wording import INTERVAL
from analysis.registry import TABLES
from analysis.render.document import TITLE, Document
from analysis.render.grid import lay_out

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["pieces"] = re.compile(rf"(`[^`\n]+`|{INTERVAL.pattern})").split


def html(audit: Audit, tables: Sequence[str] | None) -> str:
    """The named tables; or the headline ones, with every table folded away below."""
    document = Document(audit, tables, long=True)
    appendix = [] if tables else [lay_out(audit.table(name)) for name in TABLES]
    if audit.context.gold.alone:  # One person need not read what a team would add.
        appendix = [grid for grid in appendix if grid.lines]
    shown = audit if tables else audit.finished
    charts = {grid.name: list(_charts(shown, grid.name)) for grid in document.grids}
    title = ": ".join(filter(None, (TITLE, audit.context.data.name)))
    page = _TEMPLATES.get_template("report.html")
    return page.render(title=title, document=document, charts=charts, appendix=appendix)


def _charts(audit: Audit, name: str) -> Iterator[tuple[str | None, str]]:
    """The chart that goes with a table, for each criterion, which is named if there are several."""
    for part in audit.parts if name in CHARTS else ():
        picture = CHARTS[name](ChartSource(part))
        if picture.chart is not None and len(picture.table.rows) > 1:
            criterion = part.summary["criterion"] if len(audit.parts) > 1 else None
            yield criterion, drawn(picture.chart, "svg", picture.table.stamp).decode()


def fragment(template: str, **values: Any) -> str:
    """A piece of a page, or its style, with every value escaped."""
    return _TEMPLATES.get_template(template).render(**values)
