"""A batch's frames. To keep up with a GPU, threads fetch the next portion and decode PNGs while the loop runs."""

from __future__ import annotations

import io
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from raykiln.arrays import from_png
from raykiln.connection import Json
from raykiln.results import Frame, read_archive

if TYPE_CHECKING:
    from raykiln.job import Job

_PORTION_BYTES = 16 << 20  # Of one request, unless one frame is larger. Two are in memory.
_THREADS = 4
_FRAMES_AHEAD = 8


class BatchReader:
    """For one pass over a job's frames, from `start` on."""

    def __init__(self, job: Job, start: int, query: Json) -> None:
        self._job, self._start, self._query = job, start, query
        self._most_frames = 1
        self._buffer, self._spare = io.BytesIO(), io.BytesIO()
        self._png_passes: list[str] = []
        self._pool = ThreadPoolExecutor(_THREADS, "raykiln")

    def _portion(self) -> int:
        """How many frames to ask for next, of those that are known to be done."""
        ready: int = self._job.info["frames" if self._job.state == "done" else "frames_ready"]
        return max(0, min(ready - self._start, self._most_frames))

    def _fetch(self, count: int, only_once: bool) -> int:
        """The next frames, into the spare buffer. Returns `count`."""
        query = {**self._query, "frames": f"{self._start}-{self._start + count - 1}"}
        path = f"{self._job._path}/archive.tar"
        self._job._connection.call("GET", path, query, into=self._spare, only_once=only_once)
        return count

    def _take(self, ahead: Future[int] | None) -> None:
        """Only the loop's own thread waits for a server that has gone, so that Ctrl-C ends the wait."""
        if ahead and ahead.exception():
            ahead, self._spare = None, io.BytesIO()  # The traceback may hold a view, which stops a buffer growing.
        count = ahead.result() if ahead else self._fetch(self._portion(), only_once=False)
        self._buffer, self._spare = self._spare, self._buffer
        self._start += count
        self._most_frames = max(1, min(count * _PORTION_BYTES // self._buffer.tell(), 8 * self._most_frames))

    def _decoded(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """It decodes ahead only the passes that the loop read from the frame before."""
        waiting: deque[Frame] = deque()
        while True:
            wanted = 1 + (_FRAMES_AHEAD if self._png_passes else 0)
            for frame in itertools.islice(frames, max(0, wanted - len(waiting))):
                pngs = {name: data for name in self._png_passes if (data := frame._file(name, "png"))}
                frame._decoding = {name: self._pool.submit(from_png, data) for name, data in pngs.items()}
                waiting.append(frame)
            if not waiting:
                return
            frame = waiting.popleft()
            yield frame
            self._png_passes = [name for name in frame._arrays if not frame._file(name, "npy")]

    def frames(self, show: Callable[[Json], None]) -> Iterator[Frame]:
        """Until the last one, or the job's end. `show` gets each new state of the job."""
        job, ahead = self._job, None
        try:
            while self._portion() or not (job.has_ended or self._start >= job.info["frames"]):
                if not self._portion():
                    show(job._ask("GET", wait=0.05).info)
                    continue
                self._take(ahead)
                if not self._portion() and not job.has_ended:
                    show(job.refresh().info)
                ahead = self._pool.submit(self._fetch, self._portion(), only_once=True) if self._portion() else None
                yield from self._decoded(read_archive(job, self._buffer))
        finally:
            self._pool.shutdown(wait=False)
