"""The .deb, unpacked into a temporary folder. tests/system installs it on a booted system."""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from e2e import checks, scenes

CPACK_CONFIG = harness.KILND.parents[1] / "CPackConfig.cmake"
CAN_PACK = CPACK_CONFIG.exists() and shutil.which("dpkg-shlibdeps")
pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not CAN_PACK, reason="needs a build folder on Debian or Ubuntu"),
]


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output("cpack", "--config", CPACK_CONFIG, "-B", folder)
    (package,) = folder.glob("raykiln_*.deb")
    output("dpkg-deb", "--raw-extract", package, folder / "root")
    return folder / "root"


@pytest.fixture
def _offline_analysis():
    if int(output("systemd-analyze", "--version").split()[1]) < 250:
        pytest.skip("needs systemd 250; tests/system checks the units on older ones")


def test_the_program_renders_with_the_packaged_settings(root, monkeypatch):
    monkeypatch.chdir(root)
    with harness.Daemon(program=root / "usr/bin/kilnd", options=["--config", "etc/raykiln/kilnd.conf"]) as daemon:
        assert Path(f"/proc/{daemon.process.pid}/exe").resolve() == root / "usr/bin/kilnd"
        assert checks.png(daemon.client.post("/v1/render", scenes.still_life())).std() > 5


def test_kiln_renders_and_has_its_manual_and_completions(root, tmp_path):
    kiln = root / "usr/bin/kiln"
    output(kiln, "render", "-", "--private", "--devices", "cpu", input=json.dumps(scenes.BALL), cwd=tmp_path)
    assert (tmp_path / "render.png").read_bytes().startswith(b"\x89PNG")
    page = gzip.decompress((root / "usr/share/man/man1/kiln.1.gz").read_bytes()).decode().replace("\\-", "-")
    assert set(re.findall(r"--[\w-]+", output(kiln, "render", "--help"))) < set(re.findall(r"--[\w-]+", page))
    assert (root / "usr/share/bash-completion/completions/kiln").read_text() == output(kiln, "completion", "bash")


@pytest.mark.skipif(not harness.DENOISER.exists(), reason="needs the denoiser that ./dev installs")
def test_the_denoiser_is_included_with_its_licences(root):
    with harness.Daemon(program=root / "usr/bin/kilnd") as daemon:
        raw, denoised = (daemon.client.render(scenes.still_life(denoise=wanted)) for wanted in (False, True))
    assert 0 < checks.rms(raw, denoised) < 0.1
    licences = root / "usr/share/doc/raykiln/openimagedenoise"
    assert "Apache License" in (licences / "LICENSE.txt").read_text()
    assert (licences / "third-party-programs.txt").exists()
    assert "libtbb12" in (root / "DEBIAN/control").read_text()


def test_the_settings_are_a_conffile_that_shows_the_defaults(root, tmp_path):
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/raykiln/kilnd.conf\n"
    uncommented = tmp_path / "kilnd.conf"
    uncommented.write_text(re.sub(r"(?m)^#(?=\w)", "", (root / "etc/raykiln/kilnd.conf").read_text()))
    check = [root / "usr/bin/kilnd", "--check-config"]
    defaults = output(*check, env={"XDG_STATE_HOME": "/var/lib"})
    assert output(*check, "--config", uncommented) == defaults

    keys = re.findall(r"(?m)^(\w+) = ", defaults)
    assert re.findall(r"(?m)^(\w+) = ", uncommented.read_text()) == keys
    page = gzip.decompress((root / "usr/share/man/man5/kilnd.conf.5.gz").read_bytes()).decode()
    assert re.findall(r'(?m)^\.BI "(\w+) = "', page) == keys


def test_the_libraries_are_dependencies_and_the_driver_is_not(root):
    (depends,) = re.findall(r"(?m)^Depends: (.*)", (root / "DEBIAN/control").read_text())
    for library in "libembree", "libinih", "libmicrohttpd", "libsqlite3", "libsystemd":
        assert library in depends
    assert not re.search("nvidia|cuda", depends)


@pytest.mark.usefixtures("_offline_analysis")
def test_systemd_accepts_the_units(root, tmp_path):
    for unit in (root / "usr/lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/bin/kilnd", f"{root}/usr/bin/kilnd"))
    units = sorted(tmp_path.iterdir())
    assert [unit.name for unit in units] == ["kilnd-driver.service", "kilnd.service", "kilnd.socket"]
    output("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units)


@pytest.mark.usefixtures("_offline_analysis")
def test_the_service_is_confined(root):
    unit = root / "usr/lib/systemd/system/kilnd.service"
    report = output("systemd-analyze", "security", "--offline=true", unit, env={**os.environ, "SYSTEMD_COLORS": "0"})
    assert float(re.findall(r"exposure level for kilnd.service: ([\d.]+)", report)[0]) <= 2.5
