"""What comes out: sizes, extreme scenes, defaults, alpha and noise."""

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import png, rms
from harness import Scene

SKY = [0.25, 0.5, 0.75]


def srgb_bytes(linear):
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (127, 129), (1921, 1081)])
def test_every_pixel_of_an_odd_size_is_rendered(client, width, height):
    behind_the_camera = scenes.sphere(center=[0, 0, 10])
    document = scenes.of(behind_the_camera, camera=scenes.FRONT_CAMERA, environment={"color": SKY})
    pixels, job = client.render_job(document, width=width, height=height, samples=2, tonemap="none")
    assert pixels.shape == (height, width, 3)
    assert np.abs(pixels - SKY).max() < 1e-5
    assert job["stats"]["samples"] == 2 * width * height
    encoded = png(client.get(job["links"]["image"]))
    assert encoded.shape == pixels.shape
    assert np.abs(encoded - srgb_bytes(np.array(SKY))).max() <= 1


def test_up_is_row_0_and_right_is_the_last_column(client):
    lamp = scenes.sphere(center=[0.8, 0.8, 0], radius=0.3, material=scenes.GLOW)
    pixels = client.render(scenes.of(lamp, camera=scenes.FRONT_CAMERA))
    assert pixels[:12, 16:].sum() == pytest.approx(pixels.sum())
    assert pixels.max() == pytest.approx(1)


def test_exposure_changes_the_png_alone(client):
    document = scenes.still_life(tonemap="none")
    pixels, job = client.render_job(document, exposure=1)
    np.testing.assert_array_equal(pixels, client.render(document))
    assert np.abs(png(client.get(job["links"]["image"])) - srgb_bytes(2 * pixels)).max() <= 1


@pytest.mark.parametrize("in_one_mesh", [True, False], ids=["in a mesh, which drops repeats", "as copies"])
def test_100000_coincident_triangles_look_like_one(client, in_one_mesh):
    def render(count):
        faces, copies = (count, 1) if in_one_mesh else (1, count)
        model = scenes.ply(np.tile(scenes.TRIANGLE, (faces, 1)), np.arange(3 * faces).reshape(-1, 3))
        stack = scenes.mesh_file("stack.ply", instances=[{}] * copies)
        document = scenes.of(stack, camera=scenes.FRONT_CAMERA, environment={"color": 1})
        return client.render(Scene(document, {"stack.ply": model}))

    one = render(1)
    assert one[12, 16, 0] < 0.95
    np.testing.assert_allclose(render(100_000), one, atol=1e-4)


@pytest.mark.heavy
def test_a_million_instances(client):
    """A black tile hides a quarter of each unit square of a white sky. Boxes have too many triangles to be copied."""
    tile = {"type": "box", "min": [0, 0, 0], "max": [0.5, 0.5, 0.001], "material": "black"}
    tile["instances"] = [{"translate": [x, y, 0]} for x in range(-500, 500) for y in range(-500, 500)]
    document = scenes.of(
        tile,
        materials={"black": {"type": "diffuse", "color": 0}},
        camera={"from": [0, 0, 500], "at": [0, 0, 0], "fov": 90},
        environment={"color": 1},
    )
    pixels = client.render(document, width=64, height=64, samples=32, filter="box")
    np.testing.assert_allclose(pixels.reshape(4, 16, 4, 16, 3).mean(axis=(1, 3, 4)), 0.75, atol=0.025)


@pytest.mark.parametrize(("scale", "origin"), [(1e-3, 0), (1, 1e4), (1e3, 0)], ids=["1 mm", "10 km away", "1 km"])
def test_scale_and_place_do_not_change_the_picture(client, scale, origin):
    settings = {"width": 64, "height": 48, "samples": 64}
    unit, other_seed = (client.render(scenes.still_life(**settings), seed=seed) for seed in (1, 2))
    moved = client.render(scenes.still_life(scale, origin, **settings), seed=1)
    assert moved.mean() == pytest.approx(unit.mean(), rel=0.003)
    assert rms(moved, unit) < 0.5 * rms(other_seed, unit)


@pytest.mark.parametrize("place", [0, 1e4])
def test_a_small_part_on_a_vast_floor_looks_as_on_a_small_one(client, place):
    def render(reach, middle):
        floor = {
            "type": "quad",
            "corner": [middle - reach, 0, middle + reach],
            "u": [2 * reach, 0, 0],
            "v": [0, 0, -2 * reach],
        }
        lamp = {"type": "point", "position": [place + 1e-3, 1.5e-3, place + 1e-3], "intensity": 5e-6}
        camera = {"from": [place, 3e-3, place + 3e-3], "at": [place, 0, place]}
        ball = scenes.sphere(center=[place, 5e-4, place], radius=5e-4)
        return client.render(scenes.of(floor, ball, camera=camera, lights=[lamp]), samples=256)

    small = render(0.1, place)
    assert rms(render(2e4, 0), small) < 0.01 * small.mean()


@pytest.mark.parametrize(("width", "height"), [(64, 36), (36, 64)])
@pytest.mark.parametrize(("size", "place"), [(1e-3, 0), (1, -7), (300, 1e4)])
def test_a_bare_object_is_framed_and_lit(client, size, place, width, height):
    box = {"type": "box", "min": [place] * 3, "max": [place + size, place + size / 2, place + size]}
    pixels = client.render(scenes.of(box), width=width, height=height, samples=16, transparent=True)
    alpha = pixels[..., 3]
    rows, columns = np.nonzero(alpha > 0.5)
    assert 0 < rows.min() < height / 2 < rows.max() < height - 1
    assert 0 < columns.min() < width / 2 < columns.max() < width - 1
    assert max(np.ptp(rows) / height, np.ptp(columns) / width) > 0.5
    assert 0.2 < pixels[alpha > 0.99, :3].mean() < 1.2


def test_a_light_of_its_own_replaces_the_studio_light(client):
    lights = [{"type": "point", "position": [0, 0, 3], "intensity": 4 * np.pi}]
    wall = scenes.triangle(material={"type": "diffuse", "color": 0.5})
    pixels = client.render(scenes.of(wall, camera=scenes.FRONT_CAMERA, lights=lights), width=65, height=65)
    assert pixels[0, 0].max() == 0
    np.testing.assert_allclose(pixels[32, 32], 0.5 * 4 / 3**2, rtol=0.01)


@pytest.fixture
def grey_ball():
    ball = scenes.sphere(material={"type": "diffuse", "color": 0.5})
    settings = {"width": 48, "height": 48, "samples": 64, "tonemap": "none", "filter": "box"}
    return scenes.of(ball, camera=scenes.FRONT_CAMERA, environment={"color": 1}, render=settings)


def test_transparent_gives_coverage_and_keeps_the_environments_light(client, grey_ball):
    pixels, job = client.render_job(grey_ball, transparent=True)
    alpha = pixels[..., 3]
    radius = 24 * np.tan(np.arcsin(1 / 4)) / np.tan(np.radians(20))
    assert alpha.sum() == pytest.approx(np.pi * radius**2, rel=0.005)
    assert pixels[0, 0].tolist() == [0, 0, 0, 0]
    assert pixels[..., 0].sum() == pytest.approx(0.5 * alpha.sum(), rel=0.01)

    encoded = png(client.get(job["links"]["image"]))
    assert np.abs(encoded[..., 3] - 255 * alpha).max() <= 1
    edge = (alpha > 0.2) & (alpha < 0.8)
    assert encoded[edge, :3].mean() == pytest.approx(srgb_bytes(0.5), abs=4)


def test_background_goes_behind_the_objects_untouched_by_tone_mapping(client, grey_ball):
    plain = png(client.post("/v1/render", grey_ball, tonemap="agx"))
    backed = png(client.post("/v1/render", grey_ball, tonemap="agx", background="#ff8020"))
    assert backed[0, 0].tolist() == [0xFF, 0x80, 0x20]
    np.testing.assert_array_equal(backed[20:28, 20:28], plain[20:28, 20:28])


def test_the_noise_between_seeds_is_the_true_error(client):
    """Seeds that shared any of their randomness, or a bias that fades with samples, would make these differ."""
    document = scenes.still_life(width=64, height=48, samples=16)
    converged = client.render(document, samples=2048, seed=1000)
    renders = np.array([client.render(document, seed=seed) for seed in range(16)])
    noise = rms(renders[0::2], renders[1::2]) / np.sqrt(2)
    assert noise > 0
    assert noise == pytest.approx(rms(renders, converged), rel=0.1)
