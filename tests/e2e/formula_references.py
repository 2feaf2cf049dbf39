"""What each name of the formula language should give, worked out with NumPy, mpmath and colorsys.

A reference takes arrays of extended precision, with any channels last. One that the manual calls correctly rounded
takes them in the working precision."""

import colorsys
import itertools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Reference = Callable[..., Any]
WIDE = np.longdouble


def by_mpmath(function: Reference, special: Callable[[Any], float | None]) -> Reference:
    def one(value: Any) -> Any:
        known = np.nan if np.isnan(value) else special(value)
        with mpmath.workdps(30):
            return WIDE(known if known is not None else str(function(mpmath.mpf(float(value)))))

    return np.vectorize(one, otypes=[WIDE])


def gamma_special(a: Any) -> float | None:
    if a == 0:
        return float(np.copysign(np.inf, a))
    if a < 0:
        return np.nan if a == np.floor(a) else (0 if a < -200 else None)
    return np.inf if a > 200 else None


def fused(a: Any, b: Any, c: Any) -> Any:
    exact: Any = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c)) if np.isfinite([a, b, c]).all() else 0
    if exact == 0:
        return type(a)(WIDE(a) * b + c)
    return type(a)(np.inf if exact > 0 else -np.inf) if abs(exact) >= 2**1024 else type(a)(float(exact))


def whole(a: Array) -> Array:
    return np.asarray(np.clip(np.nan_to_num(np.asarray(a, np.float64)), -(2**31), 2**31 - 1), np.int32)


def mixed(bits: Array) -> Array:
    bits = (bits ^ bits >> 16) * np.uint32(0x21F0AAAD)
    bits = (bits ^ bits >> 15) * np.uint32(0x735A2D97)
    return np.asarray(bits ^ bits >> 15)


def cell_hash(i: Array, j: Array, k: Array) -> Array:
    return mixed(mixed(mixed(k.astype(np.uint32) + np.uint32(0x9E3779B9)) + j.astype(np.uint32)) + i.astype(np.uint32))


def uniform(a: Array, b: Array, c: Array, seed: int = 0) -> Array:
    third = whole(c).astype(np.uint32) + mixed(np.array([seed], np.uint32))
    return (cell_hash(whole(a), whole(b), third) >> 8) / 2**24


def cell_point(cell: Array) -> Array:
    bits = cell_hash(*whole(cell), *[np.zeros(cell.shape[1:], int)] * (3 - len(cell)))
    return np.array([((bits >> 10 * axis & 1023) + WIDE(0.5)) / 1024 for axis in range(len(cell))])


def cells_around(point: Array, steps: tuple[int, ...]) -> list[Array]:
    return [(np.floor(point).T + step).T for step in itertools.product(steps, repeat=len(point))]


def gradient_noise(*coordinates: Array) -> Any:
    point, total = np.array(coordinates), WIDE(0)
    for cell in cells_around(point, (0, 1)):
        gradient, t = cell_point(cell) - 0.5, 1 - abs(point - cell)
        slope = (gradient * (point - cell)).sum(0) / np.sqrt((gradient**2).sum(0))
        total += np.prod(6 * t**5 - 15 * t**4 + 10 * t**3, 0) * slope
    return total * 2 / np.sqrt(WIDE(len(point)))


def cellular_noise(*coordinates: Array) -> Any:
    point = np.array(coordinates)
    return np.sqrt(
        np.min([((cell + cell_point(cell) - point) ** 2).sum(0) for cell in cells_around(point, (-1, 0, 1))], 0)
    )


def fractal_noise(*arguments: Array) -> Any:
    *point, octaves = arguments
    return sum((k < octaves) * gradient_noise(*(axis * 2**k for axis in point)) / 2**k for k in range(8))


def by_colorsys(function: Reference, order_in: str = "012", order_out: str = "012") -> Reference:
    def convert(*channels: Array) -> Any:
        parts = channels if len(channels) == 3 else np.moveaxis(channels[0], -1, 0)
        results = np.vectorize(function, otypes=[np.float64] * 3)(*(parts[int(i)] for i in order_in))
        return np.stack([results[int(i)] for i in order_out], -1)

    return convert


def rec709_to_xyz() -> Array:
    chromaticities = np.array([[0.64, 0.33], [0.30, 0.60], [0.15, 0.06], [0.3127, 0.3290]])
    *primaries, white = np.array([[x / y, 1, (1 - x - y) / y] for x, y in chromaticities])
    return np.asarray(np.transpose(primaries) * np.linalg.solve(np.transpose(primaries), white))


def matrix(text: str) -> Array:
    return np.array(text.split(), WIDE).reshape(3, 3).T


# From Björn Ottosson's "A perceptual color space for image processing".
TO_CONES = matrix(
    "0.4122214708 0.5363325363 0.0514459929 0.2119034982 0.6806995451 0.1073969566 0.0883024619 0.2817188376 "
    "0.6299787005"
)
TO_LAB = matrix(
    "0.2104542553 0.7936177850 -0.0040720468 1.9779984951 -2.4285922050 0.4505937099 0.0259040371 0.7827717662 "
    "-0.8086757660"
)
FROM_LAB = matrix("1 0.3963377774 0.2158037573 1 -0.1055613458 -0.0638541728 1 -0.0894841775 -1.2914855480")
FROM_CONES = matrix(
    "4.0767416621 -3.3077115913 0.2309699292 -1.2684380046 2.6097574011 -0.3413193965 -0.0041960863 -0.7034186147 "
    "1.7076147010"
)


def ramp(low: Array, high: Array, a: Array) -> Any:
    return np.clip((a - low) / (high - low), 0, 1)


def eased(*coefficients: int) -> Reference:
    return lambda *arguments: np.polyval(coefficients, ramp(*arguments))


def decoded(a: Array) -> Any:
    return np.where(a <= 0.04045, a / WIDE("12.92"), ((a + WIDE("0.055")) / WIDE("1.055")) ** WIDE("2.4"))


def encoded(a: Array) -> Any:
    return np.where(a <= 0.0031308, a * WIDE("12.92"), WIDE("1.055") * a ** (WIDE(5) / 12) - WIDE("0.055"))


def norm(a: Array) -> Any:
    return np.sqrt((a * a).sum(-1))


NUMPY_NAMES = """
    add copysign square sqrt cbrt hypot exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh radians degrees
    floor ceil trunc isnan isinf isfinite mod fmod abs sign sub=subtract mul=multiply div=divide neg=negative
    min=minimum max=maximum pow=power asin=arcsin acos=arccos atan=arctan atan2=arctan2 asinh=arcsinh acosh=arccosh
    atanh=arctanh round=rint lt=less le=less_equal gt=greater ge=greater_equal eq=equal ne=not_equal and=logical_and
    or=logical_or xor=logical_xor not=logical_not
"""

OF_NUMBERS: dict[str, Reference] = {
    **{pair.split("=")[0]: getattr(np, pair.split("=")[-1]) for pair in NUMPY_NAMES.split()},
    "pi": lambda: np.arccos(WIDE(-1)),
    "tau": lambda: 2 * np.arccos(WIDE(-1)),
    "e": lambda: np.exp(WIDE(1)),
    "inf": lambda: np.inf,
    "nan": lambda: np.nan,
    "fma": lambda *arguments: np.reshape(list(map(fused, *(a.flat for a in arguments))), arguments[0].shape),
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "exp10": lambda a: 10**a,
    "erf": by_mpmath(mpmath.erf, lambda a: np.sign(a) if abs(a) > 30 else None),
    "erfc": by_mpmath(mpmath.erfc, lambda a: 1 - np.sign(a) if abs(a) > 30 else None),
    "gamma": by_mpmath(mpmath.gamma, gamma_special),
    "pdiv": lambda a, b: np.where(b == 0, 1, a / b),
    "plog": lambda a: np.where(a == 0, 0, np.log(abs(a))),
    "psqrt": lambda a: np.sqrt(abs(a)),
    "ppow": lambda a, b: np.where(a == 0, 0, abs(a) ** b),
    "fract": lambda a: a % 1,
    "select": np.where,
    "ifsign": lambda test, *choices: np.select([test < 0, test == 0, test > 0], choices, np.nan),
    "bit_and": lambda a, b: whole(a) & whole(b),
    "bit_or": lambda a, b: whole(a) | whole(b),
    "bit_xor": lambda a, b: whole(a) ^ whole(b),
    "bit_not": lambda a: ~whole(a),
    "shift_left": lambda a, n: whole(a) << whole(n) % 32,
    "shift_right": lambda a, n: whole(a) >> whole(n) % 32,
    "bit_count": lambda a: np.bitwise_count(whole(a).astype(np.uint32)),
    "clamp": np.clip,
    "saturate": lambda a: np.clip(a, 0, 1),
    "mix": lambda a, b, t: a + (b - a) * t,
    "unmix": lambda a, b, value: (value - a) / (b - a),
    "step": np.less_equal,
    "linearstep": ramp,
    "smoothstep": eased(-2, 3, 0, 0),
    "smootherstep": eased(6, -15, 10, 0, 0, 0),
    "sigmoid": lambda a: 0.5 + 0.5 * np.tanh(a / 2),
    "noise": gradient_noise,
    "cellular": cellular_noise,
    "fbm": fractal_noise,
    "hash": uniform,
    "rgb": lambda *channels: np.stack(channels, -1),
}

OF_FRACTIONS: dict[str, Reference] = {
    "srgb": decoded,
    "to_srgb": encoded,
    "hsv": by_colorsys(colorsys.hsv_to_rgb),
    "hsl": by_colorsys(colorsys.hls_to_rgb, order_in="021"),
    "xyz": lambda *channels: np.stack(channels, -1) @ np.linalg.inv(rec709_to_xyz()).T,
    "oklab": lambda *channels: (np.stack(channels, -1) @ FROM_LAB) ** 3 @ FROM_CONES,
}

OF_COLORS: dict[str, Reference] = {
    "dot": lambda a, b: (a * b).sum(-1),
    "cross": np.cross,
    "length": norm,
    "distance": lambda a, b: norm(a - b),
    "normalize": lambda a: a / norm(a)[..., None],
    "luminance": lambda a: a @ np.array(["0.2126", "0.7152", "0.0722"], WIDE),
    "to_hsv": by_colorsys(colorsys.rgb_to_hsv),
    "to_hsl": by_colorsys(colorsys.rgb_to_hls, order_out="021"),
    "to_xyz": lambda a: a @ rec709_to_xyz().T,
    "to_oklab": lambda a: np.cbrt(a @ TO_CONES) @ TO_LAB,
}
