"""A stopping rule's looks: the tests on the start of the queue, each look at its own level."""

from collections.abc import Sequence

from analysis.audit import Audit
from analysis.conclusions.requirements import Requirement, Ruling
from analysis.evidence import Options, StudyData
from study import Source, UserError, log
from study.design.stopping import TAILS, Look, StoppingRule, together

_STORED = ("estimate", "low", "high", "criterion", "level")


def read_tests(tests: Sequence[str], audit: Audit) -> list[Requirement]:
    """The tests of `--until`. Refuses one that labels could not decide."""
    try:
        found = [Requirement.parse(text, audit) for text in tests]
    except UserError as error:
        raise UserError(str(error).replace("--require", "--until")) from None
    for each in found:
        if tables := [x.table for x in each.targets if not x.at_any_level]:
            raise UserError(
                f"--until cannot test '{each.text}', a figure of the table {tables[0]}. Test a "
                "figure of a labeler against the consensus, of the population or of agreement."
            )
        for gap in (x for x in each.gaps(audit) if x.about in ("verdicts", "unjudged")):
            message = f"--until cannot test '{each.text}', as {gap.lacking}. First {gap.remedy}."
            raise UserError(audit.with_path(message))
    return found


def take_look(data: StudyData, rule: StoppingRule, source: Source, at: int) -> Look | None:
    """None while it waits for fit evidence. It is skipped if no later label could make that fit."""
    audit = Audit(data.at_look(TAILS[at], rule.sizes[at]), Options(source=source))
    try:
        rulings = [Requirement.parse(x, audit, stored=True).measure(audit) for x in rule.tests]
    except UserError as error:  # What a test names may have left the study.
        log.warning(f"The stopping rule waits. {str(error).replace('--require', '--until')}")
        return None
    # A group may have no answer this early in the queue, which no later label would change.
    begun = {x.context.criterion.name for x in audit.parts if x.context.gold.selection != "none"}
    early = all(x.criterion in begun for each in rulings for x in each.requirement.targets)
    gaps = [x for each in rulings for x in each.gaps if not (early and x.about == "labels")]
    which = (at + 1, rule.sizes[at], source)
    if late := [x.lacking for x in gaps if x.about == "late"]:
        return Look(*which, "skipped", why_skipped=late[0])
    if gaps:
        log.warning(f"Look {at + 1} of the stopping rule waits, as {gaps[0].lacking}.")
        return None
    if not audit.context.gold.drawn.in_every_cell:
        return Look(*which, "skipped", why_skipped="a cell has no label")
    return Look(*which, together([x.outcome for x in rulings]), list(map(_figure, rulings)))


def _figure(ruling: Ruling) -> dict[str, object]:
    return {"outcome": ruling.outcome} | {key: ruling.row[key] for key in _STORED if ruling.row}
