"""How busy one daemon keeps many workers on a Slurm, and what each costs it: `tests/python -m bench.slurm`.

It is a simulation. Slurm, the relays, the spool and the films are real and all on this machine, and each worker sleeps
for as long as an H100 would trace.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cluster import Cluster, cpu_seconds
from e2e import scenes
from harness import KILND, Daemon, Json, wait_for

PROGRAM = KILND.with_name("kilnd-simulated")
PATHS_PER_SECOND = 2e9  # As in simulated_device.c.
NODES = 4
FRAME_SIDE, FRAME_SAMPLES = 256, 16384


def job_of(kind: str, device_seconds: float) -> Json:
    paths = device_seconds * PATHS_PER_SECOND
    if kind == "8k":
        return scenes.still_life(width=7680, height=4320, samples=round(paths / 7680 / 4320))
    document = scenes.still_life(width=FRAME_SIDE, height=FRAME_SIDE, samples=FRAME_SAMPLES)
    return document | {"frames": [{}] * round(paths / FRAME_SIDE**2 / FRAME_SAMPLES)}


def bytes_written(pids: list[int]) -> int:
    return sum(int(Path(f"/proc/{pid}/io").read_text().split()[3]) for pid in pids)


def processes(daemon: Daemon) -> dict[str, list[int]]:
    relays = [device["pid"] for device in daemon.client.devices()]
    sruns = [int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]) for pid in relays]
    return {"the daemon": [daemon.process.pid], "relays": relays, "srun": sruns}


def gather_workers(daemon: Daemon) -> None:
    """The time in Slurm's queue is not the daemon's."""
    client = daemon.client
    opener = client.submit(job_of("batch", 1000))
    wait_for(lambda: all(device["state"] == "busy" for device in client.devices()), "the workers", 120)
    client.request("DELETE", f"/v1/jobs/{opener}").expect(204)
    wait_for(lambda: all(device["state"] == "idle" for device in client.devices()), "the workers to be idle")


def measure(daemon: Daemon, kind: str, workers: int, seconds: float) -> float:
    """Returns how long all the workers have been busy, since they started."""
    gather_workers(daemon)
    groups = processes(daemon)
    before = {name: cpu_seconds(pids) for name, pids in groups.items()}
    carried = -bytes_written(groups["relays"])
    began = time.monotonic()
    job = daemon.client.wait(daemon.client.submit(job_of(kind, workers * seconds)))
    taken = time.monotonic() - began
    carried += bytes_written(groups["relays"])
    if job["state"] != "done" or any(device["failures"] for device in daemon.client.devices()):
        sys.exit(f"The job did not run smoothly:\n{daemon.log()[-4000:]}")
    busy, traced = job["stats"]["device_seconds"] / workers, job["stats"]["render_seconds"]
    print(f"{kind}: {job['frames']} x {job['width']}x{job['height']} x {job['samples']} samples on {workers} workers")
    print(f"  {busy / taken:.1%} busy over the {taken:.1f} s from the request to the stored result")
    print(f"  {busy / traced:.1%} busy over the {traced:.1f} s from the first path to the last")
    print(f"  {carried / 1e6:.0f} MB through the spool")
    for name, pids in groups.items():
        print(f"  CPU of {name}: {(cpu_seconds(pids) - before[name]) / taken / workers * 1e3:.2f} ms/s for each worker")
    return float(sum(device["busy_seconds"] for device in daemon.client.devices()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=60, help="of work for each worker")
    parser.add_argument("--jobs", default="batch,8k")
    parser.add_argument("--spool", default="/dev/shm", help="the folder in which to make one")
    options = parser.parse_args()
    subprocess.run(["cmake", "--build", KILND.parents[1], "--target", PROGRAM.name], check=True)
    settings = {"slurm_workers": options.workers, "slurm_worth": "1 ms", "slurm_idle_exit": "5 min"}
    with (
        Cluster(NODES, -(-options.workers // NODES)) as cluster,
        tempfile.TemporaryDirectory(dir=options.spool) as spool,
    ):
        for kind in options.jobs.split(","):
            with cluster.daemon("none", PROGRAM, slurm_spool=spool, **settings) as daemon:
                busy = measure(daemon, kind, options.workers, options.seconds)
                daemon.stop()
                links = re.findall(r"the link carried (\d+) messages in (\d+) bytes", daemon.log())
            messages, size = (sum(map(int, column)) / busy for column in zip(*links, strict=True))
            print(f"  Through srun, for each busy worker: {messages:.1f} messages/s, {size:.0f} bytes/s")


if __name__ == "__main__":
    main()
