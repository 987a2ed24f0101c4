"""Take all of someone's labels back, and let them count under another name or source."""

from dataclasses import replace

from annotate.files.annotators import register
from annotate.label_studio.current import as_labels, current_labels
from annotate.server.access import has_server
from annotate.staffing import remove_annotator
from study import Label, Source, Study, UserError, team
from study.files import listed


def withdraw(
    study: Study, name: str, *, to: str | None = None, source: Source | None = None
) -> int:
    """Retract the labels and skips of `name`, who leaves the team. Returns how many there were.

    With `to` or `source` they count again at once, under that name or as that source's.
    """
    if has_server(study) and name in {each.name for each in team.people(study)}:
        with study.trial():  # A refusal must come before anyone is locked out.
            _move(study, name, to, source)
        remove_annotator(study, name)
    with study.transaction():
        return _move(study, name, to, source)


def _move(study: Study, name: str, to: str | None, source: Source | None) -> int:
    known, member = study.labels.annotators(), team.members(study).get(name)
    who = known.get(name) or (member and member.annotator)
    if not who:
        raise UserError(
            f"The study has no annotator '{name}'. Its annotators: {listed(known) or 'none'}."
        )
    if member:
        team.save(study, replace(member, active=False, withdrawn=True))
    moved = team.heir(study, name) if name in study.labels.withdrawn() else None
    if moved and (to or source) and to != moved:
        team.refuse_namesakes(study, [to or name])
        raise UserError(
            f"The labels of '{name}' were moved to '{moved}', and would count twice. "
            f"Withdraw '{moved}' instead."
        )
    team.set_heir(study, name, to or moved)
    study.labels.withdraw(name)
    labels = as_labels(study.labels.before_withdrawal(name))
    if to or source:
        heir = known.get(to or name, who)
        heir = register(study, to or name, source or who.source, heir.role)
        _hand_over(study, labels, heir.name)
    versions = study.versions()
    return sum((x.label is not None or x.skipped) and not versions.is_outdated(x) for x in labels)


def _hand_over(study: Study, labels: list[Label], heir: str) -> None:
    """Store the labels as those of `heir`, each on the version that it was given on."""
    slot, labels = study.versions().slot, [replace(x, annotator=heir, origin=None) for x in labels]
    theirs = {key: x.label for key, x in current_labels(study, heir).items() if x.label is not None}
    labels = [x for x in labels if x.label is not None or slot(x) not in theirs]
    if clashes := [x for x in labels if theirs.get(slot(x), x.label) != x.label]:
        raise UserError(
            f"'{heir}' has other labels for {listed(dict.fromkeys(x.answer_id for x in clashes))}, "
            "and nothing is overwritten. Choose another name, or withdraw theirs first."
        )
    study.labels.add(labels)
