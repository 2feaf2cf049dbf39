"""Seeded random formulas against a naive recursive evaluator, which neither folds, shares nor reorders."""

import random

import numpy as np
import pytest

from e2e.test_expressions import as_npy
from e2e.test_formula_values import HEIGHT, SHAPE, TYPES, WIDTH, evaluate
from harness import Scene

ROUNDED_EXACTLY = {
    "({} + {})": np.add,
    "({} - {})": np.subtract,
    "({} * {})": np.multiply,
    "({} % {})": np.mod,
    "pdiv({}, {})": lambda a, b: np.where(b == 0, 1, a / b),
    "min({}, {})": np.minimum,
    "max({}, {})": np.maximum,
    "({} < {} ? {} : {})": lambda a, b, c, d: np.where(a < b, c, d),
    "({} >= {})": np.greater_equal,
    "clamp({}, {}, {})": np.clip,
    "-{}": np.negative,
    "({} / 4)": lambda a: a / 4,
    "({} / 3)": lambda a: a / 3,
    "(1 / (abs({}) + 1))": lambda a: 1 / (abs(a) + 1),
    "({}) ^ 2": np.square,
    "psqrt({})": lambda a: np.sqrt(abs(a)),
    "floor({})": np.floor,
    "({}).g": lambda a: a[..., 1:2] if a.shape[-1] == 3 else a,
}
SMOOTH = {
    **{text: ROUNDED_EXACTLY[text] for text in ("({} + {})", "({} - {})", "({} * {})", "min({}, {})", "({} / 3)")},
    "hypot({}, {})": np.hypot,
    "sin({})": np.sin,
    "cos({})": np.cos,
    "tanh({})": np.tanh,
    "atan({})": np.arctan,
    "exp(-abs({}))": lambda a: np.exp(-abs(a)),
    "log1p(abs({}))": lambda a: np.log1p(abs(a)),
}
PHOTO = np.random.default_rng(4).random((*SHAPE, 3), np.float32)

pytestmark = [pytest.mark.parametrize("precision", TYPES), pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def leaves(kind, with_photo):
    rows, columns = np.indices((*SHAPE, 1))[:2].astype(kind)
    found = {"x": (columns + kind(0.5)) / WIDTH, "y": (rows + kind(0.5)) / HEIGHT}
    if with_photo:
        found |= {"photo": PHOTO.astype(kind), "photo(0, 1)": np.concatenate([PHOTO[1:], PHOTO[-1:]]).astype(kind)}
    return found


def grow(chance, nodes, functions, known):
    """A formula's text and its value."""
    kind = known["x"].dtype
    if nodes <= 1:
        number = chance.choice([0, 1, 2, round(chance.uniform(-3, 3), 3)])
        name = chance.choice(list(known))
        return (name, known[name]) if chance.random() < 0.7 else (f"({number})", np.full((1, 1, 1), number, kind))
    text = chance.choice([text for text in functions if text.count("{}") < nodes])
    cuts = sorted(chance.sample(range(1, nodes - 1), text.count("{}") - 1))
    parts = [grow(chance, b - a, functions, known) for a, b in zip([0, *cuts], [*cuts, nodes - 1], strict=True)]
    return text.format(*(part[0] for part in parts)), functions[text](*(part[1] for part in parts)).astype(kind)


def formula(seed, nodes, functions, kind):
    chance = random.Random(seed)
    known, statements = leaves(kind, with_photo=seed % 2), ""
    for name in "abcd"[: seed % 5]:
        text, known[name] = grow(chance, 7, functions, known)
        statements += f"{name} = {text}; "
    text, value = grow(chance, nodes, functions, known)
    return statements + text, np.broadcast_to(value, (*SHAPE, value.shape[-1]))


def without_nan(functions):
    """In a large tree, one NaN would otherwise hide all the rest."""
    return {text: function for text, function in functions.items() if text not in ("({} % {})", "({}) ^ 2")}


def test_arithmetic_gives_the_same_bits(client, precision):
    for seed, nodes in enumerate([3, 5, 10, 30, 100] * 12 + [1000] * 6 + [10_000] * 2):
        functions = ROUNDED_EXACTLY if nodes <= 100 else without_nan(ROUNDED_EXACTLY)
        text, wanted = formula(seed, nodes, functions, TYPES[precision])
        got = evaluate(client, text, precision, {"photo": PHOTO})
        assert np.array_equal(got.reshape(*SHAPE, -1), wanted, equal_nan=True), text[:2000]


def test_pictures_and_scores_agree_with_any_functions(client, precision):
    tolerance = 1e4 * np.finfo(TYPES[precision]).eps
    sizes = [100] * 30 + [1000] * 4 + [10_000] * 2
    texts, values = zip(*(formula(seed, nodes, SMOOTH, np.float64) for seed, nodes in enumerate(sizes)), strict=True)
    for text, wanted in zip(texts, values, strict=True):
        got = evaluate(client, text, precision, {"photo": PHOTO}).reshape(wanted.shape)
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, err_msg=text[:2000])
    scene = Scene({"expressions": texts, "inputs": {"photo": "photo"}, "target": "photo"}, {"photo": as_npy(PHOTO)})
    scores = client.post("/v1/render", scene, format="json", precision=precision).expect(200).json()["scores"]
    np.testing.assert_allclose(scores, [np.mean((value - PHOTO) ** 2) for value in values], rtol=tolerance / 10)
