"""Formulas that take each function's slowest path keep launches short, and their kernels are clean."""

import numpy as np
import pytest

from e2e.test_expressions import as_npy
from gpu.test_launches import MOST_MS
from gpu.test_sanitizer import CLEAN_SUMMARIES, sanitized_daemon
from harness import Scene

SLOW_TERMS = (
    "fmod(huge, {k}.1 * tiny)",
    "tan(huge / {k})",
    "{k}.5 * tiny / huge",
    "gamma(t * -3.{k}1)",
    "cellular(t, x, {k})",
    "(t + {k}) * (t - {k}.5)",
    "texel(photo, random({k}) * 4096, fract(t * {k}) * 4096)",
)
EXTREMES = {"single": "tiny = 1e-38; huge = t * 1e38;", "double": "tiny = 1e-300; huge = t * 1e300;"}


def job_of(formulas, photo, **keys):
    return Scene({"expressions": formulas, "inputs": {"photo": "photo"}, **keys}, {"photo": as_npy(photo)})


def kept_at_once(count):
    steps = "".join(f"t = t + 1; n{k} = t;" for k in range(count))
    return f"t = x * y; {steps} t" + "".join(f" - n{k}" for k in reversed(range(count)))


@pytest.mark.parametrize("precision", EXTREMES)
def test_the_dearest_formulas_keep_launches_short(client, report, precision):
    def formula(term, count):
        return f"t = x * y + 1; {EXTREMES[precision]}" + " + ".join(term.format(k=k + 1) for k in range(count))

    def is_allowed(text):
        document = {"expression": text, "inputs": {"photo": "photo"}}
        return client.post("/v1/validate", document, precision=precision).status == 200

    formulas = [kept_at_once(8000), "box_mean(photo, 32)"]
    for term in SLOW_TERMS:
        most = 1
        for step in (2**bit for bit in reversed(range(15))):
            most += step * is_allowed(formula(term, most + step))
        formulas += [formula(term, most), formula(term, most // 16)]  # The second just gets a whole tile.
    photo = np.random.default_rng(0).random((4096, 4096), np.float32)
    job = client.wait(client.submit(job_of(formulas, photo), precision=precision, width=1024, height=768))
    assert job["state"] == "done", job["error"]
    report(f"longest {job['stats']['longest_launch_ms']:.1f} ms, {job['stats']['launches']} launches")
    assert 0 < job["stats"]["longest_launch_ms"] <= MOST_MS


@pytest.mark.parametrize("tool", CLEAN_SUMMARIES)
def test_formulas_are_clean(tool, device):
    formulas = ["1", "sin(x * y) + photo(1, -9)", "box_max(photo, 3) * alpha(photo)", *map(kept_at_once, (9, 200))]
    with sanitized_daemon(tool, device, first_port=26000) as daemon:
        for precision in EXTREMES:
            for shape in ((21, 37, 4), (8, 132)):
                photo = np.random.default_rng(0).random(shape)
                for keys in ({}, {"target": "photo"}):
                    scene = job_of(formulas, photo[..., :3] if keys and len(shape) == 3 else photo, **keys)
                    assert daemon.client.wait(daemon.client.submit(scene, precision=precision))["state"] == "done"
