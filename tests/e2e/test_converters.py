"""Converters wait ready for their orders, and jobs do not depend on that."""

import os
import signal
from pathlib import Path

import numpy as np

from e2e import scenes
from e2e.test_workers import has_ended
from harness import wait_for


def nursery_and_waiting(daemon):
    def all_three():
        tasks = Path(f"/proc/{daemon.process.pid}/task")
        pids = [int(pid) for task in tasks.glob("*/children") for pid in task.read_text().split()]
        found = [pid for pid in pids if b"\0converters\0" in Path(f"/proc/{pid}/cmdline").read_bytes()]
        return found if len(found) == 3 else None

    return wait_for(all_three, "converters to wait")


def test_a_waiting_converter_takes_the_import(own_daemon):
    before = nursery_and_waiting(own_daemon)
    own_daemon.client.render(scenes.BALL, **scenes.SMALL)
    wait_for(lambda: sum(map(has_ended, before)) == 1, "one of them to end")


def test_jobs_go_on_once_they_are_killed(own_daemon, client):
    for pid in nursery_and_waiting(own_daemon):
        os.kill(pid, signal.SIGKILL)
    for radius in 1, 2, 3:
        scene = scenes.of(scenes.sphere(radius=radius))
        assert np.array_equal(own_daemon.client.render(scene, **scenes.SMALL), client.render(scene, **scenes.SMALL))


def test_they_end_with_the_daemon(own_daemon):
    pids = nursery_and_waiting(own_daemon)
    own_daemon.stop(signal.SIGKILL)
    wait_for(lambda: all(map(has_ended, pids)), "them to end")
    own_daemon.start()
