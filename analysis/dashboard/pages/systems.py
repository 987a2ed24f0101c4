"""Which system is better once the judge's errors are corrected?"""

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.evidence import ALL
from analysis.prose.group_findings import about_systems


def show(session: Session) -> None:
    if "system" in session.audit.context.whole.keys:
        session = session.choosing(group=ALL)
    if not blocks.available(session, "corrected"):
        return
    blocks.sentences(about_systems(session.audit), "lead")
    blocks.section(
        "Each system's figure",
        "The corrected figure rests on the labels. The others are what each labeler says alone.",
    )
    blocks.chart(session, "systems")
    if blocks.has(session, "system_differences"):
        blocks.section(
            "Differences",
            "Each interval holds by itself. The sentences above call a difference shown only "
            "after a correction for the number of pairs.",
        )
        blocks.chart(session, "system_differences")
    blocks.more(session, ["system_comparison"])
