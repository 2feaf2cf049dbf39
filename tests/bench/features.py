"""How long each feature takes through each client, and how that grows: `tests/python -m bench.features`.

Each client is a user of its own, so the scene is new to it. Scenes are 320x180 with 4 samples unless the feature is
about pixels. Growth is the power of the size that curl's time follows, from an eighth of the large input to all of it.
"""

import argparse
import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import drake_scenes
import raykiln
from bench.clients import run_kiln, seconds_of
from bench.feature_inputs import FEATURES, Feature
from harness import Client, Daemon, Scene, with_query

SMALL = {"width": 320, "height": 180, "samples": 4}
STEP = 8
DRAKE_TRIANGLES = (8, 1_000_000)


def curl(user: Client, path: str, folder: Path, *arguments: str) -> float:
    """Its own measure, which leaves out its start."""
    command = ["curl", "-qsS", "--fail-with-body", "--noproxy", "*", "-H", f"Authorization: Bearer {user.token}"]
    command += ["-H", "Expect:", *arguments, "-o", "reply", "-w", "%{time_total}", user.url + path]
    ended = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False)
    if ended.returncode:
        raise RuntimeError((folder / "reply").read_text(errors="replace"))
    return float(ended.stdout)


class Job:
    """A scene in a folder, and the ways to render it."""

    def __init__(self, scene: Scene, extension: str, folder: Path) -> None:
        self._folder, self._extension = folder, extension
        files = dict(scene.files)
        self._parts = [f"-Ffile=@{name}" for name in files]
        self._query: dict[str, object] = {**SMALL}
        if isinstance(scene.document, dict):
            self._query = {} if {"render", "expressions"} & scene.document.keys() else self._query
            files = {"job.json": json.dumps(scene.document).encode(), **files}
            self._parts.append("-Fjob=@job.json")
        self._main = folder / next(iter(files))
        self.megabytes = sum((folder / name).write_bytes(contents) for name, contents in files.items()) / 1e6

    def with_curl(self, user: Client) -> float:
        path = with_query("/v1/render", {**self._query, "format": self._extension})
        return curl(user, path, self._folder, *self._parts)

    def with_kiln(self, user: Client) -> float:
        options = [f"--{key}={value}" for key, value in self._query.items()]
        if self._extension != "json":
            options += ["-o", str(self._folder / f"kiln.{self._extension}")]
        return seconds_of(lambda: run_kiln(user, "render", self._main, *options))

    def with_python(self, user: Client) -> float:
        with raykiln.Client(user.url, user.token, progress=False) as python:
            python.devices()
            if self._extension == "json":
                return seconds_of(lambda: python.submit(self._main).wait().scores())
            return seconds_of(lambda: python.render(self._main, **self._query))


def new_users(admin: Client) -> Iterator[Client]:
    """The jobs and assets of each are removed before the next, so that the daemon has none of their files."""
    for number in range(1 << 30):
        user = admin.issue(user=f"user{number}")
        yield user
        for job in user.get("/v1/jobs").json()["jobs"]:
            user.request("DELETE", f"/v1/jobs/{job['id']}")
        for asset in user.get("/v1/assets").json()["assets"]:
            user.request("DELETE", f"/v1/assets/{asset['sha256']}")


Row = tuple[float, list[float]]  # The input's megabytes, and the seconds of each column.


def time_feature(feature: Feature, users: Iterator[Client], size: int, folder: Path, all_clients: bool) -> Row:
    job, user = Job(feature.make(size), feature.extension, folder), next(users)
    seconds = [job.with_curl(user), job.with_curl(user)]
    return job.megabytes, seconds + [way(next(users)) for way in (job.with_kiln, job.with_python) if all_clients]


def time_drake(kind: str, users: Iterator[Client], size: int, folder: Path, _: bool) -> Row:
    robot, shape, seconds = next(users).issue(scope="render"), drake_scenes.hills(size), []
    for x in 0, 0.1:
        world = drake_scenes.world([drake_scenes.Body(shape, drake_scenes.pose(x))], drake_scenes.pose(z=1))
        body, content_type = drake_scenes.form(world, kind)
        (folder / "form").write_bytes(body)
        path = f"/v1/drake/{robot.token}/render?samples=4"
        seconds.append(curl(robot, path, folder, "-H", f"Content-Type: {content_type}", "--data-binary", "@form"))
    return len(body) / 1e6, seconds


def report(name: str, unit: str, tiny: int, large: int, measure: Callable[[int, Path, bool], Row]) -> None:
    def row(size: int, all_clients: bool) -> Row:
        with tempfile.TemporaryDirectory() as folder:
            return measure(size, Path(folder), all_clients)

    def line(size: int, figures: Row) -> str:
        times = "".join(f"{1000 * seconds:9.1f}" for seconds in figures[1])
        return f"{name:12}{size:11,} {unit:10}{figures[0]:7.1f}{times:36}"

    print(line(tiny, row(tiny, True)).rstrip())
    middle, whole = row(max(large // STEP, tiny), False), row(large, True)
    print(f"{line(large, whole)}{math.log(whole[1][0] / middle[1][0], STEP):8.2f}")


def main() -> None:
    drakes = {"drake-depth": "depth", "drake-color": "color"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=[*FEATURES, *drakes], help=", ".join([*FEATURES, *drakes]))
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the large sizes")
    options = parser.parse_args()
    print(f"{'milliseconds':34}{'MB':>7}{'curl':>9}{'again':>9}{'kiln':>9}{'Python':>9}{'growth':>8}")
    with Daemon(devices=options.device) as daemon:
        users = new_users(daemon.client)
        daemon.client.render({"objects": []}, **SMALL)
        for name in options.features:
            if name in drakes:
                unit, (tiny, large), measure = "triangles", DRAKE_TRIANGLES, partial(time_drake, drakes[name], users)
            else:
                feature = FEATURES[name]
                unit, tiny, large = feature.unit, feature.tiny, feature.large
                measure = partial(time_feature, feature, users)
            try:
                report(name, unit, tiny, max(round(large * options.scale), tiny), measure)
            except RuntimeError as refusal:
                print(f"{name:12}{str(refusal).strip()}")


if __name__ == "__main__":
    main()
