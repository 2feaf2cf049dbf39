"""Each route, as a job goes from submission to deletion."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import (
    begin_request,
    lifetime,
    listed,
    moment,
    png,
    problem,
    read_reply,
    revoke,
    wait_for_progress,
    wait_for_workers,
)
from harness import wait_for


def test_a_job_from_submission_to_deletion(client):
    name, metadata = 'a "ball" <é>\n', {"run": [1, "two", None]}
    reply = client.post("/v1/jobs", {**scenes.BALL, "name": name, "metadata": metadata}).expect(201)
    job_id = reply.json()["id"]
    path = f"/v1/jobs/{uuid.UUID(job_id)}"
    assert reply.headers["Location"] == path
    assert reply.headers["Content-Type"] == "application/json"

    job = client.wait(job_id)
    assert (job["state"], job["progress"], job["error"], job["warnings"]) == ("done", 1, None, [])
    assert (job["name"], job["metadata"], job["expires"]) == (name, metadata, None)
    assert job["devices"] == [client.devices()[0]["name"]]
    assert job["stats"]["samples"] == 32 * 24 * 4
    assert job["stats"]["launches"] >= 1
    created, started, finished = (moment(job[key]) for key in ("created", "started", "finished"))
    assert (
        datetime.now(timezone.utc) - timedelta(minutes=5) < created <= started <= finished <= datetime.now(timezone.utc)
    )

    pixels = client.image(job_id)
    assert (pixels.shape, pixels.dtype) == ((24, 32, 3), np.float32)
    assert png(client.get(job["links"]["image"])).shape == (24, 32, 3)

    client.request("DELETE", path).expect(204)
    for gone in (path, f"{path}/image.png", f"{path}/image.npy"):
        problem(client.get(gone), 404)
    assert job_id not in listed(client)


@pytest.mark.parametrize("asked", ["png", "npy"])
def test_render_gives_what_a_queued_job_does_and_keeps_both_formats(client, asked):
    queued = client.submit(scenes.BALL)
    client.wait(queued)
    reply = client.post("/v1/render", scenes.BALL, format=asked).expect(200)
    assert reply.body == client.get(f"/v1/jobs/{queued}/image.{asked}").body
    for name in ("image.png", "image.npy"):
        kept = client.get(f"{reply.headers['Location']}/{name}").expect(200)
        assert kept.body == client.get(f"/v1/jobs/{queued}/{name}").body


def test_a_rendered_job_expires_ten_minutes_after_its_end(client):
    _, job = client.render_job(scenes.BALL)
    assert lifetime(job) == timedelta(minutes=10)


def test_query_parameters_override_render(client):
    overrides = {"width": 9, "height": 7, "samples": 3, "seed": 5, "filter": "box", "transparent": True}
    by_query = client.render(scenes.BALL, **overrides)
    assert by_query.shape == (7, 9, 4)
    np.testing.assert_array_equal(by_query, client.render({**scenes.BALL, "render": overrides}))


def test_validate_fills_in_defaults_and_queues_nothing(client):
    before = listed(client)
    document = {"objects": [scenes.sphere()]}
    filled = client.post("/v1/validate", document, width=16, height=8).expect(200).json()
    assert [filled["render"][key] for key in ("width", "samples", "bounces")] == [16, 256, 16]
    assert listed(client) == before
    np.testing.assert_array_equal(client.render(filled), client.render(document, width=16, height=8))


def test_listing_is_newest_first_in_pages_and_by_state(own_daemon):
    client = own_daemon.client
    assert client.get("/v1/jobs").json() == {"jobs": [], "next": None}
    done = [client.wait(client.submit(scenes.BALL))["id"] for _ in range(4)][::-1]
    stopped = client.act(client.submit(scenes.ENDLESS), "cancel")["id"]
    assert listed(client) == [stopped, *done]
    assert listed(client, state="cancelled") == [stopped]
    assert listed(client, state="running") == []

    first = client.get("/v1/jobs", state="done", limit=2).json()
    client.wait(client.submit(scenes.BALL))
    second = client.get("/v1/jobs", state="done", limit=2, after=first["next"]).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == done
    assert second["next"] is None


def test_an_unfinished_job_shows_progress_and_has_no_image(client, endless):
    job_id = endless()
    wait_for_progress(client, job_id)
    job = client.get(f"/v1/jobs/{job_id}", wait=0.05).expect(200).json()
    assert (job["state"], job["finished"]) == ("running", None)
    assert 0 < job["progress"] < 1
    assert job_id in listed(client, state="running")
    (device,) = client.devices()
    assert (device["state"], device["jobs"]) == ("busy", [job_id])
    problem(client.get(f"/v1/jobs/{job_id}/image.png"), 409)


def test_cancel_keeps_a_whole_picture(client, device, endless):
    job_id = endless()
    first_round_paths = 512 * 512 * (1 if device == "cpu" else 64)
    wait_for(lambda: client.job(job_id)["stats"]["samples"] > first_round_paths, "the first round to end")
    job = client.act(job_id, "cancel")
    assert job["state"] == "cancelled"
    assert 0 < job["progress"] < 1
    assert png(client.get(job["links"]["image"])).shape == (512, 512, 3)

    def bands(pixels):
        return pixels.reshape(8, -1).mean(axis=1)

    finished = client.render(scenes.ENDLESS, width=64, height=64, samples=64)
    np.testing.assert_allclose(bands(client.image(job_id)), bands(finished), rtol=0.05)
    assert client.act(job_id, "cancel") == job


def test_cancelling_a_finished_job_changes_nothing(client):
    job = client.wait(client.submit(scenes.BALL))
    assert client.act(job["id"], "cancel") == job


def test_deleting_a_running_job_frees_its_device_and_answers_its_waiter(client, endless):
    job_id = endless()
    with begin_request(client, f"GET /v1/jobs/{job_id}?wait=600", {}) as waiter:
        wait_for_progress(client, job_id)
        client.request("DELETE", f"/v1/jobs/{job_id}").expect(204)
        problem(read_reply(waiter), 404)
    wait_for_workers(client)


def test_waiting_requests_do_not_hold_up_others(client, endless):
    job_id = endless()
    waiters = [begin_request(client, f"GET /v1/jobs/{job_id}?wait=600", {}) for _ in range(100)]
    assert client.render(scenes.BALL).shape == (24, 32, 3)
    client.act(job_id, "cancel")
    for waiter in waiters:
        with waiter:
            assert read_reply(waiter).json()["state"] == "cancelled"


def begin_endless_render(client):
    """Returns the open connection and the id of its job."""
    body = json.dumps(scenes.ENDLESS).encode()
    connection = begin_request(client, "POST /v1/render", {"Content-Length": len(body)})
    connection.sendall(body)
    (job_id,) = wait_for(lambda: listed(client, state="running"), "the job to run")
    return connection, job_id


def test_hanging_up_on_render_cancels_the_job(client):
    connection, job_id = begin_endless_render(client)
    connection.close()
    assert client.wait(job_id)["state"] == "cancelled"


def test_hanging_up_cancels_the_job_of_a_token_that_has_ended(client, ada):
    connection, job_id = begin_endless_render(ada)
    with connection:
        revoke(client, ada)
    assert client.get(f"/v1/jobs/{job_id}", wait=10).json()["state"] == "cancelled"


def test_a_cancelled_render_is_not_passed_off_as_finished(client):
    connection, job_id = begin_endless_render(client)
    with connection:
        client.act(job_id, "cancel")
        reply = read_reply(connection)
    problem(reply, 409, "cancelled")
    assert reply.headers["Location"] == f"/v1/jobs/{job_id}"


def test_stopping_the_daemon_answers_a_waiting_render(own_daemon):
    connection, _ = begin_endless_render(own_daemon.client)
    with connection:
        assert own_daemon.stop() == 0
        reply = read_reply(connection)
    problem(reply, 503, "stopping")
    assert int(reply.headers["Retry-After"]) > 0


def test_several_jobs_share_a_device(client, endless):
    jobs = [endless() for _ in range(3)]
    for job_id in jobs:
        wait_for_progress(client, job_id)
    assert sorted(client.devices()[0]["jobs"]) == sorted(jobs)


def test_jobs_sent_at_once_get_the_pixels_that_each_gets_alone(client):
    documents = [scenes.still_life(scale=1 + seed % 3, width=40 + seed, seed=seed, samples=16) for seed in range(16)]
    with ThreadPoolExecutor(len(documents)) as pool:
        together = list(pool.map(client.render, documents))
    for document, pixels in zip(documents, together, strict=True):
        np.testing.assert_array_equal(pixels, client.render(document))


def test_devices(client, device):
    wait_for_workers(client)
    (found,) = client.devices()
    assert (found["name"], found["jobs"], found["error"]) == (device, [], None)
    assert found["model"]
    if device == "cpu":
        flags = Path("/proc/cpuinfo").read_text().split()
        widest = "AVX-512" if "avx512vl" in flags else "AVX2" if "avx2" in flags else "CPU"
        assert found["model"].endswith(widest)
    assert found["memory_bytes"] > 1 << 20
    assert found["pid"] > 1
