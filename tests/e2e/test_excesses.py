"""What is past a limit is refused under a small cap on memory, and what comes too slowly is dropped."""

import json
import select
import socket
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

import usage
from e2e import excesses, scenes
from e2e.checks import begin_request, peak_memory_bytes, problem, read_reply
from harness import Daemon, multipart, wait_for

MIB = 1 << 20


@pytest.fixture(scope="module")
def capped(device):
    with Daemon(devices=device, settings={"host_memory": "128 MiB"}) as daemon:
        yield daemon


@pytest.mark.measures_memory
@pytest.mark.parametrize("name", excesses.REFUSALS)
def test_too_much_is_refused(capped, name):
    """Only the release build's converters have the cap."""
    request, status, words = excesses.REFUSALS[name]
    problem(capped.client.post("/v1/render", request), status, words)


@pytest.mark.unsanitized
def test_formulas_that_are_sent_together_are_compiled_in_turn(device):
    terms = "+".join(f"fbm(x * y, y + x, x - y + {k}, 8)" for k in range(200))
    document = {"expressions": [terms] * 40}
    # With a heap for each thread, what they have freed would count too.
    with Daemon(devices=device, wrapper=["env", "MALLOC_ARENA_MAX=1"]) as daemon:
        before = peak_memory_bytes(daemon)
        daemon.client.post("/v1/validate", document).expect(200)
        alone = peak_memory_bytes(daemon) - before
        with ThreadPoolExecutor(12) as pool:
            for reply in pool.map(lambda _: daemon.client.post("/v1/validate", document), range(12)):
                reply.expect(200)
        assert peak_memory_bytes(daemon) - before < 5 * alone


def test_a_connection_past_the_limit_is_closed(device):
    """With 400 open files there is room for 100."""
    with Daemon(devices=device, wrapper=["prlimit", "--nofile=400"]) as daemon:
        url = urllib.parse.urlsplit(daemon.client.url)
        with ExitStack() as stack:
            connections = [stack.enter_context(socket.create_connection((url.hostname, url.port))) for _ in range(110)]
            closed = select.select(connections, [], [], 30)[0]  # Less than the time for which a silent one is kept.
            assert {connection.recv(1) for connection in closed} == {b""}
            connections[0].sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            read_reply(connections[0]).expect(200)


def test_a_head_that_is_too_long_is_refused(capped):
    with begin_request(capped.client, "GET /healthz", {"X-Padding": "a" * (33 << 10)}) as connection:
        assert connection.recv(12) == b"HTTP/1.1 431"


def trickle_until_closed(connection, text):
    with suppress(ConnectionError):
        for byte in text:
            connection.sendall(bytes([byte]))
            if select.select([connection], [], [], 0.05)[0]:
                assert connection.recv(1) == b""
                return
        pytest.fail("the connection was kept")


def test_a_request_that_trickles_is_dropped_and_one_that_waits_is_not(device):
    with Daemon(devices=device, settings={"request_timeout": "1 s"}) as daemon:
        client = daemon.client
        paused = client.act(client.submit(scenes.ENDLESS), "pause")["id"]
        body, content_type = multipart([("job", None, json.dumps(scenes.BALL).encode()), ("file", "a", bytes(9 * MIB))])
        headers = {"Content-Type": content_type, "Content-Length": len(body)}
        with begin_request(client, f"GET /v1/jobs/{paused}?wait=600", {}) as waiter:
            with begin_request(client, "POST /v1/jobs", headers) as sender:
                sender.sendall(body[:-MIB])
                wait_for(lambda: any(path.parent.name == "drafts" for path in usage.leftovers(daemon)), "the upload")
                trickle_until_closed(sender, bytes(1000))
            wait_for(lambda: not any(p.parent.name == "drafts" for p in usage.leftovers(daemon)), "its removal")

            url = urllib.parse.urlsplit(client.url)
            with socket.create_connection((url.hostname, url.port)) as stranger:
                trickle_until_closed(stranger, b"GET /" + b"a" * 1000)

            client.act(paused, "cancel")
            assert read_reply(waiter).expect(200).json()["state"] == "cancelled"
