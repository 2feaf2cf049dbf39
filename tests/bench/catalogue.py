"""The benchmark scenes. Each is NAME.json, with reference/NAME.npy at a quarter of its width and height."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from bench import compare
from harness import Client, Scene

OWN_SCENES = Path(__file__).resolve().parent / "scenes"
SAMPLES = Path(os.environ["RAYKILN_SAMPLES"]) if os.environ.get("RAYKILN_SAMPLES") else None
RECORDED_CARD = "H100"
RECORDED_PEER = f"Mitsuba 3.8.0 as recorded on an {RECORDED_CARD} 80GB HBM3, not run here"


@dataclass(frozen=True)
class Entry:
    recorded_seconds: float  # What RECORDED_PEER took and reached at the scene's own size.
    recorded_noise: float
    quick_samples: int  # For the check against the reference in `./dev test`. Noisy scenes need more.


ENTRIES = {
    "cover": Entry(0.959, 1.636e-4, 64),
    "cornell": Entry(1.409, 3.079e-4, 64),
    "lamps": Entry(1.690, 3.881e-2, 64),
    "forest": Entry(9.061, 6.214e-4, 64),
    "skull": Entry(1.632, 8.298e-3, 64),
    "staircase": Entry(2.361, 2.649e-3, 64),
}


@dataclass(frozen=True)
class Benchmark:
    name: str
    path: Path
    width: int
    height: int

    def load(self) -> Scene:
        return Scene.load(self.path)

    def store(self, client: Client) -> bytes:
        """Puts its files among the assets, and returns a document that names them there."""
        text = self.path.read_bytes()
        for name, contents in self.load().files.items():
            digest = hashlib.sha256(contents).hexdigest()
            client.request("PUT", f"/v1/assets/{digest}", contents)
            text = text.replace(json.dumps(name).encode(), f'"sha256:{digest}"'.encode())
        return text

    def size(self) -> dict[str, int]:
        """As query parameters."""
        return {"width": self.width, "height": self.height}

    def at_quarter_size(self) -> Benchmark:
        return replace(self, width=self.width // 4, height=self.height // 4)

    def judge(self, a: compare.Image, b: compare.Image) -> tuple[bool, str]:
        """Whether two renders with different seeds agree with the reference, and the figures in words."""
        reference = compare.load(self.path.parent / "reference" / f"{self.name}.npy")
        return compare.judge(a.astype(float), b.astype(float), reference)


def find(name: str, folder: Path | None = SAMPLES) -> Benchmark | None:
    """Looks among the project's own scenes, then in `folder` and its scenes/."""
    for place in (OWN_SCENES, folder, folder / "scenes") if folder else (OWN_SCENES,):
        path = place / f"{name}.json"
        if path.exists():
            render = json.loads(path.read_bytes())["render"]
            return Benchmark(name, path, render["width"], render["height"])
    return None
