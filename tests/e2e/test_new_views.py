"""A document whose scene has been sent before is read only for its view, which changes nothing but the time."""

import json
import shutil

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import problem, put_asset
from harness import Daemon, Scene

OBJECTS = json.dumps([scenes.sphere(name='a "b", {c}\\', id=70_000), scenes.mesh_file("part.ply")])
FILES = {"part.ply": scenes.ply()}
VIEW = '"name": "second", "metadata": [1, "}"], "camera": {"from": [0, 1, 9], "at": [0, 0, 0]}'


def document(view, files=FILES, space=""):
    return Scene(f'{{{view}, "objects":{space}{OBJECTS}, "render": {json.dumps(scenes.SMALL)}}}'.encode(), files)


@pytest.fixture
def known(ada):
    ada.render(document('"name": "first"'))
    return ada


@pytest.mark.parametrize("view", [VIEW, VIEW.replace("camera", "c\\u0061mera"), VIEW + 2000 * " "], ids=range(3))
def test_the_view_and_labels_are_its_own(known, view):
    expected = known.render(document(view, space=" "), seed=3)
    for _ in range(2):
        pixels, job = known.render_job(document(view), seed=3)
        assert np.array_equal(pixels, expected)
        assert (job["name"], job["metadata"]) == ("second", [1, "}"])


def test_other_files_make_another_scene(known):
    larger = {"part.ply": scenes.ply(2 * np.array(scenes.TRIANGLE))}
    assert not np.array_equal(known.render(document(VIEW, larger)), known.render(document(VIEW)))
    problem(known.post("/v1/render", document(VIEW, {"other.ply": scenes.ply()})), 422, "was not sent")


@pytest.mark.parametrize(
    ("view", "status", "words"),
    [
        ('"name": "a",\n"camera": {"fov": 1,}', 400, "line 2"),
        ('"name": "a",', 400, "invalid JSON"),
        ('"camera": {"fov": 0}', 422, "/camera/fov"),
        ('"render": {}', 422, "duplicate"),
    ],
)
def test_its_errors_are_found(known, view, status, words):
    problem(known.post("/v1/render", document(view)), status, words)


def test_objects_are_checked_against_its_passes(known):
    problem(known.post("/v1/render", document(VIEW), formats={"object_id": "png"}), 422, "/objects/0/id")


def test_an_asset_is_looked_for_each_time(ada):
    digest = put_asset(ada, scenes.ply()).removeprefix("sha256:")
    job = scenes.of(scenes.mesh_file(f"sha256:{digest}"), render=scenes.SMALL)
    assert np.array_equal(ada.render(job), ada.render(job))
    ada.request("DELETE", f"/v1/assets/{digest}").expect(204)
    problem(ada.post("/v1/render", job), 422, "no file with the digest")


def test_a_queued_job_of_a_known_scene_keeps_its_assets(own_daemon):
    client = own_daemon.client
    digest = put_asset(client, scenes.ply())
    job = scenes.of(scenes.mesh_file(f"sha256:{digest}"), render=scenes.SMALL)
    expected, first = client.render_job(job)
    client.send("PATCH", f"/v1/devices/{client.devices()[0]['name']}", {"drain": True}).expect(200)
    queued = client.submit(job)
    client.request("DELETE", f"/v1/jobs/{first['id']}").expect(204)
    client.request("DELETE", f"/v1/assets/{digest}").expect(204)
    own_daemon.stop()
    shutil.rmtree(own_daemon.data / "cache")
    own_daemon.start()
    client = own_daemon.client
    client.send("PATCH", f"/v1/devices/{client.devices()[0]['name']}", {"drain": False}).expect(200)
    assert np.array_equal(client.image(client.wait(queued)["id"]), expected)


def test_its_files_count_again_once_their_job_is_deleted():
    job = document(VIEW, {**FILES, "spare": bytes(600_000)})
    with Daemon(settings={"user_disk": "1 MiB"}) as daemon:
        client = daemon.client
        for name in [client.wait(client.submit(job))["id"] for _ in range(2)]:
            client.request("DELETE", f"/v1/jobs/{name}").expect(204)
        put_asset(client, b"x" * 600_000)
        problem(client.post("/v1/jobs", job), 507, "disk that a user may have")
