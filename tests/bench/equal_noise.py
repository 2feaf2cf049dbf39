"""Finds how many samples Raykiln needs to reach a noise, and times it there."""

import http.client
import math
import socket
import sys
import time
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench import compare
from bench.catalogue import Benchmark
from harness import Client, Json, Reply, Scene, with_query

FIRST_SAMPLES = 32
MOST_SAMPLES = 16384
TOLERANCE = 0.01  # The search ends this near the target, in noise or in samples.
ENOUGH_TRIES = 8  # Or after this many, once one has reached the target.
TIMED_REQUESTS = 7
NPY_HEADER_ROOM = 4096


def next_samples(tried: dict[int, float], target: float) -> int:
    """Fits noise to a power of the sample count, through the two tries nearest the target; of equals, the latest."""
    latest_first = list(reversed(tried))
    nearest, *others = sorted(latest_first, key=lambda samples: abs(math.log(tried[samples] / target)))
    power = math.log(tried[others[0]] / tried[nearest]) / math.log(nearest / others[0]) if others else 1
    aim = target * (1 - TOLERANCE / 2)
    guess = nearest * math.pow(tried[nearest] / aim, 1 / min(max(power, 0.5), 2))
    power_of_two = 1 << max(round(math.log2(guess)), 0)
    if power_of_two not in tried and abs(guess / power_of_two - 1) < 0.1:
        return power_of_two  # Sobol points are at their best there.
    return math.ceil(guess)


def search(noise_at: Callable[[int], float], target: float) -> int:
    """Returns a sample count at which the noise was measured to be at most `target`, near the least such count."""
    tried: dict[int, float] = {}
    too_few, enough = 0, MOST_SAMPLES + 1
    samples = FIRST_SAMPLES
    while True:
        tried[samples] = noise_at(samples)
        if not 0 < tried[samples] < math.inf:
            raise ValueError(f"the noise at {samples} samples is {tried[samples]}")
        if tried[samples] <= target:
            enough = samples
        else:
            too_few = samples
        if too_few == MOST_SAMPLES:
            raise ValueError(f"{MOST_SAMPLES} samples do not reach noise {target:.3e}")
        if enough in tried:
            near = tried[enough] >= target * (1 - TOLERANCE) or enough - too_few <= max(1, enough * TOLERANCE)
            if near or len(tried) >= ENOUGH_TRIES:
                return enough
        samples = min(max(next_samples(tried, target), too_few + 1), enough - 1)


@dataclass(frozen=True)
class Render:
    pixels: compare.Image
    seconds: float
    job: Json


class Stopwatch:
    """Sends one scene with its files again and again. Nothing is encoded, allocated or decoded on the clock."""

    def __init__(self, client: Client, scene: Benchmark, *, from_assets: bool = False) -> None:
        self._client = client
        self._query = scene.size()
        self._body, content_type = (Scene(scene.store(client)) if from_assets else scene.load()).encode()
        url = urllib.parse.urlsplit(client.url)
        self._address = (url.hostname, url.port)
        headers = {"Host": url.netloc, "Content-Type": content_type, "Content-Length": str(len(self._body))}
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in (headers | client.credentials()).items())
        self._buffer = bytearray(scene.width * scene.height * 3 * np.float32().itemsize + NPY_HEADER_ROOM)

    def request(self, **query: object) -> tuple[Reply, float, Json]:
        """The reply, its seconds and the job."""
        path = with_query("/v1/render", {**self._query, **query})
        head = f"POST {path} HTTP/1.1\r\n{self._headers}\r\n".encode()
        with socket.socket() as connection, http.client.HTTPResponse(connection) as response:
            connection.settimeout(self._client.timeout_seconds)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            start = time.perf_counter()
            connection.connect(self._address)
            connection.sendall(head)
            connection.sendall(self._body)
            response.begin()
            size = response.readinto(self._buffer)
            seconds = time.perf_counter() - start
        reply = Reply(response.status, response.headers, bytes(memoryview(self._buffer)[:size])).expect(200)
        return reply, seconds, self._client.get(reply.headers["Location"]).expect(200).json()

    def render(self, samples: int, seed: int) -> Render:
        reply, seconds, job = self.request(format="npy", samples=samples, seed=seed)
        return Render(reply.pixels().astype(float), seconds, job)


@dataclass(frozen=True)
class Result:
    samples: int
    noise: float
    seconds: float  # The median request's, as are the next three.
    render_seconds: float
    million_samples_per_second: float
    job_id: str
    longest_launch_ms: float  # Of all the timed requests.
    first_request_seconds: float  # With one sample, and nothing cached.
    agrees: bool
    verdict: str


def measure(client: Client, scene: Benchmark, target_noise: float) -> Result:
    stopwatch = Stopwatch(client, scene)
    first_request = stopwatch.render(samples=1, seed=0)
    renders: dict[int, list[Render]] = {}

    def noise_at(samples: int) -> float:
        a, b = renders[samples] = [stopwatch.render(samples, seed) for seed in (1, 2)]
        noise = compare.noise(a.pixels, b.pixels)
        print(f"{scene.name}: {samples} samples, noise {noise:.3e}, {b.seconds:.3f} s", file=sys.stderr)
        return noise

    samples = search(noise_at, target_noise)
    a, b = renders[samples]
    timed = [a, b, *(stopwatch.render(samples, seed) for seed in range(3, TIMED_REQUESTS + 1))]
    median = sorted(timed, key=lambda render: render.seconds)[len(timed) // 2]
    stats = median.job["stats"]
    agrees, verdict = scene.judge(a.pixels, b.pixels)
    return Result(
        samples=samples,
        noise=compare.noise(a.pixels, b.pixels),
        seconds=median.seconds,
        render_seconds=stats["render_seconds"],
        million_samples_per_second=stats["samples"] / stats["render_seconds"] / 1e6,
        job_id=median.job["id"],
        longest_launch_ms=max(render.job["stats"]["longest_launch_ms"] for render in timed),
        first_request_seconds=first_request.seconds,
        agrees=agrees,
        verdict=verdict,
    )
