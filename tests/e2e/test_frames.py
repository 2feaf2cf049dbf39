"""What `frames` means, seen in the pictures and in frame.json."""

import json

import numpy as np
import pytest

from e2e import datasets, scenes
from harness import Scene


def finished(client, scene):
    job = client.wait(client.submit(scene))
    assert job["state"] == "done", job
    return job["id"]


def facts(client, job_id, number):
    return client.get(f"/v1/jobs/{job_id}/frame.json", frame=number).expect(200).json()


def camera_place(client, job_id, number):
    return np.linalg.inv(facts(client, job_id, number)["camera"]["world_to_camera"])[:3, 3]


def test_frames_of_a_random_dataset_are_the_same_jobs_sent_alone(client):
    datasets.check_frames_against_single_jobs(client, 16, width=32, height=24, samples=2)


PAINTED = {
    "camera": {"from": [1, 1, 4], "at": [0, 0.5, 0]},
    "materials": {"red": {"color": [0.8, 0.1, 0.1]}, "blue": {"color": [0.1, 0.1, 0.8]}},
    "objects": [{"name": "tent", **scenes.mesh_file("tent.obj", materials={"Pole": "red"})}],
    "render": {**scenes.SMALL, "seed": 0},
}


@pytest.mark.parametrize("tent", [{"transform": {"scale": 1.2}}, {"materials": {"Pole": "blue", "Cloth": "blue"}}])
def test_a_frames_model_keeps_the_named_materials_of_its_parts(client, tent):
    change = {"objects": {"tent": tent}}
    batch = finished(client, Scene({**PAINTED, "frames": [change]}, datasets.FILES))
    expected = client.render(Scene(datasets.alone(PAINTED, change, 0), datasets.FILES))
    assert np.array_equal(client.image(batch), expected)


def test_a_material_that_a_models_part_uses_cannot_be_removed(client):
    scene = Scene({**PAINTED, "frames": [{"materials": {"red": None}}]}, datasets.FILES)
    assert client.post("/v1/jobs", scene).expect(422).json()["errors"][0]["pointer"] == "/frames/0/materials/red"


def test_a_turntable_keeps_its_distance_and_is_the_same_as_each_orbit_alone(client):
    plank = {"type": "box", "min": [-3, -0.1, -0.2], "max": [3, 0.1, 0.2]}
    job_id = finished(client, scenes.of(plank, frames={"orbit": 6}))
    places = np.array([camera_place(client, job_id, number) for number in range(6)])
    np.testing.assert_allclose(np.linalg.norm(places, axis=1), np.linalg.norm(places[0]), rtol=1e-9)
    np.testing.assert_allclose(np.degrees(np.arctan2(places[:, 0], places[:, 2])) % 360, np.arange(30, 360, 60))
    single = client.render(scenes.of(plank, camera={"orbit": [150, 20]}), seed=2)
    np.testing.assert_array_equal(client.get(f"/v1/jobs/{job_id}/image.npy", frame=2).pixels(), single)


def test_a_turntable_carries_a_given_camera_round_what_it_looks_at(client):
    job_id = finished(
        client, scenes.of(scenes.sphere(), camera={"from": [1, 2, 5], "at": [1, 0, 0]}, frames={"orbit": 4})
    )
    places = [camera_place(client, job_id, number) for number in range(4)]
    np.testing.assert_allclose(places, [[1, 2, 5], [6, 2, 0], [1, 2, -5], [-4, 2, 0]], atol=1e-9)


def test_ids_stay_fixed_as_objects_come_and_go(client):
    def ball(x, **keys):
        return scenes.sphere(center=[x, 0, 0], radius=0.45, **keys)

    tent = scenes.mesh_file("tent.obj", fit=0.9, transform={"translate": [2, 0, 0]})
    changes = [
        {"objects": {"new": ball(1, material={"color": 0.1}), "tent": tent}},
        {"objects": {"first": None, "tent": tent}},
        {"objects": {"first": {"instances": [{}, {"translate": [0, 9, 0]}]}, "new": ball(1, material={"color": 0.2})}},
    ]
    passes = ["object_id", "instance_id", "material_id"]
    document = {
        "camera": {"from": [0.5, 0, 9], "at": [0.5, 0, 0], "orthographic": 1},
        "objects": [ball(-1, name="first", material={"color": 0.3}), ball(0, material={"color": 0.4})],
        "render": {"width": 4, "height": 1, "passes": passes},
        "frames": changes,
    }
    job_id = finished(client, Scene(document, datasets.FILES))
    rows = {
        name: [
            client.get(f"/v1/jobs/{job_id}/image.npy", frame=k, **{"pass": name}).pixels().ravel().tolist()
            for k in range(3)
        ]
        for name in passes
    }
    assert rows["object_id"] == [[1, 2, 3, 4], [0, 2, 0, 4], [1, 2, 3, 0]]
    assert rows["instance_id"] == [[1, 3, 4, 5], [0, 3, 0, 5], [1, 3, 4, 0]]
    pole = rows["material_id"][0][3]
    assert pole > 3
    assert rows["material_id"] == [[1, 2, 3, pole], [0, 2, 0, pole], [1, 2, 3, 0]]
    assert [(item["id"], item["name"]) for item in facts(client, job_id, 1)["objects"]] == [(2, None), (4, "tent")]


def test_a_file_that_only_a_late_frame_names_is_checked_before_any_is_rendered(client):
    changes = [{}] * 50 + [{"environment": {"image": "sky.png"}}]
    job = client.wait(client.submit(Scene({**scenes.BALL, "frames": changes}, {"sky.png": b"not a picture"})))
    assert (job["state"], job["frames_done"]) == ("failed", 0)
    assert "frame 50" in str(job["error"])
    assert "/frames/50/environment/image" in str(job["error"])


def test_a_pose_past_the_limit_is_found_first_even_if_the_import_is_cached(client):
    def batch(scale):
        change = {"objects": {"ball": {"transform": {"scale": scale, "translate": [scale, 0, 0]}}}}
        return scenes.of(scenes.sphere(name="ball"), frames=[{}, {}, change])

    finished(client, batch(2))
    job = client.wait(client.submit(batch(9e8)))
    assert (job["state"], job["frames_done"], job["error"]["pointer"]) == ("failed", 0, "/frames/2/objects/ball")


def test_a_limit_that_a_frame_passes_only_with_the_base_is_found_first(client):
    sun = {"type": "sun", "direction": [0, -1, 0], "irradiance": 1}
    model = {
        "asset": {"version": "2.0"},
        "extensions": {"KHR_lights_punctual": {"lights": [{"type": "directional"}]}},
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [{"extensions": {"KHR_lights_punctual": {"light": 0}}}, {"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": "lamp.bin", "byteLength": 36}],
    }
    files = {"lamp.gltf": json.dumps(model).encode(), "lamp.bin": np.eye(3, dtype="<f4").tobytes()}
    changes = [{}, {}, {"objects": {"lamp": scenes.mesh_file("lamp.gltf")}}]
    job = client.wait(client.submit(Scene({**scenes.BALL, "lights": [sun] * 16, "frames": changes}, files)))
    assert (job["state"], job["frames_done"], job["error"]["pointer"]) == ("failed", 0, "/frames/2/objects/lamp")


def warnings_of(client, changes, *objects):
    base = scenes.of(scenes.sphere(name="ball", material="gold"), *objects, materials={"gold": {"type": "metal"}})
    document = {**base, "frames": changes} if changes else base
    job = client.wait(client.submit(Scene(document, datasets.FILES), passes="object_id"))
    assert job["state"] == "done", job
    return {warning["pointer"]: warning["detail"] for warning in job["warnings"]}


def test_a_warning_gives_its_own_jobs_frame(client):
    change = {
        "objects": {"flat": {"type": "mesh", "positions": [0, 0, 0, 1, 0, 0, 0, 1, 0], "indices": [0, 1, 2, 0, 0, 1]}}
    }
    for number in (1, 3):
        assert list(warnings_of(client, [{}] * number + [change])) == [f"/frames/{number}/objects/flat"]


@pytest.mark.parametrize(
    ("changes", "objects", "pointer", "words"),
    [
        ([{}, {"materials": {"glod": {"color": 0.5}}}], [], "/frames/1/materials/glod", 'did you mean "gold"'),
        ([{}, {"objects": {"bal": None}}], [], "/frames/1/objects/bal", "frame 1: this removes nothing"),
        (None, [scenes.sphere(id=1)], "/objects/1/id", "also that of /objects/0"),
        ([{"objects": {"cup": scenes.sphere(id=1)}}], [], "/frames/0/objects/cup", "also that of /objects/0"),
        ([{"objects": {"cup": scenes.sphere()}}], [scenes.sphere(id=3)], "/objects/1/id", 'also that of "cup"'),
    ],
)
def test_likely_slips_are_warned_of(client, changes, objects, pointer, words):
    assert warnings_of(client, changes and [{}]) == {}
    found = warnings_of(client, changes, *objects)
    assert list(found) == [pointer]
    assert words in found[pointer]


def test_what_is_meant_is_not_warned_of(client):
    tent = scenes.mesh_file("tent.obj", id=7, materials={"Pole": "blue"})
    palette = {"red": {"color": 0.1}, "blue": {"color": 0.2}, "spare": {"type": "glass"}, "gold": {"roughness": 1}}
    changes = [
        {"objects": {"tent": None}},
        {"materials": palette, "objects": {"tent": tent, "ball": {"material": "red"}}},
    ]
    assert warnings_of(client, changes, scenes.sphere(id=2), scenes.sphere(id=2)) == {}


@pytest.mark.parametrize("keys", [{}, {"fit": 2, "rest": 0}])
def test_naming_a_mesh_changes_neither_its_picture_nor_its_framing(client, keys):
    def render(**name):
        sheet = scenes.mesh_file("sheet.ply", transform={"rotate": [20, 30, 40]}, **keys) | name
        return client.render(Scene(scenes.of(sheet), datasets.FILES), bounces=1, samples=16)

    assert np.abs(render(name="sheet") - render()).mean() < 1e-3
