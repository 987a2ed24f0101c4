"""The report as one HTML file with its charts drawn in: no script, and nothing to fetch."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.audit import Audit
from analysis.charts.headline import chart_of
from analysis.charts.style import svg
from analysis.prose.wording import COMMAND
from analysis.render.document import TITLE, Document
from analysis.render.grid import Grid, lay_out
from analysis.tables.registry import TABLES

_TEMPLATES = Environment(
    loader=PackageLoader("analysis.render"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["between_commands"] = COMMAND.split


def html(audit: Audit, tables: Sequence[str] | None) -> str:
    """The named tables; or the headline ones, with every table folded away below."""
    document = Document(audit, tables, long=True)
    appendix = [] if tables else [lay_out(audit.table(name)) for name in TABLES]
    drawn = ((grid, chart_of(audit, grid.name)) for grid in document.grids)
    charts = {grid.name: svg(chart, grid.stamp) for grid, chart in drawn if chart is not None}
    title = ": ".join(filter(None, (TITLE, audit.context.data.name)))
    page = _TEMPLATES.get_template("report.html")
    return page.render(title=title, document=document, charts=charts, appendix=appendix)


def grid_html(grid: Grid) -> str:
    """One table and its footnotes, for a page that has `grid_css`."""
    return _TEMPLATES.get_template("grid.html").render(grid=grid)


def grid_css() -> str:
    return _TEMPLATES.get_template("grid.css").render()
