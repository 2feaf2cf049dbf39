"""Scores the same formulas with Raykiln's CPU device and with numexpr: `tests/python -m bench.formulas_cpu`."""

import argparse
import io
import os
import random
import re
import time
from typing import Any

import numexpr
import numpy as np
from numpy.typing import NDArray

from bench.formulas import tree
from harness import Client, Daemon, Scene

SIDE = 512


def for_numexpr(formula: str) -> tuple[str, dict[str, float]]:
    """Constants become names, since a literal would make numexpr work in double precision."""
    constants: dict[str, float] = {}

    def name(number: re.Match[str]) -> str:
        constants[f"c{len(constants)}"] = float(number[0])
        return f"c{len(constants) - 1}"

    text = re.sub(r"\d+\.\d+", name, formula)
    return re.sub(r"\b(min|max)\(", r"\1imum(", text), constants


def plain(formula: str) -> str:
    """With functions that both have. numexpr would evaluate a protected function's argument twice."""
    while found := re.search(r"p(sqrt|log|div)\(", formula):
        depth, comma = 0, 0
        for end in range(found.end() - 1, len(formula)):
            depth += {"(": 1, ")": -1}.get(formula[end], 0)
            comma = end if formula[end] == "," and depth == 1 else comma
            if depth == 0:
                break
        inner = f"({formula[found.end() : comma]} /{formula[comma + 1 : end]})"
        call = inner if found[1] == "div" else f"{found[1]}(abs({formula[found.end() : end]}))"
        formula = formula[: found.start()] + call + formula[end + 1 :]
    return formula


def time_numexpr(formulas: list[str], target: NDArray[Any]) -> tuple[float, list[float]]:
    """Each formula is run once before it is timed, so compiling it is left out."""
    centres = (np.arange(SIDE, dtype=target.dtype) + 0.5) / SIDE
    arrays = dict(zip("xy", np.meshgrid(centres, centres), strict=True), photo=target)
    out, seconds, scores = np.empty_like(target), 0.0, []
    for formula in formulas:
        text, constants = for_numexpr(formula)
        names = arrays | {name: target.dtype.type(value) for name, value in constants.items()}
        numexpr.evaluate(f"({text} - photo) ** 2", names, out=out)
        start = time.perf_counter()
        numexpr.re_evaluate(names)
        seconds += time.perf_counter() - start
        scores.append(float(out.mean(dtype=np.float64)))
    return seconds, scores


def time_raykiln(client: Client, formulas: list[str], target: NDArray[Any]) -> tuple[float, list[float]]:
    """The whole request, once the daemon has decoded the target."""
    file = io.BytesIO()
    np.save(file, target)
    precision = "double" if target.dtype == np.float64 else "single"
    for expressions in (["photo"], formulas):
        document = {"expressions": expressions, "inputs": {"photo": "photo"}, "target": "photo"}
        start = time.perf_counter()
        reply = client.post(
            "/v1/render", Scene(document, {"photo": file.getvalue()}), format="json", precision=precision
        )
    return time.perf_counter() - start, [np.nan if s is None else s for s in reply.expect(200).json()["scores"]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.formulas_cpu", description=__doc__)
    parser.add_argument("--population", type=int, default=128)
    count = parser.parse_args().population
    threads = len(os.sched_getaffinity(0))
    numexpr.set_num_threads(threads)
    print(f"{count} formulas of 100 nodes at {SIDE}x{SIDE}, on {threads} threads; numexpr {numexpr.__version__}")
    random.seed(0)
    of_coordinates = [plain(tree(100)) for _ in range(count)]
    of_input = [re.sub(r"\b[xy]\b", lambda leaf: random.choice([leaf[0]] * 2 + ["photo"]), f) for f in of_coordinates]
    with Daemon(devices="cpu") as daemon:
        for title, formulas in (("x, y and constants", of_coordinates), ("with an input too", of_input)):
            for kind in (np.float32, np.float64):
                target = np.random.default_rng(0).random((SIDE, SIDE)).astype(kind)
                theirs, their_scores = time_numexpr(formulas, target)
                ours, our_scores = time_raykiln(daemon.client, formulas, target)
                their_scores = [score if np.isfinite(score) else np.nan for score in their_scores]
                agreeing = np.isclose(our_scores, their_scores, rtol=1e-3, equal_nan=True).mean()
                print(
                    f"{title}, {kind.__name__}: numexpr {1000 * theirs:.0f} ms, Raykiln {1000 * ours:.0f} ms, "
                    f"{theirs / ours:.1f}x; {agreeing:.0%} of scores agree"
                )


if __name__ == "__main__":
    main()
