"""The Label Studio that we run for a study, with its data in the study's folder."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from annotate.server import environment, process
from annotate.server.client import Account, Client, Json, connection, unreachable
from annotate.server.settings import (
    EVERYWHERE,
    LOOPBACK,
    Address,
    Credentials,
    checked_url,
    load_address,
    random_secret,
    save_address,
)
from study import Study, UserError, log
from study.team import Member


def data_folder(study: Study) -> Path:
    return study.folder / "label-studio"


def is_running(study: Study) -> bool:
    return process.find(data_folder(study)) is not None


def has_database(study: Study) -> bool:
    return (data_folder(study) / environment.DATABASE).exists()


def should_run(study: Study) -> bool:
    """Whether the server was started and not stopped in order. It may have crashed since."""
    return (data_folder(study) / process.PID_FILE).exists()


def why_not_running(study: Study) -> str:
    """A sentence on why the server is not running, which tells a crash from an orderly stop."""
    if should_run(study):
        return (
            f"The pid file {data_folder(study) / process.PID_FILE} is stale: that process is gone, "
            "or is not this study's Label Studio, which has stopped without `down`."
        )
    return "This study's Label Studio is not running."


class ManagedServer:
    """Gives each member an account and an organisation of their own."""

    def __init__(self, study: Study, address: Address) -> None:
        self.address = address
        self.http = connection(address.url, local=True)
        self._credentials = Credentials(study.folder)
        # The key lifts the seal, so that an annotator's token can manage their project.
        self.http.auth = self._with_key
        self._exports = data_folder(study) / "export"
        self._fix = (
            f"Start it with `labelaudit annotate up {study.quoted}`, which keeps every label. "
            f"Its log is {data_folder(study) / process.LOG_FILE}."
        )

    def account(self, member: Member, *, reset: bool = False) -> Account:
        """The member's account, made if need be. `reset` ends their password and sessions."""
        email = f"{member.slug}@{'replay.' if member.replayed else ''}labelaudit.local"
        known = None if reset else self._credentials.get(email)
        password = known or random_secret()
        route = "account" if member.active else "account?left"
        user = self._control(route, {"email": email, "password": password, "reset": not known})
        if not known:
            self._credentials.put(email, password)
        return Account(Client(self.http, user["token"], self._fix), user["id"], email, password)

    def marks(self, closed_for: float = 0) -> dict[str, str] | None:
        """By project, a text that changes with its labels. None if an older release started it.

        With `closed_for`, it waits for labels on their way, and refuses new ones for those seconds.
        """
        return self._control("state", {"closed": closed_for}).get("marks")

    def task_marks(self, project: int) -> dict[str, str]:
        """By annotated task of a project, a text that changes with its annotations."""
        return self._control("tasks", {"project": project})

    def close(self) -> None:
        self.http.close()
        # The server keeps a copy of every export, and each pull makes one per project.
        # A young copy may belong to an export that is still under way.
        for copy in self._exports.glob("project-*.json"):
            with suppress(OSError):
                if time.time() - copy.stat().st_mtime > 60:
                    copy.unlink()

    def _with_key(self, request: httpx.Request) -> httpx.Request:
        request.headers["X-Control-Key"] = self._credentials.get("control") or ""
        return request

    def _control(self, route: str, body: Json) -> Json:
        try:
            reply = self.http.post(f"labelaudit/{route}", json=body, timeout=90)
            if reply.is_success:
                return dict(reply.json())
        except (httpx.HTTPError, ValueError) as error:
            raise unreachable(self.address.url, error, self._fix) from None
        raise unreachable(self.address.url, f"status {reply.status_code}", self._fix)


def start(study: Study, host: str | None, port: int | None, public_url: str | None) -> None:
    """Start the server, unless it runs at this address. None keeps an argument's last value."""
    data, before = data_folder(study), load_address(study) or Address()
    host = host or before.host
    if public_url is None:
        public_url = before.public_url
    elif public_url:
        public_url = checked_url(public_url, "--public-url")
    spare = process.free_port(host)  # Also rejects a wrong host before anything is stopped.
    address = Address(host, port or before.port or spare, public_url)
    credentials, running = Credentials(study.folder), is_running(study)
    ours = running and address.port == before.port
    if not (ours or process.free_port(host, address.port)):
        raise UserError(
            f"Port {address.port} is busy: another program is listening on it. Stop that program, "
            f"or choose another port with `labelaudit annotate up {study.quoted} --port N`."
        )
    if address.is_exposed:
        log.warning(
            f"{address.link} is not encrypted, so passwords cross the network in the clear. Put it "
            "behind TLS, as docs/label-studio.md shows."
        )
    if running and address == before and credentials.get("control") and has_database(study):
        with closing(ManagedServer(study, address)) as server:
            if process.first_reply(data, server.marks, lambda: is_running(study)) is not None:
                return
    environment.install()
    if not running and should_run(study):
        log.warning("%s Starting it again, with the labels it holds.", why_not_running(study))
    log.info("Starting Label Studio at %s.", address.link)
    # Saved first: if this command is killed, `down` must still find the server.
    save_address(study, address)
    _launch(study, address)


@contextmanager
def briefly(study: Study) -> Iterator[ManagedServer]:
    """Run a stopped server where no annotator finds it, to fetch the labels that it holds."""
    address = Address(port=process.free_port(LOOPBACK))
    log.info("Starting Label Studio for a moment, to fetch the labels that it holds.")
    environment.install()
    try:
        _launch(study, address)
        with closing(ManagedServer(study, address)) as server:
            yield server
    finally:
        process.stop(data_folder(study))


def _launch(study: Study, address: Address) -> None:
    data, key = data_folder(study), random_secret(40)
    process.stop(data)
    environment.prepare(data)
    Credentials(study.folder).put("control", key)
    with closing(ManagedServer(study, address)) as server:
        command = environment.command("serve", address.host, str(address.port))
        variables = environment.variables(key, str(address.port), **_reachable_as(address))
        process.start(command, variables, data, server.marks)


def _reachable_as(address: Address) -> dict[str, str]:
    link = urlsplit(address.link)
    names = {"localhost", *(urlsplit(url).hostname or "" for url in (address.url, address.link))}
    if address.host in EVERYWHERE and not address.public_url:
        names = {"*"}
    return {
        "ALLOWED_HOSTS": ",".join(f"[{name}]" if ":" in name else name for name in sorted(names)),
        "HOST": address.public_url,
        "CSRF_TRUSTED_ORIGINS": f"{link.scheme}://{link.netloc}",
        "SESSION_COOKIE_SECURE": "1" if link.scheme == "https" else "0",
    }
