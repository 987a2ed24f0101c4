"""How the sample was drawn, and what more labels would buy."""

import streamlit as st

from analysis import wording
from analysis.charts import budget_curves
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.estimators import METRICS, RATE
from analysis.groups import ALL


def show(session: Session) -> None:
    blocks.section(
        "Cells, arms and weights",
        "A cell holds the answers on which ROUGE and the judge said the same pair of things. Its "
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
        blocks.table(whole, "plan", rows)
        st.caption("`labelaudit sample STUDY --n N` draws a sample, or tops one up to N.")
    blocks.more(session, ["uniform_arm", "plan"])
