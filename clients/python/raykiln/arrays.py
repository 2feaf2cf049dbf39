"""Arrays as the binary files that the server reads, and back."""

import functools
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raykiln.errors import InvalidJobError

Array = NDArray[Any]
_VERTEX_PROPERTIES = {
    "positions": ("x", "y", "z"),
    "normals": ("nx", "ny", "nz"),
    "uvs": ("u", "v"),
    "colors": ("red", "green", "blue"),
}
MESH_KEYS = (*_VERTEX_PROPERTIES, "indices")
_PLY_TYPES = {"|u1": "uchar", "<f4": "float", "<f8": "double"}


def is_array(value: object) -> bool:
    """Also of other libraries' tensors and images."""
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def _rows(mesh: Mapping[str, Any], key: str, width: int) -> Array:
    array = np.asarray(mesh[key])
    if array.shape[-1:] != (width,) and (array.ndim != 1 or array.size % width):
        raise InvalidJobError(f'"{key}" must have the shape (N, {width}), not {array.shape}')
    return array.reshape(-1, width)


def _vertices(mesh: Mapping[str, Any]) -> Array:
    columns: dict[str, Array] = {}
    for key, names in _VERTEX_PROPERTIES.items():
        if mesh.get(key) is not None:
            rows = _rows(mesh, key, len(names))
            if key != "positions" and len(rows) != len(columns["x"]):
                raise InvalidJobError(f'"{key}" has {len(rows)} rows, and "positions" has {len(columns["x"])}')
            if key == "colors" and rows.dtype == np.uint8:
                kind = "|u1"
            else:
                kind = "<f8" if key == "positions" and rows.dtype != np.float32 else "<f4"
            columns.update(zip(names, rows.astype(kind, copy=False).T, strict=True))
    table = np.empty(len(columns["x"]), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table


def _faces(mesh: Mapping[str, Any], vertex_count: int) -> Array:
    shape = np.shape(mesh["indices"])
    corners = _rows(mesh, "indices", shape[1] if len(shape) == 2 and 3 <= shape[1] < 256 else 3)
    if corners.dtype.kind not in "iu" or not corners.size or corners.min() < 0 or corners.max() >= vertex_count:
        raise InvalidJobError(f'"indices" must be integers from 0 to {vertex_count - 1}')
    faces = np.empty(len(corners), [("count", "u1"), ("corners", "<i4", corners.shape[1])])
    faces["count"], faces["corners"] = corners.shape[1], corners
    return faces


def to_ply(mesh: Mapping[str, Any]) -> bytes:
    """A mesh, or points if the object's type is that."""
    needed = ["positions"] if mesh.get("type") == "points" else ["positions", "indices"]
    if missing := [key for key in needed if mesh.get(key) is None]:
        raise InvalidJobError(f'an object with arrays needs "{missing[0]}"')
    tables = [_vertices(mesh)]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(tables[0])}"]
    header += [f"property {_PLY_TYPES[tables[0].dtype[name].str]} {name}" for name in tables[0].dtype.names or ()]
    if "indices" in needed:
        tables.append(_faces(mesh, len(tables[0])))
        header += [f"element face {len(tables[1])}", "property list uchar int vertex_indices"]
    return b"".join(["\n".join([*header, "end_header\n"]).encode(), *(table.view(np.uint8).data for table in tables)])


def to_npy(value: object) -> bytes:
    convert = getattr(value, "convert", None)
    if convert and getattr(value, "mode", None) in ("P", "PA", "CMYK", "1"):  # Pillow would give indices or inks.
        value = convert("RGBA")
    array = np.asarray(value)
    file = io.BytesIO()
    np.save(file, array.astype(np.float32) if array.dtype in (np.float16, np.bool_) else array, allow_pickle=False)
    return file.getvalue()


@functools.lru_cache(maxsize=32)
def _npy_layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)


def from_npy(data: bytes) -> Array:
    """Of version 1.0, as the server writes. `np.load` would parse each frame's header anew, and copy twice."""
    start = 10 + int.from_bytes(data[8:10], "little")
    shape, is_fortran, dtype = _npy_layout(data[:start])
    return np.frombuffer(data, dtype, offset=start).reshape(shape, order="F" if is_fortran else "C").copy()


def from_png(data: bytes) -> Array:
    try:
        from PIL import Image
    except ImportError as error:
        raise ImportError("reading a pass that is stored as PNG needs Pillow: pip install pillow") from error
    return np.array(Image.open(io.BytesIO(data), formats=["PNG"]))
