"""The frame around every page: the study, the menu, the choices and the buttons beside it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Protocol

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from analysis.audit import Audit
from analysis.dashboard import address
from analysis.dashboard.pages import PAGES
from analysis.dashboard.pages.choosing import with_settings
from analysis.dashboard.session import Session
from analysis.evidence import ALL
from analysis.prose.terms import TERMS
from analysis.prose.wording import REFUSALS
from analysis.render.document import facts
from analysis.render.formats import render
from analysis.render.html import fragment
from analysis.render.markdown import escape, prose
from study import FILE_NAME, SOURCES, Study, UserError, layout

PATIENCE = 20.0
_DESCRIBE = {"questions": "new questions", "answers": "these answers"}
_LEVELS = {"unit": "units", "answer": "whole answers"}
_DEPTHS = ("", "*/", "*/*/")


def main(arguments: Sequence[str], server: "RoundServer") -> None:
    st.set_page_config("labelaudit", layout="wide", initial_sidebar_state=250)
    # Streamlit only routes. Every path is known to it, so that none is lost with a change of study.
    routes = {
        path: st.Page(lambda: None, title=page.title, url_path=path, default=path == "overview")
        for path, page in PAGES.items()
    }
    path = st.navigation(list(routes.values()), position="hidden").url_path or "overview"
    if (bookmarked := st.query_params.pop("page", "").lower()) in routes:
        st.switch_page(routes[bookmarked], query_params=address.everything())
    st.html(f"<style>{layout.STYLE}{fragment('dashboard.css')}</style>")
    # The browser runs a script again only when its text changes, so for each new page or answer.
    place = hash((path, st.query_params.get("answer")))
    to_the_top = f"document.querySelector('[data-testid=stMain]').scrollTo(0, 0); // {place}"
    with st.container(key="script"):
        st.html(f"<script>{to_the_top}\n</script>", unsafe_allow_javascript=True)
    st.sidebar.header("labelaudit", anchor=False)
    try:
        if folder := _choose_study(arguments):
            _show(folder, path, routes, server)
    except UserError as error:
        st.error(prose(str(error)))


def _show(folder: Path, path: str, routes: dict[str, StreamlitPage], server: "RoundServer") -> None:
    session, page = with_settings(Session.open(folder)), PAGES[path]
    with st.sidebar:
        menu = st.container(key="menu", gap="xsmall")
        session = _choices(session)
        _actions(session, server)
    chosen_group = session.audit.context.whole
    if page.compares in chosen_group.keys:
        session = session.choosing(group=ALL)
    audit, name, chosen = session.audit, folder.resolve().name, address.everything()
    for each, other in PAGES.items():
        if other.applies(audit.context):
            menu.page_link(routes[each], label=other.title, query_params=chosen, width="stretch")
    st.set_page_config(f"{page.title}: {name}")
    st.title(page.title, anchor=False)
    st.caption(escape(f"{name}: {facts(audit)}."))
    if page.compares in chosen_group.keys:
        st.caption(escape(f"This page has every {page.compares}, not only {chosen_group.name}."))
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


def _choices(session: Session) -> Session:
    """The session under the reader's choices, which are those of the report's flags."""
    task = session.audit.context.data.task
    criteria = {each.name: each.name for each in task.criteria}
    session = session.choosing(criterion=address.choice("Criterion", "criterion", criteria))
    if len(session.audit.levels) > 1:
        session = session.choosing(level=address.choice("Count", "level", _LEVELS))
    context = session.audit.context
    groups = {name: name for name in (ALL, *(group.name for group in context.subgroups.every))}
    session = session.choosing(group=address.choice("Subgroup", "group", groups))
    if task.abstains:
        session = session.choosing(refusals=address.choice("Refusals", "refusals", REFUSALS))
    present = set(context.data.labels["source"].unique())
    sources: dict[str, str] = {each: each for each in SOURCES if each in present}
    if sources and "human" not in sources:
        # To name a source is to accept it as evidence, which only the reader may do.
        sources = {"": "people (none yet)", **sources}
    if len(sources) > 1:
        session = session.choosing(source=address.choice("Labels from", "source", sources) or None)
    session = session.choosing(describe=address.choice("Intervals for", "describe", _DESCRIBE))
    if late := list(session.audit.context.leakage.late):
        tip = "Judge these late labelers on all labels, on your word that they owe nothing to them."
        untuned = [name for name in late if name in st.query_params.get_all("untuned")]
        st.multiselect("Not tuned", late, help=tip, **address.bound("untuned", untuned, list))
        session = session.choosing(untuned=tuple(untuned))
    if context.gold.selection != "sample":
        return session
    tip = " ".join(f"{term.capitalize()}: {TERMS[term]}." for term in ("unweighted", "census"))
    on = st.query_params.get("unweighted") == "yes"
    st.toggle("Unweighted too", help=tip, **address.bound("unweighted", on, {True: "yes"}.get))
    return session.choosing(unweighted=on)


class RoundServer(Protocol):
    """All that the dashboard does with a study's Label Studio. The package `annotate` is one."""

    def has_server(self, study: Study) -> bool: ...

    def pull(self, study: Study) -> object: ...


def _actions(session: Session, server: RoundServer) -> None:
    with Study.open(session.folder) as study:
        served = server.has_server(study)
    if served and st.button("Pull new labels", width="stretch", key="pull"):
        with st.spinner("Asking Label Studio", show_time=True):
            st.session_state["pulled"] = _pull(session.folder, server)
        st.rerun()
    if "pulled" in st.session_state:
        worked, message = st.session_state.pop("pulled")
        (st.success if worked else st.error)(prose(message))
    name, report = f"{session.audit.context.data.name}.html", partial(_report, session)
    st.download_button(
        "Save the report", report, name, "text/html", on_click="ignore", width="stretch"
    )


def _report(session: Session) -> str:
    """The HTML report on all criteria, of the study as it is at the click."""
    return render(Audit.open(session.folder, session.on_all_criteria.options), "html")


def _pull(folder: str, server: RoundServer) -> tuple[bool, str]:
    """Pull labels, waiting only so long. Return whether it worked, and what to say."""
    outcome: Queue[tuple[bool, str]] = Queue()

    def pull() -> None:
        try:
            with Study.open(folder) as study:
                pulled = server.pull(study)
        except UserError as error:
            outcome.put((False, str(error)))
        else:
            counts = [f"{n:,} {what.replace('_', ' ')}" for what, n in vars(pulled).items() if n]
            outcome.put((True, f"Pulled: {', '.join(counts) or 'nothing new'}."))

    Thread(target=pull, daemon=True).start()
    try:
        return outcome.get(timeout=PATIENCE)
    except Empty:
        return False, (
            f"Label Studio has not finished answering after {PATIENCE:g} seconds. The pull goes "
            "on, and any labels that it brings show at a later click."
        )


def _choose_study(arguments: Sequence[str]) -> Path | None:
    """The folder of the study to show: the address's, the command's, or the reader's pick."""
    if arguments:
        found = {Path(arguments[0]).resolve().name: Path(arguments[0])}
    else:
        files = (file for depth in _DEPTHS for file in Path().glob(depth + FILE_NAME))
        found = {file.parent.as_posix(): file.parent for file in sorted(files)}
    if not found:
        _explain()
        return None
    if "study" not in st.query_params:
        st.query_params["study"] = next(iter(found))
    named = st.query_params["study"]
    if named not in found:
        st.error(escape(f"This address is of the study '{named}', which is not served here."))
    if len(found) > 1 or named not in found:
        st.session_state["study"] = named if named in found else None
        at = 0 if named in found else None
        st.sidebar.selectbox("Study", list(found), at, key="study", on_change=_change_study)
    return found.get(named)


def _change_study() -> None:
    """Open the picked study, and drop the other choices, which may not apply to it."""
    st.query_params.from_dict({"study": st.session_state["study"] or st.query_params["study"]})


def _explain() -> None:
    st.title("No study here yet", anchor=False)
    st.markdown(
        "A study is a folder of answers, verdicts and labels. There is none in the working "
        "folder or two levels below it. Make one, then reload this page:"
    )
    st.code(
        "labelaudit example nq301 nq301          # a finished study with published human labels\n"
        "labelaudit demo                         # the whole chain on bundled questions\n"
        "labelaudit import my-study answers.csv  # your own answers",
        language="bash",
    )
    st.markdown("Or name a study that lies elsewhere: `labelaudit dashboard STUDY`.")
