"""How soon a large model that the daemon has never seen gives a picture: `tests/python -m bench.models`."""

import argparse
import hashlib
import mmap
import statistics
import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.sharing import seconds_of
from e2e import scenes
from harness import Daemon, Json, Scene, with_query

PICTURE = {"width": 1280, "height": 720, "samples": 16}
VIEWS = 5
POSITION = "".join(f"property float {axis}\n" for axis in "xyz")


def on_torus(around: NDArray[np.float32], through: NDArray[np.float32]) -> NDArray[np.float32]:
    """Points on a rippled ring, from two angles."""
    around, through = np.broadcast_arrays(around, through)
    tube = 0.35 + 0.03 * np.sin(24 * around) * np.sin(12 * through)
    reach = 1 + tube * np.cos(through)
    return np.stack([reach * np.cos(around), tube * np.sin(through), reach * np.sin(around)], axis=-1).astype("<f4")


def ply(header: str, *tables: NDArray[np.generic]) -> bytes:
    start = f"ply\nformat binary_little_endian 1.0\n{header}end_header\n".encode()
    return b"".join([start, *(table.tobytes() for table in tables)])


def mesh_ply(triangles: int) -> bytes:
    side = round((triangles / 2) ** 0.5)
    angles = np.linspace(0, 2 * np.pi, side, endpoint=False, dtype=np.float32)
    grid = np.arange(side * side, dtype=np.int32).reshape(side, side)
    right, below = np.roll(grid, -1, axis=1), np.roll(grid, -1, axis=0)
    faces = np.empty(2 * side * side, dtype=[("count", "u1"), ("corners", "<i4", 3)])
    faces["count"] = 3
    faces["corners"] = np.stack([grid, below, right, right, below, np.roll(below, -1, axis=1)], axis=-1).reshape(-1, 3)
    header = (
        f"element vertex {grid.size}\n{POSITION}element face {len(faces)}\nproperty list uchar int vertex_indices\n"
    )
    return ply(header, on_torus(angles[None, :], angles[:, None]), faces)


def cloud_ply(count: int) -> bytes:
    """In no order, which is the slowest case."""
    around, through = np.random.default_rng(0).random((2, count), dtype=np.float32) * np.float32(2 * np.pi)
    points = np.empty(count, dtype=[("position", "<f4", 3), ("color", "u1", 3)])
    points["position"] = on_torus(around, through)
    points["color"] = 128 + 90 * points["position"]
    colors = "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    return ply(f"element vertex {count}\n{POSITION}{colors}", points)


def resident_bytes(pid: int) -> int:
    """Of the process and all below it. A file that two of them map counts twice."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = [
            child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
        ]
    except OSError:
        return 0
    return pages * mmap.PAGESIZE + sum(resident_bytes(int(child)) for child in set(children))


def first_picture(daemon: Daemon, scene: Scene) -> tuple[float, int]:
    """Seconds from connecting to the PNG's last byte, and the most memory that the daemon's processes gained."""
    body, content_type = scene.encode()
    sizes = [resident_bytes(daemon.process.pid)]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(resident_bytes(daemon.process.pid))

    def render() -> None:
        daemon.client.request("POST", with_query("/v1/render", PICTURE), body, {"Content-Type": content_type}).expect(
            200
        )

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return seconds_of(render), max(sizes) - sizes[0]
    finally:
        done.set()
        watcher.join()


def new_camera_seconds(daemon: Daemon, kind: str, model: bytes) -> float:
    """With the model among the assets, so that it is not sent again."""
    digest = hashlib.sha256(model).hexdigest()
    daemon.client.request("PUT", f"/v1/assets/{digest}", model)
    objects = [{"type": kind, "file": f"sha256:{digest}"}]

    def seconds_from(height: int) -> float:
        document: Json = {"objects": objects, "camera": {"from": [3, height, 2], "at": [0, 0, 0]}}
        return seconds_of(lambda: daemon.client.post("/v1/render", document, **PICTURE).expect(200))

    return statistics.median(seconds_from(height) for height in range(VIEWS))


def measure(device: str, name: str, kind: str, model: bytes) -> tuple[float, int]:
    """Each model gets a new daemon, whose device has drawn one small scene."""
    with Daemon(devices=device) as daemon:
        daemon.client.post("/v1/render", scenes.BALL, width=64, height=64, samples=1).expect(200)
        scene = Scene({"objects": [{"type": kind, "file": "model.ply"}]}, {"model.ply": model})
        seconds, memory = first_picture(daemon, scene)
        again = new_camera_seconds(daemon, kind, model)
    print(f"{name}, {len(model) / 1e6:.0f} MB: first PNG in {seconds:.2f} s with {memory / 1e6:,.0f} MB more memory;")
    print(f"  from a new camera in {again:.3f} s (median of {VIEWS})", flush=True)
    return seconds, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--triangles", type=int, default=1_000_000, help="of the smaller mesh; the other has ten times")
    parser.add_argument("--points", type=int, default=5_000_000)
    options = parser.parse_args()
    small, large = (
        measure(options.device, f"{count:,} triangles", "mesh", mesh_ply(count))
        for count in (options.triangles, 10 * options.triangles)
    )
    print(
        f"Ten times the triangles: {large[0] / small[0]:.1f}x the time, {large[1] / max(small[1], 1):.1f}x the memory"
    )
    measure(options.device, f"{options.points:,} coloured points", "points", cloud_ply(options.points))


if __name__ == "__main__":
    main()
