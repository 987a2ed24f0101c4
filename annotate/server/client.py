"""The Label Studio API calls that a round needs, with failures turned into plain messages.

Replies are the server's own JSON, not the SDK's models: stored origins hold its very timestamps.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from study import UserError

Json = dict[str, Any]
TIMEOUT = httpx.Timeout(600, connect=10)


class ServerError(UserError):
    """Label Studio could not be reached, or refused a request."""


class MissingError(ServerError):
    """The project, task or page does not exist."""


def connection(url: str, *, local: bool) -> httpx.Client:
    """A connection to `url`. One to our own server never goes through the environment's proxy."""
    # Without keep-alive: the server writes headers and body apart, which stalls a reused socket.
    limits = httpx.Limits(max_keepalive_connections=0 if local else None)
    return httpx.Client(base_url=url, timeout=TIMEOUT, trust_env=not local, limits=limits)


class Client:
    """One account's view of a server. `fix` says what to do when the server fails us."""

    def __init__(self, http: httpx.Client, token: str, fix: str) -> None:
        self._http = http
        self._token = token
        self._fix = fix
        self._url = str(http.base_url).rstrip("/")
        self._sdk: Any = None

    def users(self) -> dict[str, int]:
        """Account numbers by email."""
        with self._api() as api:
            return {user.email.lower(): user.id for user in api.users.list()}

    def project(self, project: int) -> Json | None:
        with suppress(MissingError), self._api() as api:
            return dict(api.projects.with_raw_response.get(project).response.json())
        return None

    def project_titled(self, title: str) -> Json | None:
        with self._api() as api:
            alike = api.projects.list(title=title).items
        found = [each.id for each in alike if each.title == title]
        return self.project(found[-1]) if found else None

    def create_project(self, settings: Mapping[str, object]) -> Json:
        with self._api() as api:
            return dict(api.projects.with_raw_response.create(**settings).response.json())

    def update_project(self, project: int, settings: Mapping[str, object]) -> None:
        with self._api() as api:
            api.projects.update(project, **settings)

    def import_tasks(self, project: int, tasks: Sequence[Json]) -> int | None:
        """Send tasks to a project. Returns the import's number if the server has only queued it."""
        with self._api() as api:
            reply = api.projects.import_tasks(project, request=[{"data": task} for task in tasks])
        return reply.import_ and int(reply.import_)

    def import_state(self, project: int, number: int) -> Json:
        """An import's `status`: created, in_progress, completed, or failed with an `error`."""
        with self._api() as api:
            reply = api.projects.imports.with_raw_response.get(project, number)
            return dict(reply.response.json())

    def export(self, project: int, only: Sequence[int] = ()) -> list[Json]:
        """A project's tasks with their annotations: those in `only`, or all if it is empty."""
        with self._api() as api:
            chunks = api.projects.exports.download_sync(
                project,
                export_type="JSON",
                download_all_tasks=True,
                download_resources=False,
                # The SDK's own `ids` has a name that the server ignores.
                request_options={"additional_query_parameters": {"ids[]": list(only)}},
            )
            return list(json.loads(b"".join(chunks)))

    def annotations(self, task: int) -> list[Json]:
        with self._api() as api:
            return list(api.tasks.with_raw_response.get(task).response.json()["annotations"])

    def update_task(self, task: int, data: Json) -> None:
        with self._api() as api:
            api.tasks.update(str(task), data=data)

    def delete_task(self, task: int) -> None:
        with self._api() as api:
            api.tasks.delete(task)

    def annotate(self, task: int, annotation: Json) -> None:
        with self._api() as api:
            api.annotations.create(task, **annotation)

    @contextmanager
    def _api(self) -> Iterator[Any]:
        from label_studio_sdk import LabelStudio
        from label_studio_sdk.core.api_error import ApiError

        # `from None` throughout: the original errors carry request headers and login cookies.
        try:
            self._sdk = self._sdk or LabelStudio(
                base_url=self._url,
                api_key=self._token,
                httpx_client=self._http,
                timeout=TIMEOUT,
                max_retries=0,  # An import that seems to have failed can still commit.
            )
            yield self._sdk
        except httpx.HTTPError as error:
            raise unreachable(self._url, error, self._fix) from None
        except ApiError as error:
            raise self._refusal(error.status_code or 401, error.body) from None
        except ValueError:  # The reply is no JSON.
            raise self._refusal(httpx.codes.OK, None) from None
        finally:
            self._http.cookies.clear()  # Accounts share the connection, and must not share a login.

    def _refusal(self, status: int, body: object) -> ServerError:
        said = body if isinstance(body, dict) else {}
        detail = str(said.get("validation_errors") or said.get("detail", ""))
        reason = f"{status} {detail.replace(self._token, '***')[:300]}".strip()
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return ServerError(
                f"Label Studio at {self._url} rejected the token ({reason}). Copy a current one "
                "from its Account & Settings page and give it to `labelaudit annotate connect`."
            )
        if status < httpx.codes.BAD_REQUEST:
            return ServerError(f"{self._url} does not answer like Label Studio. {self._fix}")
        error = MissingError if status == httpx.codes.NOT_FOUND else ServerError
        return error(f"Label Studio at {self._url} answered with {reason}. {self._fix}")


def unreachable(url: str, cause: object, fix: str) -> ServerError:
    said = str(cause) or type(cause).__name__
    return ServerError(f"Cannot reach Label Studio at {url}: {said}. {fix}")


@dataclass(frozen=True)
class Account:
    """A member's account, and a client that can reach their project.

    `user` is None until they have signed up, and `password` on a server that we do not manage.
    """

    client: Client
    user: int | None
    email: str
    password: str | None = field(default=None, repr=False)

    @property
    def is_managed(self) -> bool:
        return self.password is not None
