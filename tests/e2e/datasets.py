"""A randomised dataset, and the jobs that its frames stand for, by a merge that shares no code with the daemon's."""

import copy
import io
import json
import random

import numpy as np
from PIL import Image

from e2e import scenes
from harness import Client, Json, Scene

PASSES = ["color", "depth", "normal", "albedo", "object_id"]
OBJ = b"mtllib tent.mtl\nv -1 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nvt 0 0\nvt 1 0\nvt 0 1\n"
OBJ += b"usemtl Cloth\nf 1/1 2/2 3/3\nusemtl Pole\nf 1/1 4/2 3/3\nf 4/1 2/2 3/3\n"
MTL = b"newmtl Cloth\nKd 1 1 1\nmap_Kd weave.png\nnewmtl Pole\nKd 0.2 0.4 0.1\n"


def noise_png(seed: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (8, 16, 3), dtype=np.uint8)).save(file, "PNG")
    return file.getvalue()


def crumpled_ply(side: int) -> bytes:
    x, z = np.meshgrid(np.linspace(0, 1, side), np.linspace(0, 1, side))
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    faces = np.stack([corner, corner + side, corner + 1, corner + 1, corner + side, corner + side + 1], axis=-1)
    return scenes.ply(np.stack([x, np.sin(9 * x) * np.cos(7 * z) / 5, z], axis=-1).reshape(-1, 3), faces.reshape(-1, 3))


FILES = {
    "tent.obj": OBJ,
    "tent.mtl": MTL,
    "weave.png": noise_png(0),
    "sky1.png": noise_png(1),
    "sky2.png": noise_png(2),
    "sheet.ply": crumpled_ply(40),
    "scrap.ply": crumpled_ply(5),
}
FLOOR = {"type": "quad", "corner": [-4, 0, 4], "u": [8, 0, 0], "v": [0, 0, -8]}
BASE: Json = {
    "camera": {"from": [0, 2, 5], "at": [0, 0.5, 0]},
    "materials": {"floor": {"type": "diffuse"}, "paint": {"type": "diffuse", "color": [0.8, 0.2, 0.1]}},
    "objects": [
        {"name": "tent", "id": 11, **scenes.mesh_file("tent.obj", rest=0)},
        {"id": 12, **FLOOR, "material": "floor"},
        {"id": 13, **scenes.mesh_file("scrap.ply", material="paint", transform={"translate": [1, 0.3, 1]})},
        {"name": "sheet", "id": 14, **scenes.mesh_file("sheet.ply", fit=2, rest=0, smooth=True, material="paint")},
        {"name": "crate", "id": 15, "type": "box", "min": [0, 0, 0], "max": [0.6, 0.6, 0.6]},
        {"name": "ball", "id": 16, **scenes.sphere(center=[-1.5, 0.4, 1], radius=0.4)},
    ],
    "render": {"seed": 100, "passes": PASSES},
}


def random_change(rng: random.Random) -> Json:
    def vector(low: float, high: float) -> list[float]:
        return [rng.uniform(low, high) for _ in range(3)]

    def pose() -> Json:
        return {"rotate": vector(0, 360), "translate": [rng.uniform(-2, 2), rng.uniform(0, 1), rng.uniform(-2, 2)]}

    def look() -> Json:
        color = rng.choice([vector(0, 1), {"checker": [0.1, vector(0, 1)]}, {"image": "weave.png"}])
        glossy = {"color": color, "roughness": rng.random()}
        return rng.choice(
            [
                {"type": "diffuse", "color": color},
                {"type": "diffuse", "emission": vector(0, 4)},
                {"type": "metal", **glossy},
                {"type": "pbr", "transmission": rng.choice([0, 0.7]), **glossy},
                {"type": "pbr", "color": {"expression": "rgb(u, v, fract(position.r))"}},
                {"type": "glass"},
            ]
        )

    def some(options: Json) -> Json:
        return {key: value for key, value in options.items() if rng.random() < 0.6}

    guests = [scenes.mesh_file("tent.obj"), scenes.sphere(radius=0.3), {"type": "points", "file": "sheet.ply"}]
    objects = {
        "tent": some({"transform": pose(), "materials": {"Pole": {"color": vector(0, 1)}}}),
        "sheet": some({"transform": pose(), "file": "scrap.ply", "instances": [pose(), pose()]}),
        "crate": rng.choice([None, {"transform": pose(), "material": look()}, {"motion": pose()}]),
        "ball": rng.choice([None, {"transform": {"scale": vector(0.5, 1)}, "material": look()}]),
        "guest": {**rng.choice(guests), "id": 40, "transform": pose()},
    }
    sky = {
        "image": rng.choice(["sky1.png", "sky2.png"]),
        "rotate": rng.uniform(0, 360),
        "strength": rng.uniform(0.5, 2),
    }
    lamp = {"type": "point", "position": vector(1, 3), "intensity": vector(0, 20)}
    return some(
        {
            "camera": {"from": [rng.uniform(-4, 4), rng.uniform(1, 4), 5], "fov": rng.uniform(30, 60)},
            "environment": rng.choice([sky, {"color": vector(0, 1)}]),
            "lights": [lamp, {"type": "sun", "direction": vector(-2, -1), "irradiance": 2}][: rng.randrange(3)],
            "materials": some({"floor": look(), "paint": look()}),
        }
    ) | {"objects": some(objects)}


def merged(base: object, patch: object, key: str = "") -> object:
    if not isinstance(patch, dict):
        return patch
    if (
        not isinstance(base, dict)
        or key in ("transform", "motion")
        or patch.get("type", base.get("type")) != base.get("type")
    ):
        base = {}
    result = base | {name: merged(base.get(name), value, name) for name, value in patch.items()}
    return {name: value for name, value in result.items() if value is not None}


def alone(base: Json, change: Json, number: int) -> Json:
    keyed = {**base, "objects": {item.get("name", index): item for index, item in enumerate(base["objects"])}}
    job = copy.deepcopy(merged(keyed, change))
    assert isinstance(job, dict)
    job["objects"] = [{**item, "name": key} if isinstance(key, str) else item for key, item in job["objects"].items()]
    job["render"]["seed"] += number
    return job


def submit(client: Client, count: int, **render: object) -> tuple[str, list[Json]]:
    """Returns the batch, once it is done, and its changes."""
    rng = random.Random(count)
    changes = [random_change(rng) for _ in range(count)]
    lines = "".join(json.dumps(change) + "\n" for change in changes).encode()
    scene = Scene({**BASE, "frames": {"file": "frames.jsonl"}}, {**FILES, "frames.jsonl": lines})
    job = client.wait(client.submit(scene, **render))
    assert (job["state"], job["frames_done"]) == ("done", count), job
    return job["id"], changes


def check_frames_against_single_jobs(client: Client, count: int, **render: object) -> None:
    batch, changes = submit(client, count, **render)
    singles = [client.submit(Scene(alone(BASE, change, k), FILES), **render) for k, change in enumerate(changes)]
    for number, single in enumerate(singles):
        assert client.wait(single)["state"] == "done"
        for name in PASSES:
            expected = client.get(f"/v1/jobs/{single}/image.npy", **{"pass": name}).expect(200).body
            found = client.get(f"/v1/jobs/{batch}/image.npy", frame=number, **{"pass": name}).body
            assert found == expected, (number, name, changes[number])
