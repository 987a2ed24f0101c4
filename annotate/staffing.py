"""Change the team in the middle of a round: add, replace or withdraw people, and refer answers."""

import shlex
from dataclasses import dataclass, replace

from annotate.files.annotators import register
from annotate.label_studio.current import as_labels, current_labels
from annotate.label_studio.projects import project_holders, project_numbers
from annotate.label_studio.pulling import pull_from
from annotate.label_studio.pushing import Login, push_to
from annotate.server import managed
from annotate.server.access import (
    exclusive,
    has_server,
    open_server,
    require_emails,
    uses_own_server,
)
from annotate.server.managed import ManagedServer
from study import Label, Source, Study, UserError, log, team
from study.consensus import Refusals
from study.files import reprs
from study.team import Member


@dataclass(frozen=True)
class Referral:
    """Counts of open answers: `sent` to the adjudicator now, or `waiting` for someone's label."""

    sent: int
    waiting: int
    logins: list[Login]


def add_annotator(study: Study, entry: str) -> list[Login]:
    """Give `NAME` or `NAME=EMAIL` the whole sample. There is a login if a server is running."""
    with exclusive(study):
        return _enrol(study, team.recruit(study, entry))


def remove_annotator(study: Study, name: str) -> None:
    """Take someone off the team. The labels that they gave still count."""
    with exclusive(study):
        _retire(study, team.person(study, name))


def replace_annotator(
    study: Study, name: str, entry: str, *, from_start: bool = False
) -> list[Login]:
    """Hand what `name` has not labelled, or with `from_start` their whole queue, to `entry`."""
    with exclusive(study):
        leaving = team.person(study, name)
        joining = team.recruit(study, entry, leaving.role)
        if joining.name in {member.name for member in team.people(study)}:
            raise UserError(f"'{joining.name}' is on the team already. Name someone new.")
        before = [each for each in (*leaving.replaces, name) if each != joining.name]
        joining = replace(joining, answers=leaving.answers, replaces=[] if from_start else before)
        _check_account(study, joining)
        _retire(study, leaving)
        return _enrol(study, joining)


def reset_password(study: Study, name: str) -> list[Login]:
    """Give someone a new password, and end their sessions."""
    with exclusive(study), open_server(study) as server:
        member = team.person(study, name)
        if not isinstance(server, ManagedServer):
            raise UserError(
                "Passwords on your own Label Studio are not labelaudit's to change. Run "
                "`label-studio reset_password` on that server."
            )
        server.account(member, reset=True)
        return push_to(study, server, [member])


def adjudicate(
    study: Study,
    adjudicator: str | None = None,
    *,
    disagreements: bool = False,
    wait: bool = True,
    refusals: Refusals = "hallucination",
) -> Referral:
    """Queue the answers without a majority, or with `disagreements` every split one.

    With `wait`, an answer is held back until every annotator has labelled or skipped it.
    """
    team.require_sample(study)
    with exclusive(study):
        serving = [each.name for each in team.people(study) if each.role == "adjudicator"]
        member = team.recruit(study, adjudicator or (*serving, "adjudicator")[0], "adjudicator")
        if serving and member.name not in serving:
            raise UserError(
                f"'{serving[0]}' adjudicates this study. To hand over, run "
                f"`labelaudit annotate replace {study.quoted} {shlex.quote(serving[0])} NAME`."
            )
        _check_account(study, member)
        if has_server(study):
            with open_server(study) as server:
                pull_from(study, server)
        ready, waiting = team.contested(study, disagreements, wait, refusals)
        earlier = list(member.answers or [])
        new = sorted(ready.difference(earlier))
        if not (new or earlier):
            return Referral(0, waiting, [])
        return Referral(len(new), waiting, _enrol(study, replace(member, answers=earlier + new)))


def _check_account(study: Study, member: Member) -> None:
    if member.name in project_numbers(study) and (heir := team.heir(study, member.name)):
        raise UserError(
            f"The labels in the project of '{member.name}' were moved to '{heir}', and would count "
            f"twice. Use another name, or first withdraw '{heir}'."
        )
    if uses_own_server(study):
        require_emails([*team.people(study), member])


def _enrol(study: Study, member: Member) -> list[Login]:
    _check_account(study, member)
    if not has_server(study):
        team.save(study, member)
        return []
    with open_server(study) as server:
        server.account(member)  # Fails here, with nothing changed, if the server does.
        team.save(study, member)
        return push_to(study, server, [member])


def _retire(study: Study, member: Member) -> None:
    """Their last labels and their password are on the server, so a stopped one runs for that."""
    stopped = not (uses_own_server(study) or managed.should_run(study))
    if member in project_holders(study) and (managed.has_database(study) or not stopped):
        with managed.briefly(study) if stopped else open_server(study) as server:
            if isinstance(server, ManagedServer):
                server.account(member, reset=True)
            else:
                log.warning("%s can still log in to your Label Studio.", member.name)
            pull_from(study, server)
            server.account(replace(member, active=False))  # Their open page then says why.
    team.save(study, replace(member, active=False))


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
            f"The study has no annotator '{name}'. Its annotators: {reprs(known) or 'none'}."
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
            f"'{heir}' has other labels for {reprs(dict.fromkeys(x.answer_id for x in clashes))}, "
            "and nothing is overwritten. Choose another name, or withdraw theirs first."
        )
    study.labels.add(labels)
