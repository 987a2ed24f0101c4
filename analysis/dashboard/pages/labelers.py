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
        _rivals(session)
        _conditions(session)
    if blocks.has(session, "position"):
        blocks.section(
            "Does the order sway it?",
            "A labeler that is blind to the order never flips, and picks each side equally often.",
        )
        blocks.chart(session, "position", figures_open=True)
    blocks.more(session, _MORE)


def _errors(session: Session) -> None:
    context = session.audit.context
    scale, items = context.scale, wording.items(context)
    whose = "the labelled" if context.gold.selection == "unstated" else "all"
    shares = f"Shares of {whose} {items}, and the labels behind each."
    if scale.numeric and blocks.has(session, "grade_curve"):
        blocks.section(
            "Its grades against the annotators'",
            "A labeler that graded as they do would lie on the dashed line.",
        )
        blocks.chart(session, "grade_curve")
    if scale.failure:
        flagged = f"To flag is to say that an answer is one of {wording.the_failures(context)}."
        blocks.section("Misses and false alarms", f"{flagged} {shares}")
        blocks.chart(session, "confusion")
    every_class = not context.data.task.pass_and_fail(context.data.criterion)
    if every_class and blocks.has(session, "confusion_classes"):
        blocks.section(f"{'Grade by grade' if scale.numeric else 'Class by class'}", shares)
        blocks.chart(session, "confusion_classes")
    if every_class and not scale.numeric:
        blocks.section("How well each class is found")
        blocks.chart(session, "by_class")


def _rivals(session: Session) -> None:
    context = session.audit.context
    if blocks.has(session, "human_level"):
        blocks.section(
            f"Beside {wording.person(context)}",
            "A majority is steadier than one vote, so both are held against single annotators. "
            "Left of zero is worse.",
        )
        blocks.chart(session, "human_level")
    if context.roles.rivals:
        blocks.section(
            "Against each other",
            "On the same answers. Where an interval holds zero, neither is shown to be better.",
        )
        blocks.chart(session, metric_sets.leading(context)[-1].comparison)


def _conditions(session: Session) -> None:
    if blocks.has(session, "thresholds"):
        blocks.section(
            "At other thresholds",
            "A threshold picked from this curve is tuned to these labels, and its figure flatters "
            "it.",
        )
        blocks.chart(session, "thresholds")
    if len(session.audit.context.groups) > 1:
        blocks.section("By subgroup")
        blocks.chart(session, "by_subgroup")
