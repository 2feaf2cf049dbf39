"""The command `kiln`, against a real daemon."""

import hashlib
import io
import json
import os
import pty
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from e2e import client_tools as tools
from e2e import scenes
from e2e.checks import listed
from e2e.client_tools import KILN, SMALL, Kiln, write
from harness import wait_for

HOSTILE = "a\x1b]0;title\x07\x9b2J\u202e\nb"


@pytest.fixture
def kiln(tmp_path, ada):
    write(tmp_path, {"ball.json": scenes.BALL, "endless.json": scenes.ENDLESS})
    return Kiln(tmp_path, ada)


def running_job(client):
    return wait_for(lambda: listed(client, state="running"), "the job to run")[0]


def test_it_saves_what_the_api_gives(kiln, ada):
    job = kiln.json("render", "ball.json", "-o", "ball.png", "--seed", 3, "--set", "bounces=1")
    expected = ada.post("/v1/render", scenes.BALL, seed=3, bounces=1).expect(200).body
    assert (job["state"], (kiln.folder / "ball.png").read_bytes()) == ("done", expected)
    assert (kiln.folder / "ball.png").stat().st_mode == (kiln.folder / "ball.json").stat().st_mode
    piped = kiln.start("render", "-", "-o", "-", "--format", "npy", stdin=subprocess.PIPE)
    output, _ = kiln.finish(piped, data=json.dumps(scenes.BALL).encode())
    assert np.array_equal(np.load(io.BytesIO(output)), ada.render(scenes.BALL))


def test_it_loads_none_of_the_renderers_libraries():
    libraries = subprocess.run(["ldd", KILN], capture_output=True, text=True, check=True).stdout
    assert "libcurl" in libraries
    assert not re.search("embree|tbb|OpenEXR|draco|meshopt|jpeg|png|sqlite", libraries)


@pytest.mark.parametrize("files", tools.RED_MODELS.values(), ids=tools.RED_MODELS)
def test_it_finds_what_a_model_names(kiln, files):
    write(kiln.folder, files)
    assert kiln.json("render", next(iter(files)), "-o", "out.npy", *SMALL)["warnings"] == []
    assert tools.is_red(np.load(kiln.folder / "out.npy"))


@pytest.mark.parametrize("name", ["../private/a.png", "{home}/private/a.png", "link.png", ".ssh/a.png", "notes.txt"])
def test_a_model_cannot_send_other_files(tmp_path, ada, name):
    secret = tools.RED + b"SECRET"
    write(tmp_path, dict.fromkeys(["private/a.png", "m/.ssh/a.png", "m/notes.txt"], secret))
    write(tmp_path, {"m/a.gltf": tools.gltf(None, name.format(home=tmp_path))})
    (tmp_path / "m/link.png").symlink_to("../private/a.png")
    with tools.recorded(ada) as (client, sent):
        kiln = Kiln(tmp_path, client)
        assert "which is not sent" in kiln.errors(3, "render", "m/a.gltf", *SMALL)
        assert b"SECRET" not in sent
        consent = ["m/notes.txt"] if name == "notes.txt" else ["--allow", "private", "--allow", "m/.ssh"]
        kiln("render", "m/a.gltf", *SMALL, *consent)
        assert b"SECRET" in sent


@pytest.mark.parametrize("secret", ["-----BEGIN SECRET KEY-----", '{"password": "SECRET"}'])
def test_a_document_sends_only_models_and_images(tmp_path, ada, secret):
    write(tmp_path, {"key": secret, "jobs/a.json": scenes.of(scenes.mesh_file("../key"))})
    with tools.recorded(ada) as (client, sent):
        assert "jobs/../key" in Kiln(tmp_path, client).errors(3, "submit", "jobs/a.json")
        assert not sent


def test_it_uploads_only_what_the_server_lacks(tmp_path, ada):
    model = tools.large_ply()
    write(tmp_path, {"a.ply": model})
    with tools.recorded(ada) as (client, sent):
        kiln = Kiln(tmp_path, client)
        kiln("render", "a.ply", *SMALL, "--no-store")
        assert kiln.json("assets")["assets"] == []
        for most in len(model) + 5000, 5000:
            sent.clear()
            kiln("render", "a.ply", *SMALL)
            assert len(sent) < most
    Kiln(tmp_path, ada.issue(scope="render"))("render", "a.ply", *SMALL)
    assert len({path.read_bytes() for path in tmp_path.glob("a*.png")}) == 1
    kiln, digest = Kiln(tmp_path, ada), hashlib.sha256(model).hexdigest()
    assert digest in kiln("assets")
    kiln("assets", "delete", digest)
    assert digest not in kiln("assets")


def test_it_overwrites_no_input_and_nothing_unasked(kiln):
    write(kiln.folder, {"red.gltf": tools.gltf(None, "red.png"), "red.png": tools.RED, "out.png": "old"})
    assert "one of the job's own files" in kiln.errors(2, "render", "red.gltf", "-o", "./red.png")
    assert "Saved red-2.png" in kiln.errors(0, "render", "red.gltf", *SMALL)
    assert (kiln.folder / "red.png").read_bytes() == tools.RED
    write(kiln.folder, {"again.gltf": tools.gltf(None, "set/color/000000.png"), "set/color/000000.png": tools.RED})
    assert "000000.png is one of" in kiln.errors(2, "render", "again.gltf", "-o", "set/")
    kiln("render", "again.gltf", *SMALL, "-o", ".")
    write(kiln.folder, {"cut.ply": scenes.ply()[:-3]})
    assert "cut.ply" in kiln.errors(3, "render", "cut.ply", "-o", "out.png")
    assert (kiln.folder / "out.png").read_text() == "old"
    (kiln.folder / "out.png").chmod(0o600)
    kiln("render", "red.gltf", *SMALL, "-o", "out.png")
    assert (kiln.folder / "out.png").stat().st_mode & 0o777 == 0o600
    assert not list(kiln.folder.glob("*.tmp"))


@pytest.mark.parametrize(
    ("status", "words", "arguments"),
    [
        (2, 'did you mean "render"', ["rendr"]),
        (2, "did you mean --samples", ["render", "ball.json", "--smples", "4"]),
        (2, "takes no --samples", ["jobs", "--samples", "4"]),
        (2, "usage: kiln get", ["get"]),
        (2, "must end in .png", ["render", "ball.json", "-o", "ball.jpg"]),
        (2, "is not a job's id", ["delete", "../tokens/1"]),
        (1, "cannot write no/ball.png", ["render", "ball.json", "-o", "no/ball.png"]),
        (3, "cannot read none.glb", ["render", "none.glb"]),
        (3, "samples", ["render", "ball.json", "--samples", "0"]),
        (4, "administrator", ["tokens", "create", "eve"]),
        (6, "no job 0123abcd", ["get", "0123abcd"]),
    ],
)
def test_exit_statuses(kiln, ada, status, words, arguments):
    assert words in kiln.errors(status, *arguments)
    assert listed(ada) == []


def test_errors_as_json(kiln):
    write(kiln.folder, {"wrong.json": {**scenes.BALL, "camra": {}, "render": {"widht": 1}}})
    output, errors = kiln.finish(kiln.start("submit", "wrong.json", "--json"), 3)
    assert sorted(each["pointer"] for each in json.loads(output)["errors"]) == ["/camra", "/render/widht"]
    assert len(errors.splitlines()) == 2
    with tools.dead_url() as url:
        output, _ = kiln.finish(kiln.start("render", "ball.json", "--json", "--url", url), 5)
    assert url in json.loads(output)["detail"]


def test_a_queued_job_from_submission_to_deletion(kiln, ada):
    job = kiln("submit", "endless.json", "--priority", "background").strip()
    assert re.search(rf"(?m)^{job[:8]} +(queued|running)", kiln("jobs"))
    assert kiln.json("pause", job[:8])["state"] == "paused"
    assert kiln.json("resume", job)["priority"] == "background"
    wait_for(lambda: ada.job(job)["progress"] > 0, "some paths")
    assert kiln.json("cancel", job)["state"] == "cancelled"
    assert "cancelled" in kiln.errors(7, "watch", job)
    assert "unfinished" in kiln.errors(0, "get", job)
    with Image.open(kiln.folder / f"{job[:8]}.png") as image:
        assert image.size == (512, 512)
    quick = kiln("submit", "ball.json").strip()
    kiln("get", quick, "-o", "quick.npy")
    assert np.array_equal(np.load(kiln.folder / "quick.npy"), ada.image(quick))
    assert kiln.json("watch", quick)["state"] == "done"
    assert f"--after {kiln.json('jobs', '-n', 1)['next']}" in kiln.errors(0, "jobs", "-n", 1)
    kiln("delete", job, quick)
    assert kiln.json("jobs")["jobs"] == []


def test_devices_and_tokens(tmp_path, client, device):
    admin = Kiln(tmp_path, client)
    assert admin("devices").splitlines()[1].startswith(device)
    user = Kiln(tmp_path, client)
    user.environment["RAYKILN_TOKEN"] = admin("tokens", "create", "kiln-user", "--expires-in", 60)
    (token,) = user.json("tokens")["tokens"]
    assert (token["user"], bool(token["expires"])) == ("kiln-user", True)
    assert token["id"] in admin("tokens")
    admin("tokens", "revoke", token["id"])
    user.errors(4, "jobs")


def test_names_stay_text_in_a_terminal(kiln, ada):
    ada.submit({**scenes.BALL, "name": HOSTILE})
    write(kiln.folder, {"a.gltf": tools.gltf(None, HOSTILE)})
    for text in kiln("jobs"), kiln("jobs", "--json"), kiln.errors(3, "render", "a.gltf"):
        assert "title" in text
        assert all(line.isprintable() for line in text.split("\n"))
    assert len(kiln("jobs").splitlines()) == 3
    assert kiln.json("jobs")["jobs"][-1]["name"] == HOSTILE


def test_a_terminal_shows_progress_and_ctrl_c_cancels(kiln, ada):
    ours, theirs = pty.openpty()
    process = kiln.start("render", "endless.json", "-o", "out.png", stderr=theirs)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        while not re.search(rb"\[[#-]{24}\] +\d+%  running, .* left", shown):
            shown += terminal.read(4096)
        job = running_job(ada)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):
            while piece := terminal.read(4096):
                shown += piece
    kiln.finish(process, -signal.SIGINT)
    assert f"{job} is cancelled".encode() in shown
    assert ada.job(job)["state"] == "cancelled"
    assert not (kiln.folder / "out.png").exists()


def test_a_render_that_is_cancelled_elsewhere_saves_nothing(kiln, ada):
    process = kiln.start("render", "endless.json", "-o", "out.png")
    ada.act(running_job(ada), "cancel")
    kiln.finish(process, 7)
    assert not (kiln.folder / "out.png").exists()


@pytest.mark.parametrize(("options", "stop"), [([], signal.SIGKILL), (["--expires-in", 60], signal.SIGTERM)])
def test_it_rides_out_a_restart(tmp_path, own_daemon, device, options, stop):
    """With the local token, at a new port. The first job is transient, and is sent again."""
    write(tmp_path, {"ball.json": scenes.BALL})
    kiln = Kiln(tmp_path)
    kiln.environment["RAYKILN_DATA"] = str(own_daemon.data)
    own_daemon.client.send("PATCH", f"/v1/devices/{device}", {"drain": True}).expect(200)
    process = kiln.start("render", "ball.json", "-o", "out.npy", *options)
    wait_for(lambda: "POST /v1/jobs 201" in own_daemon.log(), "the job")
    own_daemon.stop(stop)
    own_daemon.start()
    own_daemon.client.send("PATCH", f"/v1/devices/{device}", {"drain": False}).expect(200)
    assert "Waiting for the server" in kiln.finish(process)[1]
    assert len(listed(own_daemon.client)) == 1
    assert np.array_equal(np.load(tmp_path / "out.npy"), own_daemon.client.render(scenes.BALL))


def test_the_local_token_goes_to_its_daemon_alone(tmp_path, daemon):
    (tmp_path / ".local/state").mkdir(parents=True)
    (tmp_path / ".local/state/raykiln").symlink_to(daemon.data)
    kiln = Kiln(tmp_path)
    with tools.stand_in(lambda _: (401, b'{"detail": "who?"}')) as (url, heads):
        kiln.environment["http_proxy"] = url
        assert kiln.json("devices")["devices"]
        assert kiln.json("devices", "--url", daemon.client.url.replace("127.0.0.1", "localhost") + "/")["devices"]
        assert heads == []
        write(tmp_path, {"stale/url": url, "stale/admin.token": "stale"})
        kiln.environment["RAYKILN_DATA"] = str(tmp_path / "stale")
        assert "set RAYKILN_TOKEN" in kiln.errors(4, "devices", "--url", url)
    assert "Authorization" not in "".join(heads)


def test_a_private_daemon_leaves_nothing_behind(tmp_path, client, device):
    write(tmp_path, {"ball.json": scenes.BALL, "temporary/.keep": ""})
    kiln = Kiln(tmp_path)
    kiln.environment["TMPDIR"] = str(tmp_path / "temporary")
    kiln("render", "ball.json", "-o", "out.npy", "--private", "--devices", device)
    assert np.array_equal(np.load(tmp_path / "out.npy"), client.render(scenes.BALL))
    assert "did not start" in kiln.errors(5, "render", "ball.json", "--private", "--devices", "abacus")
    assert [path.name for path in (tmp_path / "temporary").iterdir()] == [".keep"]


def test_with_no_server_it_starts_its_own(tmp_path):
    """In a network of its own, where the default port is certain to be free."""
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, ip and user namespaces")
    write(tmp_path, {"ball.json": scenes.BALL})
    options = {"cwd": tmp_path, "env": Kiln(tmp_path).environment, "capture_output": True, "timeout": 120}
    assert b"daemon of its own" in subprocess.run([*isolated, KILN, "render", "ball.json"], **options).stderr
    assert (tmp_path / "ball.png").exists()
    assert subprocess.run([*isolated, KILN, "submit", "ball.json"], **options).returncode == 5


@pytest.mark.parametrize(
    ("line", "expected"),
    [("kiln re", "render resume"), ("kiln get x --fo", "--format"), ("kiln submit --priority b", "background")],
)
def test_bash_completes(kiln, line, expected):
    call = f'COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _kiln kiln "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"'
    script = kiln("completion", "bash") + call + '; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.strip() == expected


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_read_their_completions(kiln, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    subprocess.run([shell, "-n"], input=kiln("completion", shell), text=True, check=True)
