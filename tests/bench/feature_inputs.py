"""A job for each feature, generated at any size."""

import io
import json
import math
import struct
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import formulas, models
from drake_scenes import hills
from harness import Json, Scene


@dataclass(frozen=True)
class Feature:
    make: Callable[[int], Scene]
    unit: str
    tiny: int
    large: int
    extension: str = "png"  # Of its result.


def land(triangles: int) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    shape = hills(triangles)
    return np.asarray(shape.positions, "<f4"), np.asarray(shape.triangles, "<u4").reshape(-1, 3)


def lines(pattern: str, table: NDArray[Any]) -> bytes:
    return (pattern * len(table) % tuple(table.ravel().tolist())).encode()


def model(name: str, contents: bytes, kind: str = "mesh") -> Scene:
    return Scene({"objects": [{"type": kind, "file": name}]}, {name: contents})


def text_ply(triangles: int) -> Scene:
    points, faces = land(triangles)
    head = f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n{models.POSITION}element face {len(faces)}\n"
    head += "property list uchar int vertex_indices\nend_header\n"
    return model("land.ply", head.encode() + lines("%.6f %.6f %.6f\n", points) + lines("3 %d %d %d\n", faces))


def obj(triangles: int) -> Scene:
    points, faces = land(triangles)
    return model("land.obj", lines("v %.6f %.6f %.6f\n", points) + lines("f %d %d %d\n", faces + 1))


def stl(triangles: int) -> Scene:
    points, faces = land(triangles)
    facets = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    facets["corners"] = points[faces]
    return model("land.stl", bytes(80) + struct.pack("<I", len(faces)) + facets.tobytes())


def npy(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def grain(pixels: int, aspect: int = 1) -> NDArray[np.uint8]:
    """Waves under a little noise, which compress about as a photograph does."""
    height = round(math.sqrt(pixels / aspect))
    waves = np.add.outer(np.sin(np.arange(height) / 23), np.sin(np.arange(aspect * height) / 37))
    noise = np.random.default_rng(0).integers(0, 8, (*waves.shape, 3), np.uint8)
    return np.asarray((120 + 55 * waves).astype(np.uint8)[..., None] + noise, np.uint8)


def encoded(pixels: NDArray[np.uint8], kind: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, compress_level=1)
    return file.getvalue()


def glb(triangles: int, image: bytes = b"", copies: int = 1) -> Scene:
    """The image is the colour, the roughness and the normal map of `copies` nodes, each with its own material."""
    points, faces = land(triangles)
    parts = [points.tobytes(), faces.tobytes(), (points[:, :2] + np.float32(0.5)).tobytes(), image or bytes(4)]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    maps = {"baseColorTexture": {"index": 0}, "metallicRoughnessTexture": {"index": 0}}
    primitive = {"attributes": {"POSITION": 0, "TEXCOORD_0": 2}, "indices": 1}
    gltf: Json = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": starts[-1]}],
        "bufferViews": [{"buffer": 0, "byteOffset": starts[i], "byteLength": len(parts[i])} for i in range(4)],
        "accessors": [
            {"bufferView": 0, "count": len(points), "componentType": 5126, "type": "VEC3"},
            {"bufferView": 1, "count": faces.size, "componentType": 5125, "type": "SCALAR"},
            {"bufferView": 2, "count": len(points), "componentType": 5126, "type": "VEC2"},
        ],
        "materials": [{"pbrMetallicRoughness": maps, "normalTexture": {"index": 0}} if image else {}] * copies,
        "meshes": [{"primitives": [{**primitive, "material": i}]} for i in range(copies)],
        "nodes": [{"mesh": i, "translation": place} for i, place in enumerate(places(copies))],
    }
    if image:
        gltf |= {"textures": [{"source": 0}], "images": [{"bufferView": 3}]}
    chunks = [(b"JSON", json.dumps(gltf).encode(), b" "), (b"BIN\0", b"".join(parts), b"\0")]
    body = b"".join(
        struct.pack("<I", len(data) + -len(data) % 4) + tag + data + pad * (-len(data) % 4) for tag, data, pad in chunks
    )
    return model("land.glb", b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body)


def sky(pixels: int) -> Scene:
    """As a Radiance file without run lengths."""
    colors = grain(pixels, 2)
    head = f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y {colors.shape[0]} +X {colors.shape[1]}\n".encode()
    image = head + np.dstack([colors, np.full(colors.shape[:2], 128, np.uint8)]).tobytes()
    return Scene({"objects": [{"type": "sphere"}], "environment": {"image": "sky.hdr"}}, {"sky.hdr": image})


def places(count: int) -> list[list[float]]:
    """In a cube that grows with their number."""
    spots: list[list[float]] = (np.random.default_rng(0).random((count, 3)) * 4 * count ** (1 / 3)).round(3).tolist()
    return spots


def fog(count: int) -> Scene:
    balls = [{"type": "sphere", "center": place, "material": "haze"} for place in places(count)]
    return Scene({"materials": {"haze": {"type": "fog"}}, "objects": balls})


def motion(count: int) -> Scene:
    def moving(x: float, y: float, z: float) -> Json:
        ends = {"transform": {"translate": [x, y, z]}, "motion": {"translate": [x + 1, y, z], "rotate": [0, 30, 0]}}
        return {"type": "box", "min": [0, 0, 0], "max": [1, 1, 1], **ends}

    return Scene({"objects": [moving(*place) for place in places(count)]})


def picture(pixels: int, **render: object) -> Json:
    return {"render": {"width": round(math.sqrt(pixels)), "height": round(math.sqrt(pixels)), **render}}


def ball(pixels: int, **render: object) -> Scene:
    return Scene({"objects": [{"type": "sphere"}], **picture(pixels, samples=1, **render)})


def many_files(count: int) -> Scene:
    ring = models.mesh_ply(200)
    files = {f"{i}.ply": ring.replace(b"element", f"comment {i}\nelement".encode(), 1) for i in range(count)}
    placed = zip(files, places(count), strict=True)
    return Scene({"objects": [{"type": "mesh", "file": n, "transform": {"translate": at}} for n, at in placed]}, files)


def archive(count: int, name: str) -> Scene:
    """The archive holds the document too."""
    scene, file = many_files(count), io.BytesIO()
    members = {"job.json": json.dumps(scene.document).encode(), **scene.files}
    if name.endswith(".zip"):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
            for path, contents in members.items():
                zipped.writestr(path, contents)
    else:
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as tarred:
            for path, contents in members.items():
                entry = tarfile.TarInfo(path)
                entry.size = len(contents)
                tarred.addfile(entry, io.BytesIO(contents))
    return Scene(b"", {name: file.getvalue()})


def population(count: int) -> Scene:
    trees = [formulas.tree(100) for _ in range(count)]
    return Scene({"expressions": trees, "target": "target.npy"}, {"target.npy": npy(grain(128 * 128))})


MESH = ("triangles", 8, 1_000_000)
TEXTURE = ("texels", 64, 4096 * 4096)
PICTURE = ("pixels", 1024, 4096 * 4096)
FEATURES = {
    "ply": Feature(lambda size: model("ring.ply", models.mesh_ply(size + 10)), *MESH),
    "text-ply": Feature(text_ply, *MESH),
    "obj": Feature(obj, *MESH),
    "stl": Feature(stl, *MESH),
    "glb": Feature(glb, *MESH),
    "points": Feature(lambda size: model("cloud.npy", npy(np.array(places(size))), "points"), "points", 8, 1_000_000),
    "glb-nodes": Feature(lambda size: glb(8, copies=size), "meshes", 1, 20_000),
    "glb-png": Feature(lambda size: glb(8, encoded(grain(size), "PNG")), *TEXTURE),
    "glb-jpeg": Feature(lambda size: glb(8, encoded(grain(size), "JPEG")), *TEXTURE),
    "hdr-sky": Feature(sky, "texels", 32, 4096 * 2048),
    "fog": Feature(fog, "shapes", 1, 50_000),
    "motion": Feature(motion, "shapes", 1, 50_000),
    "denoise": Feature(lambda size: ball(size, denoise=True), "pixels", 1024, 1920 * 1080),
    "exr": Feature(lambda size: ball(size, passes=["color", "depth"]), *PICTURE, "exr"),
    "files": Feature(many_files, "files", 1, 4000),
    "zip": Feature(lambda size: archive(size, "job.zip"), "files", 1, 4000),
    "tar.gz": Feature(lambda size: archive(size, "job.tar.gz"), "files", 1, 4000),
    "formula": Feature(lambda size: Scene({"expression": formulas.tree(100), **picture(size)}), *PICTURE),
    "scores": Feature(population, "formulas", 1, 10_000, "json"),
}
