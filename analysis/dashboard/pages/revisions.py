"""Did a labeler that was made after the labels really get better?"""

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.prose.findings import about_revisions


def show(session: Session) -> None:
    blocks.sentences(about_revisions(session.audit), "lead")
    blocks.section(
        "Gains on labels that they cannot have seen",
        "On the labels that shaped it, a labeler looks better than it is. Where an interval holds "
        "zero, no gain is shown.",
    )
    if blocks.available(session, "holdout"):
        blocks.chart(session, "holdout", figures_open=True)
        blocks.more(session, ["holdout"])
