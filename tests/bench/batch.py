"""How fast a dataset is rendered and fetched, and the daemon's memory for a long one: `tests/python -m bench.batch`."""

import argparse
import json
import math
import tarfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from bench.models import mesh_ply
from e2e.checks import peak_memory_bytes
from harness import Client, Daemon, Json, Scene

RINGS = 10
FORMATS = {"color": "png", "depth": "png16", "object_id": "png"}
DATASET = {"width": 640, "height": 480, "samples": 16}
THUMBNAILS = {"width": 8, "height": 6, "samples": 1}
DIFFUSE: Json = {"type": "diffuse", "color": [0.8, 0.25, 0.15]}
METAL: Json = {"type": "metal", "color": [1, 0.77, 0.34], "roughness": 0.3}
PLASTIC: Json = {"type": "pbr", "color": [0.15, 0.35, 0.8], "roughness": 0.4}
CHECKER: Json = {"type": "diffuse", "color": {"checker": [0.7, 0.4], "scale": 20}}
FLOOR: Json = {"type": "quad", "corner": [-10, 0, 10], "u": [20, 0, 0], "v": [0, 0, -20], "material": CHECKER}
SUN: Json = {"type": "sun", "direction": [-1, -2, -1], "irradiance": 2, "angle": 2}
# The rings' materials, the other objects and the lights.
LOOKS: dict[str, tuple[list[Json], list[Json], list[Json]]] = {
    "sky": ([DIFFUSE, METAL], [], []),
    "floor": ([DIFFUSE, METAL], [FLOOR], [SUN]),
    "pbr": ([DIFFUSE, METAL, PLASTIC], [FLOOR], [SUN]),
}


def pose(ring: int, frame: int) -> Json:
    angle = 2 * math.pi * ring / RINGS + 0.01 * frame
    reach = 1.2 + 1.3 * (ring % 2)
    place = [reach * math.cos(angle), 0.9 + 0.3 * math.sin(0.05 * frame + ring), reach * math.sin(angle)]
    return {"scale": 0.45, "rotate": [3 * frame + 40 * ring, 2 * frame, 0], "translate": place}


def changes(count: int) -> Iterator[Json]:
    for frame in range(count):
        camera = {"from": [6 * math.sin(0.003 * frame), 3.5, 6 * math.cos(0.003 * frame)]}
        yield {"camera": camera, "objects": {f"ring{ring}": {"transform": pose(ring, frame)} for ring in range(RINGS)}}


def dataset(count: int, triangles: int, render: Json, look: str) -> Scene:
    """Rings of slightly different meshes tumble, and a JSON Lines file has their poses."""
    files = {f"ring{ring}.ply": mesh_ply(round(triangles / RINGS * (0.956 + 0.01 * ring))) for ring in range(RINGS)}
    materials, others, lights = LOOKS[look]
    rings = [
        {"type": "mesh", "file": name, "name": f"ring{ring}", "transform": pose(ring, 0), "smooth": True}
        | {"material": materials[ring % len(materials)]}
        for ring, name in enumerate(files)
    ]
    files["frames.jsonl"] = "".join(json.dumps(change) + "\n" for change in changes(count)).encode()
    document = {
        "camera": {"from": [0, 3.5, 6], "at": [0, 0.5, 0]},
        "environment": {"gradient": [0.2, [0.5, 0.6, 0.8]]},
        "lights": lights,
        "objects": rings + others,
        "frames": {"file": "frames.jsonl"},
        "render": {**render, "formats": FORMATS},
    }
    return Scene(document, files)


def follow(client: Client, job_id: str, keep: Path | None = None) -> tuple[int, int]:
    """Reads every file as its frame ends, and returns their count and size. `keep` gets those of frame 0."""
    files = size = 0
    with closing(client.connect()) as connection:
        connection.request("GET", f"/v1/jobs/{job_id}/archive.tar?wait=600", headers=client.credentials())
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"{response.read().decode()} {client.job(job_id)['error']}")
        with tarfile.open(fileobj=response, mode="r|", bufsize=1 << 16) as archive:
            for member in archive:
                contents = file.read() if (file := archive.extractfile(member)) else b""
                files, size = files + 1, size + len(contents)
                if keep and Path(member.name).stem == "000000":
                    (keep / member.name.replace("/", "-")).write_bytes(contents)
    return files, size


def measure_speed(client: Client, scene: Scene, count: int, label: str, keep: Path | None) -> None:
    """From connecting, with models that the daemon has not seen, to the last byte of the last frame."""
    body, content_type = scene.encode()
    began = time.perf_counter()
    job_id = client.request("POST", "/v1/jobs", body, {"Content-Type": content_type}).expect(201).json()["id"]
    accepted = time.perf_counter() - began
    files, size = follow(client, job_id, keep)
    seconds = time.perf_counter() - began
    job = client.wait(job_id)
    if job["state"] != "done" or files != count * (len(FORMATS) + 1):
        raise RuntimeError(f"got {files} files of {job}")
    stats = job["stats"]
    print(f"{label}: {count / seconds:.0f} frames/s, {seconds:.2f} s and {size / 1e6:.0f} MB in all;")
    print(
        f"  accepted in {accepted:.2f} s, loaded in {stats['load_seconds']:.2f} s, rendered in "
        f"{stats['render_seconds']:.2f} s, of which {stats['device_seconds']:.2f} s in launches"
    )
    client.request("DELETE", f"/v1/jobs/{job_id}").expect(204)


def measure_memory(device: str, count: int) -> None:
    """Of a new daemon, with frames so small that their number is all that counts."""
    with Daemon(devices=device) as daemon:
        job_id = daemon.client.submit(dataset(count, 1000, THUMBNAILS, "sky"))
        follow(daemon.client, job_id)
        peak = peak_memory_bytes(daemon)
        daemon.client.get(f"/v1/jobs/{job_id}/archive.zip").expect(200)
        with_zip = peak_memory_bytes(daemon)
        print(f"{count:,} frames: the daemon peaks at {peak / 1e6:.1f} MB, and at {with_zip / 1e6:.1f} MB with a zip")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--looks", nargs="*", choices=LOOKS, default=list(LOOKS), help="the scenes to time")
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--triangles", type=int, default=1_000_000)
    parser.add_argument("--memory", type=int, nargs="*", default=[1000, 50_000], help="counts of frames to compare")
    parser.add_argument("--keep", type=Path, help="a folder for the files of frame 0")
    options = parser.parse_args()
    for look in options.looks:
        with Daemon(devices=options.device) as daemon:
            daemon.client.post("/v1/render", {"objects": []}, **THUMBNAILS).expect(200)
            scene = dataset(options.frames, options.triangles, DATASET, look)
            measure_speed(daemon.client, scene, options.frames, look, options.keep)
    for count in options.memory:
        measure_memory(options.device, count)


if __name__ == "__main__":
    main()
