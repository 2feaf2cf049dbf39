"""How much of a request is spent outside launches: `tests/python -m bench.overhead [FOLDER]`.

Each scene is cached, and is sent with all its files. A request runs from connecting to the picture's last byte.
"""

import argparse
import math
from dataclasses import dataclass, replace
from pathlib import Path

from bench import catalogue, compare
from bench.catalogue import Benchmark
from bench.equal_noise import Stopwatch, search
from harness import Client, Daemon

LAUNCH_CHARGE_SECONDS = 50e-6  # What `device_seconds` adds to each launch's time on the device's clock.
COVER_NOISE = 5.5e-4


@dataclass(frozen=True)
class Timing:
    total: float
    in_launches: float

    def __str__(self) -> str:
        outside = self.total - self.in_launches
        figures = "".join(f"{1000 * seconds:12.1f}" for seconds in (self.total, self.in_launches, outside))
        return f"{figures}{self.in_launches / self.total:12.1%}"


def median_timing(stopwatch: Stopwatch, requests: int, **query: object) -> Timing:
    """Of the request that spends the median time outside launches."""
    timings = []
    for seed in range(requests):
        _, seconds, job = stopwatch.request(seed=seed, **query)
        stats = job["stats"]
        timings.append(Timing(seconds, stats["device_seconds"] - stats["launches"] * LAUNCH_CHARGE_SECONDS))
    return sorted(timings, key=lambda timing: timing.total - timing.in_launches)[requests // 2]


def report(scene: Benchmark, extension: str, samples: int, timing: Timing) -> None:
    print(f"{scene.name:10}{f'{scene.width}x{scene.height}':>10}{extension:>7}{samples:8}{timing}")


def samples_for(stopwatch: Stopwatch, noise: float) -> int:
    return search(lambda samples: compare.noise(*(stopwatch.render(samples, seed).pixels for seed in (1, 2))), noise)


def measure(client: Client, scene: Benchmark, options: argparse.Namespace) -> None:
    stopwatch = Stopwatch(client, scene)
    stopwatch.request(format="npy", samples=1)
    timing = median_timing(stopwatch, options.requests, format="npy", samples=options.samples)
    report(scene, "npy", options.samples, timing)

    full_hd = replace(scene, width=1920, height=1080)
    picture = median_timing(Stopwatch(client, full_hd), options.requests, format="png", samples=options.samples)
    report(full_hd, "png", options.samples, picture)
    if scene.load().files:
        stored = Stopwatch(client, full_hd, from_assets=True)
        timing_stored = median_timing(stored, options.requests, format="png", samples=options.samples)
        report(full_hd, "png", options.samples, timing_stored)
        print("  with its files among the assets")

    if options.long:
        samples = math.ceil(options.samples * options.long / timing.in_launches)
        report(scene, "npy", samples, median_timing(stopwatch, 1, format="npy", samples=samples))
        if scene.name == "cover":
            samples = samples_for(stopwatch, COVER_NOISE)
            report(scene, "npy", samples, median_timing(stopwatch, options.requests, format="npy", samples=samples))
            print(f"  which reaches noise {COVER_NOISE:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=catalogue.SAMPLES, help="with further scenes")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--scenes", default=",".join(catalogue.ENTRIES))
    parser.add_argument("--samples", type=int, default=16)
    parser.add_argument("--requests", type=int, default=7, help="for each median")
    parser.add_argument("--long", type=float, default=1.2, help="the seconds of a long job, or 0 for only short ones")
    options = parser.parse_args()
    print(f"{'scene':10}{'size':>10}{'format':>7}{'samples':>8}{'ms':>12}{'in launches':>12}{'outside':>12}")
    with Daemon(devices=options.device) as daemon:
        for name in options.scenes.split(","):
            if scene := catalogue.find(name, options.folder):
                measure(daemon.client, scene, options)
            else:
                print(f"{name:10} was not found")
        print("Device:", daemon.client.devices()[0]["model"])


if __name__ == "__main__":
    main()
