"""A job with `noise` is spread only over rounds that take seconds, so this test is too long for tests/e2e."""

import math

import numpy as np

from e2e import scenes
from harness import Daemon

UNIFORM_SECONDS = 12


def test_two_workers_give_the_pixels_of_one(device, report):
    size = {"width": 160, "height": 120} if device == "cpu" else {"width": 1280, "height": 720}
    with Daemon(devices=f"{device},{device}", settings={"cpu_threads": 1}) as daemon:
        client = daemon.client
        first = client.devices()[0]["name"]
        stats = client.render_job(scenes.still_life(**size, samples=32), devices=first)[1]["stats"]
        samples = 1 << round(math.log2(32 * UNIFORM_SECONDS / stats["device_seconds"]))
        document = scenes.still_life(**size, samples=samples, noise=0.05 / samples**0.5)
        shared, job = client.render_job(document)
        assert len(job["devices"]) == 2
        assert job["stats"]["samples"] < 0.95 * samples * size["width"] * size["height"]
        assert np.array_equal(shared, client.render(document, devices=first))
        assert "tried again" not in daemon.log()
    report(f"the same at {samples} samples")
