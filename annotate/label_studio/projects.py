"""Each member's project on the server, and how the study recognises it."""

import hashlib
from dataclasses import dataclass

from annotate.label_studio.form import label_config
from annotate.server.client import Account, Json, ServerError
from study import Study, log
from study.team import Member, members

_TOPIC = "annotate.projects"
_SETTINGS = {
    "description": "Your labelling queue. Press Label All Tasks, and leave the settings alone.",
    "sampling": "Sequential sampling",
    "enable_empty_annotation": False,
    "show_collab_predictions": False,
}
_ENDED = "The round has ended: there are enough labels. Thank you! Every label is kept."
"""The managed server knows an ended queue by the words before the colon."""


@dataclass(frozen=True)
class Project:
    member: Member
    account: Account
    details: Json

    @property
    def id(self) -> int:
        return int(self.details["id"])

    @property
    def key(self) -> str:
        """Tells this project from one with the same number on a server that was made anew."""
        return hashlib.sha256(f"{self.id} {self.details['created_at']}".encode()).hexdigest()[:12]


def find_project(study: Study, member: Member, account: Account) -> Project | None:
    known = study.notes.get(_TOPIC, member.name)
    details = known and account.client.project(known["id"])
    if not details or Project(member, account, details).key != known["key"]:
        # A crash can come between making a project and recording it.
        details = account.client.project_titled(_title(study, member))
    return _remembered(study, Project(member, account, details)) if details else None


def create_project(study: Study, member: Member, account: Account) -> Project:
    settings = _settings(study, account) | {"title": _title(study, member)}
    return _remembered(study, Project(member, account, account.client.create_project(settings)))


def project_holders(study: Study) -> list[Member]:
    """The members who have, or once had, a project, unless their labels were withdrawn."""
    known = study.notes.all(_TOPIC)
    return [each for each in members(study).values() if each.name in known and not each.withdrawn]


def project_numbers(study: Study) -> dict[str, int]:
    return {name: project["id"] for name, project in study.notes.all(_TOPIC).items()}


def account_owners(study: Study) -> dict[str, list[str]]:
    """Members' names by their account's number, which is all that an export gives."""
    owners: dict[str, list[str]] = {}
    for name, project in study.notes.all(_TOPIC).items():
        owners.setdefault(str(project["user"]), []).append(name)
    return owners


def restore_settings(study: Study, project: Project, *, ended: bool = False) -> None:
    """Bring in new guidelines, and undo anyone's changes to the form or the queue's order."""
    wanted = _settings(study, project.account) | ({"description": _ENDED} if ended else {})
    changed = {name: value for name, value in wanted.items() if project.details.get(name) != value}
    try:
        if changed:
            project.account.client.update_project(project.id, changed)
    except ServerError as error:
        if "label_config" in changed and (
            len(study.versions().tasks) > 1 or "$_form" not in project.details["label_config"]
        ):
            raise  # The old form cannot show the tasks that would follow.
        log.warning(f"The settings of {project.member.name}'s project were not updated. {error}")


def _settings(study: Study, account: Account) -> Json:
    # Only the managed server stops a skipped answer from coming back for ever.
    skips = "REQUEUE_FOR_ME" if account.password else "REQUEUE_FOR_OTHERS"
    return {**_SETTINGS, "skip_queue": skips, "label_config": label_config(study)}


def _remembered(study: Study, project: Project) -> Project:
    fields = {"id": project.id, "key": project.key, "user": project.account.user}
    study.notes.put(_TOPIC, project.member.name, fields)
    return project


def _title(study: Study, member: Member) -> str:
    """At most 50 characters, which is Label Studio's limit."""
    return f"{member.name[:30]} labelaudit {study.uid[:8]}"
