"""Tokens, links, and what each kind of caller can reach."""

from dataclasses import replace

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import (
    JOB_CHANGES,
    JOB_READS,
    JOB_ROUTES,
    anonymous,
    call_job,
    events,
    listed,
    name_of,
    png,
    problem,
    put_asset,
    revoke,
    wait_for_progress,
)
from harness import Daemon, Scene, wait_for

ADMINISTRATORS_ROUTES = [("GET", "/v1/users"), ("GET", "/metrics"), ("PATCH", "/v1/devices/cpu")]


def refused(client, path="/v1/jobs"):
    return client.get(path).status == 401


def test_a_token_is_shown_once_and_never_stored(own_daemon):
    admin = own_daemon.client
    made = admin.send("POST", "/v1/tokens", {"user": "ada"}).expect(201).json()
    secret = made.pop("token")
    assert (made["user"], made["scope"], made["expires"]) == ("ada", "user", None)
    assert made in admin.get("/v1/tokens").json()["tokens"]
    assert replace(admin, token=secret).get("/v1/tokens").json() == {"tokens": [made]}

    own_daemon.stop()
    stored = b"".join(path.read_bytes() for path in own_daemon.data.rglob("*") if path.is_file())
    assert made["id"].encode() in stored
    assert secret[-20:].encode() not in stored
    own_daemon.start()
    ada = replace(own_daemon.client, token=secret)
    assert ada.render_job(scenes.BALL)[1]["owner"] == "ada"


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"usr": "ada"}, ['"user"']),
        ({"user": 7}, ["/user", "string"]),
        ({"user": "a b\n"}, ["letters"]),
        ({"user": ""}, ["letters"]),
        ({"user": "a" * 65}, ["64"]),
        ({"scope": "root"}, ["/scope", "render, user, admin"]),
        ({"user": "ada", "max_pixels": 5}, ['scope "render"']),
        ({"scope": "render", "assets": ["bunny.ply"]}, ["/assets/0", "SHA-256"]),
        ({"scope": "render", "expires_in": 0}, ["/expires_in"]),
        ([], ["a token"]),
    ],
    ids=str,
)
def test_a_wrong_request_for_a_token(client, request_, words):
    problem(client.send("POST", "/v1/tokens", request_), 422, *words)


def test_a_wrong_body(client):
    problem(client.request("POST", "/v1/tokens"), 400, "no body")
    problem(client.request("POST", "/v1/tokens", b"user=ada"), 400)
    problem(client.request("POST", "/v1/tokens", b" " * (1 << 20)), 413, "256 KiB")


def test_a_user_cannot_administer(client, ada, bob):
    for method, path in ADMINISTRATORS_ROUTES:
        problem(ada.send(method, path, {"drain": False}), 403)
    for request in ({"user": "eve"}, {}, {"scope": "admin"}, {"scope": "render", "user": name_of(bob)}):
        problem(ada.send("POST", "/v1/tokens", request), 403)
    (token,) = bob.get("/v1/tokens").json()["tokens"]
    problem(ada.request("DELETE", f"/v1/tokens/{token['id']}"), 404)
    assert not refused(bob)
    client.issue(user="deputy", scope="admin").get("/v1/users").expect(200)


@pytest.mark.parametrize("scene", [scenes.BALL, scenes.ENDLESS], ids=["done", "running"])
def test_another_users_job_is_like_no_job(client, ada, bob, scene):
    job_id = ada.submit(scene)
    wait_for_progress(ada, job_id)
    before = ada.wait(job_id) if scene is scenes.BALL else ada.job(job_id)
    for stranger in (bob, bob.issue(scope="render")):
        for method, rest in JOB_ROUTES:
            unknown = call_job(stranger, method, "00000000-0000-4000-8000-000000000000", rest)
            assert unknown.status in ((404,) if stranger is bob else (403, 404))
            assert call_job(stranger, method, job_id, rest).body == unknown.body
    assert listed(bob) == []
    assert job_id.encode() not in bob.get("/v1/jobs", owner=before["owner"]).body
    assert [(device["jobs"], device["pid"]) for device in bob.devices()] == [([], None)]

    after = client.job(job_id)
    assert (after["state"], after["expires_in"]) == (before["state"], None)
    assert listed(ada) == listed(client, owner=before["owner"]) == [job_id]


def test_a_users_tokens_share_their_jobs(client, ada):
    assert client.issue(user=name_of(ada)).job(ada.submit(scenes.BALL))["owner"] == name_of(ada)


def test_a_link_reads_one_job_and_nothing_else(ada, bob):
    job, other = (ada.wait(ada.submit(scenes.BALL)) for _ in range(2))
    nobody = anonymous(ada)
    for reader in (nobody, bob):
        assert reader.get(job["links"]["image"]).body == ada.get(f"/v1/jobs/{job['id']}/image.png").body
    png(nobody.get(job["links"]["preview"]))
    query = job["links"]["image"].split("?")[1]

    def signed(rest):
        return f"{rest}{'&' if '?' in rest else '?'}{query}"

    for method, rest in JOB_READS:
        call_job(nobody, method, job["id"], signed(rest)).expect(200)
        problem(call_job(nobody, method, other["id"], signed(rest)), 401)
    for method, rest in JOB_CHANGES:
        problem(call_job(nobody, method, job["id"], signed(rest)), 401, "only reads")
    assert all(refused(nobody, signed(path)) for path in ("/v1/jobs", "/v1/events", "/v1/devices", "/v1/tokens"))
    assert refused(replace(ada, token=query.split("=")[1]))

    link = job["links"]["image"]
    for at in range(link.index("=") + 1, len(link)):
        assert refused(nobody, link[:at] + ("2" if link[at] == "1" else "1") + link[at + 1 :]), at
        assert refused(nobody, link[:at]), at


def test_a_link_survives_a_restart_and_expires(device):
    with Daemon(devices=device, settings={}) as daemon:
        job_id = daemon.client.submit(scenes.BALL)
        lasting = daemon.client.wait(job_id)["links"]["image"]
        daemon.stop()
        daemon.configure({"link_lifetime": "1 s"})
        daemon.start()
        nobody = anonymous(daemon.client)
        status = daemon.client.job(job_id)["links"]["image"].replace("/image.png", "")

        def renew():
            """A link cannot be kept alive through the links that it is shown."""
            nonlocal status
            reply = nobody.get(status)
            if reply.status == 200:
                status = reply.json()["links"]["image"].replace("/image.png", "")
            return reply.status != 200

        wait_for(renew, "the link to expire", 20)
        problem(nobody.get(status), 401, "expired")
        png(nobody.get(lasting))
        png(daemon.client.get(status.replace("?", "/image.png?")))


def test_revoking_ends_a_token_with_its_links_streams_and_visitors(own_daemon):
    admin = own_daemon.client
    ada = admin.issue(user="ada")
    spare = admin.issue(user="ada")
    visitor = ada.issue(scope="render")
    job = ada.wait(ada.submit(scenes.BALL))
    with events(ada, "/v1/events") as stream:
        revoke(admin, ada)
        assert list(stream) == []
    for _ in ("at once", "after a restart"):
        url = own_daemon.client.url
        assert refused(replace(ada, url=url))
        assert refused(replace(visitor, url=url))
        assert refused(replace(ada, url=url, token=None), job["links"]["image"])
        assert listed(replace(spare, url=url)) == [job["id"]]
        own_daemon.stop()
        own_daemon.start()


def test_the_first_token_cannot_be_revoked(client):
    first = client.get("/v1/tokens").json()["tokens"][0]
    problem(client.request("DELETE", f"/v1/tokens/{first['id']}"), 409, "admin.token")


def test_a_token_expires_with_its_visitors(client):
    brief = client.issue(user="brief", expires_in=3)
    visitor = brief.issue(scope="render")
    assert brief.get("/v1/tokens").json()["tokens"][0]["expires"]
    wait_for(lambda: refused(brief), "the token to expire", 20)
    assert refused(visitor)


def test_a_visitor_only_renders_and_reads_its_own_jobs(ada):
    visitor, another = ada.issue(scope="render"), ada.issue(scope="render")
    pixels, job = visitor.render_job(scenes.BALL)
    np.testing.assert_array_equal(pixels, ada.render(scenes.BALL))
    assert job["owner"] == name_of(ada)
    assert job["id"] in listed(ada)
    assert listed(visitor) == [job["id"]]
    png(anonymous(ada).get(job["links"]["image"]))

    for hidden in (ada.submit(scenes.BALL), another.submit(scenes.BALL)):
        for method, rest in JOB_ROUTES:
            assert call_job(visitor, method, hidden, rest).status in (403, 404)
    problem(visitor.patch(job["id"], samples=1000), 403)
    problem(visitor.send("POST", "/v1/tokens", {"scope": "render"}), 403)
    for method, path in [*ADMINISTRATORS_ROUTES, *(("GET", f"/v1/{name}") for name in ("tokens", "devices", "assets"))]:
        problem(visitor.send(method, path, {"drain": False}), 403)
    problem(visitor.request("PUT", f"/v1/assets/{'0' * 64}", b"x"), 403)
    assert visitor.act(visitor.submit(scenes.ENDLESS), "cancel")["state"] == "cancelled"

    (_, token, _) = ada.get("/v1/tokens").json()["tokens"]
    ada.request("DELETE", f"/v1/tokens/{token['id']}").expect(204)
    assert refused(visitor)
    assert not refused(another)


def test_a_visitors_limits(ada):
    shown, private = put_asset(ada, scenes.ply()), put_asset(ada, scenes.ply(np.negative(scenes.TRIANGLE)))
    visitor = ada.issue(scope="render", assets=[f"sha256:{shown}"], max_pixels=512 * 512, max_seconds=0.05)
    token = ada.get("/v1/tokens").json()["tokens"][-1]
    assert [token[key] for key in ("assets", "max_pixels", "max_seconds")] == [[shown], 512 * 512, 0.05]

    visitor.render(scenes.of(scenes.mesh_file(f"sha256:{shown}")))
    ada.render(scenes.of(scenes.mesh_file(f"sha256:{private}")))
    problem(visitor.post("/v1/render", scenes.of(scenes.mesh_file(f"sha256:{private}"))), 422, "/objects/0/file")
    assert [visitor.request("HEAD", f"/v1/assets/{digest}").status for digest in (shown, private)] == [200, 404]

    problem(visitor.post("/v1/render", scenes.BALL, width=513, height=512), 403, "pixels")
    problem(visitor.post("/v1/jobs", Scene(b" " * (5 << 20))), 413, "4 MiB")
    pixels, job = visitor.render_job(scenes.ENDLESS)
    assert job["state"] == "done"
    assert 0 < job["stats"]["samples"] < 512 * 512 * job["samples"] / 10
    assert pixels.any()


def test_rendering_on_ends_the_warning_of_a_visitors_limit(own_daemon):
    client = own_daemon.client
    visitor = client.issue(scope="render", max_seconds=0.01)
    job = visitor.wait(visitor.submit(scenes.ENDLESS, width=32, height=24, samples=1 << 19))
    assert "fewer samples" in job["warnings"][0]["detail"]
    assert client.patch(job["id"], samples=1 << 20).expect(200).json()["warnings"] == []
    client.act(job["id"], "cancel")
    own_daemon.stop()
    own_daemon.start()
    assert own_daemon.client.job(job["id"])["warnings"] == []


def test_an_administrator_sees_what_each_user_takes(client, ada):
    ada.wait(ada.submit(scenes.BALL))
    ada.act(ada.submit(scenes.ENDLESS), "pause")
    (user,) = [user for user in client.get("/v1/users").json()["users"] if user["name"] == name_of(ada)]
    assert user["jobs"] == {"queued": 0, "running": 0, "paused": 1, "done": 1, "failed": 0, "cancelled": 0}
    assert user["disk_bytes"] > 32 * 24 * 12
    assert user["device_seconds"] > 0


def test_a_token_can_ask_whose_it_is(client, ada):
    assert client.get("/v1/me").json()["scope"] == "admin"
    assert ada.get("/v1/me").json() == {"user": name_of(ada), "scope": "user"}
    assert ada.issue(scope="render").get("/v1/me").json() == {"user": name_of(ada), "scope": "render"}
    problem(anonymous(client).get("/v1/me"), 401)
