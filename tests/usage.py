"""What a daemon and its children hold of the machine, read from /proc."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from e2e.checks import metrics
from harness import Daemon, wait_for

JOB_FOLDERS = ("jobs", "files", "drafts")


def children(pid: int) -> list[int]:
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            found += [int(child) for child in (task / "children").read_text().split()]
    return found


def converters(pid: int) -> list[int]:
    """Those at work, those that wait, and their nursery."""
    found = []
    for child in children(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            if b"\0converter" in Path(f"/proc/{child}/cmdline").read_bytes():
                found.append(child)
    return found


def descriptors(pid: int) -> list[str]:
    """What each one is open on."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            found.append(os.fspath(link.readlink()))
    return found


def held_by(pid: int) -> dict[str, int]:
    """`KiB` is the process's own memory, without the files that it maps."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "KiB": sum(int(status[key].removesuffix("kB")) for key in ("RssAnon", "RssShmem", "VmSwap")),
        "mappings": Path(f"/proc/{pid}/maps").read_text().count("\n"),
        "descriptors": len(descriptors(pid)),
        "threads": int(status["Threads"]),
    }


def leftovers(daemon: Daemon) -> list[Path]:
    """The files of jobs, assets and uploads."""
    return [path for name in JOB_FOLDERS for path in (daemon.data / name).iterdir()]


def clear_up(daemon: Daemon) -> None:
    """Deletes every job, and waits for all that they took to be given back."""
    admin = daemon.client

    def none_left() -> bool:
        jobs = admin.get("/v1/jobs", limit=1000).expect(200).json()["jobs"]
        for job in jobs:
            admin.request("DELETE", f"/v1/jobs/{job['id']}")
        return not jobs

    def is_zero(*names: str) -> bool:
        return not any(value for name, value in metrics(admin).items() if name.startswith(names))

    wait_for(none_left, "the jobs to be deleted")
    wait_for(lambda: is_zero("jobs{", "device_jobs", "device_reserved_bytes", "event_streams"), "the jobs to go")
    wait_for(lambda: is_zero("user_disk_bytes"), "the users' disk to be free")
    wait_for(lambda: not leftovers(daemon), "the jobs' files to go")
