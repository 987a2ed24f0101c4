"""The pages that compare: systems, waves, and a labeler's revisions."""

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.evidence import Context
from analysis.prose.findings import about_revisions
from analysis.prose.group_findings import about_systems, about_waves


def systems(session: Session) -> None:
    """Which system is better once the judge's errors are corrected?"""
    if not blocks.available(session, "corrected"):
        return
    blocks.sentences(about_systems(session.audit), "lead")
    how = "The corrected figure rests on the labels. The others are what each labeler says alone."
    blocks.charted(session, "systems", "Each system's figure", how)
    how = (
        "Each interval holds by itself. The sentences above call a difference shown only after a "
        "correction for the number of pairs."
    )
    blocks.charted(session, "system_differences", "Differences", how)
    blocks.more(session, ["system_comparison"])


def has_waves(context: Context) -> bool:
    return bool(context.gold.design.later or context.gold.newcomers.any())


def waves(session: Session) -> None:
    """Does the judge still do as well on later batches of answers?"""
    blocks.sentences(about_waves(session.audit), "lead")
    how = "A wave with no labels has no corrected figure, only what each labeler says alone."
    blocks.charted(session, "waves", "Each wave's figure", how)
    how = "Left of zero, it does worse than at first."
    blocks.charted(session, "wave_comparison", "Has a labeler drifted?", how)


def revisions(session: Session) -> None:
    """Did a labeler that was made after the labels really get better?"""
    blocks.sentences(about_revisions(session.audit), "lead")
    blocks.section(
        "Gains on labels that they cannot have seen",
        "On the labels that shaped it, a labeler looks better than it is. Where an interval holds "
        "zero, no gain is shown.",
    )
    if blocks.available(session, "holdout"):
        blocks.chart(session, "holdout", figures_open=True)
        blocks.more(session, ["holdout"])
