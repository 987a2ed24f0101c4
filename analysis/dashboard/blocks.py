"""The blocks that pages are made of. Streamlit reads most text as Markdown, so it is escaped."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.charts.registry import CHARTS
from analysis.charts.source import ChartSource
from analysis.charts.style import specification
from analysis.dashboard.session import Session
from analysis.prose import wording
from analysis.registry import TABLES
from analysis.render.document import key
from analysis.render.grid import Grid, lay_out
from analysis.render.html import fragment
from analysis.render.latex import latex_table
from analysis.render.markdown import escape, prose
from analysis.render.pictures import saved, why_blank
from analysis.render.records import as_csv
from analysis.tables import VERSIONS, Table

_MOST_LINES = 600
_MOST_IN_A_ROW = 7
_Downloads = dict[str, Callable[[], str | bytes]]
row = partial(st.container, horizontal=True, vertical_alignment="center")
estimating = partial(st.spinner, "Estimating", show_time=True)
_EXTENSIONS = {"SVG": "svg", "PDF": "pdf", "LaTeX": "tex", "CSV": "csv"}


def sentences(items: Iterable[str], style: str = "findings") -> None:
    """A list of sentences, with their intervals in grey so that the claims stand out."""
    if items := list(items):
        st.html(fragment("sentences.html", items=items, style=style))


def section(title: str, caption: str = "") -> None:
    st.subheader(escape(title), anchor=False)
    if caption:
        st.caption(prose(caption))


def charted(session: Session, name: str, title: str, caption: str = "", **how: bool) -> None:
    """A section with a chart. It is left out if the table of that name has no rows."""
    if name not in TABLES or has(session, name):
        section(title, caption)
        chart(session, name, **how)


def has(session: Session, name: str) -> bool:
    with estimating():
        return bool(session.audit.table(name, subgroups=False).rows)


def available(session: Session, name: str) -> bool:
    """Whether a table has rows. If not, the page says what is missing."""
    if not (found := has(session, name)):
        st.info(prose(f"Not available: {session.audit.table(name, subgroups=False).why_empty}"))
    return found


def grid(laid_out: Grid) -> None:
    st.html(fragment("grid.html", grid=replace(laid_out, lines=laid_out.lines[:_MOST_LINES])))
    if len(laid_out.lines) > _MOST_LINES:
        st.caption("Cut short. The files hold it all.")


def table(shown: Table, place: str = "") -> None:
    """A table with its files. `place` tells it from another of its name on the page."""
    laid_out = lay_out(shown)
    grid(laid_out)
    if laid_out.lines:
        latex, csv = partial(latex_table, laid_out), partial(as_csv, [shown])
        _save("Save the table as", shown.name, {"LaTeX": latex, "CSV": csv}, place)


def chart(
    session: Session, name: str, *, figures_open: bool = False, finished: bool = False
) -> None:
    """A chart with its choices, its files, the key to its terms, and its figures.

    `finished` leaves out a wave that awaits its labels.
    """
    audit = session.audit.finished if finished else session.audit
    choices = st.container(horizontal=True, vertical_alignment="bottom")
    with estimating():
        picture = CHARTS[name](ChartSource(audit, partial(_choose, choices, name)))
    if picture.chart is None:
        st.info(prose(f"Nothing to draw: {why_blank(picture)}"))
        return
    # With `fit-x`, a chart's height is that of its plot, whatever its legend takes.
    fitted = {"autosize": {"type": "fit-x", "contains": "padding"}}
    st.vega_lite_chart(spec=specification(picture.chart, picture.table.stamp) | fitted, theme=None)
    beside = [each for each in picture.table.columns if each in VERSIONS]
    if terms := key([lay_out(replace(picture.table, columns=beside))]):
        st.caption(escape(" ".join(terms)))
    files: _Downloads = {x: partial(saved, picture, x.lower()) for x in ("SVG", "PDF")}
    _save("Save the chart as", name, files)
    with st.expander("The figures", figures_open, key=f"figures of {name}", type="compact"):
        table(picture.table, name)


def _save(lead: str, name: str, files: _Downloads, place: str = "") -> None:
    with row(key=f"save {lead}{name}{place}"):
        st.caption(lead, width="content")
        for form, make in files.items():
            file, own = f"{name}.{_EXTENSIONS[form]}", f"{form} of {name} {place}"
            st.download_button(form, make, file, key=own, on_click="ignore", type="tertiary")


def _choose(box: DeltaGenerator, place: str, what: str, options: Sequence[str], usual: str) -> str:
    """A choice that lasts for the visit. Metrics stand in a row, and users' names in a list."""
    label, at, own = wording.sentence(what), options.index(usual), f"{what} of {place}"
    if what == "metric" and len(options) <= _MOST_IN_A_ROW:
        titled = {each: escape(wording.title(each)) for each in options}
        return box.radio(
            label, options, at, titled.get, key=own, horizontal=True, persist_state="session"
        )
    return box.selectbox(label, options, at, key=own, width=300, persist_state="session")


def more(session: Session, names: Iterable[str]) -> None:
    """Further tables in full, each computed only when it is picked."""
    context = session.audit.context
    if not (names := [name for name in names if TABLES[name].applies(context)]):
        return
    section("More tables")
    name = st.selectbox(
        "More tables",
        names,
        index=None,
        format_func=lambda name: TABLES[name].title,
        key="more",
        placeholder="Choose a table",
        label_visibility="collapsed",
        width=460,
    )
    if name and available(session, name):
        with estimating():
            table(session.audit.shown(name, subgroups=True), "more")
