"""Whether labels may be waiting on a server, as far as the study knows. It needs no server."""

from datetime import UTC, datetime
from typing import Literal

from study.store import Study

LIVE_LOCK = "live"
"""Held by the live pull for as long as it is in step with the managed server."""
Hosting = Literal["managed", "own"]
_TOPIC = "annotate.pulls"


def open_hosting(study: Study) -> Hosting | None:
    """Whose server people can label on, or could since the last pull; None if there is none."""
    hosting: Hosting | None = study.notes.get(_TOPIC, "open")
    return hosting


def set_open(study: Study, hosting: Hosting | None) -> None:
    study.notes.put(_TOPIC, "open", hosting)


def record_pull(study: Study) -> None:
    study.notes.put(_TOPIC, "last", datetime.now(UTC).isoformat(timespec="seconds"))


def is_live(study: Study) -> bool:
    """Whether new labels reach the study by themselves."""
    return study.is_locked(LIVE_LOCK)


def waiting_notice(study: Study) -> str | None:
    """What a reader of the study's figures must know, if they may lack labels."""
    hosting = open_hosting(study)
    if hosting is None or is_live(study):
        return None
    last = study.notes.get(_TOPIC, "last")
    when = "Nothing has been pulled yet."
    if last:
        when = f"The last pull was at {datetime.fromisoformat(last):%Y-%m-%d %H:%M} UTC."
    if hosting == "own":
        return f"{when} Later labels wait on your Label Studio (labelaudit annotate pull STUDY)."
    return (
        f"Labels may be waiting in Label Studio, whose round was interrupted. {when} "
        "`labelaudit annotate down STUDY` fetches them, and `annotate up` also goes on."
    )
