"""A caller who waits for a large NPY gets its first rows while the last are traced."""

import http.client
import io
import os
import signal
from contextlib import closing, contextmanager

import numpy as np
import pytest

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


@contextmanager
def begun(client):
    """The response, its job and its worker, which is stopped in the last rows."""
    with closing(client.connect()) as connection:
        samples = 2 if client.devices()[0]["name"] == "cpu" else 64
        path = with_query("/v1/render", {"format": "npy", "samples": samples})
        connection.request("POST", path, Scene(SLOW_BELOW).encode()[0], client.credentials())
        worker = wait_for(lambda: client.devices()[0].get("pid"), "the worker")
        response = connection.getresponse()
        os.kill(worker, signal.SIGSTOP)
        job = response.headers["Location"].rpartition("/")[2]
        if client.job(job)["finished"]:
            os.kill(worker, signal.SIGCONT)
            pytest.skip("the device was too quick to be caught")
        with closing(response):
            yield response, job, worker


def test_a_worker_may_die_meanwhile(own_daemon):
    with begun(own_daemon.client) as (response, job, worker):
        start = response.read(1 << 20)
        os.kill(worker, signal.SIGKILL)
        assert np.array_equal(np.load(io.BytesIO(start + response.read())), own_daemon.client.image(job))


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
