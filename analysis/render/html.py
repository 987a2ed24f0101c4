"""The report as one HTML file with its charts drawn in: no script, and nothing to fetch."""

from collections.abc import Sequence
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.audit import Audit
from analysis.charts import svg
from analysis.charts.headline import chart_of
from analysis.render.document import TITLE, Document
from analysis.render.grid import Grid
from analysis.render.headline import brief_grid, full_grid
from analysis.tables.registry import TABLES

_TEMPLATES = Environment(
    loader=PackageLoader("analysis.render"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def html(audit: Audit, tables: Sequence[str] | None) -> str:
    """The named tables; or the headline ones, with every table folded away below."""
    document, appendix = Document.of(audit, tables), []
    if tables is None:
        appendix = [full_grid(audit.table(name)) for name in TABLES]
        grids = list(document.grids)
        if audit.table("comparison").rows:
            after = [grid.name for grid in grids].index("validity") + 1
            grids.insert(after, brief_grid(audit, "comparison"))
        document = replace(document, grids=grids)
    charts = {
        grid.name: svg(chart, grid.stamp)
        for grid in document.grids
        if (chart := chart_of(audit, grid.name)) is not None
    }
    page = _TEMPLATES.get_template("report.html")
    return page.render(title=TITLE, document=document, charts=charts, appendix=appendix)


def grid_html(grid: Grid) -> str:
    """One table and its footnotes, for a page that has `grid_css`."""
    return _TEMPLATES.get_template("grid.html").render(grid=grid)


def grid_css() -> str:
    return _TEMPLATES.get_template("grid.css").render()
