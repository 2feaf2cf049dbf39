"""Jobs go on from their checkpoints, and come out the same, whatever is killed and whenever."""

import os
import random
import signal
import time
from contextlib import suppress

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import films, wait_for_progress
from harness import Daemon, wait_for

OFTEN = {"checkpoint_interval": "100ms"}


@pytest.fixture(scope="module")
def document(client):
    """It takes about two seconds."""
    stats = client.render_job(scenes.still_life(width=160, height=120, samples=64))[1]["stats"]
    return scenes.still_life(width=160, height=120, samples=round(2 * 64 / stats["device_seconds"]))


@pytest.fixture(scope="module")
def undisturbed(client, document):
    return client.render(document)


def worker_pid(client):
    return wait_for(lambda: client.devices()[0]["pid"], "a worker")


def restart(daemon, signal_number):
    daemon.stop(signal_number)
    daemon.start()


@pytest.mark.parametrize("event", ["worker killed", "worker hung", "daemon killed", "daemon stopped"])
def test_a_job_goes_on_from_where_it_was(device, event):
    settings = {} if event == "daemon stopped" else OFTEN
    with Daemon(devices=device, settings={**settings, "hang_limit": "2s"}) as daemon:
        job_id = daemon.client.submit(scenes.ENDLESS)
        wait_for(lambda: daemon.client.job(job_id)["stats"]["device_seconds"] > 2, "two seconds of work")
        before = daemon.client.job(job_id)["progress"]
        if event.startswith("worker"):
            os.kill(worker_pid(daemon.client), signal.SIGKILL if event == "worker killed" else signal.SIGSTOP)
            wait_for(lambda: "will be tried again" in daemon.log(), "the daemon to notice")
        else:
            restart(daemon, signal.SIGKILL if event == "daemon killed" else signal.SIGTERM)
        wait_for(lambda: daemon.client.job(job_id)["state"] == "running", "the job to run again")
        assert daemon.client.job(job_id)["progress"] >= before * (1 if event == "daemon stopped" else 0.5)


def test_a_damaged_checkpoint_is_traced_again(device, document, undisturbed):
    with Daemon(devices=device) as daemon:
        job_id = daemon.client.submit(document)
        wait_for_progress(daemon.client, job_id)
        daemon.stop()
        (film,) = films(daemon, job_id)
        with film.open("r+b") as file:
            file.seek(film.stat().st_size // 2)
            file.write(b"\xff" * 64)
        daemon.start()
        assert daemon.client.wait(job_id)["state"] == "done"
        assert "damaged" in daemon.log()
        np.testing.assert_array_equal(daemon.client.image(job_id), undisturbed)


def test_a_job_whose_worker_is_always_killed_fails_with_the_reason(own_daemon):
    client = own_daemon.client
    job_id = client.submit(scenes.ENDLESS)

    def kill_its_worker():
        worker = client.devices()[0]
        if worker["state"] == "busy" and worker["pid"]:
            with suppress(ProcessLookupError):
                os.kill(worker["pid"], signal.SIGKILL)
        return client.job(job_id)["error"]

    assert "signal 9" in wait_for(kill_its_worker, "the job to fail")["detail"]
    assert client.render(scenes.BALL).max() > 0


def test_a_hundred_kills_lose_nothing_and_change_no_pixel(client, device, document, record_property):
    chance = random.Random(1)
    most_samples = document["render"]["samples"]
    kinds = [{"seed": seed, "samples": max(most_samples >> seed, 1)} for seed in (0, 2, 4, 6, 9)]
    acknowledged = []
    with Daemon(devices=f"{device},{device}", settings=OFTEN) as daemon:
        kills = {"daemon": 0, "worker": 0}
        while sum(kills.values()) < 100:
            if chance.random() < 0.3:
                kind = chance.randrange(len(kinds))
                acknowledged.append((daemon.client.submit(document, **kinds[kind]), kind))
            # Workers get to start, and the moment after that is left to chance.
            wait_for(lambda: any(each["state"] in ("idle", "busy") for each in daemon.client.devices()), "a worker")
            time.sleep(chance.expovariate(1 / 0.15))
            pids = [each["pid"] for each in daemon.client.devices() if each["pid"]]
            if chance.random() < 0.4:
                restart(daemon, signal.SIGKILL)
                kills["daemon"] += 1
            elif pids:
                os.kill(chance.choice(pids), signal.SIGKILL)
                kills["worker"] += 1
        expected = [client.render(document, **kind) for kind in kinds]
        for job_id, kind in acknowledged:
            job = daemon.client.wait(job_id)
            assert job["state"] == "done", job
            np.testing.assert_array_equal(daemon.client.image(job_id), expected[kind])
    record_property("figures", f"{len(acknowledged)} jobs through {kills}")
