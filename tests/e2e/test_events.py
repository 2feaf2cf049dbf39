"""Server-sent events and previews."""

import socket
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import (
    anonymous,
    begin_request,
    check_peak_memory,
    events,
    metrics,
    peak_memory_bytes,
    png,
    problem,
    read_reply,
    wait_for_progress,
)
from harness import Daemon, Scene, wait_for


def is_end(event):
    return event.kind == "end"


def has_state(state):
    return lambda event: event.kind == "state" and event.data["state"] == state


@pytest.fixture(scope="module", autouse=True)
def quiet_stream(client):
    """Opened before the first test, so that the last has less long to wait for a keep-alive."""
    with events(client.issue(user="quiet"), "/v1/events") as stream:
        yield stream


def test_a_job_is_followed_through_its_link(ada):
    job = ada.post("/v1/jobs", scenes.ENDLESS).json()
    nobody = anonymous(ada)
    with events(nobody, job["links"]["events"]) as stream:
        seen = stream.until(lambda event: event.kind == "preview")
        seen += stream.until(lambda event: event.kind == "preview")
        png(nobody.get(seen[-1].data["url"]))
        ada.act(job["id"], "cancel")
        seen += stream
    first, second, *_ = (event.data for event in seen if event.kind == "preview")
    assert 0 < first["samples"] < second["samples"]
    assert first["url"] != second["url"]
    assert seen[0].kind == "state"
    assert has_state("cancelled")(seen[-2])
    assert (seen[-1].kind, seen[-1].data) == ("end", {"id": job["id"], "state": "cancelled"})
    assert [event.id for event in seen] == sorted({event.id for event in seen})


def test_an_ended_job_is_told_once(ada):
    name = "line\n\nevent: end\r\ndata: forged"
    job = ada.wait(ada.submit({**scenes.BALL, "name": name, "metadata": {"notes": [name, "x" * 60000]}}))
    path = f"/v1/jobs/{job['id']}/events"
    with events(ada, path) as stream:
        state, end = stream
    assert {**state.data, "links": None} == {**job, "links": None}
    with events(ada, path, after=state) as stream:
        assert list(stream)[-1] == end
    ada.request("GET", path, headers={"Last-Event-ID": str(end.id)}).expect(204)
    problem(ada.request("GET", path, headers={"Last-Event-ID": "last"}), 400, "Last-Event-ID")


def test_a_deleted_job_ends_its_stream(ada):
    job = ada.submit(scenes.ENDLESS)
    with events(ada, f"/v1/jobs/{job}/events") as stream:
        ada.request("DELETE", f"/v1/jobs/{job}").expect(204)
        assert list(stream)[-1].data == {"id": job, "state": "cancelled"}


def test_each_caller_hears_only_of_their_own_jobs(ada, bob):
    visitor = ada.issue(scope="render")
    with ExitStack() as stack:
        streams = [stack.enter_context(events(caller, "/v1/events")) for caller in (ada, bob, visitor)]
        jobs = [caller.wait(caller.submit(scenes.BALL))["id"] for caller in (ada, bob, visitor, bob)]
        for stream, expected in zip(streams, (jobs[::2], jobs[1::2], [jobs[2]]), strict=True):
            seen = [event for _ in expected for event in stream.until(is_end)]
            assert {event.data["id"] for event in seen} == set(expected)


@pytest.mark.parametrize("restart", [False, True], ids=["", "across a restart"])
def test_a_stream_resumes_with_what_was_missed(own_daemon, restart):
    ada = own_daemon.client.issue(user="ada")
    with events(ada, "/v1/events") as stream:
        told = ada.submit(scenes.BALL)
        last = stream.until(is_end)[-1]
    missed = {ada.wait(ada.submit(scenes.BALL))["id"] for _ in range(3)}
    if restart:
        own_daemon.stop()
        own_daemon.start()
        ada = replace(ada, url=own_daemon.client.url)
    with events(ada, "/v1/events", after=last) as stream:
        fresh = ada.submit(scenes.BALL)
        seen = stream.until(lambda event: is_end(event) and event.data["id"] == fresh)
    assert sorted(event.data["id"] for event in seen if is_end(event)) == sorted({*missed, fresh})
    assert all(event.id > last.id and event.data["id"] != told for event in seen)


def test_a_new_stream_begins_with_the_jobs_that_have_not_ended(ada):
    ada.wait(ada.submit(scenes.BALL))
    job = ada.act(ada.submit(scenes.ENDLESS), "pause")["id"]
    with events(ada, "/v1/events") as stream:
        assert [event.data["id"] for event in stream.until(has_state("paused"))] == [job]
        ada.act(job, "resume")
        assert stream.until(has_state("running"))[-1].data["id"] == job


@pytest.mark.measures_memory
def test_a_client_that_never_reads_costs_little_and_one_that_leaves_is_noticed(own_daemon):
    client = own_daemon.client
    job = client.act(client.submit({**scenes.ENDLESS, "metadata": "x" * 60000}), "pause")["id"]
    before = peak_memory_bytes(own_daemon)
    deaf = [begin_request(client, "GET /v1/events", {}) for _ in range(20)]
    wait_for(lambda: metrics(client)["event_streams"] == 20, "the streams to open")
    for turn in range(100):
        client.patch(job, priority=("normal", "background")[turn % 2]).expect(200)
    check_peak_memory(own_daemon, before + (20 << 20))

    client.act(job, "cancel")
    for connection in deaf:
        connection.close()
    wait_for(lambda: metrics(client)["event_streams"] == 0, "the streams to close", 8)


def test_one_users_visitors_cannot_take_every_connection(device):
    with Daemon(devices=device, wrapper=["prlimit", "--nofile=400"]) as daemon, ExitStack() as stack:
        ada = daemon.client.issue(user="ada")
        visitor = ada.issue(scope="render")
        streams = [stack.enter_context(events(visitor, "/v1/events")) for _ in range(45)]

        def refusal():
            connection = stack.enter_context(begin_request(visitor, "GET /v1/events", {}))
            return b" 429 " in connection.recv(20, socket.MSG_PEEK) and read_reply(connection)

        reply = wait_for(refusal, "a stream to be refused")
        problem(reply, 429, "too many")
        assert int(reply.headers["Retry-After"]) > 0
        assert ada.render(scenes.BALL).shape == (24, 32, 3)
        assert daemon.stop() == 0
        assert all(list(stream) == [] for stream in streams)


def test_a_preview_is_the_picture_so_far(ada, device):
    job = ada.submit(scenes.ENDLESS)
    first_rounds = 512 * 512 * (4 if device == "cpu" else 256)
    wait_for(lambda: ada.job(job)["stats"]["samples"] > first_rounds, "the first rounds to end")
    path = f"/v1/jobs/{job}/preview.png"
    finished = png(ada.post("/v1/render", scenes.ENDLESS, width=32, height=32, samples=256))
    for action in ("resume", "pause", "cancel"):
        ada.act(job, action)
        preview = png(ada.get(path, width=32))
        assert preview.shape == finished.shape, action
        assert np.abs(preview.astype(int) - finished).mean() < 6, action
    assert png(ada.get(path, width=4000)).shape == (512, 512, 3)
    assert png(ada.get(path, width=1)).shape == (1, 1, 3)


def test_a_preview_changes_its_etag_with_the_picture(ada):
    job = ada.submit(scenes.ENDLESS)
    wait_for_progress(ada, job)
    path = f"/v1/jobs/{job}/preview.png"
    first = ada.get(path).expect(200)

    def changed():
        reply = ada.request("GET", path, headers={"If-None-Match": first.headers["ETag"]})
        return reply.status == 200 and reply.body != first.body

    assert wait_for(changed, "a better preview")


def test_a_failed_job_has_no_preview(ada):
    job = ada.wait(ada.submit(Scene(scenes.of(scenes.mesh_file("a.ply")), {"a.ply": b"ply"})))
    problem(ada.get(job["links"]["preview"]), 409)


def test_a_quiet_stream_is_kept_alive(quiet_stream):
    assert [quiet_stream.response.readline() for _ in range(3)] == [b": open\n", b"\n", b": keep-alive\n"]
