"""Start and stop a round: on the managed Label Studio, or on the user's own."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from annotate import watching
from annotate.label_studio.form import set_guidelines
from annotate.label_studio.projects import project_holders
from annotate.label_studio.pulling import Pulled, pull_from, pull_if_possible, take_unreported
from annotate.label_studio.pushing import Login, push, push_to
from annotate.sampling import draw_sample
from annotate.server import managed, process
from annotate.server.access import (
    OwnServer,
    exclusive,
    has_server,
    open_server,
    require_emails,
    uses_own_server,
)
from annotate.server.managed import ManagedServer
from annotate.server.settings import Address, Credentials, checked_url, load_address, save_address
from study import Study, UserError, log, pulls, team

CLOSED_SECONDS = 10.0
"""How long the server refuses labels for the last pull, beyond what a pull was seen to take."""


def up(
    study: Study,
    annotators: Sequence[str] | None = None,
    *,
    n: int | None = None,
    host: str | None = None,
    port: int | None = None,
    public_url: str | None = None,
    guidelines: Path | None = None,
    new_server: bool = False,
    on_change: Callable[[Study], object] | None = None,
) -> list[Login]:
    """Install and start Label Studio if need be, push the sample, and give everyone's login.

    `annotators` are added to the team; None gives a new study three, and `[]` gives it nobody.
    `n` draws a sample of so many answers, or of all if they are fewer, unless there is one.
    `new_server` gives up the labels that may have waited on a server whose folder is gone.
    The live pull calls `on_change`, a function of a module, before it brings the queues up to date.
    """
    with exclusive(study):
        joining = team.recruits(study, annotators)
        set_guidelines(study, guidelines)
        if n is not None:
            _sample_if_none(study, n)
        if not uses_own_server(study):
            _check_folder(study, new_server)
            managed.start(study, host, port, public_url)
            pulls.set_open(study, "managed")
            watching.start(study, on_change)
        elif host or port or public_url:
            raise UserError(
                "This study uses your own Label Studio, so --host, --port and --public-url do not "
                f"apply. Run `labelaudit annotate disconnect {study.quoted}` first."
            )
        else:
            require_emails([*team.people(study), *joining])
        return _open_round(study, joining)


def connect(
    study: Study,
    url: str,
    token: str,
    annotators: Sequence[str] | None = None,
    *,
    guidelines: Path | None = None,
) -> list[Login]:
    """Use the Label Studio at `url`, with a legacy or a personal access token.

    `annotators` name accounts there, as `EMAIL` or `NAME=EMAIL`.
    """
    address = Address(own_url=checked_url(url, "--url"))
    with exclusive(study):
        if managed.is_running(study):
            raise UserError(
                "This study's managed Label Studio is running. Pull its labels and stop it first, "
                f"with `labelaudit annotate down {study.quoted}`."
            )
        if _may_hold_labels(study) and managed.has_database(study):
            raise UserError(
                "Labels may be waiting in this study's managed Label Studio. Fetch them first, "
                f"with `labelaudit annotate down {study.quoted}`."
            )
        joining = team.recruits(study, annotators or [])
        if address.is_exposed:
            log.warning("%s is not encrypted, so the token travels in the clear.", address.url)
        with closing(OwnServer(address, token.strip())) as server:
            server.users()  # A wrong address or token fails here, with nothing changed.
        if not (joining or team.people(study)):
            raise UserError(
                "Name the annotators by their accounts on that server, with "
                "--annotators NAME=EMAIL,NAME=EMAIL,NAME=EMAIL."
            )
        require_emails([*team.people(study), *joining])
        set_guidelines(study, guidelines)
        Credentials(study.folder).put("token", token.strip())
        save_address(study, address)
        pulls.set_open(study, "own")
        return _open_round(study, joining)


def down(study: Study, *, pull: bool = True) -> Pulled | None:
    """Pull, then stop the server that `up` started. Returns None if nothing was pulled.

    A server that stopped in another way is started for a moment, to fetch what it holds.
    """
    with exclusive(study):
        pulled = None
        waiting = _may_hold_labels(study) and managed.has_database(study)
        if not (has_server(study) or waiting):
            _explain_absence(study)
        elif pull:
            pulled = _last_pull(study)
        process.stop(managed.data_folder(study))
        if waiting:
            pulls.set_open(study, "managed" if pulled is None else None)
        return pulled


def disconnect(study: Study, *, pull: bool = True) -> Pulled | None:
    """Pull, then forget the user's own server and its token. The projects stay there."""
    with exclusive(study):
        if not uses_own_server(study):
            raise UserError(
                "This study is not connected to a Label Studio of your own. To stop the managed "
                f"one, run `labelaudit annotate down {study.quoted}`."
            )
        pulled = _last_pull(study) if pull else None
        save_address(study, None)
        pulls.set_open(study, None)
        Credentials(study.folder).put("token", "")
        return pulled


def _open_round(study: Study, joining: list[team.Member]) -> list[Login]:
    team.save(study, *joining)
    with open_server(study) as server:
        return push_to(study, server, team.people(study))


def _may_hold_labels(study: Study) -> bool:
    """Whether the managed server was open since the last pull. Older releases left only a pid."""
    was_open = managed.should_run(study) or pulls.open_hosting(study) == "managed"
    return was_open and not uses_own_server(study)


def _check_folder(study: Study, new_server: bool) -> None:
    if managed.has_database(study) or not (load_address(study) and project_holders(study)):
        return
    if _may_hold_labels(study) and not new_server:
        raise UserError(_lost_folder(study))
    log.warning(
        f"Label Studio's data is gone from {managed.data_folder(study)}, so this is a new server. "
        "The study keeps the labels that were pulled, and the queues hold the rest."
    )


def _sample_if_none(study: Study, n: int) -> None:
    answers, held = study.answers.count(in_frame=True), len(study.sample.drawn())
    if not held:
        draw_sample(study, n := min(n, answers))
        log.info(f"Sampled {n:,} of {answers:,} answers.")
    elif held != min(n, answers):
        log.warning(
            f"The study has its sample of {held:,}, so --n draws none. Enlarge it with "
            f"`labelaudit sample {study.quoted} --add N`."
        )


def _lost_folder(study: Study) -> str:
    return (
        f"Label Studio's data is gone from {managed.data_folder(study)}, and may hold labels that "
        "were never pulled. Put the folder back and run this again. If it is lost, run "
        f"`labelaudit annotate up {study.quoted} --new-server`."
    )


def _last_pull(study: Study) -> Pulled:
    try:
        with open_server(study) if has_server(study) else managed.briefly(study) as server:
            if isinstance(server, ManagedServer):
                return _pull_while_closed(study, server) + take_unreported(study)
            return pull_from(study, server)
    except UserError as error:
        raise UserError(
            f"{error} To go on without a last pull, add --no-pull; the server keeps its labels."
        ) from None


def _pull_while_closed(study: Study, server: ManagedServer) -> Pulled:
    """Pull until no label has come in meanwhile, so that none that was acknowledged is left."""
    total, before = Pulled(), server.marks(CLOSED_SECONDS)
    while True:
        began = time.monotonic()
        total += pull_from(study, server)
        marks = server.marks(CLOSED_SECONDS + 2 * (time.monotonic() - began))
        if marks == before:
            return total
        before = marks


def _explain_absence(study: Study) -> None:
    reason = managed.why_not_running(study)
    if pulls.open_hosting(study):
        log.warning(_lost_folder(study))
    elif managed.should_run(study):
        log.warning(
            f"{reason} No process was ended. `labelaudit annotate up {study.quoted}` starts one."
        )
    else:
        log.info(reason)


def close_round(study: Study) -> int:
    """Stop asking for labels, and return how many sampled answers are left unfinished.

    Labels that still arrive are kept. An answer counts only with all its planned votes, as before.
    """
    team.require_sample(study)
    pull_if_possible(study)
    with study.transaction():
        unfinished = team.Queues(study).unfinished()
        study.sample.close(unfinished)
    update_server(study)
    return len(unfinished)


def reopen_round(study: Study) -> int:
    """Put the closed answers back in the queues, and return how many there were."""
    team.require_sample(study)
    count = study.sample.reopen(study.sample.drawn()["id"])
    update_server(study)
    return count


def update_server(study: Study) -> None:
    if has_server(study) and team.people(study):
        push(study)
