"""What the daemon has worked out and stored is worked out again if it is found damaged."""

import math
import os
import re
import signal
from pathlib import Path

import pytest

from bench.soak_uses import KINDS, stored_results
from e2e import scenes
from e2e.checks import problem, stored_state
from e2e.test_workers import has_ended
from harness import Daemon, wait_for


def flip_a_bit(path: Path) -> None:
    contents = bytearray(path.read_bytes())
    contents[len(contents) * 2 // 3] ^= 0x10
    path.write_bytes(contents)


def cut_short(path: Path) -> None:
    os.truncate(path, path.stat().st_size // 2)


def drain(client, is_on):
    device = client.devices()[0]["name"]
    client.send("PATCH", f"/v1/devices/{device}", {"drain": is_on}).expect(200)
    if is_on:
        wait_for(lambda: not client.devices()[0]["pid"], "the worker to leave, with the scenes that it has loaded")


def results(client, job_id):
    return stored_results(client, client.wait(job_id))


def was_noticed(daemon, job_id):
    return bool(re.search(f"job {job_id} will be tried again: .*damaged", daemon.log()))


@pytest.fixture(scope="module")
def daemon(device):
    with Daemon(devices=device, settings={"checkpoint_interval": "10 ms"}) as own:
        yield own


@pytest.fixture
def ada(daemon):
    return daemon.client


@pytest.mark.parametrize("damage", [flip_a_bit, cut_short])
@pytest.mark.parametrize("kind", ["upload", "moving", "scores"])
def test_each_file_of_a_cached_scene(daemon, ada, kind, damage):
    scene, cache = KINDS[kind][1](damage.__name__), daemon.data / "cache"
    user = ada.issue(user=f"{kind}-{damage.__name__}")
    others = set(cache.glob("*/*"))
    expected = results(user, user.submit(scene))
    files = sorted(path for path in set(cache.glob("*/*")) - others if path.name != "warnings")
    noticed = 0
    for path in files:
        drain(ada, True)
        damage(path)
        job_id = user.submit(scene)
        drain(ada, False)
        assert results(user, job_id) == expected
        noticed += was_noticed(daemon, job_id)
    # A batch's workers do not read every piece of its stock.
    assert noticed == len(files) > 0 or (kind == "moving" and noticed > 1)


@pytest.mark.parametrize("damage", [flip_a_bit, cut_short])
def test_compiled_formulas(daemon, ada, damage):
    document = {"expressions": [f"sin({number} * x * y)" for number in range(40)], "render": {"width": 8, "height": 8}}
    expected = results(ada, ada.submit(document))
    drain(ada, True)
    job_id = ada.submit(document)
    damage(max((daemon.data / "files").iterdir(), key=lambda path: (path.stat().st_size, path.stat().st_mtime_ns)))
    drain(ada, False)
    assert results(ada, job_id) == expected
    assert was_noticed(daemon, job_id)


def is_killed_midway(daemon, job_id, pattern):
    """Kills the daemon as soon as the job has stored something, and tells whether that was before its end."""
    folder = daemon.data / "jobs" / job_id

    def has_stored():
        job = daemon.client.job(job_id)
        return job["finished"] or job["frames_done"] or any(folder.glob("*.rows"))

    wait_for(has_stored, "some stored work")
    worker = daemon.client.devices()[0]["pid"]
    daemon.stop(signal.SIGKILL)
    wait_for(lambda: has_ended(worker), "the worker to end")
    return stored_state(daemon, job_id) == "queued" and any(folder.glob(pattern))


def check_damage_midway(daemon, document_of_size, pattern, damage):
    for size in (1, 4, 16, 64, 256, 1024):
        job_id = daemon.client.submit(document_of_size(size))
        if is_midway := is_killed_midway(daemon, job_id, pattern):
            damage(min((daemon.data / "jobs" / job_id).glob(pattern)))
        daemon.start()
        if is_midway:
            assert results(daemon.client, job_id) == results(
                daemon.client, daemon.client.submit(document_of_size(size))
            )
            return
    pytest.fail("even the longest job was too short")


@pytest.mark.parametrize("damage", [flip_a_bit, cut_short])
def test_the_stored_rows_of_a_formula(daemon, damage):
    def document(size):
        side = 256 * math.isqrt(size)
        return {"expression": "fbm(9 * x, 9 * y, 1, 8) + fbm(y, x, 2, 8)", "render": {"width": side, "height": side}}

    check_damage_midway(daemon, document, "*.rows", damage)


def flip_an_entry(index: Path) -> None:
    contents = bytearray(index.read_bytes())
    contents[128] ^= 0x10
    index.write_bytes(contents)


@pytest.mark.parametrize(
    ("pattern", "damage"), [("*.pack", cut_short), ("*.pack", Path.unlink), ("index", flip_an_entry)]
)
def test_the_frames_of_a_batch_that_has_not_ended(daemon, pattern, damage):
    def document(size):
        return scenes.of(scenes.sphere(), frames={"orbit": 40 * size}, render={"width": 16, "height": 8, "samples": 16})

    check_damage_midway(daemon, document, pattern, damage)


def test_damaged_results_are_an_error(daemon, ada):
    scored, batch = (ada.wait(ada.submit(KINDS[kind][1]("0")))["id"] for kind in ("scores", "orbit"))
    flip_a_bit(daemon.data / "jobs" / scored / "0.scores")
    problem(ada.get(f"/v1/jobs/{scored}"), 500, "damaged")

    def fetch_frames():
        return [ada.get(f"/v1/jobs/{batch}/image.npy", frame=frame) for frame in range(3)]

    whole = [reply.expect(200).body for reply in fetch_frames()]
    # Frames are packed in the order in which they are ready, so any one of them may lie before the cut.
    for name in "0.pack", "index":
        cut_short(daemon.data / "jobs" / batch / name)
        changed = [reply for reply, body in zip(fetch_frames(), whole, strict=True) if reply.body != body]
        assert len(changed) == 3 if name == "index" else changed
        for reply in changed:
            problem(reply, 500, "damaged")
