"""The Python package installs from a wheel and from a Git URL, and renders away from the checkout."""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from e2e import scenes

ROOT = Path(__file__).resolve().parents[2]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]
pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("flit_core") and shutil.which("git")), reason="needs flit_core and git"
)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT / "clients/python")
    (built,) = folder.glob("*.whl")
    version = re.search(r"project\(raykiln VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert built.name == f"raykiln-{version}-py3-none-any.whl"
    return built


def git_url(folder):
    """Of the files as they are now, whether or not they are committed."""
    shutil.copytree(ROOT / "clients/python", folder / "clients/python")
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "--message", "Test"]:
        run(*git, *command)
    return f"git+file://{folder}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_renders(client, tmp_path, source):
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--target", site, source(tmp_path / "source"), cwd=tmp_path)
    script = f"import raykiln; print(raykiln.__file__, raykiln.render({scenes.BALL}).sum(dtype=float))"
    environment = {"PYTHONPATH": str(site), "RAYKILN_URL": client.url, "RAYKILN_TOKEN": client.token}
    path, total = run(sys.executable, "-c", script, cwd=tmp_path, env=environment).split()
    assert Path(path).parent == site / "raykiln"
    assert float(total) == client.render(scenes.BALL).sum(dtype=float)
    assert (site / "raykiln/py.typed").exists()
