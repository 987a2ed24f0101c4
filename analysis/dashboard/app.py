"""The frame around every page."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from analysis.dashboard import sidebar
from analysis.dashboard.blocks import prose
from analysis.dashboard.finding import choose_study
from analysis.dashboard.pages import PAGES
from analysis.dashboard.session import Session
from analysis.render.document import facts, stamp
from analysis.render.html import grid_css
from analysis.render.markdown import escape
from study import UserError

_CSS = """
[data-testid="stMainBlockContainer"] { max-width: 76rem; padding: 2.5rem 3rem 4rem; }
[data-testid="stHeader"] { background: none; }
[data-testid="stMain"] h1 { font-size: 2rem; padding: 0; }
[data-testid="stMain"] h3 { font-size: 1.25rem; padding: 1.2rem 0 0.2rem; }
[data-testid="stCaptionContainer"] { opacity: 1; color: #616e7c; }
.st-key-details [data-testid="stCaptionContainer"] { margin-bottom: -1.9rem; }
.st-key-page label { padding: 0.2rem 0; }
.st-key-page label p { font-size: 1rem; }
"""


def main(arguments: Sequence[str]) -> None:
    st.set_page_config("labelaudit", layout="wide", initial_sidebar_state=260)
    st.html(f"<style>{_CSS}{grid_css()}</style>")
    st.sidebar.header("labelaudit", anchor=False)
    try:
        if folder := choose_study(arguments):
            _show(folder)
    except UserError as error:
        st.error(prose(str(error)))


def _show(folder: Path) -> None:
    session = Session.open(folder)
    with st.sidebar:
        page = _navigation()
        session = sidebar.choices(session)
        sidebar.actions(session)
    audit = session.audit
    st.title(page, anchor=False)
    st.caption(escape(f"{folder.resolve().name}: {facts(audit)}."))
    if stamped := stamp(audit):
        st.warning(f"**These figures rest on {stamped}.**")
    if not audit.summary["answers"]:
        st.info(
            "This study has no answers yet. Add your own with `labelaudit import STUDY FILE`, or "
            "generate some with `labelaudit run STUDY --questions FILE --model MODEL`."
        )
        return
    PAGES[page](session)


def _navigation() -> str:
    """The page is kept in the address, so that it can be bookmarked."""
    if "page" not in st.session_state and st.query_params.get("page") in PAGES:
        st.session_state["page"] = st.query_params["page"]
    page = str(st.radio("Page", list(PAGES), key="page", label_visibility="collapsed"))
    st.query_params["page"] = page
    return page
