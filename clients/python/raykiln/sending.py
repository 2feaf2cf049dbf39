"""Posts a job. Large files are named by their digests, and are uploaded only if the server lacks them."""

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from raykiln.connection import Connection, check
from raykiln.parcel import Parcel

_SMALLEST_ASSET_BYTES = 64 << 10  # A smaller file takes longer to store than to send each time.
_LARGEST_READ_BYTES = 4 << 20


def digest_of(source: Path | bytes) -> str:
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    state = hashlib.sha256()
    with source.open("rb") as file:
        while piece := file.read(1 << 20):
            state.update(piece)
    return state.hexdigest()


def store_if_lacking(connection: Connection, source: Path | bytes, digest: str) -> httpx.Response:
    response = connection.exchange("GET", f"/v1/assets/{digest}")
    if response.status_code != 404:
        return response
    with ExitStack() as stack:
        content = source if isinstance(source, bytes) else stack.enter_context(source.open("rb"))
        return connection.exchange("PUT", f"/v1/assets/{digest}", content=content)


def _post(
    connection: Connection, path: str, parcel: Parcel, digests: Mapping[str, str], **options: Any
) -> httpx.Response:
    if not parcel.files:
        return connection.exchange("POST", path, content=parcel.text, **options)
    with ExitStack() as stack:
        parts: list[tuple[str, tuple[str, Any]]] = [("job", ("job.json", parcel.text))] if parcel.text else []
        for name, source in parcel.files.items():
            if name in digests:
                parts.append(("asset", (name, digests[name].encode())))
            elif isinstance(source, bytes):
                parts.append(("file", (name, source)))
            elif source.stat().st_size <= _LARGEST_READ_BYTES:  # There may be more of these than can be open at once.
                parts.append(("file", (name, source.read_bytes())))
            else:
                parts.append(("file", (name, stack.enter_context(source.open("rb")))))
        return connection.exchange("POST", path, files=parts, **options)


def send(connection: Connection, path: str, parcel: Parcel, stores_files: bool, **options: Any) -> httpx.Response:
    """Arrays always go with the job: a loop that changes them would fill the user's disk with assets."""
    digests = {
        name: digest_of(source)
        for name, source in parcel.files.items()
        if stores_files and isinstance(source, Path) and source.stat().st_size >= _SMALLEST_ASSET_BYTES
    }
    response = _post(connection, path, parcel, digests, **options)
    if response.status_code != 404 or not digests:
        return response
    for name, digest in list(digests.items()):
        stored = store_if_lacking(connection, parcel.files[name], digest)
        if stored.status_code == 403:  # A visitor's token cannot store files.
            del digests[name]
        else:
            check(stored)
    return _post(connection, path, parcel, digests, **options)
