"""Materials, fog, spot lights, cameras and motion against known answers."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from e2e import scenes
from e2e.checks import rms
from harness import Scene

FLAT = {"from": [0, 0, 4], "at": [0, 0, 0], "orthographic": 2}
WHITE = {"color": 1}
DARK = {"color": 0}


def card(material, z=0, **keys):
    """It fills the FLAT view of a square picture."""
    return {"type": "quad", "corner": [-1, -1, z], "u": [2, 0, 0], "v": [0, 2, 0], "material": material, **keys}


def floor(material):
    return {"type": "quad", "corner": [-50, 0, 50], "u": [100, 0, 0], "v": [0, 0, -100], "material": material}


def image(pixels):
    file = io.BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


@pytest.fixture
def look(client):
    def render(*objects, side=4, samples=1024, files=None, render=None, **keys):
        document = scenes.of(*objects, **{"camera": FLAT, "environment": WHITE, **keys})
        settings = {"width": side, "height": side, "samples": samples, "filter": "box", **(render or {})}
        return client.render(Scene(document, files or {}), **settings)

    return render


FURNACE = [{"roughness": r, "metallic": m} for r in (0, 0.25, 0.5, 0.75, 1) for m in (0, 0.5, 1)] + [
    {"roughness": 0.6, "clearcoat": 1, "clearcoat_roughness": 0.3},
    {"roughness": 0.6, "sheen": 1, "sheen_roughness": 0.4},
    {"roughness": 0.6, "transmission": 1, "thin": True},
    {"roughness": 0, "transmission": 1},
    {"roughness": 0.6, "transmission": 1},
    {"roughness": 0.3, "specular": 0.5, "ior": 2.4},
]


@pytest.mark.parametrize("keys", FURNACE, ids=lambda keys: ",".join(f"{key}={value}" for key, value in keys.items()))
def test_a_white_pbr_sphere_vanishes_in_a_furnace(look, keys):
    pixels = look(scenes.sphere(material={"type": "pbr", "color": 1, **keys}), samples=4096, render={"bounces": 200})
    np.testing.assert_allclose(pixels, 1, atol=0.02)


@pytest.mark.parametrize("camera_z", [4, 0.25], ids=["from outside", "from inside"])
def test_fog_follows_beer_and_lambert(look, camera_z):
    slab = {
        "type": "box",
        "min": [-9, -9, -0.5],
        "max": [9, 9, 0.5],
        "material": {"type": "fog", "color": 0, "density": 1.5},
    }
    pixels = look(slab, camera={**FLAT, "from": [0, 0, camera_z]})
    np.testing.assert_allclose(pixels, np.exp(-1.5 * (min(camera_z, 0.5) + 0.5)), rtol=0.01)


@pytest.mark.parametrize("anisotropy", [-0.5, 0, 0.8])
def test_white_fog_loses_no_light(look, anisotropy):
    """The lamp is as bright as the sky, and is there to be sampled through the fog."""
    fog = scenes.sphere(material={"type": "fog", "color": 1, "density": 2, "anisotropy": anisotropy})
    lamp = scenes.sphere(center=[0, 2.2, 0], material=scenes.GLOW)
    np.testing.assert_allclose(look(fog, lamp, side=2, samples=4096, render={"bounces": 200}), 1, atol=0.015)


def test_fog_and_a_see_through_card_dim_a_light_behind_them(look):
    sun = {"type": "sun", "direction": [0, 0, -1], "irradiance": np.pi}
    slab = {
        "type": "box",
        "min": [-9, -9, 5],
        "max": [9, 9, 6],
        "material": {"type": "fog", "color": 0, "density": 0.7},
    }
    veil = card({"type": "unlit", "alpha": 0.25}, z=7)
    pixels = look(card(WHITE), slab, veil, environment=DARK, lights=[sun], samples=16)
    np.testing.assert_allclose(pixels, 0.75 * np.exp(-0.7), rtol=1e-3)


def fog_box(low, high, **keys):
    return {"type": "box", "min": low, "max": high, "material": {"type": "fog", **keys}}


@pytest.mark.parametrize("material", [{"type": "glass"}, {"type": "pbr", "color": 1, "transmission": 1}])
def test_glass_keeps_fog_out(look, material):
    smoke = fog_box([-9, -9, -1], [9, 9, 1], color=0)
    pane = {"type": "box", "min": [-8, -8, -0.75], "max": [8, 8, 0.75], "material": {**material, "ior": 1.01}}
    np.testing.assert_allclose(look(smoke, pane).mean(), np.exp(-0.5), rtol=0.01)


@pytest.mark.parametrize("radius", [20, 2000])
def test_clear_fog_does_not_dim_a_lamp_at_a_grazing_angle(look, radius):
    lamp = {"type": "quad", "corner": [5, 0, 1], "u": [0, 1, 0], "v": [1, 0, 0], "material": {**DARK, "emission": 999}}
    keys = {"environment": DARK, "samples": 64, "render": {"bounces": 1}}
    haze = scenes.sphere(center=[0, 0, 0.5 - radius], radius=radius, material={"type": "fog", "density": 1e-6})
    np.testing.assert_allclose(look(card(WHITE), lamp, haze, **keys), look(card(WHITE), lamp, **keys), rtol=0.02)


@pytest.mark.parametrize("shape", ["box", "sphere"])
def test_a_camera_finds_its_fog_past_another(look, shape):
    smoke = fog_box([-20] * 3, [20] * 3, color=0, density=0.25)
    if shape == "sphere":
        smoke = scenes.sphere(radius=20, material=smoke["material"])
    cloud = fog_box([-8, 2, -4], [8, 3, 12], density=3)
    glow = card(scenes.GLOW)
    np.testing.assert_allclose(look(smoke, cloud, glow, environment=DARK).mean(), np.exp(-1), rtol=0.01)


def test_a_box_of_fog_makes_no_hole_in_the_floor_that_it_stands_on(look):
    haze = fog_box([-3, 0, -3], [3, 1, 3], color=0, density=1e-4)
    camera = {"from": [0.3, 4, 3], "at": [0, 0, 0], "fov": 10}
    assert look(floor(DARK), haze, camera=camera, samples=64).max() == 0


def test_a_camera_in_two_fogs_leaves_the_inner_for_the_outer(look):
    outer = fog_box([-20] * 3, [20] * 3, color=0, density=0.25)
    inner = fog_box([-2, -2, 3], [2, 2, 5], color=0, density=0.5)
    pixels = look(outer, inner, card(scenes.GLOW), environment=DARK)
    np.testing.assert_allclose(pixels.mean(), np.exp(-0.5 - 3 * 0.25), rtol=0.02)


def test_a_solid_absorbs_by_its_thickness(look):
    glass = {"type": "pbr", "color": 1, "transmission": 1, "ior": 1.01, "attenuation_color": [1, 0.5, 0.1]}
    block = {"type": "box", "min": [-9, -9, -1], "max": [9, 9, 1], "material": glass}
    np.testing.assert_allclose(look(block).mean(axis=(0, 1)), [1, 0.25, 0.01], atol=0.003)


def test_unlit_shows_its_colour_and_lights_nothing(look):
    unlit = {"type": "unlit", "color": [0.25, 0.5, 1]}
    assert np.abs(look(card(unlit), samples=4) - unlit["color"]).max() < 1e-6
    assert look(card(WHITE), card(unlit, z=5), environment=DARK, samples=16).max() == 0


def test_alpha_blends_or_masks_by_an_images_alpha(look):
    files = {"a.png": image([[[0, 0, 0, 64], [0, 0, 0, 191]]])}
    black = {"type": "unlit", "color": 0, "alpha": {"image": "a.png", "nearest": True}}
    np.testing.assert_allclose(look(card(black), side=2, files=files)[0, :, 0], [191 / 255, 64 / 255], atol=0.003)
    assert look(card({**black, "alpha_cutoff": 0.5}), side=2, samples=4, files=files)[0, :, 0].tolist() == [1, 0]


def test_a_textures_transform_and_wrap(look):
    def columns(**keys):
        glow = {"color": 0, "emission": {"image": "a.png", "nearest": True, "strength": 3, **keys}}
        return look(card(glow), samples=4, files={"a.png": image([[0, 255]])})[0, :, 0].tolist()

    assert columns() == [0, 0, 3, 3]
    assert columns(scale=2) == [0, 3, 0, 3]
    assert columns(scale=2, wrap="clamp") == [0, 3, 3, 3]
    assert columns(scale=2, wrap="mirror") == [0, 3, 3, 0]
    assert columns(offset=[0.25, 0]) == [0, 3, 3, 0]


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_normal_map_tilts_towards_u_and_v(look, mirrored):
    tilt = np.array([0.48, 0.36, 0.8])
    material = {"type": "pbr", "color": 1, "specular": 0, "normal": {"image": "n.png"}}
    sign = np.array([-1 if mirrored else 1, 1, 1])
    for to_sun in ([0.6, 0, 0.8], [0, -0.6, 0.8]):
        sun = {"type": "sun", "direction": [-each for each in to_sun], "irradiance": np.pi}
        pixels = look(
            card(material, transform={"scale": sign.tolist()}),
            files={"n.png": image([[np.round(127.5 * (tilt + 1))]])},
            environment=DARK,
            lights=[sun],
            samples=4,
        )
        np.testing.assert_allclose(pixels, (sign * tilt) @ to_sun, atol=0.01)


def gltf_card(material, pixels, **attributes):
    """The shape of `card`, with these attributes at its four corners and one texture."""

    def uri(data):
        return "data:application/octet-stream;base64," + base64.b64encode(data).decode()

    attributes = {
        "POSITION": [[-1, -1, 0], [1, -1, 0], [-1, 1, 0], [1, 1, 0]],
        "NORMAL": [[0, 0, 1]] * 4,
        "TEXCOORD_0": [[0, 1], [1, 1], [0, 0], [1, 0]],
        **attributes,
    }
    arrays = [np.array(values, "<f4") for values in attributes.values()]
    model = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [
            {"primitives": [{"attributes": {name: i for i, name in enumerate(attributes)}, "mode": 5, "material": 0}]}
        ],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": "map.png"}],
        "buffers": [{"uri": uri(each.tobytes()), "byteLength": each.nbytes} for each in arrays],
        "bufferViews": [{"buffer": i, "byteLength": each.nbytes} for i, each in enumerate(arrays)],
        "accessors": [
            {"bufferView": i, "componentType": 5126, "count": 4, "type": f"VEC{each.shape[1]}"}
            for i, each in enumerate(arrays)
        ],
    }
    return {"card.gltf": json.dumps(model).encode(), "map.png": image(pixels)}


def placed(mirror, instanced):
    """Only an object that moves is sure to stay an instance, so this one moves to where it is."""
    transform = {"scale": [mirror, 1, 1]}
    return scenes.mesh_file("card.gltf", transform=transform, **({"motion": transform} if instanced else {}))


@pytest.mark.parametrize("instanced", [False, True])
@pytest.mark.parametrize("mirror", [1, -1])
def test_vertex_colours_multiply_a_texture_on_the_second_uvs(look, mirror, instanced):
    material = {
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "texCoord": 1}},
        "extensions": {"KHR_materials_unlit": {}},
    }
    files = gltf_card(
        material,
        [[[0, 0, 0], [255, 255, 0]]],
        COLOR_0=[[0, 0.5, 1], [1, 0.5, 1]] * 2,
        TEXCOORD_1=[[0.75, 0.5]] * 4,
    )
    pixels = look(placed(mirror, instanced), side=2, samples=256, files=files)
    np.testing.assert_allclose(pixels[0, ::mirror], [[0.25, 0.5, 0], [0.75, 0.5, 0]], atol=0.005)


@pytest.mark.parametrize("instanced", [False, True])
@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("handedness", [1, -1])
def test_given_tangents_steer_a_normal_map(look, handedness, mirror, instanced):
    material = {
        "pbrMetallicRoughness": {"metallicFactor": 0},
        "normalTexture": {"index": 0},
        "extensions": {"KHR_materials_specular": {"specularFactor": 0}},
    }
    files = gltf_card(material, [[[189, 173, 230]]], TANGENT=[[0, 1, 0, handedness]] * 4)
    normal = np.array([-0.36 * handedness * mirror, 0.48, 0.8])
    to_sun = np.array([0.36, 0.48, 0.8])
    sun = {"type": "sun", "direction": (-to_sun).tolist(), "irradiance": np.pi}
    pixels = look(placed(mirror, instanced), samples=4, files=files, environment=DARK, lights=[sun])
    np.testing.assert_allclose(pixels, normal @ to_sun, atol=0.01)


@pytest.mark.parametrize("mirror", [1, -1])
def test_missing_tangents_are_shared_between_faces(look, mirror):
    """The card's first face has +u along x, and its second along x + y. Where they meet, each has 45 degrees."""
    material = {"pbrMetallicRoughness": {"metallicFactor": 0}, "normalTexture": {"index": 0}}
    uvs = [[0, 1], [1, 1], [0, 0], [1, 1 / 2]]
    sun = {"type": "sun", "direction": [-0.36, -0.48, -0.8], "irradiance": np.pi}

    def render(**attributes):
        files = gltf_card(material, [[[189, 173, 230]]], TEXCOORD_0=uvs, **attributes)
        return look(placed(mirror, False), side=8, samples=4, files=files, environment=DARK, lights=[sun])

    tangents = [[np.cos(turn), np.sin(turn), 0, 1] for turn in np.radians([0, 22.5, 22.5, 45])]
    np.testing.assert_allclose(render(), render(TANGENT=tangents), atol=0.002)


def test_a_spot_light_has_a_cone(look):
    spot = {
        "type": "spot",
        "position": [0, 0, 1],
        "direction": [0, 0, -1],
        "intensity": np.pi,
        "angle": 60,
        "inner_angle": 30,
    }
    row = look(card(WHITE), side=41, samples=16, environment=DARK, lights=[spot])[20, :, 0]
    cosine = 1 / np.hypot(1, np.linspace(-40 / 41, 40 / 41, 41))
    outer, inner = np.cos(np.radians([30, 15]))
    np.testing.assert_allclose(row, cosine**3 * np.clip((cosine - outer) / (inner - outer), 0, 1) ** 2, atol=0.03)


def test_a_shadow_catcher_keeps_only_the_shadow(look):
    """Under the roof, the sun's half of the light is missing."""
    roof = {"type": "quad", "corner": [0, 900, -2], "u": [2, 0, 0], "v": [0, 0, 4]}
    keys = {
        "camera": {**FLAT, "from": [0, 4, 0]},
        "lights": [{"type": "sun", "direction": [0, -1, 0], "irradiance": np.pi}],
    }
    catcher = floor({"type": "shadow_catcher"})
    pixels = look(catcher, roof, side=2, render={"transparent": True}, **keys)
    np.testing.assert_allclose(pixels[0], [[0, 0, 0, 0], [0, 0, 0, 0.5]], atol=0.01)
    np.testing.assert_allclose(look(catcher, roof, side=2, **keys)[0, :, 0], [1, 0.5], atol=0.02)


def test_a_shadow_catcher_in_the_dark_is_clear(look):
    keys = {"camera": {**FLAT, "from": [0, 4, 0]}, "environment": DARK, "render": {"transparent": True}}
    assert look(floor({"type": "shadow_catcher"}), samples=16, **keys).max() == 0


def test_a_shadow_catcher_alone_under_the_studio_light_is_clear(client):
    document = scenes.of(floor({"type": "shadow_catcher"}), camera={"from": [0, 1, 4], "at": [0, 0, 0]})
    assert client.render(document, transparent=True).max() == 0


def test_intrinsics_put_a_point_where_opencv_does(client):
    camera = {"from": [0, 0, 0], "at": [0, 0, -1], "intrinsics": [50, 70, 20.5, 11]}
    dot = scenes.sphere(center=[0.4, -0.2, -2], radius=0.05, material=scenes.GLOW)
    weights = client.render(scenes.of(dot, camera=camera), width=48, height=32, samples=1024)[..., 0]
    rows, columns = np.indices(weights.shape)
    centre = [np.average(each, weights=weights) for each in (columns, rows)]
    np.testing.assert_allclose(centre, [20.5 + 50 * 0.2, 11 + 70 * 0.1], atol=0.03)


def test_orbit_and_zoom_work_about_the_automatic_framing(client):
    def covered(**camera):
        return client.render(scenes.of(card(WHITE), camera=camera), transparent=True, samples=256)[..., 3].sum()

    assert covered(orbit=[0, 0], zoom=0.5) == pytest.approx(covered(orbit=[0, 0]) / 4, rel=0.02)
    assert covered(orbit=[90, 0]) == 0


@pytest.mark.parametrize(
    ("mirror", "degrees", "away"), [(-1, 90, 0), (1, 179.99, 0), (-1, -179.99, 0), (1, 90, 1e6)], ids=str
)
def test_a_turning_object_sweeps_its_arc(client, mirror, degrees, away):
    def pose(time):
        return {"scale": [mirror, 1, 1], "rotate": [0, 0, 30 + degrees * time], "translate": [away, 0, 0]}

    def render(samples, time, **keys):
        arm = {"type": "box", "min": [0.3, 0, 0], "max": [0.9, 0.3, 0.1], "material": scenes.GLOW}
        camera = {**FLAT, "from": [away, 0, 4], "at": [away, 0, 0]}
        document = scenes.of({**arm, "transform": pose(time), **keys}, camera=camera)
        return client.render(document, width=8, height=8, samples=samples, bounces=0)

    stills = np.mean([render(128, (i + 0.5) / 12) for i in range(12)], axis=0)
    assert rms(render(2048, 0, motion=pose(1)), stills) < 0.1 * rms(0 * stills, stills)


@pytest.mark.parametrize("moving", ["box", "sphere", "camera"])
def test_motion_blur_is_the_mean_of_many_stills(client, moving):
    def pose(time):
        return {"scale": [1, 1 + time, 1], "rotate": [0, 0, 20 + 100 * time], "translate": [-0.5 + time, 0.2, 0]}

    def eye(time):
        return {"from": [0.6 * time * (moving == "camera"), 1, 4], "at": [0.6 * time * (moving == "camera"), 0, 0]}

    def render(time, samples, seed, blurred=False):
        shape = (
            {"type": "box", "min": [0, 0, 0], "max": [0.8, 0.2, 0.2]}
            if moving != "sphere"
            else scenes.sphere(radius=0.2, center=[0.4, 0, 0])
        )
        shape |= {"material": {"color": 0.2}, "instances": [{}, {"scale": [-1, 1, 1], "translate": [0, 0, -1]}]}
        shape["transform"], camera = pose(time * (moving != "camera")), eye(time)
        if blurred:
            (camera if moving == "camera" else shape)["motion"] = eye(1) if moving == "camera" else pose(1)
        return client.render(scenes.of(shape, floor(WHITE), camera=camera), samples=samples, seed=seed, bounces=1)

    stills = np.mean([render((i + 0.5) / 32, 32, i) for i in range(32)], axis=0)
    blurred = render(0, 1024, 99, blurred=True)
    assert rms(blurred, stills) < 0.25 * rms(render(0.5, 256, 99), stills)
    assert blurred.mean() == pytest.approx(stills.mean(), rel=0.002)


def test_a_camera_that_moves_nowhere_changes_little(client):
    """It takes the fullest variant of the kernel to a scene that has none of that variant's arrays."""
    document = scenes.still_life(samples=64)
    document["objects"].append(
        scenes.sphere(center=[0, 1, 0], radius=0.3, material={"type": "glass", "roughness": 0.5})
    )
    still = client.render(document)
    document["camera"]["motion"] = {}
    assert rms(client.render(document), still) < 0.01 * still.mean()
