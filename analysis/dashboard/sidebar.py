"""The choices that hold for every page, and the buttons that pull labels and save the report."""

from functools import partial

import streamlit as st

import annotate
from analysis.dashboard.blocks import prose
from analysis.dashboard.session import Session
from analysis.groups import ALL
from analysis.prose.wording import REFUSALS
from analysis.render.formats import render
from study import Study, UserError
from study.consensus import REFUSAL_POLICIES
from study.records import SOURCES


def choices(session: Session) -> Session:
    """The session under the reader's refusal policy, subgroup and source of labels."""
    context = session.audit.context
    refusals = st.selectbox("Refusals", REFUSAL_POLICIES, 0, REFUSALS.__getitem__, key="refusals")
    group = st.selectbox("Subgroup", [ALL, *(g.name for g in context.subgroups)], key="group")
    present = set(context.data.labels["source"].unique())
    sources = [source for source in SOURCES if source in present]
    source = st.selectbox("Labels from", sources, key="source") if len(sources) > 1 else None
    return session.choosing(refusals=refusals, group=group, source=source)


def actions(session: Session) -> None:
    with Study.open(session.folder) as study:
        served = annotate.has_server(study)
    st.button(
        "Pull new labels",
        on_click=_pull,
        args=(session.folder,),
        disabled=not served,
        help=None if served else "Label Studio is not running: `labelaudit annotate up STUDY`",
        width="stretch",
        key="pull",
    )
    if "pulled" in st.session_state:
        worked, message = st.session_state.pop("pulled")
        (st.success if worked else st.error)(prose(message))
    report = partial(render, session.audit, "html")
    st.download_button(
        "Save the report", report, "report.html", "text/html", on_click="ignore", width="stretch"
    )


def _pull(folder: str) -> None:
    """As a callback it runs before the page does, which then shows the new labels."""
    try:
        with Study.open(folder) as study:
            pulled = annotate.pull(study)
    except UserError as error:
        st.session_state["pulled"] = False, str(error)
        return
    counts = [f"{n:,} {what.replace('_', ' ')}" for what, n in vars(pulled).items() if n]
    st.session_state["pulled"] = True, f"Pulled: {', '.join(counts) or 'nothing new'}."
