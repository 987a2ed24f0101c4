"""Change the team in the middle of a round, and send open answers to an adjudicator."""

import logging
import shlex
from dataclasses import dataclass, replace

from annotate.label_studio.projects import project_holders, project_numbers
from annotate.label_studio.pulling import pull_from
from annotate.label_studio.pushing import Login, push_to
from annotate.server.access import exclusive, has_server, open_server, uses_own_server
from annotate.server.managed import ManagedServer
from annotate.server.own import require_emails
from study import Study, UserError, team
from study.consensus import Refusals
from study.team import Member

log = logging.getLogger("labelaudit")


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
    if member in project_holders(study):  # Their last labels and their password are on the server.
        with open_server(study) as server:
            if isinstance(server, ManagedServer):
                server.account(member, reset=True)
            else:
                log.warning("%s can still log in to your Label Studio.", member.name)
            pull_from(study, server)
    team.save(study, replace(member, active=False))
