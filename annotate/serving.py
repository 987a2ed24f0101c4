"""Start and stop a study's Label Studio, or point the study at the user's own."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from annotate import team
from annotate.label_studio import screen
from annotate.label_studio.pulling import Pulled, pull_from
from annotate.label_studio.pushing import Login, push_to
from annotate.server import managed, process
from annotate.server.access import LOCK, has_server, open_server, uses_own_server
from annotate.server.address import Address, checked_url, save_address
from annotate.server.credentials import Credentials
from annotate.server.managed import ManagedServer
from annotate.server.own import OwnServer, require_emails
from study import Study, UserError

log = logging.getLogger("labelaudit")


def up(
    study: Study,
    annotators: Sequence[str] | None = None,
    *,
    host: str | None = None,
    port: int | None = None,
    public_url: str | None = None,
    guidelines: Path | None = None,
) -> list[Login]:
    """Install and start Label Studio if need be, push the sample, and give everyone's login.

    `annotators` are added to the team; None gives a new study three, and `[]` gives it nobody.
    """
    with study.lock(LOCK):
        joining, text = team.recruits(study, annotators), screen.read_guidelines(guidelines)
        if not uses_own_server(study):
            managed.start(study, host, port, public_url)
        elif host or port or public_url:
            raise UserError(
                "This study uses your own Label Studio, so --host, --port and --public-url do not "
                f"apply. Run `labelaudit annotate disconnect {study.folder}` first."
            )
        else:
            require_emails([*team.people(study), *joining])
        return _open_round(study, joining, text)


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
    with study.lock(LOCK):
        if managed.is_running(study):
            raise UserError(
                "This study's managed Label Studio is running. Pull its labels and stop it first, "
                f"with `labelaudit annotate down {study.folder}`."
            )
        joining, text = team.recruits(study, annotators or []), screen.read_guidelines(guidelines)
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
        Credentials(study.folder).put("token", token.strip())
        save_address(study, address)
        return _open_round(study, joining, text)


def down(study: Study, *, pull: bool = True) -> Pulled | None:
    """Pull, then stop the server that `up` started. Returns None if nothing was pulled."""
    with study.lock(LOCK):
        pulled = None
        if not has_server(study):
            _explain_absence(study)
        elif pull:
            pulled = _last_pull(study)
        process.stop(managed.data_folder(study))
        return pulled


def disconnect(study: Study, *, pull: bool = True) -> Pulled | None:
    """Pull, then forget the user's own server and its token. The projects stay there."""
    with study.lock(LOCK):
        if not uses_own_server(study):
            raise UserError(
                "This study is not connected to a Label Studio of your own. To stop the managed "
                f"one, run `labelaudit annotate down {study.folder}`."
            )
        pulled = _last_pull(study) if pull else None
        save_address(study, None)
        Credentials(study.folder).put("token", "")
        return pulled


def _open_round(study: Study, joining: list[team.Member], guidelines: str | None) -> list[Login]:
    team.save(study, *joining)
    screen.set_guidelines(study, guidelines)
    with open_server(study) as server:
        return push_to(study, server, team.people(study))


def _last_pull(study: Study) -> Pulled:
    try:
        with open_server(study) as server:
            if not isinstance(server, ManagedServer):
                return pull_from(study, server)
            with server.closed_to_writes():
                return pull_from(study, server)
    except UserError as error:
        raise UserError(
            f"{error} To go on without a last pull, add --no-pull; the server keeps its labels."
        ) from None


def _explain_absence(study: Study) -> None:
    reason = managed.why_not_running(study)
    if (managed.data_folder(study) / process.PID_FILE).exists():
        log.warning(
            f"{reason} No process was ended. To fetch labels given since the last pull, run "
            f"`labelaudit annotate up {study.folder}`."
        )
    else:
        log.info(reason)
