"""What a job gives back."""

from __future__ import annotations

import io
import itertools
import json
import re
import secrets
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from raykiln.arrays import Array, from_npy, from_png
from raykiln.connection import Json
from raykiln.errors import RaykilnError
from raykiln.parcel import FilePath

if TYPE_CHECKING:
    from raykiln.job import Job


def write_whole(path: Path, data: bytes) -> None:
    """A reader sees all of the file or none of it."""
    path = path.resolve()
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        draft.write_bytes(data)
        with suppress(OSError):  # A private file stays private.
            shutil.copymode(path, draft)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


class Picture(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array that knows its `job`, so that a notebook shows it as a picture. Arrays made from it do not."""

    job: Job | None = None
    _pass = "color"

    @classmethod
    def _of(cls, array: Array, job: Job, name: str) -> Picture:
        picture = array.view(cls)
        picture.job, picture._pass = job, name
        return picture

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(np.ndarray)

    def save(self, path: FilePath) -> None:
        """Writes the server's .png, .exr or .npy of it, without any change that was made to the array."""
        if not self.job:
            raise ValueError("only the picture that was rendered can be saved, and this array was made from it")
        self.job.save(path, self._pass)

    def _repr_png_(self) -> bytes | None:
        with suppress(RaykilnError):  # Once the job has expired, a notebook shows the numbers.
            return self.job.download("png", self._pass) if self.job else None
        return None


class Frame(Mapping[str, Array]):
    """One frame: an array for each pass, as in `frame["depth"]`, and what the camera saw.

    `files` has it as the server sent it, under names such as "depth/000012.npy".
    """

    def __init__(self, job: Job | None, number: int, files: Mapping[str, bytes]) -> None:
        self.job = job
        self.number = number
        self.files = files
        self._arrays: dict[str, Array] = {}
        self._decoding: dict[str, Future[Array]] = {}

    def _file(self, name: str, extension: str) -> bytes | None:
        return self.files.get(f"{name}/{self.number:06}.{extension}")

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            if data := self._file(name, "npy"):
                self._arrays[name] = from_npy(data)
            elif name in self._decoding:
                self._arrays[name] = self._decoding.pop(name).result()
            elif data := self._file(name, "png"):
                self._arrays[name] = from_png(data)
            else:
                raise KeyError(f"{name!r} is not among the frame's NPY and PNG files: {', '.join(self.files)}")
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter({name.partition("/")[0]: None for name in self.files if name.endswith((".npy", ".png"))})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<Frame {self.number}: {', '.join(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, (None, self.number, self.files)

    @cached_property
    def info(self) -> Json:
        """Its frame.json, with the `camera` and the `objects`. Empty for an expression job."""
        value: Json = json.loads(self._file("frame", "json") or b"{}")
        return value

    @property
    def intrinsics(self) -> Array:
        """The camera's 3 x 3 matrix, as OpenCV has it."""
        fx, fy, cx, cy = self.info["camera"]["intrinsics"]
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)

    @property
    def world_to_camera(self) -> Array:
        """4 x 4, into OpenCV's axes."""
        return np.array(self.info["camera"]["world_to_camera"], float)

    def save(self, folder: FilePath) -> None:
        """Writes `files` below the folder."""
        for name, data in self.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(Path(folder, name), data)

    def png(self, name: str = "color") -> bytes:
        """A pass as the server makes its PNG, which for colour includes tone mapping."""
        if data := self._file(name, "png"):
            return data
        if not self.job:
            raise ValueError("a copy of a frame has only the files that were fetched")
        return self.job.download("png", name, self.number)

    def _repr_png_(self) -> bytes | None:
        with suppress(RaykilnError, ValueError):
            return self.png(next(iter(self), "color"))
        return None


def read_archive(job: Job, buffer: io.BytesIO) -> Iterator[Frame]:
    """Of a tar, in which the files of a frame are together."""
    buffer.seek(0)
    with tarfile.open(fileobj=buffer, mode="r:") as archive:
        entries = archive.getmembers()
    for number, own in itertools.groupby(entries, _frame_number):
        with buffer.getbuffer() as data:
            files = {each.name: bytes(data[each.offset_data : each.offset_data + each.size]) for each in own}
        yield Frame(job, number, files)


def _frame_number(entry: tarfile.TarInfo) -> int:
    if not entry.isfile() or not (match := re.fullmatch(r"[a-z_]+/([0-9]+)\.(png|exr|npy|json)", entry.name)):
        raise RaykilnError(f'the server\'s archive has the unexpected name "{entry.name}"')
    return int(match[1])
