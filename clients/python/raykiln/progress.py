"""A progress bar on standard error, for terminals and notebooks."""

import shutil
import sys
import time
from collections.abc import Mapping
from typing import Any

from raykiln.errors import plain

_CELLS = 24


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if minutes else f"{rest} s"
    return f"{minutes // 60} h {minutes % 60} min"


class ProgressBar:
    """It appears only once the wait is noticeable, and leaves nothing behind."""

    def __init__(self, is_shown: bool) -> None:
        self.is_shown = is_shown
        self._next_drawing = time.monotonic() + 0.15
        self._width = 0

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)

    def show(self, job: Mapping[str, Any]) -> None:
        if not self.is_shown or time.monotonic() < self._next_drawing:
            return
        self._next_drawing = time.monotonic() + 0.1
        remarks = [job["state"]]
        if job["queue_position"]:
            remarks.append(f"number {job['queue_position']}")
        if job["frames"] > 1:
            remarks.append(f"{job['frames_done']} of {job['frames']} frames")
        if job["eta_seconds"]:
            remarks.append(f"{_duration(job['eta_seconds'])} left")
        if job["waiting_for"]:
            remarks.append(f"waiting for {job['waiting_for']}")
        line = f"[{'#' * int(job['progress'] * _CELLS):-<{_CELLS}}] {int(100 * job['progress']):3}%  "
        line = plain(line + ", ".join(remarks))[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        self._width = len(line)
