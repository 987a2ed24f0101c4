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


def looks_so_far(data: StudyData, rule: StoppingRule, source: Source, finished: int) -> list[Look]:
    """A source's stored looks, and those that are due once the first `finished` answers are done.

    The look that ended the rule is taken again, and gives way if a correction has overturned it.
    """
    looks = rule.taken(source)
    while True:
        again = bool(looks and looks[-1].final)
        at = len(looks) - again
        look = _look(data, rule, source, at) if rule.sizes[at] <= finished else None
        if look is None or (again and look == looks[-1]):
            return looks
        looks[at:] = [look]
        if look.final:
            return looks


def _look(data: StudyData, rule: StoppingRule, source: Source, at: int) -> Look | None:
    """None while its evidence is not fit."""
    audit = Audit(data.at_look(TAILS[at], rule.sizes[at]), Options(source=source))
    rulings = [each.measure(audit) for each in read_tests(rule.tests, audit)]
    # A group may have no answer this early in the queue, which no later label would change.
    begun = {x.context.criterion.name for x in audit.parts if x.context.gold.selection != "none"}
    early = all(x.criterion in begun for each in rulings for x in each.requirement.targets)
    if gaps := [x for each in rulings for x in each.gaps if not (early and x.about == "labels")]:
        log.warning(f"Look {at + 1} of the stopping rule waits, as {gaps[0].lacking}.")
        return None
    which = (at + 1, rule.sizes[at], source)
    if not audit.context.gold.drawn.in_every_cell:
        return Look(*which, "skipped")
    return Look(*which, together([x.outcome for x in rulings]), list(map(_figure, rulings)))


def _figure(ruling: Ruling) -> dict[str, object]:
    return {"outcome": ruling.outcome} | {key: ruling.row[key] for key in _STORED if ruling.row}
