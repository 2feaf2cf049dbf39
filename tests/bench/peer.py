"""Times Mitsuba, in a process for each scene so that one which hangs can be stopped.

The process loads its scene and renders it with one seed, which compiles its kernels, and prints a line. When it is
sent a line, it times another seed, saves both images and prints its report. So several processes can warm up
together, and each still has the device to itself while it is timed.

For each render, the `cuda` and `llvm` variants record their kernel and write out its code again, which takes seconds if
the scene has many shapes. That is part of compiling, so their time is that of the kernels alone.
"""

import importlib
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import compare
from bench.catalogue import Benchmark
from bench.to_mitsuba import Translator

SAMPLES = 256
SAMPLER = "multijitter"  # Of Mitsuba's samplers, the one with the least noise on these scenes.


@dataclass(frozen=True)
class Settings:
    variant: str
    gpu_index: int | None
    limit_seconds: float  # For warming up, and again for the timed render.


@dataclass(frozen=True)
class Result:
    source: str
    variant: str
    seconds: float
    noise: float
    call_seconds: float | None = None  # With the time that it takes to record its kernel.
    processor_seconds: float | None = None  # Of that call, on all threads.


class PeerError(Exception):
    """Mitsuba failed or ran out of time."""


class Peer:
    def __init__(self, scene: Benchmark, settings: Settings) -> None:
        self._scene = scene
        self._settings = settings
        self._temporary = tempfile.TemporaryDirectory(prefix="raykiln-peer-")
        self._folder = Path(self._temporary.name)
        Translator(scene.path, self._folder / "scene.xml").write()
        environment = dict(os.environ)
        if settings.gpu_index is not None:
            visible = environment.get("CUDA_VISIBLE_DEVICES")
            gpu = visible.split(",")[settings.gpu_index] if visible else str(settings.gpu_index)
            environment["CUDA_VISIBLE_DEVICES"] = gpu
        arguments = [settings.variant, str(self._folder), str(scene.width), str(scene.height)]
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                bufsize=0,
            )
        self._warm_deadline = time.monotonic() + settings.limit_seconds

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._temporary.cleanup()

    def wait_until_warm(self) -> None:
        self._read_line(self._warm_deadline - time.monotonic())

    def measure(self) -> Result:
        assert self._process.stdin
        self._process.stdin.write(b"\n")
        report = json.loads(self._read_line(self._settings.limit_seconds))
        a, b = np.load(self._folder / "images.npy")
        agrees, verdict = self._scene.judge(a, b)
        if not agrees:
            print(f"{self._scene.name}: Mitsuba's own render against the reference: {verdict}", file=sys.stderr)
        source = f"Mitsuba {report.pop('version')} with its {SAMPLER} sampler, run here"
        return Result(source, self._settings.variant, noise=compare.noise(a, b), **report)

    def _read_line(self, seconds: float) -> bytes:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], max(seconds, 0))[0]:
            self._process.kill()
            raise PeerError(f"no image in {self._settings.limit_seconds:g} s")
        line: bytes = self._process.stdout.readline()
        if not line:
            raise PeerError((self._folder / "log").read_text(errors="replace")[-2000:])
        return line


def measure_together(scenes: Sequence[Benchmark], settings: Settings) -> dict[str, Result]:
    """A scene that Mitsuba fails on is reported on standard error and left out."""
    results = {}
    with ExitStack() as stack:
        peers = {scene.name: stack.enter_context(closing(Peer(scene, settings))) for scene in scenes}
        for timing in (False, True):
            for name, peer in list(peers.items()):
                try:
                    if timing:
                        results[name] = peer.measure()
                    else:
                        peer.wait_until_warm()
                except (PeerError, BrokenPipeError) as error:
                    print(f"{name}: Mitsuba failed: {error}", file=sys.stderr)
                    del peers[name]
    return results


def serve(variant: str, folder: Path, width: str, height: str) -> None:
    """The process's side."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Mitsuba logs to standard output.
    drjit, mitsuba = importlib.import_module("drjit"), importlib.import_module("mitsuba")
    mitsuba.set_variant(variant)
    drjit.set_thread_count(len(os.sched_getaffinity(0)))
    drjit.set_flag(drjit.JitFlag.KernelHistory, True)
    scene = mitsuba.load_file(str(folder / "scene.xml"), spp=SAMPLES, width=width, height=height, sampler=SAMPLER)

    def render(seed: int) -> tuple[compare.Image, dict[str, float]]:
        drjit.kernel_history_clear()
        start, processor_start = time.perf_counter(), time.process_time()
        image = mitsuba.render(scene, seed=seed)
        drjit.eval(image)
        drjit.sync_thread()
        call, processor = time.perf_counter() - start, time.process_time() - processor_start
        kernels = sum(kernel["execution_time"] for kernel in drjit.kernel_history()) / 1e3
        seconds = call if variant.startswith("scalar") else kernels
        return np.array(image), {"seconds": seconds, "call_seconds": call, "processor_seconds": processor}

    first, _ = render(1)
    print("warm", file=replies)
    if sys.stdin.readline():
        second, times = render(2)
        np.save(folder / "images.npy", np.stack([first, second]))
        print(json.dumps({"version": mitsuba.__version__, **times}), file=replies)


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
