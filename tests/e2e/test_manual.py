"""Runs the examples of the README and of every page in docs/, as they are written.

A page's `sh` blocks are one shell session, and its `python` blocks are one script that runs after them. A `json` block
that is a job, or part of one, must be valid. The line before a block can be a comment:

    <!-- save as NAME -->       writes the block to that file first
    <!-- tested by PATH -->     leaves the block to that test

The administrator's guide needs a booted system, so tests/system runs it. Commands that build Raykiln or benchmark it
cannot run inside its tests: for those, only the names of `./dev`'s commands are checked.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from e2e import scenes
from e2e.client_tools import glb, gltf, png, relay, write
from harness import DENOISER, KILND

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted((ROOT / "docs").rglob("*.md"))]
GUIDE = ROOT / "docs/administration.md"
PAGES.remove(GUIDE)
BUILDING = re.compile(r"(?m)^(\w+=\S+ )?(\./dev|cmake|(bundle/)?tests/python -m bench\S*) ")
FULL_SIZE_PAGES = ("expressions.md",)  # Formulas are quick, and a target fixes their size.
DEFAULT_URL = "http://127.0.0.1:7310"
JOB_KEYS = {"objects", "camera", "render", "materials", "lights", "environment", "frames", "expression", "expressions"}
OBJECT_TYPES = ("sphere", "quad", "box", "mesh", "points")
PROSE = ("", "text", "ini", "yaml")
pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")

# The test's own daemon takes the place of one that a page starts.
PRELUDE = """
set -euo pipefail
curl() { command curl -q --fail --no-progress-meter "$@"; }
kilnd() { command kilnd "$@" --devices cpu --check-config; }
build/bin/kilnd() { kilnd "$@"; }
auth="Authorization: Bearer $RAYKILN_TOKEN"
small="width=320&height=180&samples=8"
sum=$(sha256sum vase.ply | cut -c-64)
curl -H "$auth" -T vase.ply "$RAYKILN_URL/v1/assets/$sum" -o /dev/null
"""

# What pages take for granted that the reader has.
READERS_FILES = {
    "ball.json": {"objects": [scenes.sphere()]},
    "chair.glb": glb(gltf(None, "oak/color.png")),
    "scene.json": {"objects": [scenes.sphere(material={"color": {"image": f"{w}/color.png"}}) for w in ("oak", "ash")]},
    "oak/color.png": png((150, 100, 50)),
    "ash/color.png": png((220, 200, 160)),
    "kilnd.conf": "yield_gpus = yes\n",
}


@dataclass
class Block:
    language: str
    text: str
    saved_as: str | None
    tested_by: str | None


def blocks_of(page):
    pattern = r"(?ms)^(?:<!-- (?:save as (\S+)|tested by (\S+)) -->\n+)?( *)```(\w*)\n(.*?)^ *```$"
    return [
        Block(language, re.sub(f"(?m)^{indent}", "", text), saved_as or None, tested_by or None)
        for saved_as, tested_by, indent, language, text in re.findall(pattern, page.read_text())
    ]


def shrink(piece):
    """A job whose query gives no size is rendered small, so that full-sized examples suit a CPU."""
    if not DENOISER.exists():
        piece = re.sub(rb"\A(POST \S*)denoise=true", rb"\1denoise=false", piece)
    match = re.match(rb"POST /v1/(?:render|jobs)(\?\S*)?(?= )", piece)
    if not match or re.search(rb"[?&](width|height|format=json)", match[0]):
        return piece
    return match[0] + (b"&" if match[1] else b"?") + b"width=64&height=36" + piece[match.end() :]


def lay_out(folder, daemon):
    for place in folder, folder / "docs/examples":
        shutil.copytree(ROOT / "docs/examples", place, dirs_exist_ok=True)
    shutil.copytree(ROOT / "clients", folder / "clients")
    (folder / "build").mkdir()
    (folder / "build/bin").symlink_to(KILND.parent)
    write(folder, {name: contents for name, contents in READERS_FILES.items() if not (folder / name).exists()})
    (folder / ".local/state/raykiln").mkdir(parents=True)
    shutil.copy(daemon.data / "admin.token", folder / ".local/state/raykiln")


def script_of(blocks):
    lines = [PRELUDE, *(block.text for block in blocks if block.language == "sh")]
    if program := "".join(block.text for block in blocks if block.language == "python"):
        lines.append(f"python3 -W error -c {shlex.quote(program)}")
    return "\n".join(lines)


def check_json(client, text):
    value = json.loads(text)
    if isinstance(value, dict) and value.get("type") in OBJECT_TYPES:
        value = {"objects": [value]}
    if isinstance(value, dict) and value.keys() & JOB_KEYS and "id" not in value:
        is_whole = value.keys() & {"objects", "expression", "expressions"}
        client.post("/v1/validate", value if is_whole else {**scenes.BALL, **value}).expect(200)


def check_dev_commands(text):
    for name in re.findall(r"\./dev (\w+)", text) if (ROOT / "dev").exists() else ():
        assert f"\ncommand_{name}() " in (ROOT / "dev").read_text()


def check_results(folder, before):
    for path in set(folder.rglob("*")) - before:
        if path.suffix == ".png":
            with Image.open(path) as image:
                assert np.asarray(image).std() > 0, f"{path} is blank"
        elif path.suffix == ".npy":
            assert np.load(path).size > 0


def check_api_page(folder, output):
    for name in "ball.png", "kiln.png", "vase.png":
        with Image.open(folder / name) as image:
            assert image.size == (320, 180)
            assert np.asarray(image).std() > 5
    for name in "folder.png", "archive.png":
        assert (folder / name).read_bytes() == (folder / "kiln.png").read_bytes()
    assert np.load(folder / "ball.npy").shape == (180, 320, 3)
    answers = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    job, page = answers[:2]
    assert job["state"] == "done"
    assert job["id"] in [listed["id"] for listed in page["jobs"]]
    assert any(answer.get("triangles") for answer in answers)
    assert "event: end" in output.splitlines()
    with Image.open(folder / "small.png") as image:
        assert image.size == (80, 45)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page(request, client, tmp_path, page):
    blocks = []
    for block in blocks_of(page):
        if block.saved_as:
            (tmp_path / block.saved_as).write_text(block.text)
        if block.tested_by:
            assert (ROOT / block.tested_by).exists() or not (ROOT / "dev").exists(), block.tested_by
        elif block.language == "sh" and BUILDING.search(block.text):
            check_dev_commands(block.text)
        elif block.language == "json":
            check_json(client, block.text)
        elif block.language not in PROSE and not block.saved_as:
            assert block.language in ("sh", "python"), f"nothing runs this block:\n{block.text}"
            blocks.append(block)
    if not blocks:
        return

    daemon = request.getfixturevalue("own_daemon")
    lay_out(tmp_path, daemon)
    before = set(tmp_path.rglob("*"))
    with relay(daemon.client.url, bytes if page.name in FULL_SIZE_PAGES else shrink) as url:
        script = script_of(blocks).replace(DEFAULT_URL, url)
        strangers = re.findall(r"\w+://[^\s/\"']*", script.replace(url, "").replace("file://", ""))
        assert not strangers, "examples must reach this test's daemon, through $RAYKILN_URL"
        environment = {
            "PATH": os.pathsep.join([str(KILND.parent), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "HOME": str(tmp_path),
            "RAYKILN_URL": url,
            "RAYKILN_TOKEN": daemon.client.token,
        }
        result = subprocess.run(
            ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    check_results(tmp_path, before)
    if page.name == "api.md":
        check_api_page(tmp_path, result.stdout)


def anchors_of(page):
    prose = re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.*)", prose)}


def test_every_link_leads_to_a_file_or_a_heading():
    broken = []
    for page in *PAGES, GUIDE:
        for link in re.findall(r"\]\(([^):]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken


@pytest.mark.skipif(not (ROOT / "dev").exists(), reason="a bundle has no sources")
def test_every_source_that_a_page_names_exists():
    text = "".join(page.read_text() for page in PAGES)
    paths = re.findall(r"`((?:api|clients|core|daemon|systemd|tests)/[\w/.]+)`", text)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
