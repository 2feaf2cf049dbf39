"""A job's pixels do not depend on how its work was divided, or on what died meanwhile."""

import os
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import listed, png, wait_for_progress, wait_for_workers
from harness import Daemon, Scene, wait_for


def has_ended(pid):
    try:
        return "(zombie)" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def ever_longer_jobs():
    """For finding one that lasts, however fast or busy the device is."""
    for power in range(4, 21):
        yield scenes.still_life(width=320, height=240, samples=1 << power)
    pytest.fail("even the longest job was too short")


def freeze_mid_render(client, worker_count):
    """Submits a job and suspends its workers while all hold a part of it. Returns the document, id and pids."""

    def under_way(job_id):
        job = client.job(job_id)
        return job["finished"] or (job["progress"] > 0 and len(job["devices"]) == worker_count)

    pids = [worker["pid"] for worker in client.devices()]
    for document in ever_longer_jobs():
        job_id = client.submit(document)
        wait_for(partial(under_way, job_id), "the job to get under way")
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        if client.job(job_id)["progress"] < 0.25:
            break
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
        client.request("DELETE", f"/v1/jobs/{job_id}").expect(204)
    return document, job_id, pids


def test_two_workers_give_the_pixels_of_one(client, device):
    with Daemon(devices=f"{device},{device}") as daemon:
        wait_for_workers(daemon.client)
        workers = daemon.client.devices()
        for document in ever_longer_jobs():
            pixels, job = daemon.client.render_job(document)
            if len(job["devices"]) > 1:
                break
    assert len({worker["pid"] for worker in workers}) == 2
    assert sorted(job["devices"]) == sorted(worker["name"] for worker in workers)
    assert job["stats"]["samples"] == 320 * 240 * document["render"]["samples"]
    np.testing.assert_array_equal(pixels, client.render(document))


@pytest.mark.parametrize(("workers", "tile_rows"), [(1, 1), (1, 7), (2, 64), (2, 1000)])
def test_the_tile_size_does_not_change_pixels(client, device, workers, tile_rows):
    document = scenes.still_life(width=127, height=129, samples=13, transparent=True)
    with Daemon(devices=",".join([device] * workers), options=["--tile-rows", str(tile_rows)]) as daemon:
        wait_for_workers(daemon.client)
        pixels, job = daemon.client.render_job(document)
    assert job["stats"]["launches"] >= 129 / tile_rows
    np.testing.assert_array_equal(pixels, client.render(document))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_killed_worker_is_replaced_and_its_job_runs_again(client, device, workers):
    with Daemon(devices=",".join([device] * workers)) as daemon:
        wait_for_workers(daemon.client)
        document, job_id, (victim, *others) = freeze_mid_render(daemon.client, workers)
        os.kill(victim, signal.SIGKILL)
        for pid in others:
            os.kill(pid, signal.SIGCONT)
        assert daemon.client.wait(job_id)["state"] == "done"
        assert f"job {job_id} will be tried again" in daemon.log()
        np.testing.assert_array_equal(daemon.client.image(job_id), client.render(document))
        wait_for_workers(daemon.client)
        assert victim not in [worker["pid"] for worker in daemon.client.devices()]


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_jobs_survive_the_daemon(own_daemon, signal_number):
    with_file = Scene(scenes.of(scenes.mesh_file("part.ply"), name="kept"), {"part.ply": scenes.ply()})
    before = own_daemon.client
    finished = before.wait(before.submit(scenes.BALL))
    finished_pixels = before.image(finished["id"])
    blockers = [before.submit(scenes.ENDLESS, seed=seed) for seed in range(3)]
    document, running, (worker,) = freeze_mid_render(before, 1)
    queued = before.submit(with_file, width=20)
    assert [before.job(job_id)["state"] for job_id in (running, queued)] == ["running", "queued"]

    if signal_number == signal.SIGTERM:
        os.kill(worker, signal.SIGCONT)  # The daemon waits for it to store its films.
    assert own_daemon.stop(signal_number) == (0 if signal_number == signal.SIGTERM else -signal_number)
    wait_for(lambda: has_ended(worker), "the worker to end with its daemon")
    own_daemon.start()

    after = own_daemon.client
    assert after.token == before.token
    assert listed(after) == [queued, running, *blockers[::-1], finished["id"]]
    for job_id in blockers:
        after.request("DELETE", f"/v1/jobs/{job_id}").expect(204)
    assert after.job(finished["id"]) == finished
    np.testing.assert_array_equal(after.image(finished["id"]), finished_pixels)
    assert png(after.get(finished["links"]["image"])).shape == (24, 32, 3)
    assert [after.wait(job_id)["state"] for job_id in (running, queued)] == ["done", "done"]
    np.testing.assert_array_equal(after.image(running), after.render(document))
    np.testing.assert_array_equal(after.image(queued), after.render(with_file, width=20))


def test_a_cancellation_and_a_deletion_survive_the_daemon(own_daemon):
    client = own_daemon.client
    cancelled, deleted = client.submit(scenes.ENDLESS), client.submit(scenes.ENDLESS)
    wait_for_progress(client, cancelled)
    client.request("POST", f"/v1/jobs/{cancelled}/cancel").expect(200)
    client.request("DELETE", f"/v1/jobs/{deleted}").expect(204)
    pixels = client.image(cancelled)
    own_daemon.stop(signal.SIGKILL)
    own_daemon.start()
    assert listed(own_daemon.client) == listed(own_daemon.client, state="cancelled") == [cancelled]
    np.testing.assert_array_equal(own_daemon.client.image(cancelled), pixels)
