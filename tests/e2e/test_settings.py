"""The configuration file, at the start and on SIGHUP."""

import re
import subprocess
from pathlib import Path

from harness import KILND, Daemon

DOCS = Path(__file__).resolve().parents[2] / "docs"
OLD_SITE, NEW_SITE = "https://old.example.org", "https://new.example.org"


def kilnd(*arguments):
    return subprocess.run([KILND, *arguments], capture_output=True, text=True, timeout=60)


def allows(daemon, site):
    return daemon.client.request("GET", "/v1/jobs", headers={"Origin": site}).headers["Access-Control-Allow-Origin"]


def test_what_is_printed_reads_back(tmp_path):
    config = tmp_path / "kilnd.conf"
    config.write_text(f"user_disk = 1536M\nidle_exit = 90 s\ndevices = cpu\ndata = {tmp_path}/data\n")
    printed = kilnd("--config", config, "--check-config", "--yield-gpus").stdout
    assert {"user_disk = 1536 MiB", "idle_exit = 90 s", "yield_gpus = yes"} < set(printed.splitlines())
    config.write_text(printed)
    assert kilnd("--config", config, "--check-config").stdout == printed
    assert not (tmp_path / "data").exists()


def test_a_wrong_file_stops_the_start_and_the_check(tmp_path):
    config = tmp_path / "kilnd.conf"
    for text, words in [
        ("\nuser_disc = 1 GiB", f'{config}:2: unknown key "user_disc"; did you mean "user_disk"?'),
        ("listen = 7310", "HOST:PORT"),
        ("listen = 0.0.0.0:0\nno_auth = yes", "loopback"),
        (f"tls_certificate = {tmp_path}/lost.pem\ntls_key = {tmp_path}/lost.pem", "lost.pem"),
    ]:
        config.write_text(text)
        for check in [], ["--check-config"]:
            result = kilnd("--config", config, "--data", tmp_path / "data", *check)
            assert (result.returncode, result.stdout) == (2, "")
            assert words in result.stderr
    assert not (tmp_path / "data").exists()
    assert "is not a device" in kilnd("--check-config", "--devices", "gpu0").stderr


def test_a_reload_takes_a_good_file_and_leaves_a_bad_one(device):
    with Daemon(device, settings={"cors_origins": OLD_SITE}) as daemon:
        outcome = daemon.reload({"cors_origins": NEW_SITE, "idle_exit": "soon"})
        assert re.match(r"error: kept the old settings: .*kilnd.conf:2: idle_exit: expected a time", outcome)
        assert allows(daemon, OLD_SITE)
        assert not allows(daemon, NEW_SITE)

        assert daemon.reload({"cors_origins": NEW_SITE}) == "reloaded the settings"
        assert allows(daemon, NEW_SITE)
        assert not allows(daemon, OLD_SITE)


def test_a_reload_names_what_needs_a_restart(device):
    with Daemon(device, settings={}) as daemon:
        for _ in range(2):
            outcome = daemon.reload({"no_auth": "yes", "cors_origins": NEW_SITE})
            assert outcome == "warning: reloaded the settings; restart to change no_auth"
        assert allows(daemon, NEW_SITE)
        daemon.client.request("GET", "/v1/jobs", headers={"Authorization": "Bearer wrong"}).expect(401)


def test_the_manual_has_each_setting_with_its_default():
    described = re.findall(r"^  --([a-z-]+).*  \((.*)\)\n      (.*)$", kilnd("--help").stdout, re.MULTILINE)
    rows = re.findall(r"^\| `([a-z_]+)` \| `(.*?)` \|", (DOCS / "administration/settings.md").read_text(), re.MULTILINE)
    assert rows
    assert rows == [(option.replace("-", "_"), default) for option, default, _ in described]
