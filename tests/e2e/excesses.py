"""Small requests that ask for too much, each with the status and the words of its refusal."""

import base64
import bz2
import io
import json
import struct
import tarfile
import zipfile
import zlib

from PIL import Image

from e2e import scenes
from harness import Json, Scene

Request = Scene | Json | bytes

HUGE = 4_000_000_000
LARGEST_SIDE = 16384  # Of a square texture.


def texture(contents: bytes) -> Scene:
    return Scene(scenes.of(scenes.sphere(material={"color": {"image": "a"}})), {"a": contents})


def model(contents: bytes) -> Scene:
    return Scene(scenes.of(scenes.mesh_file("a")), {"a": contents})


def archive(name: str, contents: bytes) -> Scene:
    return Scene(scenes.BALL, {name: contents})


def png(side: int) -> bytes:
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0), b"IDAT" + zlib.compress(bytes(99)), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def jpeg(side: int) -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", progressive=True)
    return file.getvalue().replace(b"\x08\0\x08\0\x08\x03", struct.pack(">BHHB", 8, side, side, 3))


def exr(side: int) -> bytes:
    """It is one tile, of four bytes."""
    window = struct.pack("<4i", 0, 0, side - 1, side - 1)
    attributes = [
        (b"channels", b"chlist", b"Y\0" + struct.pack("<4i", 1, 0, 1, 1) + b"\0"),
        (b"compression", b"compression", b"\3"),
        (b"dataWindow", b"box2i", window),
        (b"displayWindow", b"box2i", window),
        (b"lineOrder", b"lineOrder", b"\0"),
        (b"pixelAspectRatio", b"float", struct.pack("<f", 1)),
        (b"screenWindowCenter", b"v2f", bytes(8)),
        (b"screenWindowWidth", b"float", struct.pack("<f", 1)),
        (b"tiles", b"tiledesc", struct.pack("<IIB", side, side, 0)),
    ]
    head = b"".join(b"%s\0%s\0%s" % (key, kind, struct.pack("<I", len(data)) + data) for key, kind, data in attributes)
    head = b"v/1\x01\x02\x02\0\0" + head + b"\0"
    return head + struct.pack("<Q6i", len(head) + 8, 0, 0, 0, 0, 4, 0)


def npy(shape: tuple[int, ...]) -> bytes:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(12)


def ply(vertices: int = 3, faces: int = 1, corners: int = 3) -> bytes:
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    elements = f"element vertex {vertices}\n{properties}element face {faces}\nproperty list uint int vertex_indices\n"
    return f"ply\nformat binary_little_endian 1.0\n{elements}end_header\n".encode() + struct.pack("<36xI12x", corners)


def gltf(
    data: bytes = bytes(36), count: int = 3, view: Json | None = None, primitive: Json | None = None, **lists: object
) -> bytes:
    accessor = {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": count}
    parts: Json = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, **(primitive or {})}]}],
        "accessors": [accessor],
        "bufferViews": [{"buffer": 0, "byteLength": len(data), **(view or {})}],
        "buffers": [{"uri": "data:;base64," + base64.b64encode(data).decode()}],
    }
    return json.dumps(parts | lists).encode()


def draco(kind_and_method: bytes, counts: bytes) -> bytes:
    extension = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}}
    version = b"\2\2" if kind_and_method[0] else b"\2\3"
    rest = b"\1\1\0\x09\3\0\0\0" + bytes(40)  # One attribute, of three floats.
    return gltf(b"DRACO" + version + kind_and_method + b"\0\0" + counts + rest, primitive={"extensions": extension})


def meshopt(count: int) -> bytes:
    packed = {"buffer": 0, "byteLength": 36, "count": count, "byteStride": 12, "mode": "ATTRIBUTES"}
    return gltf(view={"extensions": {"EXT_meshopt_compression": packed}})


def zip_that_claims(size: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as out:
        out.writestr("a.ply", bytes(0xABCD))
    return file.getvalue().replace(struct.pack("<I", 0xABCD), struct.pack("<I", size))


def tar_of_zeros(name: str, mebibytes: int) -> bytes:
    """bzip2 streams may follow one another, so this takes no time to make."""
    entry = tarfile.TarInfo(name)
    entry.size = mebibytes << 20
    return bz2.compress(entry.tobuf()) + bz2.compress(bytes(1 << 20)) * (mebibytes + 1)


def job(**keys: object) -> Json:
    return scenes.of(scenes.sphere(), **keys)


VARINT_OF_2_TO_30 = b"\x80\x80\x80\x80\x04"
DOUBLING_NODES = [{"children": [i + 1, i + 1]} for i in range(64)] + [{"mesh": 0}]
COPIES = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}

REFUSALS: dict[str, tuple[Request, int, str]] = {
    "nesting": (b'{"metadata": ' + b"[" * 100_000, 413, "64"),
    "width": (job(render={"width": 16385}), 422, "16384"),
    "pixels": (job(render={"width": 16384, "height": 16384}), 422, "134217728"),
    "samples": (job(render={"samples": HUGE}), 422, "1048576"),
    "frames": (job(frames={"orbit": HUGE}), 422, "1000000"),
    "lines of frames": (Scene(job(frames={"file": "a"}), {"a": b"{}\n" * 1_000_001}), 413, "1000000"),
    "a formula's nesting": ({"expression": "(" * 100_000}, 413, "1000"),
    "a formula's operations": ({"expression": "+".join(["fbm(x, y, x, 8)"] * 20_000)}, 413, "100000"),
    "formulas": ({"expressions": ["x"] * 100_001}, 413, "100000"),
    "PNG": (texture(png(2**31 - 1)), 413, "32768"),
    "JPEG": (texture(jpeg(65000)), 413, "32768"),
    "EXR": (texture(exr(20000)), 413, "268435456"),
    "Radiance": (texture(b"#?RGBE\n\n-Y 99999 +X 99999\n"), 413, "32768"),
    "an NPY image": (texture(npy((HUGE, HUGE, 3))), 413, "32768"),
    "NPY points": (model(npy((HUGE, 3))), 413, "limit"),
    "PLY vertices": (model(ply(vertices=HUGE)), 413, "300000000"),
    "PLY faces": (model(ply(faces=HUGE)), 413, "100000000"),
    "PLY corners": (model(ply(corners=HUGE)), 422, "cut off"),
    "STL": (model(b"\0" * 80 + struct.pack("<I", HUGE) + bytes(50)), 422, "STL"),
    "a glTF accessor": (model(gltf(count=HUGE)), 413, "100000000"),
    "glTF meshopt": (model(meshopt(HUGE)), 422, "cannot hold"),
    "Draco points": (model(draco(b"\0\0", struct.pack("<I", 1 << 30))), 413, "100000000"),
    "Draco vertices": (model(draco(b"\1\0", b"\0" + VARINT_OF_2_TO_30 + b"\1")), 413, "100000000"),
    "Draco triangles": (model(draco(b"\1\1", b"\0" + VARINT_OF_2_TO_30 * 2)), 413, "100000000"),
    "a glTF cycle": (model(gltf(nodes=[{"children": [1], "mesh": 0}, {"children": [0]}])), 422, "cycle"),
    "glTF nodes that double": (model(gltf(nodes=DOUBLING_NODES)), 422, "already has a parent"),
    "glTF instances": (
        model(gltf(bytes(36_000), 3000, nodes=[{"mesh": 0, "extensions": COPIES}] * 2000)),
        413,
        "4000000",
    ),
    "zip": (archive("a.zip", zip_that_claims(HUGE)), 413, "64 MiB"),
    "tar": (archive("a.tar.bz2", tar_of_zeros("a.ply", 4000)), 413, "64 MiB"),
    "what a tar leaves out": (archive("a.tar.bz2", tar_of_zeros(".git/pack", 4000)), 413, "64 MiB"),
    # These claim as much as the limits allow, and hold nothing.
    "an empty PNG": (texture(png(LARGEST_SIDE)), 422, "cut off"),
    "an empty JPEG": (texture(jpeg(LARGEST_SIDE)), 422, "cut off"),
    "an empty Radiance image": (texture(b"#?RGBE\n\n-Y 16384 +X 16384\n"), 422, "cut off"),
    "an empty PLY": (model(ply(vertices=300_000_000)), 422, "cut off"),
    "an empty glTF": (model(gltf(count=300_000_000)), 422, "past the end"),
}
