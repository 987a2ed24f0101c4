"""How the sample was drawn, and what more labels would buy."""

import streamlit as st

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.evidence import ALL
from analysis.planning.plan import Plan
from analysis.render.markdown import prose


def show(session: Session) -> None:
    whole, gold = session.choosing(group=ALL), session.audit.context.gold
    if rule := gold.design.until:
        how = "Lower and upper are one-sided bounds, at the level under Tail."
        blocks.section("When the round stops", f"{rule.state(gold.source)} {how}")
        blocks.table(whole.audit.shown("looks"))
    blocks.section(
        "Cells, arms and weights",
        "The answers are cut into cells by what the labelers said of them. A cell's weight is "
        "how many of its answers each sampled one stands for. Uniform and stratified count what "
        "each arm drew.",
    )
    if blocks.available(session, "cells"):
        blocks.table(session.audit.shown("cells"))
    design = session.audit.context.data.design
    scope = f"the wave {design.waves[-1].name}" if design and design.later else "the whole study"
    blocks.section(
        "What more labels would buy",
        f"The expected width of the 95% interval, for {scope}. Judgments and hours are those of "
        f"{Plan.annotators} annotators together, for the answers not yet labelled. "
        + whole.audit.with_path("`labelaudit plan STUDY --annotators K` counts another team."),
    )
    if blocks.available(whole, "plan"):
        blocks.chart(whole, "plan", figures_open=True)
        step = "--add N` adds N answers" if whole.audit.summary["sampled"] else "--n N` draws N"
        st.caption(prose(whole.audit.with_path(f"`labelaudit sample STUDY {step}.")))
    blocks.more(session, ["uniform_arm", "plan"])
