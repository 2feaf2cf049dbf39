"""A job as the caller has it, turned into a document and the files that must go with it."""

import hashlib
import json
import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from raykiln.arrays import MESH_KEYS, is_array, to_npy, to_ply
from raykiln.companions import IMAGE_SUFFIXES, find_companions
from raykiln.connection import Json, to_json
from raykiln.errors import InvalidJobError

FilePath: TypeAlias = str | os.PathLike[str]
Scene: TypeAlias = Mapping[str, Any] | FilePath
_SUFFIXES = IMAGE_SUFFIXES | {".glb", ".gltf", ".obj", ".ply", ".stl", ".npy", ".jsonl", ".ndjson"}
_SCALARS = (str, int, float)


def _is_rows(value: object) -> bool:
    return is_array(value) or (isinstance(value, list | tuple) and any(np.ndim(row) for row in value[:1]))


def _has_arrays(mesh: Mapping[str, Any]) -> bool:
    """A document itself can hold only a mesh without colours, as flat lists."""
    is_cloud = mesh.get("type") == "points" and mesh.get("positions") is not None
    return is_cloud or mesh.get("colors") is not None or any(_is_rows(mesh.get(key)) for key in MESH_KEYS)


def _parse(text: bytes) -> Json:
    """Empty if it is broken, which the server reports."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}


class Parcel:
    """`text` is None for a bare model or archive. The caller's own values are never changed."""

    def __init__(self, scene: Scene, allowed: Sequence[FilePath] = ()) -> None:
        self.files: dict[str, Path | bytes] = {}
        self.text: bytes | None = None
        self.document: Json = {}
        self._folder = Path()
        self._allowed = [Path(folder) for folder in allowed]
        if isinstance(scene, Mapping):
            self.document = self._document(scene)
            self.text = to_json(self.document).encode()
            return
        path = Path(scene)
        self._folder = path.parent
        self._allowed.append(path.parent)
        if path.suffix.lower() == ".json":
            self.text = path.read_bytes()
            self.document = self._document(_parse(self.text))
        else:
            self._add_path(path.name, path)

    def _add_path(self, name: str, path: Path) -> str:
        if Path(name).is_absolute():  # The server takes relative names alone.
            name = "absolute/" + name.replace(":", "").lstrip("/")
        if name not in self.files:
            if not path.is_file():
                raise FileNotFoundError(f"there is no file {str(path)!r}")
            self.files[name] = path
            for companion, found in find_companions(path, self._allowed):
                self.files.setdefault(posixpath.normpath(f"{posixpath.dirname(name) or '.'}/{companion}"), found)
        return name

    def _add_bytes(self, data: bytes, suffix: str) -> str:
        """Named by its contents, so that an array which many frames use is sent once."""
        name = f"array-{hashlib.sha256(data).hexdigest()[:24]}{suffix}"
        self.files[name] = data
        return name

    def _file(self, value: object) -> object:
        if isinstance(value, bytes | bytearray | memoryview):
            return self._add_bytes(bytes(value), "")
        if is_array(value):
            return self._add_bytes(to_npy(value), ".npy")
        if isinstance(value, os.PathLike):
            return self._add_path(Path(value).as_posix(), Path(value))
        if not isinstance(value, str) or value.startswith(("data:", "sha256:")):
            return self._value(value)
        name = value.replace("\\", "/")
        path = self._folder / name
        if name not in self.files and path.is_file() and path.resolve().suffix.lower() not in _SUFFIXES:
            raise InvalidJobError(f"{path} is not named like a model or an image; to send it, give it as a Path")
        return self._add_path(name, path)

    def _member(self, key: str, value: Any) -> Any:
        if key == "materials" and isinstance(value, Mapping):  # Its keys are names, and one may be "image".
            return {name: self._value(each) for name, each in value.items()}
        return self._file(value) if key in ("file", "image") else self._value(value)

    def _value(self, value: Any) -> Any:
        if type(value) in _SCALARS or (type(value) is list and value and type(value[0]) in _SCALARS):
            return value  # Most are, and asking whether something is a Mapping is slow.
        if isinstance(value, Mapping):
            return {key: self._member(key, each) for key, each in value.items()}
        if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            return [self._value(each) for each in value]
        return value

    def _object(self, mesh: Any, base: Mapping[str, Any] | None = None) -> Any:
        """With `base`, it is a frame's change to that object, which keeps the arrays that it does not give."""
        if not isinstance(mesh, Mapping):
            return mesh
        whole = {**base, **mesh} if base and mesh.get("type", base.get("type")) == base.get("type") else mesh
        if mesh.keys().isdisjoint(MESH_KEYS) or not _has_arrays(whole):
            return self._value(mesh)
        rest = self._value({key: each for key, each in mesh.items() if key not in MESH_KEYS})
        removed = dict.fromkeys(key for key in MESH_KEYS if base and key in base and not _has_arrays(base))
        return {**rest, **removed, "file": self._add_bytes(to_ply(whole), ".ply")}

    def _change(self, change: Any, bases: Mapping[str, Mapping[str, Any]]) -> Any:
        if not isinstance(change, Mapping) or not isinstance(change.get("objects"), Mapping):
            return self._value(change)
        objects = {name: self._object(each, bases.get(name)) for name, each in change["objects"].items()}
        return {**self._value({**change, "objects": None}), "objects": objects}

    def _frames(self, frames: Any, objects: Any) -> Any:
        if isinstance(frames, Iterable) and not isinstance(frames, Mapping | str):
            bases = {str(each.get("name")): each for each in objects or () if isinstance(each, Mapping)}
            return [self._change(change, bases) for change in frames]
        frames = self._value(frames)
        lines = self.files.get(str(frames.get("file"))) if isinstance(frames, Mapping) else None
        if isinstance(lines, Path):
            with lines.open("rb") as file:
                for line in file:
                    if b'"file"' in line or b'"image"' in line:
                        self._value(_parse(line))
        return frames

    def _document(self, scene: Mapping[str, Any]) -> Json:
        document = dict(scene)
        for key, value in scene.items():
            if key == "objects" and isinstance(value, list | tuple):
                document[key] = [self._object(each) for each in value]
            elif key == "frames":
                document[key] = self._frames(value, scene.get("objects"))
            elif key == "target":
                document[key] = self._file(value)
            elif key == "inputs" and isinstance(value, Mapping):
                document[key] = {name: self._file(each) for name, each in value.items()}
            elif key != "metadata":
                document[key] = self._value(value)
        return document

    @property
    def is_batch(self) -> bool:
        return "frames" in self.document or "expressions" in self.document

    def settings(self, overrides: Mapping[str, Any]) -> Json:
        own = self.document.get("render")
        return {**(own if isinstance(own, Mapping) else {}), **{k: v for k, v in overrides.items() if v is not None}}
