"""The client, and the functions that use a default one."""

from __future__ import annotations

import functools
import io
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from raykiln.address import find_address
from raykiln.arrays import Array, from_npy, is_array, to_npy, to_ply
from raykiln.connection import Connection, Json, check
from raykiln.errors import JobCancelledError, RaykilnError
from raykiln.job import Job, job_path
from raykiln.parcel import FilePath, Parcel, Scene
from raykiln.progress import is_watched
from raykiln.results import Frame, Picture, read_archive
from raykiln.sending import digest_of, send, store_if_lacking

# Up to this, rendering again after a restart costs less than syncing every job to disk. Such a render is one request,
# and so has no progress bar, which is why fewer paths count as small when somebody watches.
_SMALL_PATHS = 1 << 26
_SMALL_WATCHED_PATHS = 1 << 22
_SECONDS_KEPT_WHEN_TAKEN = 600
_SECONDS_KEPT_WHEN_ABANDONED = 86400


class Client:
    """A connection to one server. Threads may share it, and so may forked processes.

    A scene is a job document as a dict, or the path of a document, a model or an archive. Further keyword arguments are
    keys of `render`, such as `samples=64`, or say how the job is run: `priority`, `devices` and `expires_in`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        progress: bool | None = None,
        patience: float = 300,
        allow: Sequence[FilePath] = (),
        store: bool = True,
    ) -> None:
        """
        url, token: by default RAYKILN_URL and RAYKILN_TOKEN, or else those of this machine's daemon.
        progress: whether to show a bar; by default in terminals and notebooks.
        patience: how many seconds to wait for a server that has gone away or is busy.
        allow: folders in which a model may name files, beside its own.
        store: whether large files stay on the server as assets, so that they are sent only once.
        """
        self._connection = Connection(find_address(url, token), patience)
        self._progress = progress
        self._allow = [allow] if isinstance(allow, str | os.PathLike) else allow
        self._store = store

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def url(self) -> str:
        return self._connection.address.url

    @property
    def _shows_progress(self) -> bool:
        return is_watched() if self._progress is None else self._progress

    def _job(self, info: Json) -> Job:
        return Job(self._connection, info, self._shows_progress)

    def _send(self, path: str, parcel: Parcel, query: Json, key: str | None = None) -> httpx.Response:
        query = {
            name: ",".join(value) if name in ("devices", "passes") and isinstance(value, list | tuple) else value
            for name, value in query.items()
        }
        return send(self._connection, path, parcel, self._store, query=query, key=key)

    def _submit(self, parcel: Parcel, settings: Json) -> Job:
        return self._job(check(self._send("/v1/jobs", parcel, settings, str(uuid.uuid4()))).json())

    def _render_at_once(self, parcel: Parcel, query: Json) -> tuple[Job, bytes]:
        """A transient job, which hanging up cancels."""
        response = self._send("/v1/render", parcel, query)
        if "Location" not in response.headers:
            check(response)
        if response.is_success and query["format"] == "json":
            return self._job(response.json()).wait(), b""
        job = self.job(response.headers["Location"].rpartition("/")[2]).wait()
        return job, check(response).content

    @contextmanager
    def _own_job(self, parcel: Parcel, settings: Json) -> Iterator[Job]:
        """It is cancelled if the caller leaves, and the server keeps it only for a while after."""
        job = self._submit(parcel, settings)
        path, seconds = job_path(job.id), None
        try:
            yield job
            seconds = _SECONDS_KEPT_WHEN_TAKEN
        except (KeyboardInterrupt, GeneratorExit, JobCancelledError):
            seconds = _SECONDS_KEPT_WHEN_ABANDONED
            with suppress(RaykilnError):
                self._connection.exchange("POST", f"{path}/cancel", only_once=True)
            raise
        finally:
            if seconds and settings.get("expires_in") is None:
                with suppress(RaykilnError):
                    self._connection.exchange("PATCH", path, json={"expires_in": seconds}, only_once=True)

    def _is_small(self, parcel: Parcel, settings: Json) -> bool:
        render = {"width": 1280, "height": 720, "samples": 256, **parcel.settings(settings)}
        try:
            paths = float(render["width"]) * float(render["height"])
            paths *= 1 if "expression" in parcel.document else float(render["samples"])
        except (TypeError, ValueError):
            return True
        return paths <= (_SMALL_WATCHED_PATHS if self._shows_progress else _SMALL_PATHS)

    def _single(self, scene: Scene) -> Parcel:
        parcel = Parcel(scene, self._allow)
        if parcel.is_batch:
            raise ValueError("this job is a batch: use frames(), or scores() for a population with a target")
        return parcel

    def submit(self, scene: Scene, **settings: Any) -> Job:
        """Queues a job, which stays on the server until it is deleted or expires."""
        return self._submit(Parcel(scene, self._allow), settings)

    def render(self, scene: Scene, **settings: Any) -> Picture:
        """The linear image, height x width x channels, or with `passes` the first of those. Ctrl-C cancels it."""
        parcel = self._single(scene)
        render = parcel.settings(settings)
        passes = render.get("passes") or render.get("formats") or ["color"]
        name = passes.split(",")[0] if isinstance(passes, str) else next(iter(passes))
        if self._is_small(parcel, settings):
            job, data = self._render_at_once(parcel, {**settings, "format": "npy", "pass": name})
            return Picture._of(from_npy(data), job, name)
        with self._own_job(parcel, settings) as job:
            return Picture._of(job.wait().array(name), job, name)

    def render_frame(self, scene: Scene, **settings: Any) -> Frame:
        """All the passes of one picture, with its camera."""
        parcel = self._single(scene)
        if self._is_small(parcel, settings):
            job, data = self._render_at_once(parcel, {**settings, "format": "tar"})
            return next(read_archive(job, io.BytesIO(data)))
        with self._own_job(parcel, settings) as job:
            return next(job.wait().frames())

    def frames(self, scene: Scene, **settings: Any) -> Iterator[Frame]:
        """Each frame of a batch, in order, while later ones render. Leaving the loop cancels the rest."""
        with self._own_job(Parcel(scene, self._allow), settings) as job:
            yield from job.frames()

    def scores(
        self, expressions: Iterable[str], target: object, inputs: Mapping[str, object] | None = None, **settings: Any
    ) -> Array:
        """The mean squared error of each formula against the target image, or NaN where it has none."""
        formulas = [expressions] if isinstance(expressions, str) else list(expressions)
        scene = {"expressions": formulas, "target": target, **({"inputs": inputs} if inputs else {})}
        return self._render_at_once(Parcel(scene, self._allow), {**settings, "format": "json"})[0].scores()

    def upload(self, data: object) -> str:
        """Stores a path, bytes, an array or a dict of mesh arrays once, and returns the name that jobs use for it."""
        source: Path | bytes
        if isinstance(data, str | os.PathLike):
            source = Path(data)
        elif isinstance(data, Mapping):
            source = to_ply(data)
        elif isinstance(data, bytes) or is_array(data):
            source = data if isinstance(data, bytes) else to_npy(data)
        else:
            raise TypeError(f"cannot upload a {type(data).__name__}")
        digest = digest_of(source)
        check(store_if_lacking(self._connection, source, digest))
        return f"sha256:{digest}"

    def job(self, job_id: str) -> Job:
        return self._job(self._connection.json("GET", job_path(job_id)))

    def jobs(self, state: str | None = None, owner: str | None = None) -> Iterator[Job]:
        """Newest first."""
        query: Json = {"state": state, "owner": owner}
        while True:
            page = self._connection.json("GET", "/v1/jobs", query)
            yield from map(self._job, page["jobs"])
            if not page["next"]:
                return
            query["after"] = page["next"]

    def devices(self) -> list[Json]:
        return list(self._connection.json("GET", "/v1/devices")["devices"])


@functools.lru_cache(maxsize=1)
def _client_for(environment: tuple[str | None, ...]) -> Client:
    return Client()


def _default() -> Client:
    client = _client_for(tuple(os.environ.get(f"RAYKILN_{name}") for name in ("URL", "TOKEN", "DATA")))
    if not client._connection.address.is_named and not client._connection.address.token_is_local:
        _client_for.cache_clear()  # A local daemon may have started by the next call.
    return client


def submit(scene: Scene, **settings: Any) -> Job:
    """See `Client.submit`."""
    return _default().submit(scene, **settings)


def render(scene: Scene, **settings: Any) -> Picture:
    """See `Client.render`."""
    return _default().render(scene, **settings)


def render_frame(scene: Scene, **settings: Any) -> Frame:
    """See `Client.render_frame`."""
    return _default().render_frame(scene, **settings)


def frames(scene: Scene, **settings: Any) -> Iterator[Frame]:
    """See `Client.frames`."""
    return _default().frames(scene, **settings)


def scores(
    expressions: Iterable[str], target: object, inputs: Mapping[str, object] | None = None, **settings: Any
) -> Array:
    """See `Client.scores`."""
    return _default().scores(expressions, target, inputs, **settings)
