"""How long Drake waits for an image: the first time, and once bodies and the camera have moved."""

import argparse
import os
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from drake_scenes import Body, form, hills, pose, post, world
from harness import Client, Daemon

CAMERA = {"width": 640, "height": 480, "focal_x": 579.4, "focal_y": 579.4, "center_x": 320, "center_y": 240}


def processor_seconds(daemon: Daemon) -> float:
    """Of the daemon, its worker and the converters that have ended."""
    processes = [daemon.process.pid, *(device["pid"] for device in daemon.client.devices())]
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in processes]
    return sum(int(ticks) for fields in stats for ticks in fields[11:15]) / os.sysconf("SC_CLK_TCK")


def timed(daemon: Daemon, robot: Client, body: tuple[bytes, str], query: str) -> tuple[float, float]:
    """The request's milliseconds, by the clock and of processor time."""
    used = processor_seconds(daemon)
    start = time.perf_counter()
    post(robot, body, query).expect(200)
    return 1000 * (time.perf_counter() - start), 1000 * (processor_seconds(daemon) - used)


def measure(device: str, triangles: int, repeats: int, query: str) -> None:
    land, part = hills(triangles), hills(2000)
    with Daemon(devices=device) as daemon:
        robot = daemon.client.issue(scope="render")
        post(robot, form(world([Body(part)], pose(z=1)), "depth")).expect(200)  # Starts the worker.
        for kind in ("depth", "label", "color"):
            times = []
            for step in range(1 + repeats):
                bodies = [Body(land, pose(x=0.01 * step), (0.4, 0.6, 0.3))]
                bodies += [Body(part, pose(i - 4.5, 0.8, 0.2, 5 * step), (i / 10, 0.2, 0.2)) for i in range(10)]
                body = form(world(bodies, pose(0, -1, 1 + 0.01 * step, 50)), kind, **CAMERA)
                times.append(timed(daemon, robot, body, query))
            moved = [statistics.median(column) for column in zip(*times[1:], strict=True)]
            figures = "".join(f"{value:10.1f}" for value in (len(body[0]) / 1e6, *times[0], *moved))
            print(f"{triangles:>10,} {kind:>6}{figures}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--triangles", type=int, nargs="+", default=[2000, 1_000_000], help="of the largest body")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--samples", type=int, default=16, help="for colour")
    options = parser.parse_args(arguments)
    print(f"Milliseconds at 640x480 on {options.device}, with ten more bodies of 2,000 triangles")
    print(
        f"{'triangles':>10} {'image':>6}"
        + "".join(f"{name:>10}" for name in ("MB", "first", "its CPU", "moved", "its CPU"))
    )
    for triangles in options.triangles:
        measure(options.device, triangles, options.repeats, f"?samples={options.samples}")


if __name__ == "__main__":
    main()
