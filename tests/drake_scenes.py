"""Scenes and requests in the form that Drake's client sends, for the tests and the benchmark."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from harness import Client, Json, Reply, multipart


def pose(x: float = 0, y: float = 0, z: float = 0, roll_degrees: float = 0) -> list[float]:
    """glTF's matrix for a turn about X and then a move."""
    cosine, sine = np.cos(np.radians(roll_degrees)), np.sin(np.radians(roll_degrees))
    return [1, 0, 0, 0, 0, cosine, sine, 0, 0, -sine, cosine, 0, x, y, z, 1]


def data_uri(contents: bytes) -> str:
    return "data:application/octet-stream;base64," + base64.b64encode(contents).decode()


@dataclass
class Shape:
    positions: ArrayLike
    triangles: ArrayLike

    @cached_property
    def buffers(self) -> list[Json]:
        arrays = [np.asarray(self.positions, "<f4"), np.asarray(self.triangles, "<u4")]
        return [{"byteLength": array.nbytes, "uri": data_uri(array.tobytes())} for array in arrays]


def square(side: float) -> Shape:
    """Level, about the origin, and facing up."""
    return Shape(np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * side / 2, [[0, 1, 2], [0, 2, 3]])


def hills(triangles: int) -> Shape:
    """A square metre of them, with about this many triangles."""
    side = round((triangles / 2) ** 0.5) + 1
    x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, side)] * 2)
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return Shape(
        np.dstack([x, y, 0.03 * np.sin(20 * x) * np.cos(17 * y)]).reshape(-1, 3),
        corner + np.array([0, 1, side + 1, 0, side + 1, side]),
    )


@dataclass
class Body:
    shape: Shape
    matrix: list[float] = field(default_factory=pose)
    color: Sequence[float] = (1, 1, 1)


def world(bodies: Sequence[Body], camera: list[float]) -> Json:
    """As VTK writes it: a buffer for each array, and every node under one that has no pose."""
    buffers = [buffer for body in bodies for buffer in body.shape.buffers]
    kinds = [({"componentType": 5126, "type": "VEC3"}, 12), ({"componentType": 5125, "type": "SCALAR"}, 4)]
    return {
        "asset": {"generator": "VTK", "version": "2.0"},
        "buffers": buffers,
        "bufferViews": [{"buffer": i, "byteLength": each["byteLength"]} for i, each in enumerate(buffers)],
        "accessors": [
            {"bufferView": i, "count": each["byteLength"] // kinds[i % 2][1], **kinds[i % 2][0]}
            for i, each in enumerate(buffers)
        ],
        "materials": [
            {"pbrMetallicRoughness": {"baseColorFactor": [*body.color, 1], "metallicFactor": 0}} for body in bodies
        ],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 2 * i}, "indices": 2 * i + 1, "material": i}]}
            for i in range(len(bodies))
        ],
        "cameras": [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.01}}],
        "nodes": [
            *({"mesh": i, "matrix": body.matrix} for i, body in enumerate(bodies)),
            {"name": "Camera Node", "camera": 0, "matrix": camera},
            {"name": "Renderer Node", "children": list(range(len(bodies) + 1))},
        ],
        "scenes": [{"nodes": [len(bodies) + 1]}],
    }


FIELDS = {"width": 64, "height": 48, "near": 0.01, "far": 10, "min_depth": 0.1, "max_depth": 10}
FIELDS |= {"focal_x": 50, "focal_y": 50, "center_x": 32, "center_y": 24}


def form(scene: Json | bytes, image_type: str, **changes: object) -> tuple[bytes, str]:
    """The body and its content type. A field of None is left out."""
    fields = {**FIELDS, "image_type": image_type, "scene_sha256": "unused", "fov_x": 1, "submit": "Render", **changes}
    parts = [(name, None, str(value).encode()) for name, value in fields.items() if value is not None]
    return multipart([*parts, ("scene", "1.gltf", scene if isinstance(scene, bytes) else json.dumps(scene).encode())])


def post(holder: Client, body: tuple[bytes, str], query: str = "") -> Reply:
    """With the holder's token in the path, and none in a header."""
    path = f"/v1/drake/{holder.token}/render{query}"
    return Client(holder.url).request("POST", path, body[0], {"Content-Type": body[1]})


def image(
    holder: Client, scene: Json | bytes, image_type: str, query: str = "", **changes: object
) -> NDArray[np.float64]:
    reply = post(holder, form(scene, image_type, **changes), query).expect(200)
    return np.asarray(Image.open(io.BytesIO(reply.body)), np.float64)
