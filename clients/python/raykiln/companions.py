"""Finds the files that a model names, and decides which of them may leave this machine.

A model is often somebody else's work, so it reaches only textures, buffers and material libraries in folders that the
user chose.
"""

import json
import mmap
import os
import posixpath
import re
import struct
import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path

from raykiln.errors import warn

# The second kind, the server cannot read. They are sent so that it can say so.
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".exr", ".hdr"}
IMAGE_SUFFIXES |= {".webp", ".ktx2", ".dds", ".tga", ".bmp", ".gif", ".tif", ".tiff"}
_SUFFIXES = IMAGE_SUFFIXES | {".mtl", ".bin", ".glbin", ".glbuf"}
_MAP = re.compile(
    rb"(?im)(?:^|\r)[ \t]*(?:map_(?:K[dsen]|d|P[rmsc]|Pcr|bump|Ns|refl)|norm|bump|refl)[ \t]+"
    rb"(?:(?:-(?:[sot]|mm|bm)(?:[ \t]+[-+.,\de]+(?=[ \t])){0,3}"
    rb"|-(?:blend[uv]|boost|cc|colorspace|texres|type|clamp|imfchan)[ \t]+\S+)[ \t]+)*([^\r\n]+)"
)


def _text(name: bytes) -> str:
    name = name.strip().strip(b'"')
    try:
        return name.decode().replace("\\", "/")
    except UnicodeDecodeError:
        return name.decode("latin-1").replace("\\", "/")


def _gltf_names(text: bytes) -> Iterator[str]:
    try:
        root = json.loads(text.rstrip(b"\0").decode("utf-8-sig", "replace"), strict=False)
        uris = [item.get("uri", "data:") for key in ("buffers", "images") for item in root.get(key, [])]
        yield from (urllib.parse.unquote(uri).replace("\\", "/") for uri in uris if uri[:5].lower() != "data:")
    except (ValueError, AttributeError, TypeError, RecursionError):
        return  # The server says what is wrong with it.


def _obj_names(data: mmap.mmap) -> Iterator[str]:
    for statement in re.finditer(rb"mtllib[ \t]+([^\r\n]+)", data):
        if data[max(statement.start() - 2, 0) : statement.start()].strip() != b"#":
            names = re.split(rb'(?i)(?:(?<=\.mtl)|(?<=\.mtl"))[ \t]+', statement[1].strip())
            yield from (_text(name) for name in names if not name.startswith(b"#"))


def _model_names(path: Path) -> list[str]:
    if path.suffix.lower() not in (".gltf", ".glb", ".obj", ".ply") or path.stat().st_size < 20:
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:4] == b"glTF":
            return list(_gltf_names(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]]))
        if path.suffix.lower() == ".ply":
            header = data[: max(data.find(b"end_header"), 0)]
            return [_text(name) for name in re.findall(rb"(?i)comment[ \t]+TextureFile([^\r\n]+)", header)]
        return list(_obj_names(data) if path.suffix.lower() == ".obj" else _gltf_names(data[:]))


def _objection(path: Path, folders: Sequence[Path]) -> str | None:
    real = path.resolve()
    inside = [real.relative_to(folder) for folder in folders if real.is_relative_to(folder)]
    if all(any(part.startswith(".") for part in each.parts) for each in inside):
        return "it is hidden or outside the model's folder; name its folder in `allow`"
    return None if real.suffix.lower() in _SUFFIXES else "it is not named like a texture, a buffer or an MTL file"


def _in_any_case(folder: Path, name: str) -> Path | None:
    try:
        for part in filter(None, name.split("/")):
            if not os.path.lexists(folder / part):
                part = next((each.name for each in folder.iterdir() if each.name.lower() == part.lower()), part)
            folder /= part
        return folder if folder.is_file() else None
    except (OSError, ValueError):
        return None


def _find(model: Path, name: str, folders: Sequence[Path]) -> Path | None:
    """Exporters write their own machine's paths, so each ending of the name is tried too."""
    written = _in_any_case(Path("/") if name.startswith("/") else model.parent, name)
    objection = written and _objection(written, folders)
    if written and not objection:
        return written
    parts = name.split("/")
    for ending in ("/".join(parts[start:]) for start in range(len(parts))):
        for path in _in_any_case(model.parent, ending), _in_any_case(model.parent, f"textures/{ending}"):
            if path and not _objection(path, folders):
                return path
    if objection:
        warn(f'{model} names "{name}", which is not sent: {objection}')
    return None


def find_companions(model: Path, allowed: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Each with its name from the model's folder."""
    names = list(dict.fromkeys(_model_names(model)))
    folders = [folder.resolve() for folder in (model.parent, *allowed)] if names else []
    for name in names:
        if not (path := _find(model, name, folders)):
            continue
        yield name, path
        if path.suffix.lower() == ".mtl":
            for image in dict.fromkeys(map(_text, _MAP.findall(path.read_bytes()))):
                image = image if ":" in image else posixpath.join(posixpath.dirname(name), image)
                if found := _find(model, image, folders):
                    yield image, found
