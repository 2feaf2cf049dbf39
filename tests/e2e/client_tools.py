"""Runs `kiln` as a user would, and makes the models and the stand-in servers that both clients' tests need."""

import base64
import io
import json
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from e2e import scenes
from harness import KILND, Client, Daemon, Json

KILN = KILND.with_name("kiln")
SMALL = ("--width", "32", "--height", "24", "--samples", "4")


class Kiln:
    """It runs in `folder`, which is also its home, with nothing else of the caller's environment."""

    def __init__(self, folder: Path, client: Client | None = None) -> None:
        self.folder = folder
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        if client:
            self.environment |= {"RAYKILN_URL": client.url, "RAYKILN_TOKEN": client.token or ""}

    def start(self, *arguments: object, **options: Any) -> "subprocess.Popen[bytes]":
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([KILN, *map(str, arguments)], cwd=self.folder, env=self.environment, **options)

    @staticmethod
    def finish(process: "subprocess.Popen[bytes]", status: int = 0, data: bytes | None = None) -> tuple[bytes, str]:
        """Its standard output and standard error."""
        try:
            output, errors = process.communicate(data, timeout=120)
        finally:
            process.kill()
        assert process.returncode == status, errors
        return output, (errors or b"").decode()

    def __call__(self, *arguments: object) -> str:
        return self.finish(self.start(*arguments))[0].decode()

    def json(self, *arguments: object) -> Json:
        value: Json = json.loads(self(*arguments, "--json"))
        return value

    def errors(self, status: int, *arguments: object) -> str:
        return self.finish(self.start(*arguments), status)[1]


def as_bytes(contents: Json | str | bytes) -> bytes:
    text = json.dumps(contents) if isinstance(contents, dict) else contents
    return text.encode() if isinstance(text, str) else text


def write(folder: Path, files: dict[str, Any]) -> None:
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(contents))


def png(color: tuple[int, int, int]) -> bytes:
    file = io.BytesIO()
    Image.new("RGB", (2, 2), color).save(file, "PNG")
    return file.getvalue()


def large_ply() -> bytes:
    return scenes.ply(np.concatenate([scenes.TRIANGLE, np.random.default_rng(1).random((40_000, 3))]))


RED = png((255, 0, 0))
OBJ = "v -1 -1 0\r\nv 1 -1 0\r\nv 0 1 0\r\nvt 0 0\r\nusemtl paint\r\nf 1/1 2/1 3/1\r\n"
BUFFER = np.array([*np.ravel(scenes.TRIANGLE), 0, 0, 1, 0, 0, 1], "<f4").tobytes()


def gltf(buffer: str | None, image: str) -> Json:
    accessors: list[Json] = [{"type": "VEC3"}, {"type": "VEC2", "byteOffset": 36}]
    return {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": buffer or "data:;base64," + base64.b64encode(BUFFER).decode(), "byteLength": 60}],
        "bufferViews": [{"buffer": 0, "byteLength": 60}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, **each} for each in accessors],
        "images": [{"uri": image}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0}}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "nodes": [{"mesh": 0}],
    }


def glb(model: Json) -> bytes:
    text = json.dumps(model).encode()
    return b"glTF" + np.array([2, 20 + len(text), len(text)], "<u4").tobytes() + b"JSON" + text


_PLY = (
    "ply\nformat ascii 1.0\ncomment TextureFile scan 1.png\nelement vertex 3\n"
    + "".join(f"property float {name}\n" for name in "xyzuv")
    + "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    + "-1 -1 0 0 0\n1 -1 0 1 0\n0 1 0 0 1\n3 0 1 2\n"
)

# Each is a red triangle only if every file was found. The first file is the one to render.
RED_MODELS: dict[str, dict[str, Any]] = {
    "gltf": {"m/a.gltf": gltf("data/a%20b.bin", "bl%C3%A5.png"), "m/data/a b.bin": BUFFER, "m/blå.png": RED},
    "glb": {"a.glb": glb(gltf(None, "red.png")), "red.png": RED},
    "ply": {"a.ply": _PLY, "scan 1.png": RED},
    "obj": {
        "a.obj": "\ufeffmtllib unused.mtl lib\\my paints.mtl\r\n" + OBJ,
        "unused.mtl": "newmtl other\n",
        "lib/my paints.mtl": "newmtl paint\r\nmap_Kd -s 2 2 -clamp on ../maps/red one.png\r\n",
        "maps/red one.png": RED,
    },
    "exporter's path": {
        "a.obj": "mtllib A.MTL\n" + OBJ,
        "a.mtl": "newmtl paint\nmap_Kd C:\\Users\\ada\\Red.PNG\n",
        "Textures/red.png": RED,
    },
    "document": {
        "jobs/a.json": "\ufeff" + json.dumps(scenes.of(scenes.mesh_file("../m/a.gltf"), metadata={"file": "no.ply"})),
        "m/a.gltf": gltf("a.bin", "../jobs/red.png"),
        "m/a.bin": BUFFER,
        "jobs/red.png": RED,
    },
}


def is_red(image: Any) -> bool:
    red, green, _ = np.asarray(image, float)[12, 16, :3]
    return bool(red > 3 * green)


def keep_port(daemon: Daemon) -> None:
    """It starts again at its present address."""
    daemon.command[daemon.command.index("--listen") + 1] = urlsplit(daemon.client.url).netloc


@contextmanager
def stand_in(answer: Callable[[str], tuple[int, bytes]]) -> Iterator[tuple[str, list[str]]]:
    """A server that answers by path. Gives its URL, and the heads of the requests that it got."""
    heads: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            heads.append(f"{self.requestline}\n{self.headers}")
            status, body = answer(self.path)
            self.wfile.write(b"HTTP/1.0 %d X\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", heads
        finally:
            server.shutdown()


@contextmanager
def relay(url: str, on_request: Callable[[bytes], bytes]) -> Iterator[str]:
    """Stands in front of a daemon, and passes each piece that clients send through `on_request`. Gives its URL."""

    def pump(source: socket.socket, sink: socket.socket, change: Callable[[bytes], bytes]) -> None:
        with suppress(OSError):
            while piece := source.recv(1 << 16):
                sink.sendall(change(piece))
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def serve(near: socket.socket) -> None:
        with near, socket.create_connection(("127.0.0.1", urlsplit(url).port)) as far:
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=pump, args=(far, near, bytes), daemon=True).start()
            pump(near, far, on_request)

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def recorded(client: Client) -> Iterator[tuple[Client, bytearray]]:
    """The same client by way of a relay, and all that has been sent through that."""
    sent = bytearray()

    def record(piece: bytes) -> bytes:
        sent.extend(piece)
        return piece

    with relay(client.url, record) as url:
        yield Client(url, client.token), sent


@contextmanager
def dead_url() -> Iterator[str]:
    """A port of this process on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
