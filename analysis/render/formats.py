"""A study's tables as text, Markdown, LaTeX, CSV, JSON or HTML."""

from collections.abc import Sequence

from analysis.audit import Audit
from analysis.prose import methods as prose
from analysis.registry import TABLES
from analysis.render.document import Document
from analysis.render.latex import latex
from analysis.render.markdown import markdown
from analysis.render.records import as_csv, as_json
from analysis.render.screen import screen
from analysis.render.text import joined_blocks, text, wrap
from study import UserError

FORMATS = ("text", "markdown", "latex", "csv", "json", "html")


def render(
    audit: Audit,
    format: str = "text",
    tables: str | Sequence[str] | None = None,
    *,
    methods: bool = False,
) -> str:
    """The report. `tables` holds names, `default` or `all`, as a list or separated by commas.

    Without it, text, Markdown and LaTeX hold the headline tables, and the others every table.
    `methods` adds the methods paragraph to the text format; the others but CSV always have it.
    """
    if format not in FORMATS:
        raise UserError(f"--format takes one of {', '.join(FORMATS)}, not '{format}'.")
    names = None if tables is None else _names(audit, tables)
    if format == "csv":
        return as_csv(map(audit.table, names or TABLES))
    if format == "json":
        return as_json(audit, names or list(TABLES))
    if format == "html":
        # Altair takes a second to import, and only this format draws.
        from analysis.render.html import html

        return html(audit, names)
    if format == "text":
        lines = screen(audit) if names is None else text(Document(audit, names))
        paragraph = ["Methods", *wrap(prose.methods(audit))] if methods else []
        return "\n".join(joined_blocks(lines, paragraph)) + "\n"
    return (markdown if format == "markdown" else latex)(Document(audit, names))


def _names(audit: Audit, tables: str | Sequence[str]) -> list[str]:
    asked = [name.strip() for name in (tables.split(",") if isinstance(tables, str) else tables)]
    sets = {"all": list(TABLES), "default": audit.headlines()}
    for name in asked or [""]:
        if name not in TABLES and name not in sets:
            raise UserError(
                f"There is no table '{name}'. --tables takes all, default, or any of: "
                f"{', '.join(TABLES)}."
            )
    return list(dict.fromkeys(each for name in asked for each in sets.get(name, [name])))
