"""How the sample was drawn, and what more labels would buy."""

from dataclasses import replace

import streamlit as st

from analysis.charts.curves import budget_curves
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.estimators import METRICS, RATE
from analysis.groups import ALL
from analysis.prose import wording
from analysis.render.grid import lay_out


def show(session: Session) -> None:
    blocks.section(
        "Cells, arms and weights",
        "A cell is named for who flags its answers: neither, ROUGE only, the judge only, both. Its "
        "weight is how many of its answers each sampled one stands for. Uniform and stratified "
        "count what each arm drew.",
    )
    if blocks.available(session, "cells"):
        blocks.table(session, "cells")
    blocks.section(
        "What more labels would buy",
        "The expected width of the 95% interval, for the whole study. Hours are the annotators' "
        "time together, for the answers not yet labelled.",
    )
    whole = session.choosing(group=ALL)
    if blocks.available(whole, "plan"):
        metric = blocks.choose_metric([*METRICS, RATE], "kappa", "plan")
        rows = whole.rows("plan", metric=metric)
        title = f"Interval width: {wording.title(metric)}"
        blocks.chart(whole, "plan", budget_curves(rows, session.colours, title))
        across = "metric" if metric == RATE else "labeler"
        blocks.grid(lay_out(replace(whole.audit.table("plan"), rows=rows, across=across)))
        step = "--add N` adds N answers" if whole.audit.summary["sampled"] else "--n N` draws N"
        st.caption(f"`labelaudit sample STUDY {step}.")
    blocks.more(session, ["uniform_arm", "plan"])
