"""Request bodies: plain, chunked and multipart."""

import base64
import json

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import begin_request, check_peak_memory, listed, problem, read_reply, stored_bytes
from harness import Scene, multipart, wait_for

DOCUMENT = json.dumps(scenes.of(scenes.mesh_file("model.ply"))).encode()
JOB = ("job", "job.json", DOCUMENT)
MODEL = ("file", "model.ply", scenes.ply())
MIB = 1 << 20


@pytest.fixture(scope="module")
def expected(client):
    """The same triangle, written in the document."""
    return client.render(scenes.of(scenes.triangle()))


def post_form(client, *parts):
    body, content_type = multipart(parts)
    return client.request("POST", "/v1/render?format=npy", body, {"Content-Type": content_type})


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "text/plain", "image/png"])
def test_any_other_body_is_the_document(client, expected, content_type):
    body = json.dumps(scenes.of(scenes.triangle(), name="a=b&c+d%20")).encode()
    headers = {"Content-Type": content_type} if content_type else {}
    for sent in (body, iter([body[:10], body[10:]])):
        reply = client.request("POST", "/v1/render?format=npy", sent, headers).expect(200)
        np.testing.assert_array_equal(reply.pixels(), expected)


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([JOB, MODEL], id="document first"),
        pytest.param([MODEL, JOB], id="document last"),
        pytest.param([("job", None, DOCUMENT), MODEL], id="document as a field"),
        pytest.param([JOB, ("file", "empty.txt", b""), MODEL, ("file", "notes.txt", b"\r\n--")], id="unused files"),
        pytest.param([JOB, MODEL, ("file", "", b"")], id="nothing chosen in a browser's field"),
        pytest.param([JOB, ("file", "meshes/é/model.ply", scenes.ply())], id="found by base name"),
    ],
)
def test_forms(client, expected, parts):
    np.testing.assert_array_equal(post_form(client, *parts).expect(200).pixels(), expected)


def test_a_form_may_arrive_a_byte_at_a_time(client, expected):
    body, content_type = multipart([JOB, ("file", "empty.txt", b""), MODEL])
    pieces = (body[i : i + 1] for i in range(len(body)))
    reply = client.request("POST", "/v1/render?format=npy", pieces, {"Content-Type": content_type})
    np.testing.assert_array_equal(reply.expect(200).pixels(), expected)


def test_a_file_may_be_a_data_uri(client, expected):
    uri = "data:application/octet-stream;base64," + base64.b64encode(scenes.ply()).decode()
    np.testing.assert_array_equal(client.render(scenes.of(scenes.mesh_file(uri))), expected)


def test_a_thousand_files(client):
    corners = [np.add(scenes.TRIANGLE, [2 * (i % 40), 2 * (i // 40), 0]) for i in range(1000)]
    files = {f"{i}/part.ply": scenes.ply(triangle) for i, triangle in enumerate(corners)}
    inline = scenes.of(*(scenes.triangle(positions=triangle.ravel().tolist()) for triangle in corners))
    pixels = client.render(Scene(scenes.of(*map(scenes.mesh_file, files)), files))
    np.testing.assert_array_equal(pixels, client.render(inline))


def test_a_file_that_changed_is_not_taken_from_the_cache(client, expected):
    np.testing.assert_array_equal(post_form(client, JOB, MODEL).pixels(), expected)
    changed = post_form(client, JOB, ("file", "model.ply", scenes.ply(np.negative(scenes.TRIANGLE))))
    assert not np.array_equal(changed.expect(200).pixels(), expected)


def test_file_names_are_never_paths_on_the_server(client, tmp_path):
    post_form(client, JOB, ("file", "../" * 12 + f"{tmp_path}/model.ply", scenes.ply())).expect(200)
    assert not list(tmp_path.iterdir())
    (tmp_path / "model.ply").write_bytes(scenes.ply())
    for name in (f"{tmp_path}/model.ply", "../" * 12 + f"{tmp_path}/model.ply"):
        problem(client.post("/v1/render", scenes.of(scenes.mesh_file(name))), 422, "/objects/0/file", "sent")


@pytest.mark.parametrize(
    ("parts", "status", "words"),
    [
        ([("job", "job.json", b""), MODEL], 400, ['"job"']),
        ([JOB, JOB], 400, ["two parts"]),
        ([JOB, ("mesh", "model.ply", b"ply")], 400, ['"mesh"', '"file"']),
        ([JOB, (None, None, b"ply")], 400, ["no name"]),
        ([JOB, ("file", None, b"model.ply")], 400, ["file=@"]),
        ([JOB, ("file", "x" * 2000, b"ply")], 413, ["1024"]),
    ],
)
def test_wrong_forms(client, parts, status, words):
    problem(post_form(client, *parts), status, *words)


def test_a_form_needs_its_boundary(client):
    body, _ = multipart([JOB, MODEL])
    for content_type in (f"multipart/form-data{rest}" for rest in ("", "; boundary=another", '; boundary="')):
        problem(client.request("POST", "/v1/jobs", body, {"Content-Type": content_type}), 400, "boundary")


def test_a_cut_off_form_queues_nothing(client):
    before = listed(client)
    body, content_type = multipart([JOB, MODEL])
    for length in range(0, len(body) - len("\r\n"), 7):
        problem(client.request("POST", "/v1/jobs", body[:length], {"Content-Type": content_type}), 400)
    assert listed(client) == before


@pytest.mark.measures_memory
def test_an_upload_goes_to_disk_as_it_comes_and_is_removed_if_abandoned(own_daemon):
    client = own_daemon.client
    body, content_type = multipart([JOB, MODEL, ("file", "large.bin", bytes(96 * MIB))])
    with begin_request(client, "POST /v1/jobs", {"Content-Type": content_type, "Content-Length": len(body)}) as sender:
        sender.sendall(body[:-MIB])
        wait_for(lambda: stored_bytes(own_daemon) > 90 * MIB, "the upload to reach the disk")
        check_peak_memory(own_daemon, 48 * MIB)
        assert listed(client) == []
    wait_for(lambda: stored_bytes(own_daemon) < 8 * MIB, "the upload to be removed")
    assert listed(client) == []


@pytest.mark.parametrize(
    ("content_type", "size", "limit"),
    [("application/json", 128 * MIB + 1, "128 MiB"), ("multipart/form-data; boundary=xyz", 17 << 30, "16 GiB")],
)
def test_an_oversized_body_is_refused_before_it_is_sent(client, content_type, size, limit):
    with begin_request(client, "POST /v1/jobs", {"Content-Type": content_type, "Content-Length": size}) as sender:
        problem(read_reply(sender), 413, limit)


def test_an_oversized_document_of_unknown_length_is_refused(client):
    problem(client.request("POST", "/v1/jobs", (b" " * MIB for _ in range(130))), 413, "128 MiB")


def test_expect_100_continue_is_answered(client):
    headers = {"Expect": "100-continue", "Content-Length": len(DOCUMENT)}
    with begin_request(client, "POST /v1/validate", headers) as sender:
        assert sender.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        sender.sendall(DOCUMENT)
        read_reply(sender).expect(200)
