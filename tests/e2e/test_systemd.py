"""The daemon's side of systemd's protocols, with the test in systemd's place."""

import contextlib
import os
import signal
import socket
import subprocess

from e2e import scenes
from harness import KILND, Client


@contextlib.contextmanager
def activated(listener, folder, **variables):
    """Starts kilnd with `listener` as its descriptor 3, and its log in what it takes for the journal."""
    with (folder / "log").open("wb") as log:
        stream = os.fstat(log.fileno())
        process = subprocess.Popen(
            ["sh", "-c", 'LISTEN_PID=$$ exec "$@" 3<&0 </dev/null', "sh", KILND, "--no-auth", "--devices", "cpu"],
            stdin=listener,
            stdout=log,
            stderr=log,
            env={
                "XDG_STATE_HOME": str(folder),
                "LISTEN_FDS": "1",
                "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}",
                **variables,
            },
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def test_readiness_the_watchdog_reloading_and_stopping_are_reported(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(f"\0raykiln-test-{os.getpid()}")
        inbox.settimeout(60)

        def next_change():
            while (message := inbox.recv(4096).decode()) == "WATCHDOG=1":
                pass
            return message

        ready = f"READY=1\nSTATUS=listening on http://127.0.0.1:{listener.getsockname()[1]}"
        with activated(
            listener, tmp_path, NOTIFY_SOCKET=f"@raykiln-test-{os.getpid()}", WATCHDOG_USEC="80000"
        ) as kilnd:
            assert inbox.recv(4096).decode() == ready
            assert [inbox.recv(4096) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            kilnd.send_signal(signal.SIGHUP)
            assert next_change().startswith("RELOADING=1\nMONOTONIC_USEC=")
            assert next_change() == ready
            kilnd.terminate()
            assert next_change().startswith("STOPPING=1")
            assert kilnd.wait(60) == 0
    assert "<6>reloaded the settings\n" in (tmp_path / "log").read_text()


def test_the_socket_holds_a_request_from_one_daemon_to_the_next(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout_seconds=60)
        with activated(listener, tmp_path) as kilnd:
            job = client.submit(scenes.BALL)
            kilnd.terminate()
            assert kilnd.wait(60) == 0
        with contextlib.closing(client.connect()) as early:
            early.request("GET", f"/v1/jobs/{job}")
            with activated(listener, tmp_path):
                assert early.getresponse().status == 200
                assert client.wait(job)["state"] == "done"


def test_a_socket_of_the_wrong_kind_is_refused(tmp_path):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as datagrams, activated(datagrams, tmp_path) as kilnd:
        assert kilnd.wait(60) == 2  # After which the service is not started again.
    assert (tmp_path / "log").read_text().startswith("<3>error: the socket unit must have one ListenStream")
