"""compute-sanitizer on the release build. It starts kilnd, and must follow it into the worker, which alone renders."""

import os
import re
import shutil
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from bench import catalogue
from gpu import scenes
from harness import Daemon, Scene, wait_for

CLEAN_SUMMARIES = {
    "memcheck": "ERROR SUMMARY: 0 errors",
    "initcheck": "ERROR SUMMARY: 0 errors",
    "racecheck": "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)",
    "synccheck": "ERROR SUMMARY: 0 errors",
}
FIRST_PORT, PORTS_FOR_EACH = 24000, 64
PASSES = "color,depth,normal,albedo,position,object_id,instance_id,material_id"
SMALL = {"width": 37, "height": 21, "samples": 2}  # Partial blocks in both directions.


def sanitizer_command(tool, first_port=FIRST_PORT):
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path="/usr/local/cuda/bin")
    assert program, "compute-sanitizer, from the CUDA toolkit, is not on the PATH"
    port = first_port + PORTS_FOR_EACH * list(CLEAN_SUMMARIES).index(tool)
    options = f"--tool {tool} --target-processes all --error-exitcode 99 --print-limit 5 --show-backtrace device"
    options += f" --port {port} --max-connections {PORTS_FOR_EACH}"
    if tool == "memcheck":
        options += " --padding 256"  # Or an overrun could land in the next allocation.
    return [program, *options.split()]


def find_process(arguments):
    wanted = b"".join(os.fsencode(argument) + b"\0" for argument in arguments)
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes() == wanted:
                return int(path.parent.name)
    return None


@contextmanager
def sanitized_daemon(tool, device, first_port=FIRST_PORT):
    """The sanitizer gives its summary only if the program ends first, so the signal to stop goes past it to kilnd."""
    wrapper = sanitizer_command(tool, first_port)
    with Daemon(devices=device, wrapper=wrapper) as daemon:
        daemon.client.timeout_seconds = 60
        try:
            yield daemon
        finally:
            # The command line names this daemon's own temporary folder, so it is no other process.
            if pid := find_process(daemon.command[len(wrapper) :]):
                os.kill(pid, signal.SIGTERM)
            daemon.process.wait(30)
            print(daemon.log()[-4000:])
        findings = re.findall(r"^========= *(.*?) *$", daemon.log(), re.MULTILINE)
        assert [line for line in findings if line != "COMPUTE-SANITIZER"] == [CLEAN_SUMMARIES[tool]]


def started_worker(client):
    wait_for(lambda: client.devices()[0]["state"] != "starting", "the worker to start")
    worker = client.devices()[0]
    assert worker["state"] == "idle", worker
    return worker["pid"]


def check_picture(pixels):
    assert np.isfinite(pixels).all()
    assert pixels.max() > 0


@pytest.mark.parametrize("tool", CLEAN_SUMMARIES)
def test_sanitizer_is_clean(tool, device, report):
    with sanitized_daemon(tool, device) as daemon:
        client = daemon.client
        worker = started_worker(client)
        # The driver loads this library, which patches the kernels, into a process that the sanitizer has followed.
        assert "libsanitizer-collection" in Path(f"/proc/{worker}/maps").read_text(), "the worker is not being checked"

        for name in scenes.VARIANTS:
            check_picture(client.render(scenes.variant(name), **SMALL))
        everything = scenes.variant(scenes.EVERYTHING)
        at_once = [
            client.submit(everything, **SMALL, transparent=True, filter="box"),
            client.submit(everything, width=1, height=1, samples=67, bounces=50),
            client.submit(everything, width=37, height=21, samples=28, noise=0.1, passes=PASSES),
            client.submit(scenes.automatic(), width=127, height=129, samples=1),
            client.submit(Scene.load(catalogue.OWN_SCENES / "cornell.json"), width=67, height=65, samples=1),
        ]
        for job_id in at_once:
            assert client.wait(job_id)["state"] == "done"
            check_picture(client.image(job_id))

        assert started_worker(client) == worker, "the worker died and was replaced"
    report(f"clean in worker {worker}, over {len(scenes.VARIANTS) + len(at_once)} jobs")
