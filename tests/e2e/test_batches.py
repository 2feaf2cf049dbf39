"""Batches: each frame is the job alone, can be fetched as it ends, and is rendered once whatever happens."""

import copy
import errno
import http.client
import json
import os
import signal
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import events, listed, on_small_disk, png, problem, put_asset, wait_for_workers
from harness import DENOISER, Daemon, Scene, wait_for

BASE = scenes.still_life(seed=7, passes=["color", "depth", "object_id"])
for index, item in enumerate(BASE["objects"]):
    item["name"] = f"thing{index}"
FOREVER = {"render": {"width": 512, "height": 512, "samples": 1 << 20}}
NOISY = {"seed": 7, "width": 64, "height": 48, "samples": 1}


def lines(changes):
    return "".join(json.dumps(change) + "\n" for change in changes).encode()


def frame(client, job_id, number, **query):
    return client.get(f"/v1/jobs/{job_id}/image.npy", frame=number, **query)


def alone(document, change, number):
    """The job that a frame stands for, given a change that only replaces keys."""
    job = copy.deepcopy({key: value for key, value in document.items() if key != "frames"})
    job["render"]["seed"] += number
    for key in ("camera", "render"):
        job[key].update(change.get(key, {}))
    for item in job["objects"]:
        item.update(change.get("objects", {}).get(item.get("name"), {}))
    return job


@contextmanager
def following(client, job_id, query):
    """The reply to a request for a tar, with its body still to come."""
    with closing(client.connect()) as connection:
        connection.request("GET", f"/v1/jobs/{job_id}/archive.tar?{query}", headers=client.credentials())
        with connection.getresponse() as response:
            assert response.status == 200, response.read()
            yield response


@pytest.fixture
def stuck(ada):
    """A batch whose first two frames are done, and whose third never will be."""
    job_id = ada.submit({**BASE, "frames": [{}, {}, FOREVER]})
    frame(ada, job_id, 1, wait=60).expect(200)
    wait_for(lambda: ada.job(job_id)["frames_ready"] == 2, "two frames")
    return job_id


@pytest.fixture(scope="module")
def samples_per_second(client):
    def measure(samples):
        stats = client.render_job(scenes.still_life(**{**NOISY, "samples": samples}))[1]["stats"]
        return samples / stats["device_seconds"]

    # So few samples do not fill a GPU, which then seems several times slower than it is.
    return measure(round(measure(64) / 10) + 1)


def test_each_frame_is_the_same_job_sent_alone(client):
    changes = [
        {},
        {"camera": {"from": [1, 2, 2], "fov": 60}},
        {"render": {"width": 17, "height": 41, "samples": 9, "exposure": 1}},
        {"render": {"noise": 0.2, "samples": 64}},
        {"objects": {"thing5": {"transform": {"rotate": [0, 40, 10]}}, "thing1": {"transform": {"scale": 0.9}}}},
        {"objects": {"thing5": {"material": {"type": "pbr", "color": "#3366cc"}}}},
    ]
    job = client.wait(client.submit(Scene({**BASE, "frames": {"file": "f.jsonl"}}, {"f.jsonl": lines(changes)})))
    assert (job["state"], job["frames"], job["frames_done"], job["progress"]) == ("done", 6, 6, 1)
    paths = 0
    for number, change in enumerate(changes):
        single = client.wait(client.submit(alone(BASE, change, number)))
        paths += single["stats"]["samples"]
        for name, query in [("image.png", {})] + [("image.npy", {"pass": name}) for name in job["passes"]]:
            expected = client.get(f"/v1/jobs/{single['id']}/{name}", **query).expect(200).body
            assert client.get(f"/v1/jobs/{job['id']}/{name}", frame=number, **query).body == expected, (number, query)
    assert job["stats"]["samples"] == paths


@pytest.mark.skipif(not DENOISER.exists(), reason="needs the denoiser that ./dev installs")
@pytest.mark.parametrize("change", [{"camera": {"fov": 60}}, {"objects": {"thing5": {"transform": {"scale": 2}}}}])
def test_a_denoised_frame_is_the_same_job_sent_alone(client, change):
    job_id = client.submit({**BASE, "frames": [{}, change]}, denoise=True)
    pixels = frame(client, job_id, 1, wait=60).expect(200).pixels()
    np.testing.assert_array_equal(pixels, client.render(alone(BASE, change, 1), denoise=True))


def test_files_differ_from_frame_to_frame(ada):
    wide = scenes.ply([[-2, -1, 0], [2, -1, 0], [0, 1, 0]])
    names = ["a.ply", f"sha256:{put_asset(ada, wide)}", "a.ply"]
    document = scenes.of({**scenes.mesh_file("a.ply"), "name": "part"}, camera=scenes.FRONT_CAMERA)
    document["render"]["seed"] = 0
    changes = [{"objects": {"part": {"file": name}}} for name in names]
    files = {"a.ply": scenes.ply(), "f.jsonl": lines(changes)}
    batch = {**document, "frames": {"file": "f.jsonl"}}
    job_id = ada.submit(Scene(batch, files))
    for number, change in enumerate(changes):
        expected = ada.render(Scene(alone(document, change, number), files))
        np.testing.assert_array_equal(frame(ada, job_id, number, wait=60).expect(200).pixels(), expected)

    broken = {**files, "b.ply": scenes.ply()[:-5], "f.jsonl": lines([{}, {"objects": {"part": {"file": "b.ply"}}}])}
    job = ada.wait(ada.submit(Scene(batch, broken)))
    assert (job["state"], job["frames_done"], job["stats"]["samples"]) == ("failed", 0, 0)
    assert job["error"]["pointer"] == "/frames/1/objects/part/file"
    problem(ada.get(f"/v1/jobs/{job['id']}/archive.zip"), 409, "failed")


def test_a_frame_that_fails_leaves_those_before_it(ada):
    """A PNG cannot hold such an ID."""
    document = {**BASE, "render": {**scenes.SMALL, "formats": {"instance_id": "png"}}}
    hidden = [{"translate": [index, -9, 0]} for index in range(66_000)]
    late = {"objects": {"late": scenes.sphere(instances=[*hidden, {}])}}
    job = ada.wait(ada.submit({**document, "frames": [{}, {}, late]}))
    assert (job["state"], job["frames_ready"]) == ("failed", 2)
    assert "frame 2" in job["error"]["detail"]
    assert png(ada.get(f"/v1/jobs/{job['id']}/image.png", frame=1)).any()
    ada.get(f"/v1/jobs/{job['id']}/archive.zip").expect(200)


def test_a_wrong_change_far_down_is_refused_with_its_line(ada):
    changes = [{"camera": {"fov": 30}}] * 40_000
    changes[-1] = {"camera": {"fow": 30}}
    scene = Scene({**BASE, "frames": {"file": "f.jsonl"}}, {"f.jsonl": lines(changes)})
    refusal = problem(ada.post("/v1/jobs", scene), 422, "line 40000", '"fov"')
    assert refusal["errors"][0]["pointer"] == "/frames/39999/camera/fow"
    assert listed(ada) == []


def test_frames_can_be_fetched_while_the_batch_runs_and_stay_after_a_cancel(ada, stuck):
    problem(frame(ada, stuck, 2, wait=0.05), 409, "frame 2 is not done")
    problem(ada.get(f"/v1/jobs/{stuck}/archive.zip"), 409, "frame 2")
    ada.get(f"/v1/jobs/{stuck}/archive.zip", frames="0-1").expect(200)
    problem(ada.patch(stuck, samples=100), 409)
    assert png(ada.get(f"/v1/jobs/{stuck}/preview.png", width=64)).shape == (64, 64, 3)
    with events(ada, f"/v1/jobs/{stuck}/events") as stream:
        assert stream.until(lambda event: event.kind == "preview")[-2].data["frames_ready"] == 2
    with following(ada, stuck, "wait=60&pass=depth") as response, tarfile.open(fileobj=response, mode="r|") as tar:
        job = ada.act(stuck, "cancel")
        assert [member.name for member in tar][::2] == ["depth/000000.npy", "depth/000001.npy"]
    assert (job["state"], job["frames_done"], job["progress"]) == ("cancelled", 2, pytest.approx(2 / 3))
    np.testing.assert_array_equal(frame(ada, stuck, 1).pixels(), ada.render(alone(BASE, {}, 1)))
    problem(frame(ada, stuck, 2), 409, "cancelled before frame 2")
    assert png(ada.get(f"/v1/jobs/{stuck}/preview.png")).any()


@pytest.mark.parametrize("cause", ["deleted", "waited out"])
def test_an_archive_that_cannot_be_finished_is_visibly_cut(ada, stuck, cause):
    with following(ada, stuck, "wait=60" if cause == "deleted" else "wait=0.05") as response:
        if cause == "deleted":
            ada.request("DELETE", f"/v1/jobs/{stuck}").expect(204)
        with pytest.raises(http.client.IncompleteRead):
            response.read()


def test_a_long_frame_makes_way_for_another_user_and_pauses_at_once(ada, bob, stuck):
    assert bob.render(scenes.BALL).any()
    ada.act(stuck, "pause")
    wait_for(lambda: not any(device["jobs"] for device in ada.devices()), "the seat to be free", seconds=20)
    assert ada.job(stuck)["frames_done"] == 2


def test_frames_spread_over_devices(client, device, samples_per_second):
    document = {**scenes.still_life(**{**NOISY, "samples": round(samples_per_second / 10)}), "frames": [{}] * 12}
    with Daemon(devices=f"{device},{device}") as daemon:
        wait_for_workers(daemon.client)
        job = daemon.client.wait(daemon.client.submit(document))
        assert (len(job["devices"]), job["frames_ready"]) == (2, 12)
        assert job["stats"]["samples"] == 12 * 64 * 48 * job["samples"]
        last = frame(daemon.client, job["id"], 11).pixels()
    np.testing.assert_array_equal(last, client.render(alone(document, {}, 11)))


def interrupt(daemon, job_id, event):
    if event == "paused":
        daemon.client.act(job_id, "pause")
        wait_for(lambda: not daemon.client.devices()[0]["jobs"], "the seat to be free")
        daemon.client.act(job_id, "resume")
    elif event == "worker killed":
        os.kill(daemon.client.devices()[0]["pid"], signal.SIGKILL)
    else:
        daemon.stop(signal.SIGKILL if event == "daemon killed" else signal.SIGTERM)
        daemon.start()


def test_no_finished_frame_is_rendered_again(client, device, samples_per_second):
    document = {**scenes.still_life(**{**NOISY, "samples": round(samples_per_second / 50) + 1}), "frames": [{}] * 5000}
    with Daemon(devices=device) as daemon:
        job_id = daemon.client.submit(document)
        tags = {}
        for event in ("paused", "worker killed", "daemon killed", "daemon stopped"):
            frame(daemon.client, job_id, len(tags) + 8, wait=60).expect(200)
            for number in range(len(tags), daemon.client.job(job_id)["frames_ready"]):
                tags[number] = frame(daemon.client, job_id, number).expect(200).headers["ETag"]
            interrupt(daemon, job_id, event)
        later = frame(daemon.client, job_id, len(tags) + 20, wait=60).expect(200).pixels()
        daemon.client.act(job_id, "cancel")
        assert {number: frame(daemon.client, job_id, number).headers["ETag"] for number in tags} == tags
    np.testing.assert_array_equal(later, client.render(alone(document, {}, len(tags) + 20)))


def test_a_long_frame_goes_on_from_its_checkpoint(client, device, samples_per_second):
    samples = min(round(1.5 * samples_per_second), 1 << 20)
    document = {**scenes.still_life(**{**NOISY, "samples": samples}), "frames": [{}]}
    with Daemon(devices=device, settings={"checkpoint_interval": "100ms"}) as daemon:
        job_id = daemon.client.submit(document)
        folder = daemon.data / "jobs" / job_id
        wait_for(lambda: list(folder.glob("*.part")), "a checkpoint")
        daemon.client.act(job_id, "pause")
        interrupt(daemon, job_id, "daemon killed")
        daemon.client.act(job_id, "resume")
        first = wait_for(lambda: (job := daemon.client.job(job_id))["state"] != "queued" and job, "it to run again")
        assert first["progress"] > 0
        job = daemon.client.wait(job_id)
        assert (job["state"], list(folder.glob("*.part"))) == ("done", [])
        pixels = frame(daemon.client, job_id, 0).pixels()
    np.testing.assert_array_equal(pixels, client.render(alone(document, {}, 0)))


def test_a_batch_that_outgrows_its_owners_disk_waits_for_room(device):
    """What is set aside for frame.json is far too little for so many objects. Frames are charged as they are reported,
    so they have enough samples that the batch spans many reports."""
    balls = [scenes.sphere(center=[index, 0, 0]) for index in range(200)]
    document = {**scenes.of(*balls), "render": {"width": 4, "height": 4, "samples": 1024}, "frames": {"orbit": 400}}
    with Daemon(devices=device, settings={"user_disk": "2 MiB"}) as daemon:
        client = daemon.client
        problem(client.post("/v1/jobs", {**document, "frames": {"orbit": 5000}}), 507)
        job_id = client.submit(document)
        job = wait_for(lambda: (job := client.job(job_id))["waiting_for"] == "disk space" and job, "it to wait")
        assert 0 < job["frames_done"] < 400
        problem(client.post("/v1/jobs", scenes.BALL), 507)
        daemon.reload({})
        assert client.wait(job_id)["frames_ready"] == 400
        wait_for(lambda: client.get("/v1/users").json()["users"][0]["disk_bytes"] > 8 << 20, "it to be charged")


def test_a_full_disk_only_delays_a_batch(device, tmp_path):
    with on_small_disk(device, tmp_path, "24m") as daemon:
        client = daemon.client
        job_id = client.submit({**BASE, "frames": [{}] * 40}, samples=256)
        frame(client, job_id, 0, wait=60).expect(200)
        filler = Path(f"/proc/{daemon.process.pid}/root{tmp_path}/filler")
        with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}"):
            filler.write_bytes(bytes(24 << 20))
        wait_for(lambda: client.job(job_id)["waiting_for"] == "disk space", "it to wait")
        filler.unlink()
        later = client.job(job_id)["frames_ready"] + 1
        pixels = frame(client, job_id, later, wait=60).expect(200).pixels()
        np.testing.assert_array_equal(pixels, client.render(alone(BASE, {}, later), samples=256))


def test_a_visitors_limits_cover_every_frame(ada):
    visitor = ada.issue(scope="render", max_pixels=32 * 24, max_seconds=0.2)
    problem(visitor.post("/v1/jobs", {**BASE, "frames": [{}, {"render": {"width": 33}}]}), 403, "pixels")
    job = visitor.wait(visitor.submit({**BASE, "frames": [{}, {"render": {"samples": 1 << 20}}]}))
    assert (job["state"], job["frames_done"]) == ("cancelled", 1)
    assert "missing" in job["warnings"][-1]["detail"]
