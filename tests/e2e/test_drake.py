"""Drake's render-server protocol.

RAYKILN_DRAKE_PYTHON names a Python that has Drake, for the test with its own client.
"""

import io
import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from drake_scenes import Body, data_uri, form, hills, image, pose, post, square, world
from e2e.checks import problem, revoke
from harness import multipart

KNOWN = Path(os.environ.get("RAYKILN_SAMPLES", "/nonexistent")) / "assets/drake"
KNOWN_CAMERA = {"width": 640, "height": 480, "focal_x": 579.411, "focal_y": 579.411}
KNOWN_CAMERA |= {"center_x": 319.5, "center_y": 239.5, "fov_x": 0.785398, "min_depth": 0.01}
needs_known_answers = pytest.mark.skipif(not KNOWN.exists(), reason="RAYKILN_SAMPLES has no assets/drake")

ABOVE = pose(z=2)
RED, BLUE, WHITE = (255, 3, 0), (1, 0, 200), (255, 255, 255)
FLOOR = Body(square(2), color=np.divide(BLUE, 255))
TILE = Body(square(0.4), pose(0.3, 0.2, 1), np.divide(RED, 255))
SCENE = world([FLOOR, TILE], ABOVE)
TOO_FAR = 65535
DEEP = json.loads("[" * 200 + "]" * 200)


@pytest.fixture
def robot(ada):
    return ada.issue(scope="render")


def rays(focal_x=50, focal_y=50, center_x=32, center_y=24):
    """Right and up, for each metre along the axis."""
    return np.meshgrid((np.arange(64) + 0.5 - center_x) / focal_x, (center_y - 0.5 - np.arange(48)) / focal_y)


def expected(on_tile, on_floor, elsewhere, **lens):
    x, y = rays(**lens)
    layers = [(abs(x - 0.3) < 0.2) & (abs(y - 0.2) < 0.2), (abs(x) < 0.5) & (abs(y) < 0.5)]
    return np.array([on_tile, on_floor, elsewhere])[np.select(layers, [0, 1], 2)]


def test_depth_and_labels_follow_the_intrinsics(robot):
    lens = {"focal_x": 41, "focal_y": 57, "center_x": 27.25, "center_y": 29.75}
    assert (image(robot, SCENE, "depth", **lens) == expected(1000, 2000, TOO_FAR, **lens)).all()
    assert (image(robot, SCENE, "label", **lens) == expected(RED, BLUE, WHITE, **lens)).all()


@pytest.mark.parametrize(
    ("fields", "tile", "floor"),
    [({"min_depth": 1.5}, 0, 2000), ({"max_depth": 1.5}, 1000, TOO_FAR), ({"far": 1.5}, 1000, TOO_FAR)],
)
def test_the_range_of_a_depth_sensor(robot, fields, tile, floor):
    assert (image(robot, SCENE, "depth", **fields) == expected(tile, floor, TOO_FAR)).all()


def test_clipping_cuts_away_in_every_image(robot):
    for kind in ("depth", "label", "color"):
        for fields, left in (({"near": 1.5}, [FLOOR]), ({"far": 1.5}, [TILE])):
            clipped = image(robot, SCENE, kind, "?samples=4&bounces=0", **fields)
            assert (clipped == image(robot, world(left, ABOVE), kind, "?samples=4&bounces=0")).all(), (kind, fields)


def test_depth_past_sixteen_bits_is_floats(robot):
    scene = world([Body(square(4000), pose(roll_degrees=30))], pose(z=100))
    depth = image(robot, scene, "depth", far=1000, min_depth=85, max_depth=120)
    truth = 100 / (1 + rays()[1] * np.tan(np.radians(30)))
    np.testing.assert_allclose(depth, np.select([truth < 85, truth > 120], [0, np.inf], truth), rtol=1e-5)


def test_backs_are_seen(robot):
    scene = world([replace(TILE, matrix=pose(0.3, 0.2, 1, roll_degrees=180)), FLOOR], ABOVE)
    assert (image(robot, scene, "label") == expected(RED, BLUE, WHITE)).all()
    assert image(robot, scene, "color", "?samples=4")[14, 47].argmax() == 0


def test_colour_is_lit_from_above_and_repeats(robot):
    picture = image(robot, SCENE, "color")
    assert picture.shape == (48, 64, 3)
    assert picture[14, 47, 0] > 200 > 80 > picture[14, 47, 2]
    assert picture[40, 15, 2] > 180 > 80 > picture[40, 15, 0]
    assert (image(robot, SCENE, "color") == picture).all()
    horizon = image(robot, world([], pose(roll_degrees=90)), "color", "?samples=1")
    assert horizon[0].mean() > horizon[-1].mean() + 10


def test_alpha_blends_in_colour_only(robot):
    scene = world([FLOOR, TILE], ABOVE)
    scene["materials"][1]["pbrMetallicRoughness"]["baseColorFactor"][3] = 0.1
    assert image(robot, scene, "color", "?samples=16")[14, 47].argmax() == 2
    assert (image(robot, scene, "label") == expected(RED, BLUE, WHITE)).all()


def test_an_empty_world(robot):
    assert (image(robot, world([], ABOVE), "depth") == TOO_FAR).all()
    assert (image(robot, world([], ABOVE), "label") == 255).all()


def merged_model():
    """SCENE as one model of two materials under a posed node, with a camera of its own and a green texture."""
    scene = world([FLOOR, Body(square(0.4), color=TILE.color)], ABOVE)
    scene["nodes"][0] = {"mesh": 0, "translation": [0, 0, -5]}
    scene["nodes"][1] = {"mesh": 1, "translation": [0.3, 0.2, -4]}
    scene["nodes"][3]["children"] = [2]
    scene["nodes"] += [{"name": "Camera Node", "camera": 0}, {"matrix": pose(z=5), "children": [0, 1, 4]}]
    scene["scenes"][0]["nodes"] = [3, 5]
    texture = io.BytesIO()
    Image.new("RGB", (2, 2), (0, 255, 0)).save(texture, "PNG")
    scene["images"] = [{"uri": "unused.png"}, {"uri": data_uri(texture.getvalue())}]
    scene["textures"] = [{"source": 0}, {"source": 1}]
    scene["materials"][1] |= {"emissiveFactor": [1, 1, 1], "emissiveTexture": {"index": 1}}
    return scene


def test_a_merged_model_keeps_its_parts_and_textures(robot):
    assert (image(robot, merged_model(), "label") == expected(RED, BLUE, WHITE)).all()
    assert image(robot, merged_model(), "color", "?bounces=0&samples=1")[14, 47].argmax() == 1


def test_a_light_of_the_scene_shines(robot):
    lit = json.loads(json.dumps(world([replace(FLOOR, color=(0.2, 0.2, 0.2))], ABOVE)))
    plain = image(robot, lit, "color", "?samples=4")
    lit["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point", "color": [1, 0, 0], "intensity": 9}]}}
    lit["nodes"].append({"translation": [0, 0, 1], "extensions": {"KHR_lights_punctual": {"light": 0}}})
    lit["scenes"][0]["nodes"].append(3)
    assert image(robot, lit, "color", "?samples=4")[24, 32, 0] > plain[24, 32, 0] + 50


def test_moving_bodies_and_the_camera_rebuilds_nothing(own_daemon):
    robot = own_daemon.client.issue(scope="render")
    land = Body(hills(2000), color=FLOOR.color)

    def built():
        return {path: path.stat().st_mtime_ns for path in (own_daemon.data / "cache").glob("*/*")}

    def look(tile, camera):
        scene = world([land, replace(TILE, matrix=tile)], camera)
        return [image(robot, scene, kind, "?samples=1") for kind in ("depth", "label", "color")]

    before = look(pose(z=1), ABOVE)
    cache = built()
    after = look(pose(0.3, 0.2, 1.5), pose(z=2.5))
    assert built() == cache
    assert len({path.parent for path in cache}) == 2  # Depth and labels share one.
    assert (before[0][24, 32], after[0][14, 47]) == (1000, 1000)
    assert after[0][24, 32] > 2400


def test_only_a_render_token_is_taken_and_it_is_not_recorded(own_daemon):
    admin = own_daemon.client
    user = admin.issue(user="ada")
    robot = user.issue(scope="render", max_pixels=64 * 48)
    body = form(SCENE, "depth")
    post(robot, body).expect(200)
    problem(post(robot, form(SCENE, "depth", width=65)), 403, "pixels")
    for holder in (admin, user):
        problem(post(holder, body), 403, '"render"')
    problem(post(replace(robot, token="wrong"), body), 401)
    problem(robot.request("POST", "/v1/drake/wrong/render", body[0], {"Content-Type": body[1]}), 401)
    robot.get(f"/v1/drake/{robot.token}/render").expect(405)
    robot.get(f"/v1/drake/{robot.token}").expect(404)
    revoke(admin, user)
    problem(post(robot, body), 401)
    records = admin.get("/metrics").body.decode() + admin.get("/v1/jobs").body.decode() + own_daemon.log()
    assert "POST /v1/drake/... 200" in records
    assert not any(
        f"/{holder.token[:6]}" in records or holder.token[-12:] in records for holder in (admin, user, robot)
    )


def changed(**lists):
    return {**SCENE, **lists}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (form(SCENE, "heat"), ["image_type", "heat"]),
        (form(SCENE, "depth", max_depth=None), ["max_depth"]),
        (form(SCENE, "color", width="wide"), ["width", "wide"]),
        (form(SCENE, "color", focal_x=None), ["focal_x"]),
        (form(SCENE, "color", near=11), ["far", "near"]),
        (form(b"", "color"), ["the scene"]),
        (form(json.dumps(SCENE).encode()[:-9], "color"), ["cut short"]),
        (form(changed(nodes=[{"mesh": 0}], scenes=[]), "label"), ["Camera Node"]),
        (form(changed(buffers=[{"uri": "a.bin"}] * 4), "depth"), ["a.bin", "data:"]),
        (form(changed(accessors=[]), "depth"), ["accessors"]),
        (form(changed(accessors=[{**each, "count": 999} for each in SCENE["accessors"]]), "depth"), ["accessors"]),
        (form(changed(bufferViews=[{**v, "byteStride": DEEP} for v in SCENE["bufferViews"]]), "depth"), ["byteStride"]),
        (multipart([("image_type", None, b"color")]), ['"scene"']),
        (multipart([("scene", "a", b"{}"), ("scene", "b", b"{}")]), ['"scene"']),
        ((b"{}", "application/json"), ["multipart"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_wrong_request_is_400_and_short(robot, body, words):
    reply = post(robot, body)
    problem(reply, 400, *words)
    assert len(reply.body) < 8000


def test_too_many_bodies(robot):
    problem(post(robot, form(changed(nodes=[{"mesh": 0}] * 10001, scenes=[]), "depth")), 413, "bodies")


def test_the_query_cannot_change_the_size(robot):
    problem(post(robot, form(SCENE, "color"), "?width=9"), 400, "width")


@needs_known_answers
@pytest.mark.parametrize(
    ("scene", "answer", "fields", "tolerance"),
    [
        ("two_rgba_boxes", "depth", {}, 1),
        ("two_rgba_boxes", "depth_clipped", {"min_depth": 0.32, "max_depth": 0.33}, 1),
        ("one_rgba_one_texture_boxes", "depth", {}, 1),
        ("two_rgba_boxes", "label", {}, 0),
    ],
)
def test_known_answers(robot, scene, answer, fields, tolerance):
    ours = image(robot, (KNOWN / f"{scene}.gltf").read_bytes(), answer[:5], **KNOWN_CAMERA | fields)
    known = Image.open(KNOWN / f"{answer}.png")
    wrong = np.mean(abs(ours - np.asarray(known.convert("RGB") if answer == "label" else known)) > tolerance)
    print(f"{wrong:.4%} of the values differ")
    assert wrong < 0.002


@needs_known_answers
@pytest.mark.parametrize("scene", ["two_rgba_boxes", "one_rgba_one_texture_boxes"])
def test_known_colour_images_show_the_same_things(robot, scene):
    """The light differs, so only each pixel's strongest channel is compared, where it stands out."""
    ours = image(robot, (KNOWN / f"{scene}.gltf").read_bytes(), "color", "?samples=2", **KNOWN_CAMERA)
    known = np.asarray(Image.open(KNOWN / f"{scene}.color.png").convert("RGB"), float)
    vivid = np.diff(np.sort(known))[..., 1] > 0.2 * known.max(axis=2)
    assert vivid.mean() > 0.05
    assert np.mean(ours.argmax(axis=2)[vivid] == known.argmax(axis=2)[vivid]) > 0.97


@pytest.mark.skipif("RAYKILN_DRAKE_PYTHON" not in os.environ, reason="RAYKILN_DRAKE_PYTHON is not set")
def test_with_drakes_own_client(robot, tmp_path):
    pad = world([Body(square(0.3), pose(roll_degrees=-90), (0.1, 0.9, 0.1))], ABOVE)  # A model's +Y is up.
    pad["accessors"][0] |= {"min": [-0.15, -0.15, 0], "max": [0.15, 0.15, 0]}
    (tmp_path / "pad.gltf").write_text(json.dumps(pad))
    script, out = Path(__file__).with_name("drake_client.py"), tmp_path / "images.npz"
    subprocess.run([os.environ["RAYKILN_DRAKE_PYTHON"], script, f"{robot.url}/v1/drake/{robot.token}", out], check=True)
    images = np.load(out)

    def seen(x, y, z):
        pixel = int(38 - 110 * y / (2 - z)), int(44 + 100 * x / (2 - z))
        return images["label"][pixel], round(float(images["depth"][pixel]), 3), images["color"][pixel][:3].argmax()

    assert seen(0, -0.5, 0)[:2] == (1, 2)
    assert seen(-0.4, 0, 0.4) == (300, 0, 0)  # Nearer than the sensor's range.
    assert seen(0.4, 0, 0.3) == (32000, 1.7, 2)
    assert seen(0, 0.5, 0.1) == (7, 1.9, 1)
    assert seen(0.4, -0.4, 0.305)[:2] == (9, 1.695)
    assert images["color"][63, 67, :3].min() > 120  # The floor shows through that pane.
    np.testing.assert_allclose(images["floats"], images["depth"], atol=0.00051)
