"""Does the judge still do as well on later batches of answers?"""

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.evidence import Context
from analysis.prose.group_findings import about_waves


def applies(context: Context) -> bool:
    return bool(context.gold.design.later or context.gold.newcomers.any())


def show(session: Session) -> None:
    blocks.sentences(about_waves(session.audit), "lead")
    blocks.section(
        "Each wave's figure",
        "A wave with no labels has no corrected figure, only what each labeler says alone.",
    )
    blocks.chart(session, "waves")
    if blocks.has(session, "wave_comparison"):
        blocks.section("Has a labeler drifted?", "Left of zero, it does worse than at first.")
        blocks.chart(session, "wave_comparison")
