"""The data passes, their files and frame.json, against geometry that is worked out here."""

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import png, problem
from harness import Scene

ALL = ["color", "depth", "normal", "albedo", "position", "object_id", "instance_id", "material_id"]
IDS = ALL[-3:]
WIDTH, HEIGHT = 97, 61
SIZE = {"width": WIDTH, "height": HEIGHT, "samples": 4}
INTRINSICS = [110, 95, 40.25, 33.5]


class Frame:
    def __init__(self, client, scene, passes=ALL, **query):
        self.client = client
        self.id = client.submit(scene, **{**SIZE, "passes": passes, **query})
        job = client.wait(self.id)
        assert job["state"] == "done", job["error"]
        self.facts = self.get("frame.json").expect(200).json()

    def get(self, name, **query):
        return self.client.get(f"/v1/jobs/{self.id}/{name}", **query)

    def __getitem__(self, name):
        return self.get("image.npy", **{"pass": name}).expect(200).pixels()

    def png(self, name):
        return png(self.get("image.png", **{"pass": name}))

    def project(self, points):
        """OpenCV's formula: columns, rows and depths."""
        camera = self.facts["camera"]
        fx, fy, cx, cy = camera["intrinsics"]
        x, y, z = np.moveaxis(moved(camera["world_to_camera"], points), -1, 0)
        divisor = z if camera["projection"] == "perspective" else 1
        return fx * x / divisor + cx, fy * y / divisor + cy, z


def moved(matrix, points):
    matrix = np.array(matrix)
    assert matrix[3].tolist() == [0, 0, 0, 1]
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


def unit(vector):
    return vector / np.linalg.norm(vector)


def wall(z, left=-50, right=50, **keys):
    return {"type": "quad", "corner": [left, -50, z], "u": [right - left, 0, 0], "v": [0, 100, 0], **keys}


def from_front(*objects, **camera):
    return scenes.of(*objects, camera={**scenes.FRONT_CAMERA, **camera})


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 0), (1e3, 0), (1, 1e5)])
def test_a_tilted_plane_has_its_analytic_depth(client, scale, offset):
    corner, u, v = (scale * np.array(vector) for vector in ([-20, -14, 5], [40, 3, -17], [-2, 30, -11]))
    eye, forward = scale * np.array([0.3, 0.7, 4]), unit(np.array([-0.1, -0.15, -1]))
    camera = {"from": list(eye + offset), "at": list(eye + scale * forward + offset), "intrinsics": INTRINSICS}
    plane = {"type": "quad", "corner": (corner + offset).tolist(), "u": u.tolist(), "v": v.tolist()}
    frame = Frame(client, scenes.of(plane, camera={**camera, "aperture": 0.1 * scale}))

    right = unit(np.cross(forward, [0, 1, 0]))
    rows, columns = np.mgrid[:HEIGHT, :WIDTH][..., None]
    fx, fy, cx, cy = INTRINSICS
    rays = forward + (columns - cx) / fx * right + (rows - cy) / fy * np.cross(forward, right)
    normal = unit(np.cross(u, v))
    depth = (corner - eye) @ normal / (rays @ normal)
    assert np.abs(frame["depth"] / depth - 1).max() < 1e-5
    assert np.abs(frame["normal"] - normal).max() < 1e-5
    assert np.allclose(frame["position"], eye + rays * depth[..., None] + offset, rtol=1e-7, atol=1e-4 * scale)


@pytest.mark.parametrize(
    "camera",
    [
        {"from": [1, 2, 5], "at": [0, 0.2, 0], "up": [0.3, 1, 0], "fov": 50},
        {"from": [1, 2, 5], "at": [0, 0.2, 0], "intrinsics": INTRINSICS},
        {"from": [0, 6, 0], "at": [0, 0, 0], "orthographic": 4},
        {"orbit": [70, 35], "zoom": 0.9},
        {},
    ],
)
def test_points_project_onto_their_pixels(client, camera):
    rng = np.random.default_rng(1)
    turned = {"scale": 0.8, "rotate": [10, 20, 30], "translate": [0.1, 0.2, -0.3]}
    centres = [[x, y, rng.uniform(-0.2, 0.2)] for x in (-1, 0, 1) for y in (-1, 0, 1)]
    balls = [scenes.sphere(center=centre, radius=0.1, transform=turned) for centre in centres]
    frame = Frame(client, scenes.of(*balls, camera=camera))
    ids, depth = frame["object_id"], frame["depth"]
    for centre, facts in zip(centres, frame.facts["objects"], strict=True):
        column, row, _ = frame.project(moved(facts["object_to_world"], centre))
        assert ids[round(row), round(column)] == facts["id"]

    columns, rows, depths = frame.project(frame["position"][ids > 0])
    assert np.abs(np.stack([rows, columns]) - np.nonzero(ids)).max() < 0.01
    assert np.allclose(depths, depth[ids > 0], rtol=1e-5)
    assert np.isposinf(depth[ids == 0]).all()


def test_a_models_pose_includes_up_fit_and_rest(client):
    corners = np.array([[10, 10, 3], [14, 10, 3], [12, 11, 7]])
    model = scenes.mesh_file("a.ply", up="z", fit=1.5, rest=-0.5, transform={"rotate": [0, 20, 0]})
    frame = Frame(client, Scene(from_front(model), {"a.ply": scenes.ply(corners)}))
    world = moved(frame.facts["objects"][0]["object_to_world"], corners)
    columns, rows, _ = frame.project(world)
    assert world[:, 1].min() == pytest.approx(-0.5)
    assert frame.facts["objects"][0]["box"] == pytest.approx([min(columns), min(rows), max(columns), max(rows)], abs=2)


def test_an_id_at_an_edge_is_one_of_the_two_objects(client):
    tilted = {"rotate": [0, 0, 20]}
    halves = [wall(0, right=0, id=7, transform=tilted), wall(0, left=0, id=2**31 - 1, transform=tilted)]
    ids = Frame(client, from_front(*halves, aperture=0.5, focus=1), ["object_id"])["object_id"]
    assert ids.dtype == np.int32
    assert ids.shape == (HEIGHT, WIDTH)
    assert np.unique(ids).tolist() == [7, 2**31 - 1]


@pytest.mark.parametrize("shape", [scenes.sphere(), scenes.sphere(transform={"scale": [1, 0.5, 1]}), scenes.triangle()])
def test_instances_have_their_own_ids_boxes_and_poses(client, shape):
    places = [[-1.5, 0, 0], [0, 0, 0], [0, 0, 9], [1.5, 0.5, 0]]
    copies = {
        **shape,
        "name": 'a "b"\n',
        "material": "red",
        "instances": [{"scale": 0.4, "translate": t} for t in places],
    }
    document = {**from_front(wall(-2), copies), "materials": {"blue": {}, "red": {}}}
    frame = Frame(client, document)
    objects, instances = frame["object_id"], frame["instance_id"]
    assert np.unique(instances).tolist() == [1, 2, 3, 5]
    assert np.array_equal(objects == 2, instances > 1)
    assert np.array_equal(objects == 2, frame["material_id"] == 2)
    assert frame.facts["materials"] == [{"id": 1, "name": "blue"}, {"id": 2, "name": "red"}]

    listed = frame.facts["objects"][1]
    assert listed["name"] == copies["name"]
    assert [moved(copy["object_to_world"], [0, 0, 0]).tolist() for copy in listed["instances"]] == places
    for facts, ids in [(listed, objects), *((copy, instances) for copy in listed["instances"])]:
        rows, columns = np.nonzero(ids == facts["id"])
        assert facts["pixels"] == len(rows)
        assert facts["box"] == ([columns.min(), rows.min(), columns.max(), rows.max()] if len(rows) else None)


def test_objects_that_share_an_id_keep_their_own_boxes(client):
    balls = [scenes.sphere(center=[x, 0, 0], radius=0.5, id=3) for x in (-1, 1)]
    left, right = Frame(client, from_front(*balls), ["object_id"]).facts["objects"]
    assert left["id"] == right["id"] == 3
    assert left["box"][2] < WIDTH / 2 < right["box"][0]


def test_an_object_with_no_instances_does_not_take_the_next_ones_box(client):
    absent, ball = Frame(client, from_front(scenes.sphere(instances=[]), scenes.sphere()), ["instance_id"]).facts[
        "objects"
    ]
    assert (absent["box"], absent["pixels"], absent["instances"]) == (None, 0, [])
    assert ball["pixels"] == ball["instances"][0]["pixels"] > 0


def test_rays_stop_at_glass_and_pass_fog_and_what_is_mostly_clear(client):
    fog = {"type": "box", "min": [-9, -9, 2], "max": [9, 9, 3], "material": {"type": "fog", "density": 5}}
    veil = wall(1.5, material={"type": "pbr", "alpha": 0.3})
    frame = Frame(client, from_front(fog, veil, wall(1, left=0, material={"type": "glass"}), wall(0)))
    assert frame["object_id"][30, [10, 80]].tolist() == [4, 3]
    assert frame["depth"][30, [10, 80]] == pytest.approx([4, 3], rel=1e-5)


def test_what_moves_is_where_the_shutter_opens(client):
    still = Frame(client, from_front(scenes.sphere()))
    moving = Frame(client, from_front(scenes.sphere(motion={"translate": [1, 0, 0]}), motion={"from": [0, 1, 4]}))
    assert np.array_equal(moving["object_id"], still["object_id"])
    assert moving.facts == still.facts


def test_near_and_far_hide_from_every_pass(client):
    glowing = [{**scenes.GLOW, "emission": emission} for emission in (1, 2, 3)]
    walls = [wall(3, material=glowing[0]), wall(2, right=0, material=glowing[1]), wall(1, material=glowing[2])]
    frame = Frame(client, from_front(*walls, near=1.01, far=2.99))
    for name, left, right in [("depth", 2, np.inf), ("object_id", 2, 0), ("color", 2, 0)]:
        assert np.allclose(frame[name][:, :45], left)
        assert np.allclose(frame[name][:, 52:], right)
    problem(client.post("/v1/render", from_front(*walls, near=2, far=1)), 422, "far")


def test_albedo_is_filtered_as_colour_is(client):
    checker = {"type": "unlit", "color": {"checker": [[0.8, 0.1, 0], 0.25], "scale": 150}}
    frame = Frame(client, from_front(wall(0, material=checker)), samples=16)
    assert len(np.unique(frame["albedo"][..., 0].round(3))) > 8
    assert np.allclose(frame["albedo"], frame["color"], atol=1e-5)


def test_data_passes_ignore_the_look_and_leave_the_colour_alone(client):
    plain = Frame(client, scenes.still_life())
    styled = Frame(client, scenes.still_life(), exposure=3, tonemap="agx", background="#ff0000")
    assert np.array_equal(plain["color"], client.render(scenes.still_life(), **SIZE))
    for name in ALL[1:]:
        assert np.array_equal(plain[name], styled[name]), name
        assert name == "position" or np.array_equal(plain.png(name), styled.png(name)), name


def test_a_job_with_no_colour_traces_no_paths(client):
    frame = Frame(client, scenes.BALL, "depth,normal", samples=1 << 20)
    assert client.job(frame.id)["stats"]["samples"] == 0
    assert np.isfinite(frame["depth"]).any()


def test_pngs_hold_millimetres_ids_and_normals(client):
    frame = Frame(client, from_front(scenes.sphere(id=65535), wall(-70, left=0)))
    depth, stored = frame["depth"].astype(float), frame.png("depth")
    too_far = np.isfinite(depth) & (depth > 65.535)
    assert frame.facts["too_far_for_png"] == too_far.sum() > 0
    assert np.array_equal(stored, np.select([too_far, np.isfinite(depth)], [65535, np.floor(depth * 1000 + 0.5)]))
    for name in IDS:
        assert np.array_equal(frame.png(name), frame[name])
    assert np.abs(frame.png("normal") / 127.5 - 1 - frame["normal"]).max() <= 1.001 / 255


def test_what_a_png_cannot_hold_is_an_error(client):
    document = from_front(scenes.sphere(id=65536))
    frame = Frame(client, document)
    problem(frame.get("image.png", **{"pass": "object_id"}), 422, "65536", "npy")
    problem(frame.get("image.png", **{"pass": "position"}), 404, "npy")
    problem(client.post("/v1/jobs", document, formats={"object_id": "png"}), 422, "65536", "npy")
    later = {**from_front(scenes.sphere(name="a")), "frames": [{}, {"objects": {"a": {"id": 65536}}}]}
    problem(client.post("/v1/jobs", later, formats={"object_id": "png"}), 422, "65536", "npy")
    crowd = from_front(scenes.triangle(instances=[{"translate": [0, 0, 9]}] * 65535 + [{}]))
    failed = client.wait(client.submit(crowd, formats={"instance_id": "png"}))
    assert failed["state"] == "failed"
    assert "65536" in failed["error"]["detail"]


def test_an_exr_has_every_pass_exactly(client, tmp_path):
    exr = pytest.importorskip("OpenEXR")
    frame = Frame(client, from_front(scenes.sphere(id=2**31 - 1)), transparent=True)

    def channels(**query):
        (tmp_path / "a.exr").write_bytes(frame.get("image.exr", **query).expect(200).body)
        with exr.File(str(tmp_path / "a.exr"), separate_channels=True) as file:
            return {name: channel.pixels for name, channel in file.channels().items()}

    layers = channels()
    letters = dict(zip(ALL, ["RGBA", "Z", "XYZ", "RGB", "XYZ", "Y", "Y", "Y"], strict=True))
    for name in ALL:
        found = [layers.pop(letter if name == "color" else f"{name}.{letter}") for letter in letters[name]]
        assert np.array_equal(np.dstack(found).squeeze(), frame[name]), name
    assert not layers
    assert np.array_equal(channels(**{"pass": "depth"})["Y"], frame["depth"])


@pytest.mark.parametrize(
    ("render", "pointer", "words"),
    [
        ({"passes": ["color", "dept"]}, "/render/passes/1", '"depth"'),
        ({"passes": ["depth", "depth"]}, "/render/passes/1", "twice"),
        ({"passes": []}, "/render/passes", "one or more"),
        ({"passes": "depth,"}, "/render/passes", "pass"),
        ({"formats": {"position": "png16"}}, "/render/formats/position", "npy or exr"),
        ({"formats": {"color": "jpg"}}, "/render/formats/color", "png"),
        ({"formats": {"colour": "png"}}, "/render/formats/colour", '"color"'),
        ({"passes": ["color"], "formats": {"depth": "png16"}}, "/render/formats", '"depth"'),
        ({"passes": ["depth"], "denoise": True}, "/render/denoise", '"color"'),
    ],
)
def test_wrong_passes_and_formats_are_refused(client, render, pointer, words):
    (error,) = problem(client.post("/v1/jobs", {**scenes.BALL, "render": render}), 422)["errors"]
    assert error["pointer"] == pointer
    assert words in error["detail"]
