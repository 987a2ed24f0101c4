"""The `annotate` commands that change who labels."""

from pathlib import Path

import annotate
from labelaudit.cli.console import count, next_step, opened, say
from labelaudit.cli.options import RefusalPolicy, StudyPath, argument, option, switch

NAME = argument("NAME", "Someone on the team.")
NEW = argument("NEW", "A name; on your own Label Studio, NAME=EMAIL.")


def add(path: StudyPath, new: str = NEW) -> None:
    """Add an annotator, who gets the whole sample."""
    with opened(path) as study:
        _welcome(path, annotate.add_annotator(study, new))


def replace(
    path: StudyPath,
    name: str = NAME,
    new: str = NEW,
    from_start: bool = switch("Give NEW the whole queue, not only the rest.", "--from-start"),
) -> None:
    """Hand what one annotator has not labelled to another. The labels given so far still count."""
    with opened(path) as study:
        _welcome(path, annotate.replace_annotator(study, name, new, from_start=from_start))


def remove(path: StudyPath, name: str = NAME) -> None:
    """Take an annotator off the team. The labels that they gave still count."""
    with opened(path) as study:
        annotate.remove_annotator(study, name)
    say(f"{name} is off the team.")
    next_step("annotate", "status", path)


def reset_password(path: StudyPath, name: str = NAME) -> None:
    """Give an annotator a new password, and log them out."""
    with opened(path) as study:
        _welcome(path, annotate.reset_password(study, name))


def adjudicate(
    path: StudyPath,
    adjudicator: str | None = option("Who rules. By default, 'adjudicator'.", metavar="NAME"),
    disagreements: bool = switch("Send every disagreement, not only ties.", "--disagreements"),
    wait: bool = option("Hold back answers that an annotator has yet to see.", default=True),
    refusals: RefusalPolicy = option(
        "The refusal policy under which votes are counted.", default="hallucination"
    ),
) -> None:
    """Send the answers without a majority to an adjudicator, whose ruling is the consensus."""
    with opened(path) as study:
        referral = annotate.adjudicate(
            study, adjudicator, disagreements=disagreements, wait=wait, refusals=refusals
        )
    say(f"Sent {count(referral.sent, 'new answer')} to the adjudicator.")
    if more := referral.waiting:
        waits, them = ("waits", "it") if more == 1 else ("wait", "them")
        say(f"{more:,} more {waits} for an annotator's label; --no-wait sends {them} now.")
    if referral.sent or referral.logins:
        _welcome(path, referral.logins)
    else:
        next_step("report", path)


def show_logins(logins: list["annotate.Login"]) -> None:
    for login in logins:
        say(f"{login.name}: {count(login.outstanding, 'answer')} to label")
        say(f"  link      {login.link}")
        say(f"  email     {login.email}")
        if login.password:
            say(f"  password  {login.password}")


def _welcome(path: Path, logins: list["annotate.Login"]) -> None:
    show_logins(logins)
    if not logins:
        say(
            "No server is running. `annotate up` gives them a login, and `annotate sheets` a sheet."
        )
    next_step("annotate", "status" if logins else "up", path)
