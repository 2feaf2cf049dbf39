"""The life of an installation, in order, by the commands of the administrator's guide. tests/system/run runs it."""

import json
import os
import re
import signal
import ssl
import subprocess
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from e2e import checks, scenes
from harness import Client, Scene, wait_for

pytestmark = pytest.mark.skipif(
    "RAYKILN_DISPOSABLE_SYSTEM" not in os.environ, reason="it changes the system, so only tests/system/run runs it"
)

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "administration.md"
CONFIG = Path("/etc/raykiln/kilnd.conf")
DATA = Path("/var/lib/raykiln")


def shell(script):
    result = subprocess.run(["bash", "-euc", script], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def section(heading):
    return GUIDE.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def example(heading, index=0):
    return re.findall(r"```\w+\n(.*?)```", section(heading), re.DOTALL)[index]


def with_api(script):
    """Runs it with the guide's `api` function, and returns the answers."""
    return [json.loads(line) for line in shell(example("Install", 1) + script).splitlines()[1:]]


def unit(name):
    return shell(f"systemctl show kilnd --value --property {name}").strip()


def journal(priority="info"):
    return shell(f"journalctl --sync; journalctl --unit kilnd --output cat --priority {priority}")


def admin():
    return Client("http://127.0.0.1:7310", (DATA / "admin.token").read_text().strip(), timeout_seconds=120)


def await_restart(old_pid):
    wait_for(lambda: unit("MainPID") not in ("0", old_pid) and unit("SubState") == "running", "a new daemon")


def install():
    shell('cd /work; apt-get() { command apt-get --yes --no-install-recommends "$@"; }\n' + example("Install"))


@pytest.fixture(autouse=True)
def _defaults_afterwards():
    text = CONFIG.read_text() if CONFIG.exists() else None
    yield
    if text and CONFIG.read_text() != text:
        CONFIG.write_text(text)
        shell("systemctl restart kilnd")


@pytest.fixture
def ada():
    return admin().issue(user="ada")


@pytest.fixture
def long_job(ada):
    job = ada.submit(scenes.ENDLESS)
    checks.wait_for_progress(ada, job)
    yield job
    ada.request("DELETE", f"/v1/jobs/{job}")


def test_it_is_running_once_installed():
    install()
    assert (unit("SubState"), unit("UnitFileState")) == ("running", "enabled")
    assert unit("StatusText") == "listening on http://127.0.0.1:7310"
    status = Path(f"/proc/{unit('MainPID')}/status").read_text()
    assert f"Uid:\t{DATA.stat().st_uid}\t" in status
    assert (DATA.owner(), DATA.stat().st_mode & 0o777) == ("raykiln", 0o700)
    assert {"NoNewPrivs:\t1", "Seccomp:\t2", "CapBnd:\t0000000000000000"} < set(status.splitlines())
    assert re.search(r" / ro,", Path(f"/proc/{unit('MainPID')}/mountinfo").read_text())


def test_systemd_accepts_the_units_and_finds_the_service_confined():
    assert shell("systemd-analyze verify --man=no /usr/lib/systemd/system/kilnd* 2>&1") == ""
    assert float(re.findall(r"for kilnd.service: ([\d.]+)", shell("systemd-analyze security kilnd"))[0]) <= 2.5


def test_a_user_renders_the_installed_example():
    token, *_, users = with_api(example("Users"))
    assert {"ada", "grace", "guest"} < {user["name"] for user in users["users"]}
    scene = Scene.load("/usr/share/doc/raykiln/examples/kiln.json")
    reply = Client(admin().url, token["token"]).post("/v1/render", scene, width=160, height=90, samples=8)
    assert checks.png(reply).std() > 5
    assert "POST /v1/render 200" in journal()
    assert token["token"] not in journal()
    assert re.fullmatch("warning: rendering on the CPU: .*\n", journal("warning"))


def test_a_reload_applies_a_good_file_and_fails_on_a_bad_one(ada, long_job):
    pid = unit("MainPID")
    shell(f"echo user_queued_jobs = 1 >>{CONFIG}; systemctl reload kilnd")
    wait_for(lambda: "reloaded the settings" in journal(), "the reload")
    ada.post("/v1/jobs", scenes.BALL).expect(429)
    assert shell(f"echo user_disc = 1G >>{CONFIG}; systemctl reload kilnd || echo refused") == "refused\n"
    assert 'did you mean "user_disk"?' in journal("err")
    assert unit("MainPID") == pid


def test_the_administrators_token_is_replaced():
    old = admin()
    shell(f"rm {DATA}/admin.token; systemctl reload kilnd")
    wait_for(lambda: old.get("/v1/users").status == 401, "the old token to end")
    admin().get("/v1/users").expect(200)


def test_a_crash_and_a_hang_are_followed_by_a_restart(ada, long_job):
    shell("mkdir /run/systemd/system/kilnd.service.d")
    Path("/run/systemd/system/kilnd.service.d/quick.conf").write_text("[Service]\nWatchdogSec=3s\nTimeoutAbortSec=1s\n")
    shell("systemctl daemon-reload")
    for signal_number in signal.SIGKILL, signal.SIGSTOP:
        pid = unit("MainPID")
        os.kill(int(pid), signal_number)
        await_restart(pid)
        wait_for(lambda: ada.job(long_job)["state"] == "running", "the job to go on")
    assert journal().count("Watchdog timeout") == 1
    shell("rm -r /run/systemd/system/kilnd.service.d; systemctl daemon-reload; systemctl restart kilnd")


def test_a_device_is_drained_and_brought_back():
    drained, _, back = with_api(example("Draining").replace("cuda:0", "cpu"))
    assert drained["drain"]
    assert not back["drain"]


def test_the_listed_metrics_exist():
    page = admin().get("/metrics").expect(200).body.decode()
    cells = re.findall(r"(?m)^\| (`.*?) \|", section("Metrics"))
    names = [f"raykiln_{name}" for name in re.findall(r"`(\w+)`", " ".join(cells))]
    assert names
    assert [name for name in names if f"# TYPE {name} " not in page] == []


def test_an_upgrade_keeps_the_settings_and_a_running_jobs_work(ada):
    shell(f"echo checkpoint_interval = 1 h >>{CONFIG}; systemctl restart kilnd")
    job = ada.submit(scenes.ENDLESS)
    checks.wait_for_progress(ada, job)
    done = ada.job(job)["progress"]
    assert not list(DATA.glob(f"jobs/{job}/*.film"))
    pid = unit("MainPID")
    shell("""cd "$(mktemp -d)"; dpkg-deb --raw-extract /work/raykiln_*.deb tree
        sed -i '/^Version/s/$/+next/' tree/DEBIAN/control; dpkg-deb --build tree next.deb
        apt-get --yes install ./next.deb""")
    assert unit("MainPID") not in ("0", pid)
    assert "\ncheckpoint_interval = 1 h" in CONFIG.read_text()
    assert list(DATA.glob(f"jobs/{job}/*.film"))
    assert ada.job(job)["progress"] >= done
    ada.request("DELETE", f"/v1/jobs/{job}").expect(204)


def test_a_backup_is_restored(ada, long_job):
    kept = ada.wait(ada.submit(scenes.still_life()))["id"]
    picture = ada.image(kept)
    shell(example("Backup"))
    ada.request("DELETE", f"/v1/jobs/{kept}").expect(204)
    later = ada.submit(scenes.BALL)
    shell(example("Restore"))
    assert np.array_equal(ada.image(kept), picture)
    ada.get(f"/v1/jobs/{later}").expect(404)
    wait_for(lambda: ada.job(long_job)["state"] == "running", "the job to go on")


def test_the_data_moves_to_another_folder(ada):
    job = ada.wait(ada.submit(scenes.BALL))["id"]
    shell(f"""systemctl stop kilnd; mv {DATA} /srv/moved; sed -i 's|^data = .*|data = /srv/moved|' {CONFIG}
        mkdir /run/systemd/system/kilnd.service.d
        printf '[Service]\\nReadWritePaths=/srv/moved' >/run/systemd/system/kilnd.service.d/data.conf
        systemctl daemon-reload; systemctl start kilnd""")
    assert ada.image(job).any()
    shell(f"systemctl stop kilnd; mv -T /srv/moved {DATA}; rm -r /run/systemd/system/kilnd.service.d")
    shell("systemctl daemon-reload")


def test_links_and_events_work_through_nginx(ada):
    Path("/etc/nginx/conf.d/kilnd.conf").write_text(f"server {{ listen 127.0.0.1:8080; {example('Reverse proxy')} }}")
    shell(f"echo public_url = http://127.0.0.1:8080/render >>{CONFIG}; systemctl restart nginx kilnd")
    scene = Scene(scenes.of(scenes.mesh_file("a.ply")), {"a.ply": scenes.ply(np.eye(200_000, 3))})
    reply = Client("http://127.0.0.1:8080", ada.token).post("/render/v1/jobs", scene).expect(201)
    assert reply.headers["Location"].startswith("http://127.0.0.1:8080/render/v1/jobs/")
    links = reply.json()["links"]
    assert b"event: end" in urllib.request.urlopen(links["events"], timeout=60).read()
    assert urllib.request.urlopen(links["image"], timeout=60).read().startswith(b"\x89PNG")


def test_tls_is_renewed_and_served_on_systemds_socket(tmp_path, monkeypatch):
    def new_certificate():
        shell("""openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
            -keyout privkey.pem -out fullchain.pem""")

    def health(port):
        trust = ssl.create_default_context(cafile="fullchain.pem")
        return urllib.request.urlopen(f"https://127.0.0.1:{port}/healthz", context=trust, timeout=60).status

    monkeypatch.chdir(tmp_path)
    new_certificate()
    shell(example("TLS"))
    assert health(7310) == 200
    new_certificate()
    reloads = journal().count("reloaded the settings")
    shell(example("TLS").split("cat >>")[0] + "systemctl reload kilnd")
    wait_for(lambda: journal().count("reloaded the settings") > reloads, "the reload")
    assert health(7310) == 200

    shell(example("Socket activation") + example("Backup"))
    assert health(443) == 200
    shell("systemctl stop kilnd")
    assert health(443) == 200
    shell("apt-get --yes remove raykiln")
    install()
    assert health(443) == 200
    shell("systemctl disable --now kilnd.socket")


def test_removing_and_purging_keep_the_jobs(ada):
    job = ada.wait(ada.submit(scenes.BALL))["id"]
    picture = ada.image(job)
    for command in "remove", "purge":
        shell(f"apt-get --yes {command} raykiln")
        assert unit("ActiveState") == "inactive"
        assert CONFIG.exists() == (command == "remove")
        install()
        assert unit("UnitFileState") == "enabled"
        assert np.array_equal(ada.image(job), picture)
