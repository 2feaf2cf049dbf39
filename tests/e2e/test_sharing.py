"""Devices between users and jobs: shares, priorities, memory, draining and sleep."""

import re
from pathlib import Path

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import problem, wait_for_progress, wait_for_state, wait_for_workers
from harness import Daemon, Scene, wait_for


def device_seconds(client):
    return sum(job["stats"]["device_seconds"] for job in client.get("/v1/jobs", limit=200).json()["jobs"])


def samples_for(client, seconds):
    """How many samples of the endless job take about this long."""
    stats = client.render_job(scenes.ENDLESS, width=256, height=256, samples=16)[1]["stats"]
    return max(round(seconds * stats["samples"] / stats["device_seconds"] / 256**2), 1)


@pytest.mark.parametrize("priority", ["normal", "interactive"])
def test_a_hundred_jobs_get_the_same_share_as_one_long_job(own_daemon, priority, record_property):
    samples = samples_for(own_daemon.client, 0.25)
    many, one = (own_daemon.client.issue(user=user) for user in ("many", "one"))
    for seed in range(100):
        many.submit(scenes.ENDLESS, width=256, height=256, samples=samples, seed=seed, priority=priority)
    one.submit(scenes.ENDLESS)
    wait_for(lambda: device_seconds(one) > 0.5, "the head starts to be used up")
    before = np.array([device_seconds(many), device_seconds(one)])
    wait_for(lambda: device_seconds(one) > before[1] + 2, "two seconds of the device")
    used = np.array([device_seconds(many), device_seconds(one)]) - before
    record_property("figures", f"the long job had {used[1] / used.sum():.1%}")
    assert many.get("/v1/jobs", state="queued").json()["jobs"]
    assert used[1] / used.sum() == pytest.approx(0.5, abs=0.05)


def test_an_interactive_job_passes_a_full_queue(own_daemon):
    client = own_daemon.client
    batch = [client.submit(scenes.ENDLESS, seed=seed) for seed in range(7)]
    wait_for_progress(client, batch[3])
    assert client.render(scenes.BALL, priority="interactive").max() > 0
    jobs = [client.job(job_id) for job_id in batch]
    assert [job["queue_position"] for job in jobs] == [None] * 4 + [1, 2, 3]
    assert 0 < jobs[0]["eta_seconds"] < jobs[4]["eta_seconds"] < jobs[6]["eta_seconds"]


@pytest.fixture
def small_daemon(device):
    """It has room for one film of 2000 x 2000, and not for two."""
    with Daemon(devices=device, settings={"gpu_memory": "400MiB", "host_memory": "400MiB"}) as daemon:
        yield daemon


def test_a_job_waits_for_memory(small_daemon):
    client = small_daemon.client
    first = client.submit(scenes.ENDLESS, width=2000, height=2000, bounces=0)
    wait_for_progress(client, first)
    second = client.submit(scenes.BALL, width=2000, height=2000, samples=1)
    wait_for(lambda: client.job(second)["waiting_for"] == "room on a device", "the second job to wait")
    assert 200 << 20 < client.devices()[0]["reserved_bytes"] <= 400 << 20
    client.request("DELETE", f"/v1/jobs/{first}").expect(204)
    assert client.wait(second)["state"] == "done"


def test_cpu_workers_divide_the_host_memory():
    with Daemon(devices="cpu,cpu", settings={"host_memory": "400MiB"}) as daemon:
        problem(daemon.client.post("/v1/jobs", scenes.BALL, width=2000, height=2000), 413, "200 MiB on cpu")


@pytest.mark.heavy
def test_a_converter_that_runs_short_is_given_more_memory():
    """The film and its picture take 277 MiB, and a converter's first allowance is 256 MiB."""
    with Daemon(settings={"host_memory": "600MiB"}) as daemon:
        client = daemon.client
        job = client.submit(scenes.ENDLESS, width=2570, height=2570, bounces=0)
        wait_for_progress(client, job)
        client.act(job, "pause")
        wait_for(lambda: not client.devices()[0]["jobs"], "its film")
        assert client.get(f"/v1/jobs/{job}/preview.png").expect(200).body.startswith(b"\x89PNG")


def test_a_job_that_can_never_fit_is_told_the_sizes(small_daemon, device):
    client = small_daemon.client
    problem(client.post("/v1/jobs", scenes.BALL, width=4000, height=4000), 413, "MiB", f"400 MiB on {device}")
    corners = np.cumsum(np.random.default_rng(1).normal(size=(3 * 600_000, 3)), axis=0)
    model = Scene(
        scenes.of(scenes.mesh_file("a.ply")), {"a.ply": scenes.ply(corners, np.arange(len(corners)).reshape(-1, 3))}
    )
    side = 2160 if device == "cpu" else 2470
    job = client.wait(client.submit(model, width=side, height=side))
    assert job["state"] == "failed"
    assert int(re.search(r"needs (\d+) MiB .* 400 MiB", job["error"]["detail"])[1]) > 400


def test_a_job_keeps_to_the_devices_that_it_names(device):
    with Daemon(devices=f"{device},{device}") as daemon:
        client = daemon.client
        wait_for_workers(client)
        job_id = client.submit(scenes.ENDLESS, devices=f"{device}.2")
        wait_for(lambda: client.job(job_id)["stats"]["device_seconds"] > 1, "time in which it could have spread")
        assert client.job(job_id)["devices"] == [f"{device}.2"]
        assert client.post("/v1/jobs", scenes.BALL, devices="cuda:99").status in (400, 422)


def test_a_drained_device_keeps_its_jobs_work_through_a_restart(own_daemon, device):
    job_id = own_daemon.client.submit(scenes.ENDLESS)
    wait_for_progress(own_daemon.client, job_id)
    traced = own_daemon.client.job(job_id)["stats"]["samples"]
    own_daemon.client.send("PATCH", f"/v1/devices/{device}", {"drain": True}).expect(200)
    wait_for_state(own_daemon.client, "drained")
    own_daemon.stop()
    own_daemon.start()
    client = own_daemon.client
    assert [(each["state"], each["pid"]) for each in client.devices()] == [("drained", None)]
    wait_for_progress(client, job_id)
    job = client.job(job_id)
    assert job["state"] == "queued"
    assert job["stats"]["samples"] >= traced
    client.send("PATCH", f"/v1/devices/{device}", {"drain": False}).expect(200)
    wait_for(lambda: client.job(job_id)["progress"] > job["progress"], "the job to go on")


def test_an_idle_worker_exits_and_a_job_wakes_another(device):
    with Daemon(devices=device, settings={"idle_exit": "200ms"}) as daemon:
        first = daemon.client.render(scenes.BALL)
        wait_for(
            lambda: [(each["state"], each["pid"]) for each in daemon.client.devices()] == [("asleep", None)], "sleep"
        )
        np.testing.assert_array_equal(daemon.client.render(scenes.BALL), first)


def test_a_new_limit_on_threads_replaces_the_worker_and_keeps_its_job():
    def threads(pid):
        return len(list(Path(f"/proc/{pid}/task").iterdir()))

    with Daemon(devices="cpu", settings={"cpu_threads": 1}) as daemon:
        client = daemon.client
        wait_for_workers(client)
        pid = client.devices()[0]["pid"]
        idle = threads(pid)
        job_id = client.submit(scenes.ENDLESS)
        wait_for_progress(client, job_id)
        assert max(threads(pid) for _ in range(200)) == idle
        daemon.reload({"cpu_threads": 2})
        wait_for(lambda: client.devices()[0]["pid"] not in (pid, None), "another worker")
        wait_for(lambda: client.job(job_id)["state"] == "running", "the job to go on")
        assert client.job(job_id)["progress"] > 0
