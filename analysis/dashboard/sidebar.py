"""The choices that hold for every page, and the buttons that pull labels and save the report."""

from dataclasses import replace
from functools import partial
from queue import Empty, Queue
from threading import Thread
from typing import Protocol

import streamlit as st

from analysis.audit import Audit
from analysis.dashboard import address
from analysis.dashboard.session import Session
from analysis.evidence import ALL
from analysis.prose.terms import TERMS
from analysis.prose.wording import REFUSALS
from analysis.render.formats import render
from analysis.render.markdown import prose
from study import SOURCES, Study, UserError

PATIENCE = 20.0
_DESCRIBE = {"questions": "new questions", "answers": "these answers"}


def choices(session: Session) -> Session:
    """The session under the reader's choices, which are those of the report's flags."""
    task = session.audit.context.data.task
    criteria = {each.name: each.name for each in task.criteria}
    session = session.choosing(criterion=address.choice("Criterion", "criterion", criteria))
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
        session = session.choosing(untuned=address.several("Not tuned", "untuned", late, help=tip))
    if context.gold.selection != "sample":
        return session
    tip = " ".join(f"{term.capitalize()}: {TERMS[term]}." for term in ("unweighted", "census"))
    return session.choosing(unweighted=address.switch("Unweighted too", "unweighted", help=tip))


class RoundServer(Protocol):
    """All that the dashboard does with a study's Label Studio. The package `annotate` is one."""

    def has_server(self, study: Study) -> bool: ...

    def pull(self, study: Study) -> object: ...


def actions(session: Session, server: RoundServer) -> None:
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
    return render(Audit.open(session.folder, replace(session.options, criterion=None)), "html")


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
