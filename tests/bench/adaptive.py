"""How much sooner `noise` reaches an error than uniform sampling does: `tests/python -m bench.adaptive`.

Errors are relative, against a uniform render with far more samples and another seed. Each target's error is then looked
up between uniform renders of 16, 32, 64... samples. Times are the jobs' `render_seconds`.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from bench import catalogue, compare
from bench.catalogue import Benchmark
from harness import Client, Daemon

# Each `noise`, with the most samples for a pixel.
TARGETS = {
    "cover": [(0.03, 256), (0.02, 1024), (0.015, 1024), (0.01, 4096)],
    "skull": [(0.2, 256), (0.1, 256), (0.1, 1024), (0.05, 1024)],
}
OTHER_TARGETS = [(0.05, 256), (0.02, 1024)]


@dataclass(frozen=True)
class Trial:
    seconds: float
    samples: float  # For each pixel.
    rms: float
    percentile_99: float  # Of the pixels' errors.
    brightness: float  # Over the reference's.


class Judge:
    def __init__(self, client: Client, benchmark: Benchmark, reference_samples: int) -> None:
        self._client = client
        self._scene = benchmark.load()
        self._size = benchmark.size()
        self._reference = client.render(self._scene, **self._size, samples=reference_samples, seed=0).astype(float)

    def trial(self, **render: float) -> Trial:
        pixels, job = self._client.render_job(self._scene, **self._size, seed=1, **render)
        squares = np.mean((pixels - self._reference) ** 2 / (self._reference**2 + compare.DARK), axis=2)
        return Trial(
            seconds=job["stats"]["render_seconds"],
            samples=job["stats"]["samples"] / squares.size,
            rms=float(np.sqrt(squares.mean())),
            percentile_99=float(np.sqrt(np.quantile(squares, 0.99))),
            brightness=float(pixels.mean(dtype=float) / self._reference.mean()),
        )


def times_sooner(trial: Trial, uniform: list[Trial], measure: str) -> float:
    """NaN if its error is outside the range of the uniform renders'."""
    errors = np.minimum.accumulate([getattr(each, measure) for each in uniform])
    logs = np.log([each.seconds for each in uniform])
    return (
        float(np.exp(np.interp(-np.log(getattr(trial, measure)), -np.log(errors), logs, np.nan, np.nan)))
        / trial.seconds
    )


def measure_scene(client: Client, benchmark: Benchmark, reference_samples: int) -> None:
    judge = Judge(client, benchmark, reference_samples)
    uniform = [judge.trial(samples=16)]
    for target, most in TARGETS.get(benchmark.name, OTHER_TARGETS):
        trial = judge.trial(samples=most, noise=target)
        while uniform[-1].samples < 2 * most and (
            uniform[-1].rms > trial.rms or uniform[-1].percentile_99 > trial.percentile_99
        ):
            uniform.append(judge.trial(samples=16 << len(uniform)))
        print(
            f"{benchmark.name}, noise {target} within {most} samples: "
            f"{trial.seconds:.3f} s, {trial.samples:.0f} samples, "
            f"RMS error {trial.rms:.4f} {times_sooner(trial, uniform, 'rms'):.2f}x sooner, "
            f"99th percentile {trial.percentile_99:.4f} {times_sooner(trial, uniform, 'percentile_99'):.2f}x sooner, "
            f"brightness {trial.brightness - 1:+.2%}"
        )
    print("  uniform:", ", ".join(f"{each.samples:.0f} in {each.seconds:.3f} s to {each.rms:.4f}" for each in uniform))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0", help="cpu takes a quarter of the width and height")
    parser.add_argument("--scenes", default="cover,skull", help="skull is found in RAYKILN_SAMPLES")
    parser.add_argument("--reference-samples", type=int, default=16384)
    options = parser.parse_args()
    with Daemon(devices=options.device) as daemon:
        for name in options.scenes.split(","):
            if benchmark := catalogue.find(name):
                sized = benchmark.at_quarter_size() if options.device == "cpu" else benchmark
                measure_scene(daemon.client, sized, options.reference_samples)
            else:
                print(f"{name}: not found")


if __name__ == "__main__":
    main()
