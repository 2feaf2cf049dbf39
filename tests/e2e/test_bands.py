"""Devices share a frame larger than 1080p by bands of rows, which shows in none of its pictures."""

import signal

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import films, png, rms, wait_for_workers
from harness import Daemon, wait_for

WIDTH, HEIGHT = 2049, 1025


def large_frame(samples):
    render = {"width": WIDTH, "height": HEIGHT, "samples": samples, "transparent": True, "passes": ["color", "depth"]}
    return scenes.of(scenes.sphere(), render=render)


def pause_once_spread(client, samples):
    def has_spread():
        grown = [now["busy_seconds"] > then["busy_seconds"] for now, then in zip(client.devices(), before, strict=True)]
        return all(grown) or client.job(job_id)["finished"]

    before = client.devices()
    job_id = client.submit(large_frame(samples))
    wait_for(has_spread, "the job to spread")
    client.request("POST", f"/v1/jobs/{job_id}/pause")
    wait_for_workers(client)
    return job_id


def pause_in_bands(daemon):
    """Returns the job, and its samples: as few as will do on this device."""
    for power in range(2, 20):
        job_id = pause_once_spread(daemon.client, 1 << power)
        sizes = sorted(film.stat().st_size for film in films(daemon, job_id))
        job = daemon.client.job(job_id)
        if job["state"] == "paused" and job["progress"] < 1 and len(sizes) == 2:
            assert sizes[0] < sizes[1] * 0.9
            return job_id, 1 << power
        daemon.client.request("DELETE", f"/v1/jobs/{job_id}").expect(204)
    pytest.fail("even the longest job was too short")


def test_a_shared_frame_is_whole_at_each_stop_and_ends_with_the_bits_of_one_device(client, device):
    with Daemon(devices=f"{device},{device}", settings={"cpu_threads": 1}) as daemon:
        wait_for_workers(daemon.client)
        job_id, samples = pause_in_bands(daemon)
        daemon.stop(signal.SIGKILL)
        daemon.start()
        alone = client.wait(client.submit(large_frame(samples + 1)))["id"]
        expected = client.image(alone)

        preview = png(daemon.client.get(f"/v1/jobs/{job_id}/preview.png", width=WIDTH))
        assert rms(preview[..., 3] / 255, expected[..., 3]) < 0.02
        daemon.client.act(job_id, "cancel")
        assert daemon.client.wait(job_id)["state"] == "cancelled"
        assert rms(daemon.client.image(job_id)[..., 3], expected[..., 3]) < 0.02

        daemon.client.patch(job_id, samples=samples + 1).expect(200)
        assert daemon.client.wait(job_id)["stats"]["samples"] == WIDTH * HEIGHT * (samples + 1)
        np.testing.assert_array_equal(daemon.client.image(job_id), expected)
        depths = [
            each.get(f"/v1/jobs/{name}/image.npy", **{"pass": "depth"}).expect(200).body
            for each, name in ((client, alone), (daemon.client, job_id))
        ]
        assert depths[0] == depths[1]
