"""Mixed jobs, with cancels, hang-ups, bad input and kills. No job may be lost or wrong, and nothing may grow.

The daemon is killed only in the first tenth of the run. The last one to start takes the rest, and so does the first
of its two workers: what they hold after a warm-up is compared with what they hold at the end.
"""

from __future__ import annotations

import argparse
import http.client
import math
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import usage
from bench.soak_uses import ENDLESS, KINDS, USES, User, undisturbed_answers
from e2e.checks import wait_for_workers
from harness import Client, Daemon, Reply, wait_for

T = TypeVar("T")
Figures = dict[str, int]

USERS = ("ada", "ada", "bob", "eve")
TOMBSTONES = 256
CACHE_KIB = 256
SETTINGS = {"cache_size": f"{CACHE_KIB} KiB", "transient_lifetime": "1 s", "checkpoint_interval": "20 ms"}
# Shares of the run.
RESTARTS, WARM_UP, ROUNDS = 0.1, 0.2, [0.14] * 5
# Allocators keep some of what is freed, and SQLite its pages. Every other figure may not grow at all.
SLACK = {"daemon KiB": 2048, "worker KiB": 4096, "daemon mappings": 32, "worker mappings": 32}
SLACK |= {"database KiB": 1024, "card MiB": 64}
REST_SECONDS = 11  # The daemon gives freed memory back every ten.


@dataclass
class PatientClient(Client):
    again: Callable[[Callable[[], Reply]], Reply] = lambda step: step()

    def request(self, *arguments: Any, **keywords: Any) -> Reply:
        """A request whose converter was killed may be refused with that reason, and is then sent again."""
        for _ in range(3):
            reply = self.again(lambda: Client.request(self, *arguments, **keywords))
            if reply.status < 500 or b"signal 9" not in reply.body:
                break
        return reply


class Soak:
    def __init__(self, daemon: Daemon, device: str, seed: int, kill_every: int) -> None:
        self.daemon, self.device, self.kill_every = daemon, device, kill_every
        self.chance = random.Random(seed)
        self.jobs = 0
        self.kills: Counter[str] = Counter()
        self.lock = threading.Lock()  # Guards those three, and is held while the daemon is down.
        self.has_failed = False
        answers = undisturbed_answers(daemon.client, KINDS)
        self.users = []
        for name in USERS:
            client = PatientClient(daemon.client.url, daemon.client.issue(user=name).token, 120, again=self.again)
            self.users.append(User(client, random.Random(self.chance.random()), answers, self.again))

    def again(self, step: Callable[[], T]) -> T:
        """Only a kill of the daemon excuses a broken connection."""
        while True:
            with self.lock:
                kills = self.kills["daemon"]
            try:
                return step()
            except (OSError, http.client.HTTPException):
                with self.lock:
                    if self.kills["daemon"] == kills:
                        raise

    def kill(self, victim: str) -> None:
        if victim == "daemon":
            assert self.daemon.stop(signal.SIGKILL) == -signal.SIGKILL, self.daemon.log()[-4000:]
            self.daemon.start()
            for user in self.users:
                user.client.url = self.daemon.client.url
        else:
            worker = self.daemon.client.devices()[1]
            pids = [worker["pid"]] if worker["state"] in ("idle", "busy") else []
            pids = pids if victim == "worker" else usage.converters(self.daemon.process.pid)
            if not pids:
                return
            with suppress(ProcessLookupError):
                os.kill(self.chance.choice(pids), signal.SIGKILL)
        self.kills[victim] += 1

    def run(self, jobs: float, seconds: float, victims: list[str]) -> None:
        last_job, deadline = self.jobs + jobs, time.monotonic() + seconds

        def take_turn() -> bool:
            with self.lock:
                if self.has_failed or self.jobs >= last_job or time.monotonic() > deadline:
                    return False
                self.jobs += 1
                if self.jobs % self.kill_every == 0:
                    self.kill(victims[self.jobs // self.kill_every % len(victims)])
                return True

        def act(user: User) -> None:
            try:
                while take_turn():
                    user.chance.choices(list(USES), list(USES.values()))[0](user)
            except BaseException:
                self.has_failed = True
                raise

        with ThreadPoolExecutor(len(self.users)) as pool:
            list(pool.map(act, self.users))

    def fill_tombstones(self, count: int) -> None:
        """The daemon remembers each user's last deletions, of which the mix alone brings too few for a warm-up."""
        for client in {name: user.client for name, user in zip(USERS, self.users, strict=True)}.values():
            for _ in range(count):
                client.request("DELETE", f"/v1/jobs/{client.submit(ENDLESS)}").expect(204)

    def measure(self) -> Figures:
        wait_for(lambda: kib(self.daemon, "cache/*/*") <= CACHE_KIB, "the cache to shrink")
        wait_for_workers(self.daemon.client)
        pid, worker = self.daemon.process.pid, self.daemon.client.devices()[0]["pid"]
        # With its workers, the nursery and the converters that wait there.
        wait_for(lambda: len(usage.children(pid)) <= 5, "the converters to end")
        figures = {"daemon pid": pid, "worker pid": worker}
        for name, each in ("daemon", pid), ("worker", worker):
            figures |= {f"{name} {key}": value for key, value in usage.held_by(each).items()}
        figures["database KiB"] = kib(self.daemon, "jobs.db*")
        if self.device != "cpu":
            query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
            figures["card MiB"] = sum(map(int, subprocess.check_output(query).split()))
        return figures

    def grown(self, before: Figures, slack: dict[str, float]) -> dict[str, tuple[int, int]]:
        """Connections and threads take a moment to end, so this waits for a while for nothing to have grown."""
        found = {}

        def is_back() -> bool:
            nonlocal found
            now = self.measure()
            assert (now["daemon pid"], now["worker pid"]) == (before["daemon pid"], before["worker pid"]), "a crash"
            found = {key: (old, now[key]) for key, old in before.items() if now[key] > old + slack.get(key, 0)}
            return not found

        with suppress(TimeoutError):
            wait_for(is_back, "the figures to fall", 15)
        return found


def kib(daemon: Daemon, pattern: str) -> int:
    total = 0
    for path in daemon.data.glob(pattern):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total >> 10


def soak(
    device: str,
    jobs: float,
    seconds: float,
    seed: int,
    kill_every: int,
    slack: dict[str, float],
    rest_seconds: float = 0,
) -> list[str]:
    """Returns what has grown. The daemon rests before the two measures that are compared."""
    with Daemon(devices=f"{device},{device}", settings={**SETTINGS, "idle_exit": "none"}) as daemon:
        run = Soak(daemon, device, seed, kill_every)

        def play(share: float, *victims: str, rest: float = 0) -> Figures:
            run.run(jobs * share, seconds * share, ["worker", "converter", *victims])
            usage.clear_up(daemon)
            time.sleep(rest)
            figures = run.measure()
            print(f"{run.jobs:,} jobs:", ", ".join(f"{key} {n}" for key, n in figures.items() if "pid" not in key))
            return figures

        try:
            play(RESTARTS, "daemon")
            run.fill_tombstones(int(min(TOMBSTONES, jobs / 100)))
            before = play(WARM_UP, rest=rest_seconds)
            for share in ROUNDS[:-1]:
                play(share)
            play(ROUNDS[-1], rest=rest_seconds)
            grown = run.grown(before, slack)
        except BaseException:
            remarks = [line for line in daemon.log().splitlines() if " ms, " not in line or " 5" in line[:80]]
            print("The end of the log:", *remarks[-40:], sep="\n")
            raise
        print(f"No job was lost or wrong. Kills: {dict(run.kills)}")
        return [f"{key} grew from {old} to {new}" for key, (old, new) in grown.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="such as cuda:0")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--jobs", type=int, default=50_000)
    length.add_argument("--seconds", type=float, help="run for this long, in place of a count of jobs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kill-every", type=int, default=100, metavar="JOBS")
    options = parser.parse_args()
    jobs, seconds = (math.inf, options.seconds) if options.seconds else (options.jobs, math.inf)
    grown = soak(options.device, jobs, seconds, options.seed, options.kill_every, dict(SLACK), REST_SECONDS)
    print("\n".join(grown) or "Nothing grew.")
    sys.exit(bool(grown))


if __name__ == "__main__":
    main()
