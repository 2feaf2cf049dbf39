"""Fails each allocation, read and write in turn, in the daemon, its converters and its worker, while a job is sent,
rendered, fetched and deleted. Each time, the job must come out right or be refused with the true reason, and leave
nothing behind. LeakSanitizer looks for lost memory when the daemon stops.
"""

from __future__ import annotations

import argparse
import errno
import http.client
import operator
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import usage
from bench.soak_uses import KINDS, QUICK, stored_results, undisturbed_answers
from e2e.checks import png, problem, stored_state, wait_for_workers
from harness import Client, Daemon, Reply, Scene, wait_for

Case = tuple[str, str, str]  # The error, the kind of job, and the method of Trial that uses it.

ERRORS = {"memory": errno.ENOMEM, "space": errno.ENOSPC, "io": errno.EIO}
TRUE_REASONS = {
    "memory": "memory|start a thread",
    "space": "No space|disk is full",
    "io": "Input/output|disk image is malformed",  # The second is SQLite's word for a page that it cannot read.
}
CRASH = re.compile(r"ended by signal (?!9)\d+|Sanitizer")


class Plan:
    """The head of failing_calls.c's fault_plan."""

    def __init__(self, path: Path, repeats: int, one_in: int, seed: int) -> None:
        self.path, self.choice, self.run = path, (repeats, one_in, seed), 0
        self.has_failed_a_call = False
        path.touch()

    def has_fired(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(4) == bytes(4)

    @contextmanager
    def armed(self, number: int) -> Iterator[None]:
        self.run += 1
        self.write(4, self.run, *self.choice)
        self.write(0, number)
        try:
            yield
        finally:
            self.has_failed_a_call = self.has_fired()
            self.write(0, 0)

    def write(self, offset: int, *words: int) -> None:
        with self.path.open("r+b") as file:
            file.seek(offset)
            file.write(struct.pack(f"{len(words)}I", *words))


@dataclass
class ForgivingClient(Client):
    """Only one call fails in a run, so a request that is refused for it, or cut off, succeeds the next time."""

    reason: str = ""
    outcome: str = "came out right"

    def request(self, *arguments: Any, **keywords: Any) -> Reply:
        try:
            reply = super().request(*arguments, **keywords)
            if reply.status < 500:
                return reply
            assert re.search(self.reason, problem(reply, reply.status)["detail"]), reply.body
            self.outcome = "were refused"
        except (ConnectionError, http.client.HTTPException):
            self.outcome = "were cut off"
        return super().request(*arguments, **keywords)


class Trial:
    def __init__(self, daemon: Daemon, plan: Plan, kinds: Iterable[str]) -> None:
        self.daemon, self.plan = daemon, plan
        self.answers = undisturbed_answers(daemon.client, kinds)
        self.outcomes: Counter[str] = Counter()
        usage.clear_up(daemon)
        self.at_rest = self.descriptors()

    def render(self, client: ForgivingClient, kind: str, scene: Scene) -> None:
        expected = self.answers[kind, 0]
        reply = client.post("/v1/render", scene, seed=0, format="npy" if expected.npy else "json").expect(200)
        assert reply.body == expected.npy if expected.npy else reply.json()["scores"] == expected.stored

    def keep(self, client: ForgivingClient, kind: str, scene: Scene) -> None:
        job_id = client.submit(scene, seed=0)
        assert stored_state(self.daemon, job_id), "it was acknowledged with no row"
        job = client.wait(job_id)
        assert stored_results(client, job) == self.answers[kind, 0].stored
        png(client.get(f"/v1/jobs/{job_id}/preview.png"))
        assert client.request("DELETE", f"/v1/jobs/{job_id}").status in (204, 404)

    def render_on(self, client: ForgivingClient, kind: str, scene: Scene) -> None:
        job_id = client.wait(client.submit(scene, seed=0, samples=1))["id"]
        client.patch(job_id, samples=QUICK["samples"]).expect(200)
        assert stored_results(client, client.wait(job_id)) == self.answers[kind, 0].stored

    def run(self, error: str, kind: str, way: str) -> bool:
        """False if no call was left to fail."""
        admin, use = self.daemon.client, getattr(self, way)
        scene = KINDS[kind][1](str(self.plan.run))
        client = ForgivingClient(admin.url, admin.token, 30, reason=TRUE_REASONS[error])
        with self.plan.armed(ERRORS[error]):
            use(client, kind, scene)
        if self.plan.has_failed_a_call:
            self.outcomes[client.outcome] += 1
            client.outcome = ""
            self.render(client, kind, scene)  # From what the failure has left in the caches.
        assert client.outcome in ("", ForgivingClient.outcome), "trouble with no call failing"
        usage.clear_up(self.daemon)
        return self.plan.has_failed_a_call

    def descriptors(self) -> list[int]:
        wait_for_workers(self.daemon.client)
        pids = self.daemon.process.pid, self.daemon.client.devices()[0]["pid"]
        return [len(usage.descriptors(pid)) for pid in pids]

    def run_all(self, case: Case) -> None:
        """A run that goes wrong is printed with the stack of the call that failed, and the daemon is started afresh."""
        is_going_on = True
        while is_going_on:
            earlier = len(self.daemon.log())
            try:
                is_going_on = self.run(*case)
                assert not CRASH.search(self.daemon.log(), earlier), "a crash"
                wait_for(lambda: all(map(operator.le, self.descriptors(), self.at_rest)), "files to close", 10)
            except Exception as trouble:
                print(f"WRONG in {case}: {trouble!r}\n{self.daemon.log()[earlier:][:8000]}")
                self.outcomes["went wrong"] += 1
                is_going_on = self.plan.has_failed_a_call
                self.restart()

    def restart(self) -> None:
        earlier = len(self.daemon.log())
        if self.daemon.stop() or "Sanitizer" in self.daemon.log()[earlier:]:
            print(f"WRONG at the daemon's end:\n{self.daemon.log()[earlier:][:8000]}")
            self.outcomes["went wrong"] += 1
        self.daemon.start()
        usage.clear_up(self.daemon)


def fail_calls(cases: list[Case], repeats: int, one_in: int, seed: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        source, shim = Path(__file__).with_name("failing_calls.c"), f"{folder}/failing_calls.so"
        # Optimised, it leaves no frame of its own, by which LeakSanitizer would mistake the loader's memory for a leak.
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim, source], check=True)
        plan = Plan(Path(folder) / "plan", repeats, one_in, seed)
        with Daemon(wrapper=["env", f"LD_PRELOAD={shim}:liblsan.so.0", f"FAILING_CALLS={plan.path}"]) as daemon:
            trial = Trial(daemon, plan, {kind for _, kind, _ in cases})
            for case in cases:
                trial.run_all(case)
                print(f"{', '.join(case)}: so far {dict(trial.outcomes)}")
            trial.restart()
            return trial.outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", nargs="+", choices=ERRORS, default=list(ERRORS))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--repeats", type=int, default=2, help="how many calls with the same stack fail in turn")
    options = parser.parse_args()
    uses = [(kind, way) for kind in options.kinds for way in ("keep", "render")]
    uses += [("scene", "render_on")] * ("scene" in options.kinds)
    cases = [(error, *use) for error in options.errors for use in uses]
    outcomes = fail_calls(cases, options.repeats, one_in=1, seed=0)
    sys.exit(outcomes["went wrong"] > 0)


if __name__ == "__main__":
    main()
