"""The example scenes render, and still look like their pictures in the gallery."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from e2e.checks import rms
from harness import Scene

DOCS = Path(__file__).resolve().parents[2] / "docs"
EXAMPLES = sorted((DOCS / "examples").glob("*.json"))


@pytest.mark.unsanitized
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_looks_like_its_picture(client, example):
    with Image.open(DOCS / ("demo.png" if example.stem == "kiln" else f"gallery/{example.stem}.jpg")) as picture:
        size = (48, 48 * picture.height // picture.width)
        shown = np.asarray(picture.convert("RGB").resize(size, Image.Resampling.BOX), float)
    reply = client.post("/v1/render", Scene.load(example), width=size[0], height=size[1], samples=768, filter="box")
    with Image.open(io.BytesIO(reply.expect(200).body)) as picture:
        rendered = np.asarray(picture.convert("RGB"), float)
    assert rms(rendered, shown) < 0.4 * shown.std(axis=(0, 1)).mean()
