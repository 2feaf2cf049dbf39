"""Limits on each user, a full disk, and the metrics that show them."""

import errno
import hashlib
import json
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import (
    begin_request,
    listed,
    metrics,
    on_small_disk,
    peak_memory_bytes,
    problem,
    put_asset,
    wait_for_progress,
)
from harness import Daemon, Scene, wait_for

MIB = 1 << 20


def put(client, contents):
    return client.request("PUT", f"/v1/assets/{hashlib.sha256(contents).hexdigest()}", contents)


def test_a_user_can_queue_only_so_many_jobs(device):
    with Daemon(devices=device, settings={"user_queued_jobs": 2}) as daemon:
        ada, bob = (daemon.client.issue(user=name) for name in ("ada", "bob"))
        ada.wait(ada.submit(scenes.BALL))
        first = ada.act(ada.submit(scenes.ENDLESS), "pause")["id"]
        for _ in range(5):
            ada.submit(scenes.ENDLESS, channel="view")
        for caller, path in [(ada, "/v1/jobs"), (ada, "/v1/render"), (ada.issue(scope="render"), "/v1/render")]:
            reply = caller.post(path, scenes.BALL)
            problem(reply, 429, "2")
            assert int(reply.headers["Retry-After"]) > 0
        bob.render(scenes.BALL)
        ada.act(first, "cancel")
        wait_for(lambda: ada.post("/v1/render", scenes.BALL).status == 200, "room for a job", 10)


def test_a_user_can_store_only_so_much(device):
    with Daemon(devices=device, settings={"user_disk": "4 MiB"}) as daemon:
        ada, bob = (daemon.client.issue(user=name) for name in ("ada", "bob"))
        job = ada.wait(ada.submit(scenes.BALL))["id"]
        digest = put_asset(ada, bytes(3 * MIB))
        more = b"x" * (2 * MIB)
        problem(put(ada, more), 507)
        problem(ada.post("/v1/jobs", Scene(scenes.of(scenes.mesh_file("a.ply")), {"a.ply": more})), 507)
        problem(ada.post("/v1/jobs", scenes.BALL, width=1024, height=1024), 507)
        assert listed(ada) == [job]
        assert ada.image(job).any()
        put(bob, more).expect(201)
        ada.request("DELETE", f"/v1/assets/{digest}").expect(204)
        put(ada, more).expect(201)


def test_new_work_is_refused_while_the_disks_reserve_is_reached(device):
    with Daemon(devices=device, settings={}) as daemon:
        client = daemon.client
        job = client.wait(client.submit(scenes.BALL))["id"]
        daemon.reload({"reserved_disk": "100000 TiB"})
        for reply in (client.post("/v1/jobs", scenes.BALL), client.post("/v1/render", scenes.BALL), put(client, b"x")):
            problem(reply, 507, "disk")
        assert client.image(job).any()
        client.request("DELETE", f"/v1/jobs/{job}").expect(204)
        daemon.reload({})
        client.render(scenes.BALL)


def test_a_disk_that_fills_up_loses_nothing(device, tmp_path):
    with on_small_disk(device, tmp_path, "24m") as daemon:
        client = daemon.client
        expected = client.render(scenes.still_life())
        stored = client.wait(client.submit(scenes.still_life()))["id"]
        running = client.submit(scenes.ENDLESS)
        wait_for_progress(client, running)

        filler = Path(f"/proc/{daemon.process.pid}/root{tmp_path}/filler")
        with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}"):
            filler.write_bytes(bytes(24 * MIB))
        problem(client.post("/v1/jobs", scenes.BALL), 507)
        problem(put(client, bytes(8 * MIB)), 507)
        np.testing.assert_array_equal(client.image(stored), expected)
        with begin_request(client, f"POST /v1/jobs/{running}/cancel", {}):
            assert client.get(f"/v1/jobs/{running}", wait=0.5).json()["state"] != "failed"
            filler.unlink()
            assert client.wait(running)["state"] == "cancelled"
        assert client.image(running).any()
        assert listed(client)[:2] == [running, stored]
        assert client.wait(client.submit(scenes.BALL))["state"] == "done"


@pytest.mark.unsanitized
def test_large_documents_cannot_take_all_the_memory(own_daemon):
    client = own_daemon.client
    large = json.dumps(scenes.BALL).encode() + b" " * (8 * MIB)
    before = peak_memory_bytes(own_daemon)
    with ExitStack() as stack:
        for _ in range(4):
            sender = stack.enter_context(begin_request(client, "POST /v1/jobs", {"Content-Length": 128 * MIB}))
            sender.sendall(bytes(127 * MIB))
        wait_for(lambda: peak_memory_bytes(own_daemon) - before > 507 * MIB, "the documents to arrive")
        assert int(client.post("/v1/validate", large).expect(503).headers["Retry-After"]) > 0
        client.render(scenes.BALL)
    wait_for(lambda: client.post("/v1/validate", large).status == 200, "the memory to be given back")


def test_metrics(own_daemon, device):
    client = own_daemon.client
    ada = client.issue(user="ada")
    ada.post("/v1/render", scenes.BALL).expect(200)
    ada.act(ada.submit(scenes.ENDLESS), "pause")
    for path in ('/v1/jobs/"x', "/v1/jobs/y", '/"%0Aforged'):
        ada.get(path).expect(404)
    unrouted = 'http_requests_total{method="other",route="other",status="404"}'
    status = '{method="GET",route="/v1/jobs/{id}"'
    expected = {
        unrouted: 1,
        f'http_requests_total{status},status="404"}}': 2,
        f'http_request_duration_seconds_bucket{status},le="+Inf"}}': 2,
        f"http_request_duration_seconds_count{status}}}": 2,
        'http_requests_total{method="POST",route="/v1/render",status="200"}': 1,
        "jobs_submitted_total": 2,
        'jobs{state="queued"}': 0,
        'jobs{state="paused"}': 1,
        'jobs_ended_total{state="done"}': 1,
        'user_jobs{user="ada",state="paused"}': 1,
        f'device_drained{{device="{device}"}}': 0,
        f'device_memory_bytes{{device="{device}"}}': client.devices()[0]["memory_bytes"],
    }
    wait_for(lambda: expected.items() <= metrics(client).items(), "the requests to be counted", 10)
    found = metrics(client)
    assert found["paths_total"] >= 32 * 24 * 4
    for name in ('user_device_seconds_total{user="ada"}', 'user_disk_bytes{user="ada"}', "disk_free_bytes"):
        assert found[name] > 0
    assert found[f'device_busy_seconds_total{{device="{device}"}}'] > 0
    assert all(re.fullmatch(r'\w+(\{(\w+="[^"]*",?)+\})?', name) for name in found)
    assert client.get("/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
