"""Each name in docs/expressions/formulas.md against an independent reference, within the bound that the page states."""

import itertools
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from e2e import formula_references as references
from e2e.test_expressions import as_npy
from harness import Scene

PAGE = (Path(__file__).resolve().parents[2] / "docs/expressions/formulas.md").read_text()
ROW = re.compile(r"^\| `(\w+)(?:\((.*?)\))?` \|.*\| (\d+)(\*?) \|$", re.MULTILINE)
OF_NUMBERS = ROW.findall(PAGE[: PAGE.index("## The pixel")])
OF_PIXELS = ROW.findall(PAGE[PAGE.index("## The pixel") : PAGE.index("## The surface")])
TYPES = {"single": np.float32, "double": np.float64}
SHAPE = HEIGHT, WIDTH = 45, 67
WIDE = references.WIDE

pytestmark = [pytest.mark.parametrize("precision", TYPES), pytest.mark.filterwarnings("ignore::RuntimeWarning")]


@cache
def wild_values(kind):
    """Four arrays. The first two begin with every pair of edge values; the rest is of ordinary and of any size."""
    info, random, count = np.finfo(kind), np.random.default_rng(1), HEIGHT * WIDTH
    edges = [0, info.smallest_subnormal, info.tiny, info.eps, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 1.5, 2, 2.5, 3]
    edges += [np.pi / 2, np.pi, 2**31, info.max, np.inf]
    edges = np.array([*edges, *np.negative(edges), np.nan], kind)
    exponents = random.uniform(info.minexp - info.nmant, info.maxexp - 1, (4, count))
    scales = random.choice([1, 1, 10, 100, 1e6], (4, count))
    values = np.where(random.random((4, count)) < 0.25, 2**exponents, scales) * random.uniform(-1, 1, (4, count))
    values[:, : len(edges) ** 2] = random.choice(edges, (4, len(edges) ** 2))
    values[:2, : len(edges) ** 2] = np.transpose(list(itertools.product(edges, edges)))
    return values.astype(kind).reshape(4, *SHAPE)


def evaluate(client, formula, precision, inputs, **query):
    document = {"expression": formula, "inputs": {name: name for name in inputs}}
    return client.render(Scene(document, {name: as_npy(a) for name, a in inputs.items()}), precision=precision, **query)


def check_ulps(got, wanted, bound, floor=0):
    """`floor` is the least magnitude whose ulp is the unit."""
    kind = got.dtype.type
    wanted = np.broadcast_to(wanted, got.shape)
    rounded = wanted.astype(kind)
    largest = np.nextafter(np.finfo(kind).max, kind(0))
    unit = np.spacing(np.clip(np.maximum(abs(rounded), kind(floor)), 0, largest))
    errors = abs(got.astype(WIDE) - (wanted if bound else rounded)) / unit
    errors[(got == rounded) | (np.isnan(got) & np.isnan(rounded))] = 0
    worst = np.unravel_index(np.argmax(errors), got.shape)
    assert errors[worst] <= bound, f"at {worst}: {got[worst]!r} for {wanted[worst]!r}"


def arguments_for(name, star, kind):
    random = np.random.default_rng(2)
    if name in references.OF_COLORS:
        colors = random.random((4, *SHAPE, 3))
        colors[:, 0] = random.choice([0.25, 0.5, 1], (4, WIDTH, 3))  # Greys, and ties between channels.
        return references.OF_COLORS[name], colors.astype(kind)
    if name in references.OF_FRACTIONS:
        return references.OF_FRACTIONS[name], (random.random((4, *SHAPE)) ** 2).astype(kind)
    return references.OF_NUMBERS[name], random.uniform(-4, 4, (4, *SHAPE)).astype(kind) if star else wild_values(kind)


@pytest.mark.parametrize(("name", "parameters", "bound", "star"), OF_NUMBERS, ids=[row[0] for row in OF_NUMBERS])
def test_function(client, precision, name, parameters, bound, star):
    reference, values = arguments_for(name, star, TYPES[precision])
    count = len(parameters.split(",")) if parameters else 0
    formula = f"{name}({', '.join('pqrs'[:count])})" if count else name
    got = evaluate(client, formula, precision, dict(zip("pqrs", values, strict=True)))
    wanted = np.asarray(reference(*values[:count].astype(WIDE if int(bound) else values.dtype)))
    check_ulps(got, wanted, int(bound), floor=np.ceil(abs(values).max()) * 0.99 if star else 0)
    if bound == "0" and wanted.dtype.kind == "f" and name not in ("min", "max", "clamp", "saturate", "sign"):
        assert np.array_equal(np.signbit(got[got == 0]), np.signbit(np.broadcast_to(wanted, got.shape)[got == 0]))


def pixel_references(photo, kind):
    """The arguments to give each name, and what it should then be. `photo` has four channels."""
    rows, columns = np.indices(SHAPE)

    def at(dx, dy):
        return photo[np.clip(rows + dy, 0, HEIGHT - 1), np.clip(columns + dx, 0, WIDTH - 1)].astype(WIDE)

    def windows(radius):
        padded = np.pad(photo[..., :3].astype(WIDE), [(radius, radius), (radius, radius), (0, 0)], "edge")
        return sliding_window_view(padded, (2 * radius + 1, 2 * radius + 1), (0, 1))

    sobel = np.outer([1, 2, 1], [-1, 0, 1]) / 8
    across, down = ((windows(1) * weights).sum((-1, -2)) for weights in (sobel, sobel.T))
    between = 0.75 * (at(0, 0) + at(1, 0)) / 2 + 0.25 * (at(0, -1) + at(1, -1)) / 2
    return {
        "x": ("", (columns + 0.5).astype(kind) / kind(WIDTH)),
        "y": ("", (rows + 0.5).astype(kind) / kind(HEIGHT)),
        "column": ("", columns),
        "row": ("", rows),
        "width": ("", np.array(WIDTH)),
        "height": ("", np.array(HEIGHT)),
        "random ": ("()", references.uniform(columns, rows, 0 * rows, seed=9)),
        "random n": ("(3)", references.uniform(columns, rows, 0 * rows + 3, seed=9)),
        "image_width": ("(photo)", np.array(WIDTH)),
        "image_height": ("(photo)", np.array(HEIGHT)),
        "pixel": ("(photo, 3, -2)", at(3, -2)[..., :3]),
        "texel": ("(photo, 2 * column - 1, nan)", at(columns - 1, -HEIGHT)[..., :3]),
        "sample": ("(photo, (column + 1) / width, (row + 0.25) / height)", between[..., :3]),
        "alpha image": ("(photo)", photo[..., 3]),
        "alpha image, dx, dy": ("(photo, -1e30, 1)", at(-WIDTH, 1)[..., 3]),
        "box_mean": ("(photo, 12)", windows(12).mean((-1, -2))),
        "box_min": ("(photo, 2)", windows(2).min((-1, -2))),
        "box_max": ("(photo, 1)", windows(1).max((-1, -2))),
        "gradient_x": ("(photo)", across),
        "gradient_y": ("(photo)", down),
        "gradient": ("(photo)", np.hypot(across, down)),
        "laplacian": ("(photo)", (windows(1) * [[0, 1, 0], [1, -4, 1], [0, 1, 0]]).sum((-1, -2))),
    }


def test_pixels_and_inputs(client, precision):
    photo = np.random.default_rng(3).random((*SHAPE, 4)).astype(TYPES[precision])
    known = pixel_references(photo, TYPES[precision])
    assert len(OF_PIXELS) == len(known)
    assert len({name for name, parameters, *_ in OF_NUMBERS + OF_PIXELS if parameters}) >= 74
    for name, parameters, bound, star in OF_PIXELS:
        arguments, wanted = known.get(name) or known[f"{name} {parameters}"]
        print(name)
        got = evaluate(client, name + arguments, precision, {"photo": photo}, seed=9)
        check_ulps(got, wanted, int(bound), floor=1 if star else 0)


def test_the_logarithm_of_1_is_0_whatever_surrounds_it(client, precision):
    inputs = {"one": np.ones(SHAPE)}
    for logarithm in ("log(1.0)", "log(one)", "log(x / x)", "log((x + y) / (y + x))"):
        for around in (
            "{}",
            "{} * 1e30",
            "(sin(x * y) + {}) - sin(x * y)",
            "x < y ? {} : exp(one) * {}",
            "rgb({}, 0, 0)",
        ):
            assert not evaluate(client, around.replace("{}", logarithm), precision, inputs).any()


def test_noise_and_random_values_look_as_they_should(client, precision):
    size = {"width": 256, "height": 256, "precision": precision}
    for call in ("noise(16 * x, 16 * y)", "noise(16 * x, 16 * y, 3.3)"):
        noise = client.render({"expression": call}, **size)
        assert 0.5 < abs(noise).max() <= 1
        assert abs(noise.mean()) < 0.03
        assert abs(np.diff(noise)).max() < 0.2
    first, second = (client.render({"expression": "[random(), random(1), 0]"}, seed=seed, **size) for seed in (0, 1))
    assert abs(np.histogram(first[..., 0], 16, (0, 1))[0] / 4096 - 1).max() < 0.07
    others = [first[..., 1], second[..., 0], np.roll(first[..., 0], 1, 0), np.roll(first[..., 0], 1, 1)]
    assert abs(np.corrcoef(first[..., 0].ravel(), np.reshape(others, (4, -1)))[0, 1:]).max() < 0.02
