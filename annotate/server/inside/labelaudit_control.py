"""What Label Studio's API lacks: accounts that can log in, news of labels, and a clean close.

Runs in the server's environment. Every route needs the study's control key.
"""

import hmac
import json
import os
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

http = import_module("django.http")
db = import_module("django.db")
queue = import_module("labelaudit_queue")
_checked: set[tuple[str, str]] = set()


class ControlKey:
    """Django middleware that answers `/labelaudit/...` ahead of Label Studio."""

    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        self._get_response = get_response
        self._key = os.environ["LABELAUDIT_CONTROL_KEY"].encode()
        self._changed = threading.Condition()
        self._writes = 0
        self._closed_until = 0.0

    def __call__(self, request: Any) -> Any:
        given = request.META.get("HTTP_X_CONTROL_KEY", "").encode()
        request.from_organiser = hmac.compare_digest(given, self._key)
        if not request.from_organiser:  # An annotator is whoever their session says.
            for header in ("HTTP_AUTHORIZATION", "HTTP_X_API_KEY"):
                request.META.pop(header, None)
        if request.path_info.startswith("/heidi-tips"):  # The stock view fetches from GitHub.
            return http.HttpResponseNotFound()
        if request.path_info.startswith("/labelaudit/"):
            return self._control(request)
        if request.method in ("GET", "HEAD"):
            return self._get_response(request)
        return self._write(request)

    def _write(self, request: Any) -> Any:
        with self._changed:
            if time.monotonic() < self._closed_until:
                return http.JsonResponse({"detail": "The server is stopping."}, status=503)
            self._writes += 1
        try:
            return self._get_response(request)
        finally:
            with self._changed:
                self._writes -= 1
                self._changed.notify_all()

    def _control(self, request: Any) -> Any:
        if not request.from_organiser:
            return http.HttpResponseForbidden()
        body = json.loads(request.body)
        if request.path_info == "/labelaudit/account":
            return http.JsonResponse(_account(**body, left="left" in request.GET))
        if request.path_info == "/labelaudit/state":
            self._close(body["closed"])
            return http.JsonResponse({"marks": queue.marks()})
        if request.path_info == "/labelaudit/tasks":
            return http.JsonResponse(queue.marks(body["project"]))
        return http.HttpResponseNotFound()

    def _close(self, seconds: float) -> None:
        """Refuse writes, for a time only, so that a killed command leaves the server open."""
        with self._changed:
            self._closed_until = time.monotonic() + seconds
            if seconds:
                self._changed.wait_for(lambda: not self._writes, timeout=60)
                self._closed_until = time.monotonic() + seconds


def _account(email: str, password: str, reset: bool, left: bool) -> dict[str, Any]:
    """Find or make a user with an organisation of their own, and give their current token."""
    users = import_module("users.models").User.objects
    organizations = import_module("organizations.models").Organization
    tokens = import_module("rest_framework.authtoken.models").Token.objects
    with db.transaction.atomic():
        user = users.filter(email=email).first()
        if user is None:
            user = users.create_user(email=email, password=password, username=email.split("@")[0])
            user.allow_newsletters = False
            user.active_organization = organizations.create_organization(
                created_by=user, title="labelaudit", legacy_api_tokens_enabled=True
            )
            user.save()
        # A folder restored from an older copy can hold an older password. Checking one is slow.
        elif reset or not ((email, password) in _checked or user.check_password(password)):
            user.set_password(password)
            user.save()
            user.reset_token()
        _checked.add((email, password))
        if (user.last_name == queue.LEFT) != left:
            users.filter(id=user.id).update(last_name=queue.LEFT if left else "")
        # Before accounts were sealed, a user could switch these tokens off, which stops pulls.
        allowed = user.active_organization.jwt
        if not allowed.legacy_api_tokens_enabled:
            allowed.legacy_api_tokens_enabled = True
            allowed.save()
        return {"id": user.id, "token": tokens.get_or_create(user=user)[0].key}
