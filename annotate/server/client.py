"""The Label Studio API calls that a round needs, with failures turned into plain messages.

Replies are the server's own JSON, not the SDK's models: stored origins hold its very timestamps.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx

from study import UserError

Json = dict[str, Any]
Reply = TypeVar("Reply")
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
        self._http, self._token, self._fix = http, token, fix
        self._url = str(http.base_url).rstrip("/")
        self._sdk: Any = None

    def users(self) -> dict[str, int]:
        """Account numbers by email."""
        return self._call(lambda api: {user.email.lower(): user.id for user in api.users.list()})

    def project(self, project: int) -> Json | None:
        with suppress(MissingError):
            return self._json(lambda api: api.projects.with_raw_response.get(project))
        return None

    def project_titled(self, title: str) -> Json | None:
        alike = self._call(lambda api: api.projects.list(title=title).items)
        found = [each.id for each in alike if each.title == title]
        return self.project(found[-1]) if found else None

    def create_project(self, settings: Mapping[str, object]) -> Json:
        return self._json(lambda api: api.projects.with_raw_response.create(**settings))

    def update_project(self, project: int, settings: Mapping[str, object]) -> None:
        self._call(lambda api: api.projects.update(project, **settings))

    def import_tasks(self, project: int, tasks: Sequence[Json]) -> int | None:
        """Send tasks to a project. Returns the import's number if the server has only queued it."""
        request = [{"data": task} for task in tasks]
        queued = self._call(lambda api: api.projects.import_tasks(project, request=request).import_)
        return int(queued) if queued else None

    def import_state(self, project: int, number: int) -> Json:
        """An import's `status`: created, in_progress, completed, or failed with an `error`."""
        return self._json(lambda api: api.projects.imports.with_raw_response.get(project, number))

    def export(self, project: int, only: Sequence[int] = ()) -> list[Json]:
        """A project's tasks with their annotations: those in `only`, or all if it is empty."""
        how: Json = {"export_type": "JSON", "download_all_tasks": True, "download_resources": False}
        # The SDK's own `ids` has a name that the server ignores.
        how["request_options"] = {"additional_query_parameters": {"ids[]": list(only)}}
        return self._call(
            lambda api: [*json.loads(b"".join(api.projects.exports.download_sync(project, **how)))]
        )

    def annotations(self, task: int) -> list[Json]:
        return list(self._json(lambda api: api.tasks.with_raw_response.get(task))["annotations"])

    def update_task(self, task: int, data: Json) -> None:
        self._call(lambda api: api.tasks.update(str(task), data=data))

    def delete_task(self, task: int) -> None:
        self._call(lambda api: api.tasks.delete(task))

    def annotate(self, task: int, annotation: Json) -> None:
        self._call(lambda api: api.annotations.create(task, **annotation))

    def _json(self, request: Callable[[Any], Any]) -> Json:
        return self._call(lambda api: dict(request(api).response.json()))

    def _call(self, request: Callable[[Any], Reply]) -> Reply:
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
            return request(self._sdk)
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
