"""The report as one HTML file with its charts drawn in: no script, and nothing to fetch."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from analysis.audit import Audit
from analysis.charts.registry import CHARTS
from analysis.charts.source import ChartSource
from analysis.charts.style import drawn
from analysis.prose.lead import lead
from analysis.prose.wording import INTERVAL
from analysis.registry import TABLES
from analysis.render.document import TITLE, Document, facts, ranking, warnings_beside_stamp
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
    return fragment("report.html", title=title, document=document, charts=charts, appendix=appendix)


def notebook(audit: Audit) -> str:
    """The conclusion, the main table and its chart, as the output of a notebook's cell."""
    shown, names = audit.finished, audit.headlines()
    main = [name for name in names if name.startswith("validity")] or names[:1]
    charts = [each for name in main for each in _charts(shown, name)]
    return fragment(
        "notebook.html",
        facts=facts(audit),
        stamp=audit.stamp,
        sentences=[*lead(audit), *(f"Warning: {x}" for x in warnings_beside_stamp(audit))],
        grids=[*ranking(audit), *(lay_out(shown.brief(name)) for name in main)],
        # As an image, since a notebook that is not trusted loses any SVG in its page.
        charts=[(name, b64encode(chart.encode()).decode()) for name, chart in charts],
    )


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
