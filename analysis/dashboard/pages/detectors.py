"""Does a detector's rank depend on who labels the answers, and does it beat length?"""

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.detectors import OF_DETECTORS, OF_EXPERIMENTS, OF_LABELERS
from analysis.evidence import Context
from analysis.tables import needs


def applies(context: Context) -> bool:
    return needs.SCORES.holds(context) or bool(context.data.experiments)


def show(session: Session) -> None:
    if blocks.available(session, "detectors"):
        blocks.section(
            "AUROC under each labeler",
            "Lines that cross are detectors whose order depends on the labeler.",
        )
        blocks.chart(session, "detectors", figures_open=True)
    if blocks.has(session, "length_baseline"):
        blocks.section(
            "Does it beat length?", "A detector's AUROC minus the best length baseline's."
        )
        blocks.table(session.audit.shown("length_baseline"))
    for name, declared in OF_EXPERIMENTS.items():
        if blocks.has(session, name):
            blocks.section(declared.title)
            blocks.table(session.audit.shown(name, subgroups=True))
    blocks.more(session, [*OF_DETECTORS, *OF_LABELERS])
