"""A caller who waits for a large NPY gets its first rows while the last are traced."""

import http.client
import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import numpy as np
import pytest

import raykiln
from e2e import scenes
from e2e.checks import png
from harness import Scene, wait_for, with_query

SIZE = {"width": 523, "height": 347}
# Only the lowest rows show the fog, which takes long.
SLOW_BELOW = {
    "camera": {"from": [0, 0, 0], "at": [0, 0, -1], "orthographic": 2},
    "objects": [
        {
            "type": "box",
            "min": [-9, -9, -9],
            "max": [9, -0.85, -1],
            "material": {"type": "fog", "color": 1, "density": 500},
        }
    ],
    "environment": {"color": 1},
    "render": {**SIZE, "bounces": 1024},
}


@pytest.mark.parametrize("settings", [{"samples": 1}, {"samples": 3, "transparent": True, "passes": "color,depth"}])
def test_it_has_the_pixels_of_a_queued_job(daemon, settings):
    client, query = daemon.client, {**SIZE, **settings}
    pixels, job = client.render_job(scenes.BALL, **query)
    queued = client.wait(client.submit(scenes.BALL, **query))["id"]
    assert job["state"] == "done"
    assert np.array_equal(pixels, client.image(queued))
    assert np.array_equal(pixels, client.image(job["id"]))
    awaited = client.post("/v1/render", scenes.BALL, **query)
    assert np.array_equal(png(awaited), png(client.get(f"/v1/jobs/{queued}/image.png")))
    assert np.array_equal(pixels, client.get(awaited.headers["Location"] + "/image.npy").pixels())
    assert not list((daemon.data / "jobs" / job["id"]).glob("*.tmp"))


def slow_samples(client):
    return 2 if client.devices()[0]["name"] == "cpu" else 64


def stop_in_last_rows(client, job, worker):
    os.kill(worker, signal.SIGSTOP)
    if client.job(job)["finished"]:
        os.kill(worker, signal.SIGCONT)
        pytest.skip("the device was too quick to be caught")


@contextmanager
def begun(client):
    """The response, its job and its worker, which is stopped in the last rows."""
    with closing(client.connect()) as connection:
        path = with_query("/v1/render", {"format": "npy", "samples": slow_samples(client)})
        connection.request("POST", path, Scene(SLOW_BELOW).encode()[0], client.credentials())
        worker = wait_for(lambda: client.devices()[0].get("pid"), "the worker")
        response = connection.getresponse()
        job = response.headers["Location"].rpartition("/")[2]
        stop_in_last_rows(client, job, worker)
        with closing(response):
            yield response, job, worker


def test_a_worker_may_die_meanwhile(own_daemon):
    with begun(own_daemon.client) as (response, job, worker):
        start = response.read(1 << 16)
        os.kill(worker, signal.SIGKILL)
        assert np.array_equal(np.load(io.BytesIO(start + response.read())), own_daemon.client.image(job))


@pytest.mark.parametrize("extension", ["npy", "png"])
def test_a_preview_meanwhile_changes_no_byte(own_daemon, extension):
    client = own_daemon.client
    query = {"format": extension, "samples": slow_samples(client)}
    with ThreadPoolExecutor() as pool:
        awaited = pool.submit(client.post, "/v1/render", SLOW_BELOW, **query)
        folder = wait_for(lambda: next(filter(has_first_rows, own_daemon.data.glob("jobs/*")), None), "the first rows")
        client.get(f"/v1/jobs/{folder.name}/preview.png", width=64).expect(200)
        assert awaited.result().expect(200).body == client.post("/v1/render", SLOW_BELOW, **query).body
    assert not list(folder.glob("*.tmp"))


def test_a_job_that_is_deleted_cuts_it_off(own_daemon):
    with begun(own_daemon.client) as (response, job, worker):
        own_daemon.client.request("DELETE", f"/v1/jobs/{job}").expect(204)
        os.kill(worker, signal.SIGCONT)
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_hanging_up_cancels_the_job(own_daemon):
    with begun(own_daemon.client) as (_, job, worker):
        pass
    wait_for(lambda: "cut off" in own_daemon.log(), "the daemon to notice")
    os.kill(worker, signal.SIGCONT)
    assert own_daemon.client.wait(job)["state"] == "cancelled"


def has_first_rows(folder):
    with suppress(FileNotFoundError):
        return any(file.stat().st_size > 1 << 20 for file in folder.iterdir())
    return False


@pytest.mark.parametrize(
    ("method", "suffix", "error"),
    [("POST", "/cancel", raykiln.JobCancelledError), ("DELETE", "", raykiln.NotFoundError)],
)
def test_python_does_not_send_a_stopped_job_again(own_daemon, device, method, suffix, error):
    client = own_daemon.client
    with raykiln.Client(client.url, client.token, progress=False) as python, ThreadPoolExecutor() as pool:
        python.devices()
        picture = pool.submit(python.render, SLOW_BELOW, samples=slow_samples(client))
        worker = wait_for(lambda: client.devices()[0].get("pid"), "the worker")
        folder = wait_for(lambda: next(filter(has_first_rows, own_daemon.data.glob("jobs/*")), None), "the first rows")
        stop_in_last_rows(client, folder.name, worker)
        with suppress(TimeoutError):  # A cancel is answered once the worker has obeyed it.
            replace(client, timeout_seconds=0.5).request(method, f"/v1/jobs/{folder.name}{suffix}")
        os.kill(worker, signal.SIGCONT)
        if method == "POST" and device != "cpu" and client.wait(folder.name)["state"] == "done":
            pytest.skip("the GPU had begun its last launch")
        with pytest.raises(error):
            picture.result()
