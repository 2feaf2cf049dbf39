"""Assertions and waits that several test files share."""

import hashlib
import http.client
import io
import json
import socket
import sqlite3
import subprocess
import urllib.parse
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from PIL import Image

from harness import IS_SANITIZED, Client, Daemon, Json, Pixels, Reply, wait_for

JOB_FILES = ("image.png", "image.npy", "image.exr", "frame.json", "archive.zip", "archive.tar", "preview.png")
JOB_READS = [("GET", rest) for rest in ("", "?wait=600", "/events", *(f"/{name}" for name in JOB_FILES))]
JOB_CHANGES = [("PATCH", ""), ("POST", "/pause"), ("POST", "/resume"), ("POST", "/cancel"), ("DELETE", "")]
JOB_ROUTES = JOB_READS + JOB_CHANGES


def call_job(client: Client, method: str, job_id: object, rest: str) -> Reply:
    """A well-formed request to one of JOB_ROUTES."""
    return client.request(method, f"/v1/jobs/{job_id}{rest}", b'{"expires_in": 999}' if method == "PATCH" else None)


def problem(reply: Reply, status: int, *words: str) -> Json:
    """The reply as problem details, whose `detail` must have all these words."""
    body = reply.expect(status).json()
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert body["status"] == status, body
    assert body["title"], body
    assert all(word in body["detail"] for word in words), body
    return body


def png(reply: Reply) -> NDArray[np.uint8]:
    assert reply.expect(200).headers["Content-Type"] == "image/png"
    return np.asarray(Image.open(io.BytesIO(reply.body), formats=["PNG"]))


def rms(a: Pixels, b: Pixels) -> float:
    return float(np.sqrt(np.mean(np.square(a - b, dtype=np.float64))))


def listed(client: Client, **query: object) -> list[str]:
    return [job["id"] for job in client.get("/v1/jobs", **query).expect(200).json()["jobs"]]


def films(daemon: Daemon, job_id: str) -> list[Path]:
    return sorted((daemon.data / "jobs" / job_id).glob("*.film"))


def wait_for_progress(client: Client, job_id: str) -> None:
    wait_for(lambda: client.job(job_id)["progress"] > 0, f"job {job_id} to make progress")


def wait_for_state(client: Client, state: str) -> None:
    wait_for(lambda: all(device["state"] == state for device in client.devices()), f"the devices to be {state}")


def wait_for_workers(client: Client) -> None:
    wait_for_state(client, "idle")


def begin_request(client: Client, line: str, headers: dict[str, object]) -> socket.socket:
    """Sends only the head of a request, such as "POST /v1/jobs"."""
    url = urllib.parse.urlsplit(client.url)
    connection = socket.create_connection((url.hostname, url.port or 80), timeout=60)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    fields = {"Host": url.netloc, **client.credentials(), **headers}
    head = [f"{line} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    connection.sendall("\r\n".join(head).encode())
    return connection


def read_reply(connection: socket.socket) -> Reply:
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply(response.status, response.headers, response.read())


def stored_bytes(daemon: Daemon) -> int:
    total = 0
    for path in daemon.data.rglob("*"):
        try:
            total += path.stat().st_size
        except FileNotFoundError:
            continue
    return total


def stored_state(daemon: Daemon, job_id: str) -> str | None:
    """What the job's row says, which is what a crash would leave."""
    with closing(sqlite3.connect(f"file:{daemon.data}/jobs.db?mode=ro", uri=True)) as database:
        row = database.execute("SELECT state FROM jobs WHERE id = ?", [job_id]).fetchone()
    return str(row[0]) if row else None


def on_small_disk(device: str, folder: Path, size: str) -> Daemon:
    """A daemon that has a disk of its own mounted on the folder. Skips the test where that cannot be done."""
    mount = f'mount -t tmpfs -o size={size} tmpfs {folder} && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk in a namespace")
    options = ["--data", str(folder / "data"), "--no-auth", "--reserved-disk", "none"]
    return Daemon(devices=device, options=options, wrapper=wrapper)


def peak_memory_bytes(daemon: Daemon) -> int:
    status = dict(line.split(":") for line in Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines())
    return int(status["VmHWM"].removesuffix("kB")) << 10


def check_peak_memory(daemon: Daemon, most_bytes: int) -> None:
    """For tests marked `measures_memory`. A sanitizer's own memory would swamp the figure."""
    if not IS_SANITIZED:
        assert peak_memory_bytes(daemon) < most_bytes


def moment(text: str) -> datetime:
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z")


def lifetime(job: Json) -> timedelta:
    return moment(job["expires"]) - moment(job["finished"])


def anonymous(client: Client) -> Client:
    return replace(client, token=None)


def name_of(user: Client) -> str:
    return str(user.get("/v1/tokens").expect(200).json()["tokens"][0]["user"])


def revoke(by: Client, holder: Client) -> None:
    """Revokes the oldest token that its holder can list, which is their own."""
    by.request("DELETE", f"/v1/tokens/{holder.get('/v1/tokens').json()['tokens'][0]['id']}").expect(204)


def put_asset(client: Client, contents: bytes) -> str:
    """Stores a new asset and returns its digest."""
    digest = hashlib.sha256(contents).hexdigest()
    client.request("PUT", f"/v1/assets/{digest}", contents).expect(201)
    return digest


def metrics(admin: Client) -> dict[str, float]:
    """Each sample, by its name less "raykiln_" and with its labels."""
    lines = admin.get("/metrics").expect(200).body.decode().splitlines()
    samples = [line.removeprefix("raykiln_").rsplit(" ", 1) for line in lines if not line.startswith("#")]
    assert len(dict(samples)) == len(samples)
    return {name: float(value) for name, value in samples}


@dataclass
class Event:
    id: int
    kind: str
    data: Json


@dataclass
class EventStream:
    response: http.client.HTTPResponse

    def __iter__(self) -> Iterator[Event]:
        fields: dict[str, str] = {}
        for line in self.response:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            if name:
                fields[name] = value
            elif fields:
                yield Event(int(fields["id"]), fields["event"], json.loads(fields["data"]))
                fields = {}

    def until(self, wanted: Callable[[Event], object]) -> list[Event]:
        """The events up to and with the first that is wanted."""
        seen = []
        for event in self:
            seen.append(event)
            if wanted(event):
                return seen
        raise AssertionError(f"the stream ended after {seen}")


@contextmanager
def events(client: Client, path: str, after: Event | None = None) -> Iterator[EventStream]:
    headers = {"Last-Event-ID": str(after.id)} if after else {}
    with closing(client.connect()) as connection:
        connection.request("GET", path, headers={**client.credentials(), **headers})
        with connection.getresponse() as response:
            assert response.status == 200, response.read()
            assert response.headers["Content-Type"] == "text/event-stream"
            yield EventStream(response)
