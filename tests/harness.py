"""A real daemon and a small HTTP client, for the end-to-end tests, the GPU tests and the benchmarks.

    with Daemon(devices="cpu,cpu") as daemon:
        pixels = daemon.client.render(Scene.load("cornell.json"), samples=16)

It needs only the standard library and NumPy. The environment variable KILND names the program to start.
"""

from __future__ import annotations

import http.client
import io
import json
import os
import re
import secrets
import signal
import ssl
import subprocess
import tempfile
import time
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

KILND = Path(os.environ.get("KILND", Path(__file__).resolve().parent.parent / "build" / "bin" / "kilnd"))
DENOISER = KILND.resolve().parents[1] / "lib/raykiln"
SANITIZER_REPORTS = KILND.resolve().parents[1] / "sanitizer-reports"
IS_SANITIZED = SANITIZER_REPORTS.is_dir()
ENDED_STATES = ("done", "failed", "cancelled")

Json = dict[str, Any]
Pixels = NDArray[np.float32]
T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = 60) -> T:
    """Polls until `condition` returns a true value, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.01)
    return result


def multipart(parts: Iterable[tuple[str | None, str | None, bytes]]) -> tuple[bytes, str]:
    """Returns the body and the content type for parts given as (name, file name, contents)."""
    boundary = secrets.token_hex(16)
    pieces = []
    for name, file_name, contents in parts:
        head = f"--{boundary}\r\nContent-Disposition: form-data"
        for key, value in (("name", name), ("filename", file_name)):
            if value is not None:
                head += f'; {key}="{value}"'
        pieces += [head.encode(errors="surrogateescape"), b"\r\n\r\n", contents, b"\r\n"]
    pieces.append(f"--{boundary}--\r\n".encode())
    return b"".join(pieces), f"multipart/form-data; boundary={boundary}"


def _named_files(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _named_files(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("file", "image") and isinstance(item, str) and not item.startswith("data:"):
                yield item
            elif key != "metadata":
                yield from _named_files(item)


@dataclass
class Scene:
    """A job document, as a value or as its very bytes, with the files that go with it."""

    document: Json | bytes
    files: Mapping[str, bytes] = field(default_factory=dict)

    @staticmethod
    def load(path: Path | str) -> Scene:
        """Reads a document, and the files that it names from beside it."""
        path = Path(path)
        text = path.read_bytes()
        return Scene(text, {name: (path.parent / name).read_bytes() for name in _named_files(json.loads(text))})

    def encode(self) -> tuple[bytes, str]:
        """Returns the request's body and content type."""
        text = self.document if isinstance(self.document, bytes) else json.dumps(self.document).encode()
        if not self.files:
            return text, "application/json"
        return multipart([("job", "job.json", text), *(("file", name, data) for name, data in self.files.items())])


class ApiError(Exception):
    """The daemon answered with an unexpected status."""


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def expect(self, status: int) -> Reply:
        if self.status != status:
            raise ApiError(f"expected {status}, got {self.status}: {self.body[:2000].decode(errors='replace')}")
        return self

    def json(self) -> Json:
        value: Json = json.loads(self.body)
        return value

    def pixels(self) -> Pixels:
        array: Pixels = np.load(io.BytesIO(self.body))
        return array


def with_query(path: str, parameters: Mapping[str, object]) -> str:
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in parameters.items()}
    return f"{path}?{urllib.parse.urlencode(texts)}" if texts else path


@dataclass
class Client:
    """Each request has a connection of its own, so threads can share a client.

    Keyword arguments named `query` become query parameters, such as the overrides of `render`.
    """

    url: str
    token: str | None = None
    timeout_seconds: float = 600
    tls: ssl.SSLContext | None = None

    def connect(self) -> http.client.HTTPConnection:
        url = urllib.parse.urlsplit(self.url)
        if url.scheme == "https":
            return http.client.HTTPSConnection(url.netloc, timeout=self.timeout_seconds, context=self.tls)
        return http.client.HTTPConnection(url.netloc, timeout=self.timeout_seconds)

    def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def request(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """An iterable body is sent in chunks."""
        connection = self.connect()
        try:
            connection.request(method, path, body, {**self.credentials(), **(headers or {})})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path: str, **query: object) -> Reply:
        return self.request("GET", with_query(path, query))

    def post(self, path: str, scene: Scene | Json | bytes, **query: object) -> Reply:
        body, content_type = (scene if isinstance(scene, Scene) else Scene(scene)).encode()
        return self.request("POST", with_query(path, query), body, {"Content-Type": content_type})

    def send(self, method: str, path: str, value: Json) -> Reply:
        return self.request(method, path, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def issue(self, **request: object) -> Client:
        """A client with a new token: `admin.issue(user="ada")` or `ada.issue(scope="render")`."""
        return replace(self, token=self.send("POST", "/v1/tokens", request).expect(201).json()["token"])

    def render(self, scene: Scene | Json | bytes, **query: object) -> Pixels:
        """The linear image, as height x width x channels."""
        return self.render_job(scene, **query)[0]

    def render_job(self, scene: Scene | Json | bytes, **query: object) -> tuple[Pixels, Json]:
        """The linear image, and the job with its statistics and warnings."""
        reply = self.post("/v1/render", scene, format="npy", **query).expect(200)
        return reply.pixels(), self.get(reply.headers["Location"]).expect(200).json()

    def submit(self, scene: Scene | Json | bytes, **query: object) -> str:
        """Queues a job and returns its id."""
        return str(self.post("/v1/jobs", scene, **query).expect(201).json()["id"])

    def job(self, job_id: str) -> Json:
        return self.get(f"/v1/jobs/{job_id}").expect(200).json()

    def wait(self, job_id: str) -> Json:
        """The job, once it has ended."""

        def ended() -> Json | None:
            job = self.get(f"/v1/jobs/{job_id}", wait=10).expect(200).json()
            return job if job["state"] in ENDED_STATES else None

        return wait_for(ended, f"job {job_id} to end", self.timeout_seconds)

    def act(self, job_id: str, action: str) -> Json:
        """The job after "cancel", "pause" or "resume"."""
        return self.request("POST", f"/v1/jobs/{job_id}/{action}").expect(200).json()

    def patch(self, job_id: str, **changes: object) -> Reply:
        return self.send("PATCH", f"/v1/jobs/{job_id}", changes)

    def image(self, job_id: str) -> Pixels:
        return self.get(f"/v1/jobs/{job_id}/image.npy").expect(200).pixels()

    def devices(self) -> list[Json]:
        return list(self.get("/v1/devices").expect(200).json()["devices"])


class Daemon:
    """A kilnd on a free loopback port, with a temporary data folder. It runs inside a `with` block.

    `options` are further arguments of kilnd, and `wrapper` is a command to run it under. `settings` go into
    its configuration file, as in `{"user_disk": "1 MiB"}`.
    """

    client: Client
    process: subprocess.Popen[bytes]

    def __init__(
        self,
        devices: str = "cpu",
        options: Sequence[str] = (),
        wrapper: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        program: Path = KILND,
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="raykiln-")
        self._log_path = Path(self._folder.name) / "log"
        self.data = Path(self._folder.name) / "data"
        self.command = [*wrapper, str(program), "--listen", "127.0.0.1:0", "--data", str(self.data)]
        self.command += ["--devices", devices, *options]
        self._config_path = Path(self._folder.name) / "kilnd.conf"
        if settings is not None:
            self.configure(settings)
            self.command += ["--config", str(self._config_path)]

    def __enter__(self) -> Daemon:
        try:
            self.start()
        except BaseException:
            self._folder.cleanup()
            raise
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        try:
            status = self.stop()
            if status != 0 and exception_type is None:
                raise RuntimeError(f"kilnd ended with status {status}:\n{self.log()[-8000:]}")
        finally:
            self._folder.cleanup()

    def start(self) -> None:
        """Also starts it again, on the same data folder and a new port, after `stop`."""
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            url = wait_for(self._announced_url, "kilnd to listen")
        except BaseException:
            self.stop(signal.SIGKILL)
            raise
        token_path = self.data / "admin.token"
        self.client = Client(url, token_path.read_text().strip() if token_path.exists() else None)

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        """Returns the exit status, which is negative after a fatal signal."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def configure(self, settings: Mapping[str, object]) -> None:
        """Replaces the configuration file of a daemon that has one. It is read at the next start or SIGHUP."""
        self._config_path.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))

    def reload(self, settings: Mapping[str, object]) -> str:
        """Configures it and sends SIGHUP. Returns the line of the log that tells the outcome."""
        earlier = len(self.log())
        self.configure(settings)
        self.process.send_signal(signal.SIGHUP)
        outcome = re.compile(r".*the (old )?settings.*\n")
        return wait_for(lambda: outcome.search(self.log(), earlier), "the reload")[0].strip()

    def log(self) -> str:
        """All that the daemon has printed since it last started."""
        return self._log_path.read_text(errors="replace")

    def _announced_url(self) -> str | None:
        if self.process.poll() is not None:
            raise RuntimeError(f"kilnd ended with status {self.process.returncode}:\n{self.log()}")
        match = re.search(r"listening on (https?://\S+)\n", self.log())
        return match[1] if match else None
