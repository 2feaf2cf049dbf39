"""What `kiln` and the Python package add to a small render, and whether they keep up with a batch.

A command is timed from its start to its exit. Python is timed inside this process, so it is also set against the time
that curl itself reports, which leaves out curl's start.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import raykiln
from harness import KILND, Client, Daemon, Json

CORNELL = Path(__file__).with_name("scenes") / "cornell.json"


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def run_kiln(client: Client, *arguments: object) -> None:
    environment = {**os.environ, "RAYKILN_URL": client.url, "RAYKILN_TOKEN": client.token or ""}
    subprocess.run(
        [KILND.with_name("kiln"), "--quiet", *map(str, arguments)],
        env=environment,
        check=True,
        stdout=subprocess.DEVNULL,
    )


def small_render(client: Client, folder: Path, scene: Json, rounds: int) -> None:
    job = folder / "small.json"
    job.write_text(json.dumps(scene))
    python = raykiln.Client(client.url, client.token, progress=False)
    times: dict[str, list[float]] = {}

    def curl(extension: str) -> None:
        command = ["curl", "-qsSf", "--noproxy", "*", "-H", f"Authorization: Bearer {client.token}", "-d", f"@{job}"]
        command += ["-o", f"{folder}/curl.{extension}", "-w", "%{time_total}"]
        inside = subprocess.check_output([*command, f"{client.url}/v1/render?format={extension}"])
        times.setdefault(f"curl {extension}, less its start", []).append(float(inside))

    ways: dict[str, Callable[[], object]] = {
        "curl png": lambda: curl("png"),
        "kiln png": lambda: run_kiln(client, "render", job, "-o", folder / "kiln.png"),
        "curl npy": lambda: curl("npy"),
        "kiln npy": lambda: run_kiln(client, "render", job, "-o", folder / "kiln.npy"),
        "Python": lambda: python.render(scene),
    }
    for _ in range(rounds + 1):
        for name, way in ways.items():
            times.setdefault(name, []).append(seconds_of(way))
    for extension in "png", "npy":
        if (folder / f"kiln.{extension}").read_bytes() != (folder / f"curl.{extension}").read_bytes():
            raise RuntimeError(f"kiln and curl saved different {extension} files")

    ms = {name: 1000 * statistics.median(each[1:]) for name, each in times.items()}
    print("A render of {width}x{height} at {samples} samples".format(**scene["render"]), f"(median of {rounds}):")
    for ours, theirs in [
        ("kiln png", "curl png"),
        ("kiln npy", "curl npy"),
        ("Python", "curl npy"),
        ("Python", "curl npy, less its start"),
    ]:
        print(f"  {ours:9}{ms[ours]:7.1f} ms  {ms[ours] - ms[theirs]:+6.1f} ms over {theirs}")


def batch(client: Client, folder: Path, scene: Json, rounds: int) -> None:
    job, count = folder / "batch.json", scene["frames"]["orbit"]
    job.write_text(json.dumps(scene))
    python = raykiln.Client(client.url, client.token, progress=False)

    def with_kiln() -> int:
        run_kiln(client, "render", job, "-o", folder / "frames")
        return len(list((folder / "frames/frame").iterdir()))

    ways: dict[str, Callable[[], int]] = {
        "not fetched": lambda: int(client.wait(client.submit(scene))["frames_done"]),
        "kiln": with_kiln,
        "Python": lambda: sum(all(array.size for array in frame.values()) for frame in python.frames(scene)),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            start = time.perf_counter()
            if way() != count:
                raise RuntimeError(f"{name}: frames are missing")
            times[name].append(time.perf_counter() - start)
            shutil.rmtree(folder / "frames", ignore_errors=True)
            for ended in python.jobs():
                ended.delete()

    print(f"{count} frames with {json.dumps(scene['render'])} (median of {rounds}):")
    alone = statistics.median(times["not fetched"])
    for name, each in times.items():
        seconds = statistics.median(each)
        print(f"  {name:12}{seconds:7.2f} s  {count / seconds:7.0f} frames/s  {seconds / alone:5.2f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", help="such as cuda:0 or cpu")
    parser.add_argument("--size", type=int, default=256, help="the width and the height")
    parser.add_argument("--samples", type=int, default=16)
    parser.add_argument("--renders", type=int, default=50, help="how often to time each small render")
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--batches", type=int, default=3, help="how often to time each batch")
    options = parser.parse_args()

    render = {"width": options.size, "height": options.size, "samples": options.samples}
    scene = {**json.loads(CORNELL.read_text()), "render": render}
    with Daemon(devices=options.device) as daemon, tempfile.TemporaryDirectory() as name:
        small_render(daemon.client, Path(name), scene, options.renders)
        print("Device:", daemon.client.devices()[0]["model"])
        for stored in {"passes": ["color", "depth"]}, {"formats": {"color": "png"}}:
            if options.batches:
                frames = {**scene, "render": {**render, **stored}, "frames": {"orbit": options.frames}}
                batch(daemon.client, Path(name), frames, options.batches)


if __name__ == "__main__":
    main()
