"""What a job has stored outlasts a cancel, a smaller setting and a failure."""

import os
import resource
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import films, problem, wait_for_progress
from harness import Daemon, wait_for

SHRUNK = {"host_memory": "16 MiB", "gpu_memory": "16 MiB"}


def paused_job(daemon, **query):
    job = daemon.client.submit(scenes.ENDLESS, **query)
    wait_for_progress(daemon.client, job)
    daemon.client.act(job, "pause")
    wait_for(lambda: films(daemon, job) and not daemon.client.devices()[0]["jobs"], "its film")
    return job


def test_a_smaller_setting_refuses_to_render_on_and_holds_a_begun_job(device):
    with Daemon(devices=device, settings={}) as daemon:
        client = daemon.client
        finished = client.wait(client.submit(scenes.BALL, width=800, height=600, samples=1))["id"]
        picture = client.image(finished)
        begun = paused_job(daemon, width=800, height=600)
        daemon.reload(SHRUNK)
        problem(client.patch(finished, samples=2), 413, "16 MiB")
        np.testing.assert_array_equal(client.image(finished), picture)

        client.act(begun, "resume")
        wait_for(lambda: client.job(begun)["waiting_for"] == "a device that it can use", "the job to wait")
        stored = client.job(begun)["progress"]
        assert stored > 0
        daemon.reload({})
        wait_for(lambda: client.job(begun)["progress"] > stored, "the job to go on")


def test_a_job_that_fails_to_render_on_keeps_its_picture(own_daemon):
    client = own_daemon.client
    job = client.wait(client.submit(scenes.ENDLESS, samples=1))["id"]
    picture = client.image(job)
    client.patch(job, samples=1 << 19).expect(200)

    def kill_its_worker():
        worker = client.devices()[0]
        if worker["state"] == "busy" and worker["pid"]:
            with suppress(ProcessLookupError):
                os.kill(worker["pid"], signal.SIGKILL)
        return client.job(job)["state"] not in ("queued", "running")

    wait_for(kill_its_worker, "the job to end")
    ended = client.job(job)
    assert (ended["state"], ended["error"]) == ("cancelled", None)
    assert "signal 9" in ended["warnings"][-1]["detail"]
    np.testing.assert_array_equal(client.image(job), picture)
    assert films(own_daemon, job)
    assert client.patch(job, samples=1 << 20).expect(200).json()["warnings"] == []


@pytest.mark.parametrize("count", [1, 2], ids=["one device", "two devices"])
def test_a_cancelled_job_renders_on_from_its_checkpoint(device, count):
    with Daemon(devices=",".join([device] * count), settings={"checkpoint_interval": "100ms"}) as daemon:
        client = daemon.client
        job = client.submit(scenes.ENDLESS, samples=1 << 19)
        wait_for(lambda: len(films(daemon, job)) >= count, "a checkpoint of each device")
        assert client.act(job, "cancel")["state"] == "cancelled"
        assert len(films(daemon, job)) == count
        for each in client.devices():
            client.send("PATCH", f"/v1/devices/{each['name']}", {"drain": True}).expect(200)
        client.patch(job, samples=1 << 20).expect(200)
        wait_for(lambda: client.job(job)["waiting_for"] == "a device that it can use", "the job to wait")
        assert client.job(job)["stats"]["samples"] > 0


def test_a_job_that_is_raised_and_cancelled_at_its_end_is_not_done(ada):
    for _ in range(3):
        job = ada.submit(scenes.BALL, width=1000, height=1000, samples=1)
        while ada.job(job)["progress"] < 1:
            pass
        assert ada.patch(job, samples=1 << 20).expect(200).json()["progress"] < 1
        assert ada.act(job, "cancel")["state"] == "cancelled"


def test_a_job_outlasts_a_shortage_of_descriptors(own_daemon):
    client, pid = own_daemon.client, own_daemon.process.pid
    job = paused_job(own_daemon)
    connection = client.connect()
    connection.request("GET", f"/v1/jobs/{job}", headers=client.credentials())
    connection.getresponse().read()
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    taken = set()
    for each in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            # A socket may be about to close, so the limit must not leave its number free.
            if int(each.name) <= 2 or not str(each.readlink()).startswith("socket:"):
                taken.add(int(each.name))
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (min(set(range(len(taken) + 1)) - taken), limits[1]))
    connection.request("POST", f"/v1/jobs/{job}/resume", headers=client.credentials())
    wait_for(lambda: "Too many open files" in own_daemon.log(), "the shortage")
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    connection.close()
    wait_for(lambda: client.job(job)["state"] != "queued", "another try")
    assert client.job(job)["state"] == "running"
    assert films(own_daemon, job)
