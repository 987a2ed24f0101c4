"""Who labels in this study."""

import hashlib
import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache

from study import Annotator, Role, Source, Study, UserError, log
from study.files import column_key

_TOPIC = "annotate.team"
_HEIRS = "annotate.heirs"
_NAME = re.compile(r"\w([\w .'-]{0,28}\w)?")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


@dataclass(frozen=True)
class Member:
    """Someone with a queue. They become one of the study's annotators with their first label.

    `email` names their account on the user's own server. Their queue is `answers`, or the whole
    sample if that is None, less what the people in `replaces` have labelled.
    """

    name: str
    source: Source = "human"
    role: Role = "annotator"
    email: str | None = None
    active: bool = True
    replayed: bool = False
    replaces: Sequence[str] = ()
    answers: Sequence[str] | None = None
    withdrawn: bool = False
    """What they have on a server is not read, until they join again."""

    @property
    def annotator(self) -> Annotator:
        return Annotator(self.name, self.source, self.role)

    @property
    def has_replay(self) -> bool:
        """Whether `replay` made this member. `replayed` is also true of a sheet's stand-in."""
        return self.replayed and self.answers is not None

    @property
    def slug(self) -> str:
        """The name as it can stand in an address or a file name, and still be theirs alone."""
        plain = "-".join(re.findall(r"[a-z0-9]+", self.name.lower()))[:30]
        if plain == self.name.lower() and not self.replayed:
            return plain
        return f"{plain or 'annotator'}.{hashlib.sha256(self.name.encode()).hexdigest()[:6]}"


def members(study: Study) -> dict[str, Member]:
    return {name: Member(**fields) for name, fields in study.notes.all(_TOPIC).items()}


def people(study: Study) -> list[Member]:
    """The active members of the team, without the accounts that `annotate replay` made."""
    return [member for member in members(study).values() if member.active and not member.replayed]


def person(study: Study, name: str) -> Member:
    found = {member.name: member for member in people(study)}
    if name not in found:
        raise UserError(
            f"'{name}' is not on this study's team, which is: {', '.join(found) or 'nobody yet'}. "
            "Check the spelling, or add them with `labelaudit annotate add`."
        )
    return found[name]


def save(study: Study, *changed: Member) -> None:
    with study.transaction():
        for member in changed:
            study.notes.put(_TOPIC, member.name, asdict(member))


def set_heir(study: Study, name: str, to: str | None) -> None:
    """Record to whom the labels of `name` were moved at their latest withdrawal."""
    study.notes.put(_HEIRS, name, to)


def heir(study: Study, name: str) -> str | None:
    """The other name under which the labels that were moved from `name` count now, if any."""
    heirs = study.notes.all(_HEIRS)
    found: str | None = heirs.pop(name, None)
    while found and found in study.labels.withdrawn():
        found = heirs.pop(found, None)
    return None if found == name else found


def namesakes(study: Study, names: Iterable[str]) -> tuple[str, str] | None:
    """The first of `names` that would be a second spelling of someone, with the first spelling.

    One person under two would have two votes. Case, spaces and punctuation make no difference, and
    someone who is withdrawn leaves their name free.
    """
    team, stored, names = members(study), study.labels.annotators(), dict.fromkeys(names)
    everyone = {*team, *stored, *names}
    if len(set(map(_spelling, everyone))) == len(everyone):
        return None
    gone = study.labels.withdrawn()
    present = [x for x in team if not team[x].withdrawn] + [x for x in stored if x not in gone]
    first = {_spelling(name): name for name in present}
    for name in names:
        if name not in present and (other := first.setdefault(_spelling(name), name)) != name:
            return name, other
    return None


def refuse_namesakes(study: Study, names: Iterable[str]) -> None:
    if found := namesakes(study, names):
        raise UserError(
            f"'{found[0]}' and '{found[1]}' look like one annotator. If they are, write "
            f"'{found[1]}'; if not, choose a name that tells them apart."
        )


@cache
def _spelling(name: str) -> str:
    return column_key(name) or name


def recruit(study: Study, entry: str, role: Role = "annotator") -> Member:
    """The member for `NAME`, `NAME=EMAIL` or `EMAIL`, checked but not yet saved."""
    name, _, email = (part.strip() for part in entry.partition("="))
    if "@" in name and not email:
        name, email = name.partition("@")[0], name
    if not _NAME.fullmatch(name) or (email and not _EMAIL.fullmatch(email)):
        raise UserError(
            f"{entry!r} cannot name an annotator. Write NAME or NAME=EMAIL, with a name of up to "
            "30 letters, digits, spaces, dots and hyphens."
        )
    refuse_namesakes(study, [name])
    team = members(study)
    member = team.get(name) or Member(name, role=role)
    stored = study.labels.annotators().get(name, member.annotator)
    twin = next((other for other in team if other != name and other.lower() == name.lower()), None)
    if twin or member.replayed or stored != Annotator(name, "human", role):
        raise UserError(
            f"This study already has a {stored.source} {stored.role} called '{twin or name}'"
            f"{', whose labels were replayed' if member.has_replay else ''}. Use another name."
        )
    return replace(member, email=email.lower() or member.email, active=True, withdrawn=False)


def recruits(study: Study, entries: Sequence[str] | None) -> list[Member]:
    """The named annotators. Without names, three for a study that has never had a team.

    Someone who was removed or replaced is left out, so that repeating a command undoes nothing.
    """
    if entries is None:
        entries = [] if any(not m.replayed for m in members(study).values()) else ["3"]
    if len(entries) == 1 and entries[0].isdecimal():
        count = int(entries[0])
        if not 1 <= count <= len(string.ascii_lowercase):
            raise UserError(f"Cannot make up {count} names. Ask for 1 to 26, or list the names.")
        entries = [f"annotator-{letter}" for letter in string.ascii_lowercase[:count]]
    chosen = [recruit(study, entry) for entry in entries]
    if len({member.name.lower() for member in chosen}) < len(chosen):
        raise UserError("Two annotators have the same name. Give each their own, as NAME=EMAIL.")
    refuse_namesakes(study, (member.name for member in chosen))
    gone = [name for name, member in members(study).items() if not member.active]
    for name in (member.name for member in chosen if member.name in gone):
        log.warning(
            f"{name} has left the team, and stays out. `labelaudit annotate add` brings them back."
        )
    return [member for member in chosen if member.name not in gone]
