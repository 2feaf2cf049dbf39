"""Routing, query parameters, connections and who may ask."""

import re
import stat
import subprocess
import uuid
from contextlib import closing

import pytest

from e2e import scenes
from e2e.checks import JOB_ROUTES, anonymous, call_job, problem
from harness import KILND, Client, Daemon, wait_for


def test_health_needs_no_token(client):
    assert Client(client.url).get("/healthz").expect(200).json()["status"] == "ok"


def test_a_refusal_reaches_a_client_that_is_still_sending(client):
    problem(Client(client.url).request("POST", "/v1/jobs", b" " * (32 << 20)), 401)


def test_the_token_is_private(daemon):
    daemon.client.devices()
    assert stat.S_IMODE((daemon.data / "admin.token").stat().st_mode) == 0o600
    assert daemon.client.token not in daemon.log()


def test_without_auth_only_local_callers_are_answered(device):
    with Daemon(devices=device, options=["--no-auth"]) as daemon:
        client = Client(daemon.client.url)
        assert client.render(scenes.BALL).shape == (24, 32, 3)
        for host in ("localhost:7310", "127.0.0.1", "[::1]:80"):
            client.request("GET", "/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).expect(200)
        for host in ("pages.test", "localhost.pages.test:7310", "127.0.0.1.pages.test"):
            problem(client.request("GET", "/v1/jobs", headers={"Host": host}), 403, "Host")
        for origin in ("http://pages.test", "null", "http://127.0.0.1:1"):
            problem(client.request("POST", "/v1/jobs", b"{}", {"Origin": origin}), 403, "origin")


def test_the_daemon_says_why_it_cannot_listen(client, tmp_path):
    for options, cause in [
        (["--listen", "0.0.0.0:0", "--no-auth"], "loopback"),
        (["--listen", "7310"], "HOST:PORT"),
        (["--listen", client.url.removeprefix("http://")], "in use"),
    ]:
        command = [KILND, "--data", tmp_path / "data", "--devices", "cpu", *options]
        result = subprocess.run(command, capture_output=True, text=True, timeout=30)
        assert result.returncode > 0
        assert cause in result.stderr


@pytest.mark.parametrize("path", ["/v1", "/v1/jobs//cancel", "/v1/jobs/a/b", "/v1/%ff%fe", "/" + "x" * 5000], ids=len)
def test_unknown_path(client, path):
    problem(client.get(path), 404, "nothing at")


@pytest.mark.parametrize("job_id", [uuid.UUID(int=1), "7", "%27%20OR%201", "%ff"])
@pytest.mark.parametrize(("method", "rest"), JOB_ROUTES)
def test_unknown_job(client, method, rest, job_id):
    problem(call_job(client, method, job_id, rest), 404)


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("GET", "/v1/render", "POST"),
        ("PUT", "/v1/jobs", "POST, GET, HEAD"),
        ("POST", "/v1/jobs/1", "GET, HEAD, PATCH, DELETE"),
    ],
)
def test_wrong_method(client, method, path, allowed):
    reply = client.request(method, path)
    problem(reply, 405, allowed)
    assert reply.headers["Allow"] == allowed


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("/v1/jobs?status=done", ["status", "state, owner, limit, after"]),
        ("/v1/jobs?state=finished", ["finished", "done"]),
        ("/v1/jobs?limit=0", ["limit", "1 to 1000"]),
        ("/v1/jobs?limit=1.5", ["limit"]),
        ("/v1/jobs?limit", ["limit"]),
        ("/v1/jobs?limit=1&limit=2", ["twice"]),
        ("/v1/jobs?limit=1%002", ["%00"]),
        ("/v1/jobs?after=x", ["after", "next"]),
        ("/v1/jobs/1?wait=-1", ["wait", "seconds"]),
        ("/v1/jobs/1?wait=nan", ["wait", "seconds"]),
        ("/v1/jobs/1/image.png?width=10", ["width", "signature"]),
        ("/v1/jobs/1/preview.png?width=0", ["width", "1 to 16384"]),
        ("/v1/assets?after=x", ["after", "next"]),
        ("/v1/devices?all=1", ["all", "none"]),
    ],
)
def test_wrong_query(client, target, words):
    problem(client.get(target), 400, *words)


def test_wrong_query_of_a_job(client):
    problem(client.post("/v1/render", scenes.BALL, format="gif"), 400, "png, npy, exr")
    problem(client.post("/v1/render", scenes.BALL, **{f"key{i}": 1 for i in range(33)}), 400, "32")
    problem(client.post("/v1/render", scenes.BALL, sample=4), 422, '"samples"')
    problem(client.post("/v1/jobs", scenes.BALL, samples="many"), 422, "samples", "many")
    problem(client.post("/v1/jobs", scenes.BALL, format="png"), 422, "format")
    problem(client.post("/v1/jobs", scenes.BALL, priority="high"), 400, "interactive, normal or background")
    for wrong in ({"expires_in": 0}, {"expires_in": 1e300}, {"channel": ""}, {"channel": "x" * 256}, {"devices": ""}):
        problem(client.post("/v1/jobs", scenes.BALL, **wrong), 400, *wrong)


def test_one_connection_serves_errors_heads_and_images(client):
    image = client.wait(client.submit(scenes.BALL))["links"]["image"]
    with closing(client.connect()) as connection:
        seen = []
        for method, path in [("GET", "/nothing"), ("HEAD", image), ("GET", image)]:
            connection.request(method, path, headers=client.credentials())
            response = connection.getresponse()
            seen.append((response.status, int(response.headers["Content-Length"]), len(response.read())))
            assert not response.will_close
    size = seen[2][2]
    assert seen[0][0] == 404
    assert seen[1:] == [(200, size, 0), (200, size, size)]


def test_a_request_cannot_forge_a_line_of_the_log(daemon):
    """With a line feed, ESC, CSI, a line separator, a reversal of the text and a byte that is not UTF-8."""
    daemon.client.get("/a%0Ab%1Bc%C2%9Bd%E2%80%A8e%E2%80%AEf%FF/bl%C3%A5").expect(404)
    wait_for(lambda: "GET /a?b?c??d???e???f?/blå 404" in daemon.log(), "the request's line")


def test_a_path_does_not_end_at_a_nul(ada):
    job_id = ada.submit(scenes.BALL)
    problem(ada.request("DELETE", f"/v1/jobs/{job_id}%00/events"), 405)
    problem(ada.request("DELETE", f"/v1/jobs/{job_id}%00"), 404)
    problem(ada.get("/healthz%00.png"), 404, "nothing at")
    assert ada.job(job_id)["id"] == job_id


def test_the_log_has_a_line_for_each_request_and_no_secret(daemon, ada):
    job = ada.wait(ada.submit(scenes.BALL))
    link = job["links"]["image"]
    anonymous(ada).get(link).expect(200)
    for mistake in (link.replace("?", "%3F"), f"/v1/jobs?token={ada.token}", f"/v1/jobs/{ada.token}"):
        assert ada.get(mistake).status in (400, 404)
    ada.request("DELETE", f"/v1/tokens/{ada.token}").expect(404)
    ada.request("DELETE", f"/v1/jobs/{job['id']}").expect(204)
    wait_for(lambda: f"DELETE /v1/jobs/{job['id']} 204" in daemon.log(), "the last request's line")
    log = daemon.log()
    assert len(re.findall(rf"/{job['id']}/image.png 200 [\d.]+ ms, a link of {job['owner']} at 127.0.0.1\n", log)) == 1
    for secret in (ada.token, daemon.client.token, link.split("=")[1]):
        assert secret[-20:] not in log


def test_an_image_has_an_etag(client):
    path = f"/v1/jobs/{client.wait(client.submit(scenes.BALL))['id']}"
    whole = client.get(f"{path}/image.npy").expect(200)
    etag = whole.headers["ETag"]
    assert etag != client.get(f"{path}/image.png").headers["ETag"]
    assert "private" in whole.headers["Cache-Control"]
    for condition, status in [
        ({"If-None-Match": etag}, 304),
        ({"If-None-Match": f'"other", W/{etag}'}, 304),
        ({"If-None-Match": '"other"'}, 200),
        ({"If-Match": etag}, 200),
        ({"Range": "bytes=0-9", "If-Range": '"other"'}, 200),
        ({"Range": "bytes=0-9", "If-Range": etag}, 206),
    ]:
        reply = client.request("GET", f"{path}/image.npy", headers=condition).expect(status)
        assert reply.headers["ETag"] == etag
        assert reply.body == {200: whole.body, 206: whole.body[:10], 304: b""}[status]
    problem(client.request("GET", f"{path}/image.npy", headers={"If-Match": '"other"'}), 412)


def test_ranges(client):
    path = f"/v1/jobs/{client.wait(client.submit(scenes.BALL))['id']}/image.npy"
    whole = client.get(path).body
    size = len(whole)

    def ask(text):
        return client.request("GET", path, headers={"Range": text})

    huge = "9" * 30
    for text, first, end in [
        ("0-0", 0, 1),
        ("5-127", 5, 128),
        ("128-", 128, size),
        ("-12", size - 12, size),
        (f"7-{huge}", 7, size),
        (f"-{huge}", 0, size),
    ]:
        reply = ask(f"bytes={text}").expect(206)
        assert (reply.body, reply.headers["Content-Range"]) == (whole[first:end], f"bytes {first}-{end - 1}/{size}")
    for text in (f"{size}-", f"{huge}-", "-0"):
        assert ask(f"bytes={text}").expect(416).headers["Content-Range"] == f"bytes */{size}"
    for ignored in ("bytes=9-2", "bytes=0-1,5-6", "bytes=-", "bytes=a-b", "rows=0-1"):
        assert ask(ignored).expect(200).body == whole
