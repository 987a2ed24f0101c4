"""Where and how each labeler goes wrong."""

from analysis.dashboard import blocks
from analysis.dashboard.session import Session
from analysis.detectors import OF_LABELERS
from analysis.prose import wording
from analysis.tables import metric_sets

_MORE = (
    *("validity", "validity_classes", "validity_scale"),
    *("comparison", "comparison_classes", "comparison_scale"),
    *("confusion_classes", "disagreements", "unjudged", "refusal_policies"),
    *("classes", "flags", "verdict_shares", *OF_LABELERS),
)


def show(session: Session) -> None:
    context = session.audit.context
    if context.gold.selection == "none" or not context.data.labelers:
        blocks.section("What each labeler says", "Without labels, nothing checks these figures.")
        blocks.chart(session, "flags" if context.scale.failure else "verdict_shares")
    else:
        _errors(session)
        _comparisons(session)
    blind = "A labeler that is blind to the order never flips, and picks each side equally often."
    blocks.charted(session, "position", "Does the order sway it?", blind, figures_open=True)
    blocks.more(session, _MORE)


def _errors(session: Session) -> None:
    context = session.audit.context
    scale, items = context.scale, wording.items(context)
    whose = "the labelled" if context.gold.selection == "unstated" else "all"
    shares = f"Shares of {whose} {items}, and the labels behind each."
    if scale.numeric:
        ideal = "A labeler that graded as they do would lie on the dashed line."
        blocks.charted(session, "grade_curve", "Its grades against the annotators'", ideal)
    if scale.failure:
        flagged = f"To flag is to say that an answer is one of {wording.the_failures(context)}."
        blocks.section("Misses and false alarms", f"{flagged} {shares}")
        blocks.chart(session, "confusion")
    if not context.data.task.pass_and_fail(context.data.criterion):
        title = "Grade by grade" if scale.numeric else "Class by class"
        blocks.charted(session, "confusion_classes", title, shares)
        if not scale.numeric:
            blocks.charted(session, "by_class", "How well each class is found")


def _comparisons(session: Session) -> None:
    context = session.audit.context
    fair = (
        "A majority is steadier than one vote, so both are held against single annotators. "
        "Left of zero is worse."
    )
    blocks.charted(session, "human_level", f"Beside {wording.person(context)}", fair)
    if context.roles.rivals:
        how = "On the same answers. Where an interval holds zero, neither is shown to be better."
        blocks.section("Against each other", how)
        blocks.chart(session, metric_sets.leading(context)[-1].comparison)
    tuned = "A threshold picked from this curve is tuned to these labels, which flatter it."
    blocks.charted(session, "thresholds", "At other thresholds", tuned)
    if len(context.groups) > 1:
        blocks.charted(session, "by_subgroup", "By subgroup")
