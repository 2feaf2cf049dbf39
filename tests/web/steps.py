"""What a user does on the page."""

import io
import json
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from playwright.sync_api import Locator, Page, expect

from harness import Client, Json


def sign_in(page: Page, client: Client, view: str = "") -> None:
    page.goto(f"{client.url}/#/{view}")
    page.get_by_label("Token").fill(client.token or "")
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()


def press(within: Page | Locator, name: str) -> None:
    within.get_by_role("button", name=name, exact=True).click()


def drop(page: Page, *paths: Path) -> None:
    """As from a file manager, so that folders work too."""
    tools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})
    tools.detach()


def save(folder: Path, name: str, contents: bytes | Json) -> Path:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else json.dumps(contents, indent=2).encode())
    return path


def editor(page: Page) -> Locator:
    return page.get_by_label("Job document")


def expect_state(page: Page, state: str) -> None:
    expect(page.locator(".controls:not([inert]) .badge:visible")).to_have_text(state)


def picture(page: Page, name: str = "Colour") -> Locator:
    return page.get_by_role("img", name=name, exact=True)


def pixels(shown: Locator) -> NDArray[np.uint8]:
    """The RGB of an image, at its own size."""
    values = shown.evaluate("""(picture) => {
        const { naturalWidth: width, naturalHeight: height } = picture;
        const context = new OffscreenCanvas(width, height).getContext("2d");
        context.drawImage(picture, 0, 0);
        return [height, width, context.getImageData(0, 0, width, height).data.join()];
    }""")
    return np.array(values[2].split(","), np.uint8).reshape(values[0], values[1], 4)[..., :3]


def download(page: Page, kind: str) -> tuple[str, bytes]:
    """The name and the contents of the saved file."""
    page.locator("summary:visible").click()
    with page.expect_download() as started:
        page.get_by_role("link", name=kind).click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def decoded(png: bytes) -> NDArray[np.uint8]:
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


def glb(padding: int = 0) -> bytes:
    """A red tetrahedron, followed by that many unused bytes."""
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32)
    binary = corners[[0, 1, 2, 0, 3, 1, 0, 2, 3, 1, 3, 2]].tobytes() + bytes(padding)
    positions = {"bufferView": 0, "componentType": 5126, "count": 12, "type": "VEC3", "min": [-1] * 3, "max": [1] * 3}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [0.8, 0.05, 0.05, 1], "metallicFactor": 0}}],
        "accessors": [positions],
        "bufferViews": [{"buffer": 0, "byteLength": 144}],
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
