"""Requests to the server. Once it has answered, they outlast its restarts."""

import io
import json
import logging
import os
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx

from raykiln.address import Address, renew_address
from raykiln.bulk import fetch_into
from raykiln.errors import ERROR_OF_STATUS, RaykilnError, UnreachableError, plain

Json = dict[str, Any]
_PASSING_STATUSES = (429, 502, 503, 504)


def plain_value(value: Any) -> Any:
    """For `json.dumps`, of NumPy's arrays and scalars and the like."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a job cannot hold a {type(value).__name__}")


def to_json(value: object) -> str:
    return json.dumps(value, default=plain_value, allow_nan=False, separators=(",", ":"))


def _parameter(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


def check(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    kind = ERROR_OF_STATUS.get(response.status_code, RaykilnError)
    try:
        problem = response.json()
        detail = problem["detail"]
    except (ValueError, KeyError, TypeError):
        problem, detail = {}, f"{response.url.host} answered with status {response.status_code}"
    if response.status_code == 401 and "Authorization" not in response.request.headers:
        detail = "the server needs a token; set RAYKILN_TOKEN"
    raise kind(detail, response.status_code, problem.get("errors", ()))


class Connection:
    def __init__(self, address: Address, patience: float) -> None:
        self.address = address
        self._patience = patience
        self._has_answered = False
        self._open()

    def _open(self) -> None:
        self._process = os.getpid()
        is_plain = self.address.url.startswith("http:")
        self._http = httpx.Client(
            timeout=httpx.Timeout(None, connect=15),
            trust_env=not self.address.is_this_machine,  # No proxy sees what is meant for this machine.
            # Plain HTTP need not spend 20 ms loading certificates, so its context trusts none.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else ssl.create_default_context(),
        )

    def close(self) -> None:
        self._http.close()

    def _attempt(
        self, method: str, path: str, headers: Mapping[str, str], into: io.BytesIO | None = None, **options: Any
    ) -> httpx.Response:
        if self._process != os.getpid():  # A forked child must not share its parent's sockets.
            self._open()
        credentials = {"Authorization": f"Bearer {self.address.token}"} if self.address.token else {}
        if hasattr(options.get("content"), "seek"):
            options["content"].seek(0)
        url, headers = self.address.url + path, {**credentials, **headers}
        if into and self.address.is_this_machine and url.startswith("http:"):
            return fetch_into(httpx.Request(method, url, headers=headers, **options), into)
        with self._http.stream(method, url, headers=headers, **options) as reply:
            if into and reply.is_success:
                into.seek(0)
                into.writelines(reply.iter_bytes())
                return reply
            return self._read(reply)

    def _read(self, reply: httpx.Response) -> httpx.Response:
        """A picture that has begun is cut off if its job is stopped, and sending that job again would undo the stop."""
        try:
            reply.read()
        except httpx.TransportError:
            job = self._job_of(reply)
            if job.get("state") not in ("failed", "cancelled") and job.get("status") != 404:
                raise
            return httpx.Response(409, headers={"Location": reply.headers["Location"]}, request=reply.request)
        return reply

    def _job_of(self, response: httpx.Response) -> Json:
        """What the server now says of the job that it named in this answer, if anything."""
        if job_id := response.headers.get("Location", "").partition("/v1/jobs/")[2]:
            with suppress(httpx.TransportError, ValueError):
                return dict(self._attempt("GET", f"/v1/jobs/{job_id}", {}).json())
        return {}

    def _may_pass(self, response: httpx.Response) -> bool:
        """A render that the daemon gave up on is 503 too, and sending it again could crash more workers."""
        return response.status_code in _PASSING_STATUSES and self._job_of(response).get("state") != "failed"

    def exchange(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        only_once: bool = False,
        **options: Any,
    ) -> httpx.Response:
        """The answer, whatever its status. `key` is the idempotency key, and `options` are for httpx.

        With the option `into`, the body of a success goes to the start of that buffer, which is left at the body's end.
        Using one buffer again and again spares the page faults of new memory.
        """
        parameters = {name: _parameter(value) for name, value in (query or {}).items() if value is not None}
        since, has_told = None, False
        while True:
            response, reason = None, "it is not running"
            if address := renew_address(self.address):
                self.address = address
                try:
                    headers = {"Idempotency-Key": key} if key else {}
                    response = self._attempt(method, path, headers, params=parameters, **options)
                    self._has_answered = True
                except httpx.TransportError as error:
                    reason = str(error) or type(error).__name__
            if response is not None and not self._may_pass(response):
                return response
            since = since or time.monotonic()
            waited = time.monotonic() - since
            if only_once or not self._has_answered or waited >= self._patience:
                if response is not None:
                    return response
                advice = "" if self.address.is_named else "; start kilnd, or set RAYKILN_URL"
                raise UnreachableError(f"cannot reach {self.address.url}: {reason}{advice}")
            if waited > 2 and not has_told:
                has_told = True
                state = reason if response is None else f"status {response.status_code}"
                logging.getLogger("raykiln").warning("Waiting for the Raykiln server (%s)", plain(state))
            time.sleep(min(0.05 + waited / 4, 2))

    def call(self, method: str, path: str, query: Mapping[str, object] | None = None, **options: Any) -> httpx.Response:
        return check(self.exchange(method, path, query, **options))

    def json(self, method: str, path: str, query: Mapping[str, object] | None = None, **options: Any) -> Json:
        value: Json = self.call(method, path, query, **options).json()
        return value
