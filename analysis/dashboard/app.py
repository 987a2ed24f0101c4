"""The frame around every page."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from analysis.dashboard import address, sidebar
from analysis.dashboard.pages import PAGES
from analysis.dashboard.session import Session
from analysis.dashboard.studies import choose_study
from analysis.render.document import facts
from analysis.render.html import fragment
from analysis.render.markdown import escape, prose
from study import UserError


def main(arguments: Sequence[str], server: sidebar.RoundServer) -> None:
    st.set_page_config("labelaudit", layout="wide", initial_sidebar_state=250)
    # Streamlit only routes. Every path is known to it, so that none is lost with a change of study.
    routes = {
        path: st.Page(lambda: None, title=page.title, url_path=path, default=path == "overview")
        for path, page in PAGES.items()
    }
    path = st.navigation(list(routes.values()), position="hidden").url_path or "overview"
    if (bookmarked := st.query_params.pop("page", "").lower()) in routes:
        st.switch_page(routes[bookmarked], query_params=address.everything())
    st.html(f"<style>{fragment('dashboard.css')}</style>")
    # The browser runs a script again only when its text changes, so once for each new page.
    to_the_top = f"document.querySelector('[data-testid=stMain]').scrollTo(0, 0); // {path}"
    with st.container(key="script"):
        st.html(f"<script>{to_the_top}\n</script>", unsafe_allow_javascript=True)
    st.sidebar.header("labelaudit", anchor=False)
    try:
        if folder := choose_study(arguments):
            _show(folder, path, routes, server)
    except UserError as error:
        st.error(prose(str(error)))


def _show(
    folder: Path, path: str, routes: dict[str, StreamlitPage], server: sidebar.RoundServer
) -> None:
    session, page = Session.open(folder), PAGES[path]
    with st.sidebar:
        menu = st.container(key="menu", gap="xsmall")
        session = sidebar.choices(session)
        sidebar.actions(session, server)
    audit, name = session.audit, folder.resolve().name
    for each, other in PAGES.items():
        if other.applies(audit.context):
            chosen = address.everything()
            menu.page_link(routes[each], label=other.title, query_params=chosen, width="stretch")
    st.set_page_config(f"{page.title}: {name}")
    st.title(page.title, anchor=False)
    st.caption(escape(f"{name}: {facts(audit)}."))
    if stamped := audit.stamp:
        st.warning(f"**These figures rest on {stamped}.**")
    if not audit.summary["answers"]:
        ways = (
            "This study has no answers yet. Add your own with `labelaudit import STUDY FILE`, or "
            "generate some with `labelaudit run STUDY --questions FILE --model MODEL`."
        )
        st.info(prose(audit.with_path(ways)))
    elif page.applies(audit.context):
        page.show(session)
    else:
        st.info("This study has nothing for this page.")
