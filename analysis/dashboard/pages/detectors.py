"""Does a detector's rank depend on who labels the answers, and does it beat length?"""

import streamlit as st

from analysis.charts.slopes import slopes
from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.tables import detectors, experiments, labelers
from analysis.tables.detectors.length import BASELINES
from study.records import CONSENSUS


def show(session: Session) -> None:
    if blocks.available(session, "detectors"):
        blocks.section(
            "AUROC under each labeler",
            "Lines that cross are detectors whose order depends on the labeler. The table has "
            "the intervals.",
        )
        rows = session.audit.table("detectors").rows
        group = blocks.choose("System or dataset", (row["group"] for row in rows))
        rows = session.rows("detectors", group=group, metric="auroc")
        blocks.chart(session, "detectors", slopes(rows, session.colours, BASELINES))
        blocks.table(session, "detectors", rows)
        blocks.section(
            "Does it beat length?", "A detector's AUROC minus the best length baseline's."
        )
        if blocks.available(session, "length_baseline"):
            rows = session.rows("length_baseline", group=group)
            rows = blocks.narrow(rows, "labeler", "Graded by", CONSENSUS)
            blocks.table(session, "length_baseline", rows)
    done = [name for name in experiments.TABLES if session.audit.table(name).rows]
    for name in done:
        blocks.section(experiments.TABLES[name].title)
        blocks.table(session, name)
    if not done:
        blocks.section("Experiments")
        st.caption("None has been run. `labelaudit experiment --help` lists them.")
    blocks.more(session, [*detectors.TABLES, *labelers.TABLES])
