"""Makes a small dataset: a vase, a ball and a box in random places, seen from random cameras.

Each frame gives NNNNNN.png, and NNNNNN.npz with linear colour, depth, object IDs and the camera's matrices.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import raykiln

THINGS: dict[str, dict[str, Any]] = {
    "vase": {"type": "mesh", "file": Path(__file__).with_name("vase.ply"), "fit": 1, "rest": 0},
    "ball": {"type": "sphere", "center": [0, 0.3, 0], "radius": 0.3},
    "box": {"type": "box", "min": [-0.25, 0, -0.25], "max": [0.25, 0.5, 0.25]},
}
FLOOR = {"type": "quad", "name": "floor", "corner": [-9, 0, 9], "u": [18, 0, 0], "v": [0, 0, -18]}


def on_circle(radius: float, angle: float, height: float) -> list[float]:
    return [radius * np.cos(angle), height, radius * np.sin(angle)]


def changes(count: int, random: np.random.Generator) -> Iterator[dict[str, Any]]:
    for _ in range(count):
        angles = random.uniform(0, 2 * np.pi) + np.arange(3) * 2 * np.pi / 3
        yield {
            "camera": {"from": on_circle(3.2, random.uniform(0, 2 * np.pi), random.uniform(1, 2.5))},
            "objects": {
                name: {"transform": {"rotate": [0, random.uniform(0, 90), 0], "translate": on_circle(0.6, angle, 0)}}
                for name, angle in zip(THINGS, angles, strict=True)
            },
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--size", type=int, default=256, help="the width and the height")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    random = np.random.default_rng(0)
    painted = [
        {**thing, "name": name, "material": {"type": "pbr", "color": random.uniform(0.05, 0.8, 3), "roughness": 0.3}}
        for name, thing in THINGS.items()
    ]
    scene = {
        "camera": {"from": [0, 2, 3], "at": [0, 0.3, 0]},
        "objects": [*painted, {**FLOOR, "material": {"color": {"image": random.uniform(0.3, 0.6, (48, 48))}}}],
        "render": {"passes": ["color", "depth", "object_id"], "samples": 64},
        "frames": changes(options.frames, random),
    }
    for frame in raykiln.frames(scene, width=options.size, height=options.size):
        stem = options.folder / f"{frame.number:06}"
        stem.with_suffix(".png").write_bytes(frame.png())
        np.savez_compressed(
            stem,
            color=frame["color"],
            depth=frame["depth"],
            object_id=frame["object_id"],
            intrinsics=frame.intrinsics,
            world_to_camera=frame.world_to_camera,
        )
    print("IDs:", {each["name"]: each["id"] for each in frame.info["objects"]})


if __name__ == "__main__":
    main()
