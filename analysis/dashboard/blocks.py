"""The blocks that pages are made of. Streamlit reads most text as Markdown, so it is escaped."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import streamlit as st

from analysis.charts.style import Chart, specification
from analysis.dashboard.session import Session
from analysis.prose import wording
from analysis.render.grid import Grid, lay_out
from analysis.render.html import grid_html
from analysis.render.markdown import escape
from analysis.tables.registry import TABLES
from analysis.tables.rows import Row, joined

_COMMAND = re.compile(r"`([^`\n]+)`")
_MOST_LINES = 600


def prose(text: str) -> str:
    """Text as Markdown in which only `commands` are markup."""
    parts = _COMMAND.split(text)
    return " ".join(f"`{part}`" if at % 2 else escape(part) for at, part in enumerate(parts))


def sentences(items: Iterable[str]) -> None:
    """A list of findings, with their intervals in grey so that the claims stand out."""
    lines = []
    for item in items:
        bounds = [f":gray[{escape(each)}]" for each in wording.INTERVAL.findall(item)]
        words = map(escape, wording.INTERVAL.split(item))
        line = " ".join(chain(*zip(words, [*bounds, ""], strict=True)))
        lines.append("- " + re.sub(r"(?<=\]) (?=[.,])", "", line))
    st.markdown("\n".join(lines))


def section(title: str, caption: str | None = None) -> None:
    st.subheader(escape(title), anchor=False)
    if caption:
        st.caption(prose(caption))


def available(session: Session, name: str) -> bool:
    """Whether a table has rows. If not, the page says what is missing."""
    table = session.audit.table(name)
    if not table.rows:
        st.info(prose(f"Not available: {table.why_empty}"))
    return bool(table.rows)


def grid(laid_out: Grid) -> None:
    st.html(grid_html(replace(laid_out, lines=laid_out.lines[:_MOST_LINES])))
    if len(laid_out.lines) > _MOST_LINES:
        st.caption(f"Cut short. `labelaudit report STUDY --tables {laid_out.name}` prints it all.")


def table(session: Session, name: str, rows: list[Row] | None = None) -> None:
    """A table in full, or these rows of it."""
    found = session.audit.table(name)
    grid(lay_out(found if rows is None else replace(found, rows=rows)))


def brief(session: Session, name: str) -> None:
    grid(lay_out(session.audit.brief(name)))


def chart(session: Session, name: str, drawn: Chart | None, width: int | None = None) -> None:
    """A chart of the table `name`, stamped as that table is."""
    found = session.audit.table(name)
    if drawn is None:
        reasons = (joined(row["notes"]) for row in found.rows if row["estimate"] is None)
        st.caption(prose(f"Nothing to draw: {next(reasons, 'no figure applies')}"))
    else:
        # With `fit-x`, a chart's height is that of its plot, whatever its legend takes.
        fitted = {"autosize": {"type": "fit-x", "contains": "padding"}}
        spec = specification(drawn, found.stamp) | fitted
        st.vega_lite_chart(spec=spec, theme=None, width=width or "stretch")


def choose(label: str, choices: Iterable[str], first: str | None = None, key: str = "") -> str:
    """A choice among users' names, asked only if there is more than one."""
    names = list(dict.fromkeys(choices))
    if len(names) == 1:
        return names[0]
    at = names.index(first) if first in names else 0
    return str(st.selectbox(label, names, at, key=f"{label} {key} {names}", width=280))


def narrow(rows: list[Row], key: str, label: str, first: str | None = None) -> list[Row]:
    """The rows that have the reader's choice among the values of `key`."""
    if not rows:
        return []
    chosen = choose(label, (row[key] for row in rows), first, key=rows[0]["metric"])
    return [row for row in rows if row[key] == chosen]


def choose_metric(metrics: Sequence[str], first: str, key: str) -> str:
    at = metrics.index(first)
    bare: dict[str, Any] = {"horizontal": True, "label_visibility": "collapsed"}
    return str(st.radio("Metric", metrics, at, wording.title, key=key, **bare))


def more(session: Session, names: Iterable[str]) -> None:
    """Further tables, each computed only when it is picked."""
    section("More tables")
    name = st.selectbox(
        "More tables",
        list(names),
        index=None,
        format_func=lambda name: TABLES[name].titled(session.audit.context.data.task),
        placeholder="Choose a table",
        label_visibility="collapsed",
        width=460,
    )
    if name and available(session, name):
        table(session, name)
