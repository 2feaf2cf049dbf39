"""`noise` and `seconds`: stopping when the picture is clean, or when the time is up."""

import signal

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import problem, wait_for_progress, wait_for_workers
from harness import Daemon, wait_for

SIZE = {"width": 64, "height": 48}
PIXELS = 64 * 48
LUMINANCE = [0.2126, 0.7152, 0.0722]


def relative_errors(pixels, reference):
    return (pixels - reference) @ LUMINANCE / np.sqrt((reference @ LUMINANCE) ** 2 + 0.01)


def test_pixels_stop_near_the_target_and_are_no_darker(client):
    reference = client.render(scenes.still_life(**SIZE, samples=1024, seed=1))
    paths = []
    for noise in (0.1, 0.04):
        pixels, job = client.render_job(scenes.still_life(**SIZE, samples=1 << 16, noise=noise))
        assert noise / 4 < np.sqrt(np.mean(relative_errors(pixels, reference) ** 2)) < noise
        assert pixels.mean() == pytest.approx(reference.mean(), rel=0.01)
        assert job["progress"] == 1
        paths.append(job["stats"]["samples"])
    assert 16 * PIXELS < paths[0] < paths[1] < 512 * PIXELS


def test_a_target_that_no_pixel_reaches_changes_nothing(client):
    inside = scenes.of(scenes.sphere(), camera={"from": [0, 0, 0], "at": [0, 0, 1]})
    inside["lights"] = [{"type": "point", "position": [0, 0.5, 0], "intensity": 1}]
    assert np.array_equal(client.render(inside, samples=50, noise=1e-6), client.render(inside, samples=50))


def test_raising_samples_gives_the_pixels_of_asking_for_them_at_once(client):
    job_id = client.submit(scenes.still_life(**SIZE, samples=27, noise=0.03))
    client.wait(job_id)
    client.patch(job_id, samples=100).expect(200)
    assert client.wait(job_id)["state"] == "done"
    assert np.array_equal(client.image(job_id), client.render(scenes.still_life(**SIZE, samples=100, noise=0.03)))


def test_pixels_do_not_depend_on_tiles_pauses_or_restarts(client, device):
    stats = client.render_job(scenes.still_life(**SIZE, samples=128))[1]["stats"]
    samples = round(128 / stats["device_seconds"])
    document = scenes.still_life(**SIZE, samples=samples, noise=0.3 / samples**0.5)
    with Daemon(devices=f"{device},{device}", settings={"checkpoint_interval": "100ms", "tile_rows": 7}) as daemon:
        job_id = daemon.client.submit(document)
        wait_for_progress(daemon.client, job_id)
        daemon.client.request("POST", f"/v1/jobs/{job_id}/pause")
        wait_for_workers(daemon.client)
        paused_at = daemon.client.job(job_id)["progress"]
        daemon.client.request("POST", f"/v1/jobs/{job_id}/resume")
        wait_for(lambda: daemon.client.job(job_id)["progress"] > min(paused_at + 0.1, 0.99), "more progress")
        daemon.stop(signal.SIGKILL)
        daemon.start()
        assert daemon.client.wait(job_id)["state"] == "done"
        pixels, job = client.render_job(document)
        assert job["stats"]["samples"] < 0.9 * samples * PIXELS
        assert np.array_equal(daemon.client.image(job_id), pixels)


def test_seconds_end_a_job_after_a_whole_sample(client):
    document = scenes.still_life(**SIZE, samples=1 << 20, seconds=0.05)
    pixels, job = client.render_job(document)
    samples, ragged = divmod(job["stats"]["samples"], PIXELS)
    assert (job["state"], job["progress"], ragged) == ("done", 1, 0)
    assert samples < 1 << 20
    assert job["stats"]["device_seconds"] >= 0.05
    assert np.array_equal(pixels, client.render(scenes.still_life(**SIZE, samples=samples)))


def test_a_job_with_seconds_shows_its_share_of_them_as_progress(client):
    job_id = client.submit(scenes.ENDLESS, seconds=100)
    wait_for_progress(client, job_id)
    job = client.job(job_id)
    client.request("DELETE", f"/v1/jobs/{job_id}")
    assert job["progress"] == pytest.approx(job["stats"]["device_seconds"] / 100, abs=1e-3)
    assert (job["eta_seconds"] or 0) <= 100


@pytest.mark.parametrize("query", [{"noise": 0}, {"noise": 5}, {"seconds": 0}, {"seconds": -1}])
def test_targets_out_of_range_are_refused(client, query):
    problem(client.post("/v1/render", scenes.BALL, **query), 422, *query)
