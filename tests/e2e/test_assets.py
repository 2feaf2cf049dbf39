"""Files that are stored once, for many jobs."""

import hashlib
import signal

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import begin_request, check_peak_memory, problem, put_asset, read_reply, stored_bytes
from harness import Client, Daemon, Scene, multipart, wait_for

MODEL = scenes.ply()
DIGEST = hashlib.sha256(MODEL).hexdigest()
PATH = f"/v1/assets/{DIGEST}"
DOCUMENT = scenes.of(scenes.mesh_file(f"sha256:{DIGEST}"))


def test_an_asset_from_upload_to_deletion(ada):
    ada.request("HEAD", PATH).expect(404)
    reply = ada.request("PUT", PATH, MODEL).expect(201)
    assert (reply.headers["Location"], reply.json()["sha256"], reply.json()["bytes"]) == (PATH, DIGEST, len(MODEL))
    ada.request("PUT", PATH, iter([MODEL[:9], MODEL[9:]])).expect(200)
    ada.request("HEAD", PATH).expect(200)
    np.testing.assert_array_equal(ada.render(DOCUMENT), ada.render(scenes.of(scenes.triangle())))

    job = ada.wait(ada.submit(DOCUMENT))["id"]
    ada.request("DELETE", PATH).expect(204)
    problem(ada.get(PATH), 404)
    problem(ada.post("/v1/jobs", DOCUMENT), 422, "/objects/0/file")
    ada.patch(job, samples=8).expect(200)
    assert ada.wait(job)["state"] == "done"


def test_a_digest_gives_no_access_to_anothers_file(ada, bob):
    def answers():
        replies = [bob.request(method, PATH) for method in ("GET", "HEAD", "DELETE")]
        replies += [bob.post("/v1/render", DOCUMENT), bob.request("PUT", PATH, b"guess"), bob.get("/v1/assets")]
        replies += [bob.issue(scope="render").post("/v1/render", DOCUMENT)]
        return [(reply.status, reply.body) for reply in replies]

    before = answers()
    assert [status for status, _ in before] == [404, 404, 404, 422, 422, 200, 422]
    put_asset(ada, MODEL)
    ada.render(DOCUMENT)
    ada.wait(ada.submit(Scene(scenes.of(scenes.mesh_file("a.ply")), {"a.ply": MODEL})))
    assert answers() == before
    borrowing = bob.send("POST", "/v1/tokens", {"scope": "render", "assets": [DIGEST]})
    if borrowing.status == 201:
        problem(Client(bob.url, borrowing.json()["token"]).post("/v1/render", DOCUMENT), 422, "/objects/0/file")

    put_asset(bob, MODEL)
    bob.request("DELETE", PATH).expect(204)
    assert ada.wait(ada.submit(DOCUMENT))["state"] == "done"


def test_wrong_uploads_store_nothing(ada):
    problem(ada.request("PUT", PATH, MODEL + b"\n"), 422, hashlib.sha256(MODEL + b"\n").hexdigest())
    assert ada.request("PUT", "/v1/assets/bunny.ply", MODEL).status == 422
    body, content_type = multipart([("file", "a.ply", MODEL)])
    problem(ada.request("PUT", PATH, body, {"Content-Type": content_type}), 400, "-T")
    with begin_request(ada, f"PUT {PATH}", {"Content-Length": 17 << 30}) as sender:
        problem(read_reply(sender), 413, "16 GiB")
    with begin_request(ada, f"PUT {PATH}", {"Content-Length": len(MODEL) + 1}) as sender:
        sender.sendall(MODEL)
    assert ada.get("/v1/assets").json() == {"assets": [], "next": None}


def test_assets_are_listed_in_pages(ada):
    digests = sorted(put_asset(ada, b"x" * size) for size in range(3))
    first = ada.get("/v1/assets", limit=2).json()
    second = ada.get("/v1/assets", limit=2, after=first["next"]).json()
    assert [asset["sha256"] for asset in first["assets"] + second["assets"]] == digests
    assert second["next"] is None


@pytest.mark.measures_memory
def test_an_asset_is_streamed_survives_a_kill_and_is_evicted_unused(device):
    with Daemon(devices=device, settings={}) as daemon:
        put_asset(daemon.client, MODEL)
        put_asset(daemon.client, bytes(64 << 20))
        check_peak_memory(daemon, 40 << 20)
        daemon.stop(signal.SIGKILL)
        daemon.start()
        assert daemon.client.render(DOCUMENT).std() > 0
        daemon.reload({"asset_lifetime": "100 ms"})
        wait_for(lambda: not daemon.client.get("/v1/assets").json()["assets"], "the assets to be evicted", 20)
        wait_for(lambda: stored_bytes(daemon) < 32 << 20, "their files to be removed", 20)


def test_an_asset_needs_no_digest_from_its_sender(ada):
    reply = ada.request("POST", "/v1/assets", MODEL).expect(201)
    assert (reply.headers["Location"], reply.json()["sha256"]) == (PATH, DIGEST)
    ada.request("POST", "/v1/assets", MODEL).expect(200)
    problem(ada.issue(scope="render").request("POST", "/v1/assets", MODEL), 403)


def post_form(client, *contents, part="file"):
    body, content_type = multipart([(part, "same.zip", each) for each in contents])
    return client.request("POST", "/v1/assets", body, {"Content-Type": content_type})


def test_a_form_stores_many_assets(ada, bob):
    contents = [b"one", MODEL, b"one", bytes(300_000)]
    assert post_form(ada, *contents).expect(200).json() == {"sha256": [hashlib.sha256(c).hexdigest() for c in contents]}
    assert len(ada.get("/v1/assets").json()["assets"]) == 3
    assert ada.render(DOCUMENT).std() > 0
    problem(post_form(bob, MODEL, part="job"), 400, '"file"')
    problem(post_form(bob.issue(scope="render"), MODEL), 403)
    assert bob.get("/v1/assets").json()["assets"] == []


def test_a_form_past_the_users_disk_stores_nothing():
    with Daemon(settings={"user_disk": "1 MiB"}) as daemon:
        user = daemon.client.issue(user="ada")
        first = put_asset(user, bytes(600_000))
        problem(post_form(user, b"a" * 300_000, b"b" * 300_000), 507)
        assert [asset["sha256"] for asset in user.get("/v1/assets").json()["assets"]] == [first]
