"""A job on the server."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from raykiln.arrays import Array, from_npy
from raykiln.batch import BatchReader
from raykiln.connection import Connection, Json
from raykiln.errors import JobCancelledError, JobFailedError, RaykilnError, describe, plain, warn
from raykiln.parcel import FilePath
from raykiln.progress import ProgressBar
from raykiln.results import Frame, write_whole

_SILENT_SECONDS = 60  # Twice the longest wait for a job. After this, the server's machine is taken to be gone.


def job_path(job_id: str) -> str:
    if not re.fullmatch("[0-9a-f-]{36}", job_id):
        raise RaykilnError(f"{job_id!r} is not a job's id")
    return f"/v1/jobs/{job_id}"


class Job:
    """`info` is the job as the API last showed it. Methods that need results wait for them."""

    def __init__(self, connection: Connection, info: Json, shows_progress: bool) -> None:
        self.info = info
        self.id: str = info["id"]
        self._path = job_path(self.id)
        self._connection = connection
        self._shows_progress = shows_progress
        self._has_warned = False

    def __repr__(self) -> str:
        return plain(f"<Job {self.id} {self.info['name']!r}: {self.state}, {self.info['progress']:.0%}>")

    def _repr_png_(self) -> bytes | None:
        with suppress(RaykilnError):
            return self.preview()
        return None

    @property
    def state(self) -> str:
        return str(self.info["state"])

    @property
    def has_ended(self) -> bool:
        return self.state not in ("queued", "running", "paused")

    def _ask(self, method: str, part: str = "", **query: object) -> Job:
        self.info = self._connection.json(method, self._path + part, query, timeout=_SILENT_SECONDS)
        return self

    def refresh(self) -> Job:
        return self._ask("GET")

    def cancel(self) -> Job:
        """What it has rendered stays available."""
        return self._ask("POST", "/cancel")

    def pause(self) -> Job:
        return self._ask("POST", "/pause")

    def resume(self) -> Job:
        return self._ask("POST", "/resume")

    def change(self, **changes: object) -> Job:
        """Sets its `priority` or `expires_in`, or raises its `samples` to render on."""
        self.info = self._connection.json("PATCH", self._path, json=changes)
        return self

    def delete(self) -> None:
        self._connection.call("DELETE", self._path)

    def _report(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            for each in self.info["warnings"]:
                warn(describe(each))
        if self.state == "failed":
            raise JobFailedError(describe(self.info["error"]), errors=[self.info["error"]])
        if self.state == "cancelled":
            raise JobCancelledError(f"job {self.id} was cancelled")

    def wait(self, timeout: float = float("inf")) -> Job:
        """Until it is done. Raises if it fails or is cancelled, and TimeoutError after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        with ProgressBar(self._shows_progress) as bar:
            while not self.has_ended:
                left = max(deadline - time.monotonic(), 0)
                bar.show(self._ask("GET", wait=min(left, 0.2 if bar.is_shown else 30)).info)
                if not left and not self.has_ended:
                    raise TimeoutError(f"job {self.id} is still {self.state}")
        self._report()
        return self

    def preview(self, width: int = 640) -> bytes:
        """The picture so far, as PNG."""
        return self._connection.call("GET", f"{self._path}/preview.png", {"width": width}).content

    def download(self, format: str = "png", name: str | None = None, frame: int = 0) -> bytes:
        """One pass of one frame, as "png", "exr" or "npy". Of a job that had been cancelled, it is what there is."""
        if format not in ("png", "exr", "npy"):
            raise ValueError(f'the formats are "png", "exr" and "npy", not {format!r}')
        if self.state != "cancelled" and frame >= self.info["frames_ready"]:
            self.wait()
        if name is None and len(self.info["passes"]) == 1:
            name = self.info["passes"][0]
        return self._connection.call("GET", f"{self._path}/image.{format}", {"pass": name, "frame": frame}).content

    def array(self, name: str | None = None, frame: int = 0) -> Array:
        """One pass of one frame. Colour, the default, is linear float32, height x width x channels."""
        return from_npy(self.download("npy", name, frame))

    def scores(self) -> Array:
        """Of an expression job with a `target`: each formula's mean squared error, or NaN where it has none."""
        if "scores" not in self.wait().info and "scores" not in self.refresh().info:
            raise RaykilnError('only an expression job with a "target" has scores')
        return np.array(self.info["scores"], float)

    def frames(self, start: int = 0, format: str | None = None) -> Iterator[Frame]:
        """Each frame from `start` on, in order, as soon as it is done.

        Passes come in `format`. By default that is what the job's `formats` say, or else "npy".
        """
        return self._frames(start, {"format": format or (None if self.info["formats"] else "npy")})

    def _frames(self, start: int, query: Json) -> Iterator[Frame]:
        with ProgressBar(self._shows_progress) as bar:
            yield from BatchReader(self, start, query).frames(bar.show)
        self.wait()

    def save(self, path: FilePath, name: str | None = None) -> None:
        """Writes a .png, .exr or .npy file. A path with no suffix is a folder, which gets all that the job stores."""
        path = Path(path)
        if not path.suffix or path.is_dir():
            for frame in self._frames(0, {"pass": name}):
                frame.save(path)
        elif self.info["frames"] > 1:
            raise ValueError(f"the job has {self.info['frames']} frames, so it needs a folder")
        else:
            write_whole(path, self.download(path.suffix[1:].lower(), name))
