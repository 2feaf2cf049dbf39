"""Small scenes that between them reach every feature, and every variant of the kernel."""

import io
import itertools
from collections.abc import Collection

import numpy as np
from PIL import Image

from e2e.scenes import ply
from harness import Json, Scene

# These select the variant of the kernel.
FEATURES = ("instances", "spheres", "lights")
VARIANTS = {
    "+".join(features) or "plain": features
    for count in range(len(FEATURES), -1, -1)
    for features in itertools.combinations(FEATURES, count)
}
VARIANTS["only spheres"] = ("spheres", "no triangles")
VARIANTS["large"] = ("lights", "large")
VARIANTS["matte"] = ("lights", "matte")
VARIANTS["large and matte"] = ("lights", "large", "matte")
VARIANTS["details"] = ("spheres", "lights", "details")
VARIANTS["instanced details"] = (*FEATURES, "details")
VARIANTS["everything"] = (*FEATURES, "details", "effects")
VARIANTS["formulas"] = (*FEATURES, "details", "formulas")
EVERYTHING = "everything"

DIFFUSE: list[Json] = [
    {"type": "diffuse", "color": {"image": "texture.png"}},
    {"type": "diffuse", "color": {"image": "texture.jpg"}},
    {"type": "diffuse", "color": [0.8, 0.3, 0.2]},
]
GLOSSY: list[Json] = [
    {"type": "metal", "color": [0.9, 0.7, 0.3]},
    {"type": "metal", "eta": [0.2, 0.9, 1.1], "k": [3.9, 2.5, 2.1], "roughness": 0.4},
    {"type": "metal", "color": {"image": "texture.png"}, "roughness": 0.2},
    {"type": "glass"},
    {"type": "glass", "ior": 1.33, "roughness": 0.3},
]
MARBLE = {
    "type": "pbr",
    "color": {"expression": "p = 4 * position; hsv(fbm(p.r, p.g, p.b, 3), 0.6, 0.8)"},
    "roughness": {"expression": "abs(sin(20 * u))"},
    "ior": {"expression": "1.5 + normal.g / 4"},
    "alpha": {"expression": "log(v - 0.2) + 2"},
}
LAMP = {"type": "diffuse", "color": 0, "emission": [6, 5, 4]}
LIGHTS = [
    {"type": "point", "position": [-2, 3, 2], "intensity": 4},
    {"type": "sun", "direction": [1, -2, -1], "irradiance": 0.5},
    {"type": "sun", "direction": [-1, -1, -1], "irradiance": [0.5, 0.4, 0.3], "angle": 5},
    {"type": "spot", "position": [2, 3, 2], "direction": [-1, -2, -1], "intensity": 6},
]
BOX = {"type": "box", "min": [-0.3, 0.01, -0.3], "max": [0.3, 0.6, 0.3]}
SPHERE = {"type": "sphere", "center": [0, 0.36, 0], "radius": 0.35}
PLY_MESH = {"type": "mesh", "file": "tetrahedron.ply", "smooth": True}
INLINE_MESH = {
    "type": "mesh",
    "positions": [-0.3, 0.01, 0.2, 0.3, 0.01, 0.2, 0.3, 0.7, -0.2, -0.3, 0.7, -0.2],
    "normals": [-0.3, 0.5, 1, 0.3, 0.5, 1, 0.3, 0.7, 1, -0.3, 0.7, 1],
    "uvs": [-1, -1, 2, -1, 2, 2, -1, 2],
    "indices": [0, 1, 2, 0, 2, 3, 0, 0, 1],
}
TETRAHEDRON = b"""ply
format ascii 1.0
element vertex 4
property float x
property float y
property float z
element face 4
property list uchar int vertex_indices
end_header
-0.4 0.01 -0.3
0 0.01 0.4
0.4 0.01 -0.3
0 0.7 0
3 0 2 1
3 0 1 3
3 1 2 3
3 2 0 3
"""


def _texture(kind: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(1).integers(40, 240, (5, 7, 3), np.uint8)).save(file, kind)
    return file.getvalue()


def _sky() -> bytes:
    """A Radiance file with one bright texel. Its odd sides leave partial blocks at each level of the pyramid."""
    rgbe = np.random.default_rng(2).integers(128, 256, (11, 21, 4), np.uint8)
    rgbe[..., 3] = 126
    rgbe[2, 15, 3] = 132
    return b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 11 +X 21\n" + rgbe.tobytes()


def _crowd(materials: list[Json]) -> list[Json]:
    """Copies of a hill, with too many triangles in all to be written out in the world. Only a few glow."""
    places = [
        {"scale": [0.1 if (x + z) % 2 else -0.1, 0.2, 0.08], "rotate": [0, 7 * x, 0], "translate": [x / 5, 0.01, z / 5]}
        for x, z in itertools.product(range(-25, 25), range(-20, -10))
    ]
    hill = {"type": "mesh", "file": "hill.ply", "smooth": True}
    return [
        {**hill, "material": materials[0], "instances": places[:-2]},
        {**hill, "material": materials[-1], "instances": places[-2:]},
    ]


def _hill() -> bytes:
    """20,000 triangles."""
    x, z = np.meshgrid(np.linspace(-1, 1, 101), np.linspace(-1, 1, 101))
    corner = np.arange(101 * 101).reshape(101, 101)[:-1, :-1].reshape(-1, 1)
    faces = (corner + np.array([0, 101, 1, 1, 101, 102])).reshape(-1, 3)
    return ply(np.stack([x, (1 - x**2) * (1 - z**2), z], axis=-1).reshape(-1, 3), faces)


def _objects(features: Collection[str]) -> list[Json]:
    """A floor, with every shape in every material on a grid."""
    shapes: list[Json] = [BOX, PLY_MESH, INLINE_MESH, *[SPHERE] * ("spheres" in features)]
    materials = (DIFFUSE[-1:] * 3 if "matte" in features else DIFFUSE + GLOSSY) + [LAMP] * ("lights" in features)
    checker = {"type": "diffuse", "color": {"checker": [0.7, 0.2], "scale": 9}}
    objects: list[Json] = [
        {"type": "quad", "corner": [-6, 0, 4], "u": [12, 0, 0], "v": [0, 0, -8], "material": checker}
    ]
    for (row, shape), (column, material) in itertools.product(enumerate(shapes), enumerate(materials)):
        place = [0.8 * (column - (len(materials) - 1) / 2), 0, 1.5 - row]
        item = {**shape, "material": material, "transform": {"rotate": [0, 10 * column, 0], "translate": place}}
        if "instances" in features and (row + column) % 2:
            item["instances"] = [{}, {"scale": [-1, 0.6, 1], "rotate": [5, 0, 0], "translate": [0, 1.2, 0]}]
        objects.append(item)
    if "instances" in features:
        objects += _crowd(materials)
    if "large" in features:
        hills = _crowd(materials)[0]
        objects.append({**hills, "instances": hills["instances"][::9]})
    return [item for item in objects if item["type"] == "sphere" or "no triangles" not in features]


def variant(name: str) -> Scene:
    features = VARIANTS[name]
    document: Json = {
        "render": {"bounces": 8},
        "camera": {"from": [0.5, 3, 6], "at": [0, 0.8, 0], "fov": 42, "aperture": 0.05},
        "environment": {"gradient": [0.2, [0.6, 0.8, 1]]},
        "objects": _objects(features),
    }
    files = {"texture.png": _texture("PNG"), "texture.jpg": _texture("JPEG"), "tetrahedron.ply": TETRAHEDRON}
    if "instances" in features or "large" in features:
        files["hill.ply"] = _hill()
    if "lights" in features:
        document["lights"] = LIGHTS
    if "lights" in features and "matte" not in features:
        document["environment"] = {"image": "sky.hdr", "rotate": 30}
        files["sky.hdr"] = _sky()
    if "details" in features:
        document["objects"] += _details("effects" in features)
    if "formulas" in features:
        document["objects"].append({**SPHERE, "material": MARBLE, "transform": {"scale": 2, "translate": [2.2, 0, 2]}})
    if "effects" in features:
        document["camera"]["motion"] = {"from": [0.6, 3, 6]}
    return Scene(document, files)


def _details(effects: bool) -> list[Json]:
    image = {"image": "texture.png", "scale": [2, 3], "rotate": 20, "wrap": "mirror"}
    maps = dict.fromkeys(
        ("color", "metallic", "roughness", "normal", "specular", "sheen", "clearcoat", "emission"), image
    )
    materials: list[Json] = [
        {"type": "pbr", **maps, "clearcoat_normal": {**image, "nearest": True}},
        {"type": "pbr", "transmission": 1, "roughness": 0.3, "attenuation_color": [1, 0.5, 0.2] if effects else 1},
        {"type": "pbr", "transmission": 0.7, "thin": True, "alpha": 0.6},
        {"type": "unlit", "color": image, "alpha": {**image, "channel": "g"}, "alpha_cutoff": 0.5},
        {"type": "fog", "density": 3, "anisotropy": 0.4} if effects else {"type": "shadow_catcher"},
    ]
    shapes: list[Json] = [SPHERE, BOX]
    objects: list[Json] = []
    for (row, shape), (column, material) in itertools.product(enumerate(shapes), enumerate(materials)):
        place = [0.8 * column - 1.6, 0, 3.2 - 0.8 * row]
        motion = (
            {"motion": {"rotate": [0, 40, 0], "translate": [place[0], 0.1, place[2]]}} if effects and column % 2 else {}
        )
        objects.append({**shape, "material": material, "transform": {"translate": place}, **motion})
    return objects


def automatic() -> Scene:
    """No camera and no light, so it gets the automatic framing and the studio light."""
    return Scene({"objects": [BOX]})


def glass_under_sky() -> Scene:
    """Rows of empty sky, where launches are quick, above nested glass, where paths run to the limit of 50 bounces."""
    shells = [
        {"type": "sphere", "center": [0, 0, 0], "radius": 0.5 - 0.04 * shell, "material": material}
        for shell, material in enumerate([{"type": "glass", "ior": 2.4}, {"type": "glass", "roughness": 0.3}] * 5)
    ]
    places = [{"translate": [x, y, z]} for x in range(-12, 13) for y in range(-6, 0) for z in range(-10, 0)]
    return Scene(
        {
            "render": {"width": 1920, "height": 1080, "bounces": 50},
            "camera": {"from": [0, 0, 4], "at": [0, 0, 0], "fov": 50},
            "environment": {"color": 1},
            "lights": LIGHTS,
            "objects": [{**shell, "instances": places} for shell in shells],
        }
    )


def dearest_textures() -> Scene:
    """Small balls, so that a warp's lanes each meet another material, whose formula is near the limit on cost."""
    balls = []
    for number in range(4096):
        formula = "0.7 + " + " + ".join(f"noise(u * {k + 2}, v, position.b + {number % 64}) / 9" for k in range(20))
        place = [number % 64 - 32, number // 64 - 32, number % 3]
        balls.append({"type": "sphere", "center": place, "radius": 0.7, "material": {"color": {"expression": formula}}})
    return Scene({"render": {"width": 256, "height": 256}, "objects": balls})
