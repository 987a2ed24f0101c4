"""The few Label Studio API calls that a round needs, with failures turned into plain messages.

The SDK takes seconds to import, so it is loaded only to exchange a personal access token.
Nothing here retries: an import that seems to have failed can still commit.
"""

import functools
import ssl
from collections.abc import Callable, Mapping, Sequence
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


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def connection(url: str, *, local: bool) -> httpx.Client:
    """A connection to `url`. One to our own server never goes through the environment's proxy."""
    # Without keep-alive: the server writes headers and body apart, which stalls a reused socket.
    limits = httpx.Limits(max_keepalive_connections=0 if local else None)
    return httpx.Client(
        base_url=url, timeout=TIMEOUT, trust_env=not local, verify=_certificates(), limits=limits
    )


class Client:
    """One account's view of a server. `fix` says what to do when the server fails us."""

    def __init__(self, http: httpx.Client, token: str, fix: str) -> None:
        self._http = http
        self._token = token
        self._fix = fix
        self._url = str(http.base_url).rstrip("/")
        self._exchange: Callable[[], dict[str, str]] | None = None

    def whoami(self) -> Json:
        return dict(self._call("GET", "current-user/whoami"))

    def users(self) -> list[Json]:
        return list(self._call("GET", "users/"))

    def project(self, project: int) -> Json | None:
        try:
            return dict(self._call("GET", f"projects/{project}/"))
        except MissingError:
            return None

    def projects_titled(self, title: str) -> list[Json]:
        found = self._call("GET", "projects/", params={"title": title})["results"]
        return [project for project in found if project["title"] == title]

    def create_project(self, settings: Mapping[str, object]) -> Json:
        return dict(self._call("POST", "projects/", json=settings))

    def update_project(self, project: int, settings: Mapping[str, object]) -> None:
        self._call("PATCH", f"projects/{project}/", json=settings)

    def import_tasks(self, project: int, tasks: Sequence[Mapping[str, str]]) -> None:
        self._call("POST", f"projects/{project}/import", json=[{"data": task} for task in tasks])

    def export(self, project: int) -> list[Json]:
        query = {"exportType": "JSON", "download_all_tasks": "true", "download_resources": "false"}
        return list(self._call("GET", f"projects/{project}/export", params=query))

    def task(self, task: int) -> Json:
        return dict(self._call("GET", f"tasks/{task}/"))

    def delete_task(self, task: int) -> None:
        self._call("DELETE", f"tasks/{task}/")

    def annotate(self, task: int, annotation: Json) -> None:
        self._call("POST", f"tasks/{task}/annotations/", json=annotation)

    def _call(self, method: str, path: str, **options: Any) -> Any:
        # `from None` throughout: the original errors carry request headers and login cookies.
        try:
            response = self._http.request(method, f"api/{path}", headers=self._headers(), **options)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise ServerError(
                f"Cannot reach Label Studio at {self._url}: {cause}. {self._fix}"
            ) from None
        finally:
            self._http.cookies.clear()  # Accounts share the connection, and must not share a login.
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        if response.is_success and "json" in response.headers.get("content-type", ""):
            return response.json()
        raise self._refusal(response.status_code, f"{method} /api/{path}", _detail(response))

    def _headers(self) -> dict[str, str]:
        if "." not in self._token:  # A legacy token; a personal access token is a dotted JWT.
            return {"Authorization": f"Token {self._token}"}
        from label_studio_sdk import LabelStudio
        from label_studio_sdk.core.api_error import ApiError

        try:
            if self._exchange is None:
                sdk = LabelStudio(base_url=self._url, api_key=self._token, httpx_client=self._http)
                self._exchange = sdk.get_auth_headers
            return self._exchange()
        except ApiError as error:
            detail = error.body.get("detail", "") if isinstance(error.body, dict) else ""
            raise self._refusal(error.status_code or 401, "the token", str(detail)) from None
        except ValueError:
            raise self._refusal(httpx.codes.OK, "the token", "") from None

    def _refusal(self, status: int, request: str, detail: str) -> ServerError:
        reason = f"{status} {detail.replace(self._token, '***')[:300]}".strip()
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return ServerError(
                f"Label Studio at {self._url} rejected the token ({reason}). Copy a current one "
                "from its Account & Settings page and give it to `labelaudit annotate connect`."
            )
        if status < httpx.codes.BAD_REQUEST:
            return ServerError(f"{self._url} does not answer like Label Studio. {self._fix}")
        kind = MissingError if status == httpx.codes.NOT_FOUND else ServerError
        return kind(f"Label Studio at {self._url} answered {request} with {reason}. {self._fix}")


@dataclass(frozen=True)
class Account:
    """A member's account, and a client that can reach their project.

    `user` is None until they have signed up, and `password` on a server that we do not manage.
    """

    client: Client
    user: int | None
    email: str
    password: str | None = field(default=None, repr=False)


def _detail(response: httpx.Response) -> str:
    try:
        body = response.json()
        return str(body.get("validation_errors") or body.get("detail", ""))
    except (ValueError, AttributeError):
        return response.reason_phrase
