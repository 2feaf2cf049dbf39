"""What `frames` means, seen in the pictures and in frame.json."""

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


@pytest.mark.parametrize("keys", [{}, {"fit": 2, "rest": 0}])
def test_naming_a_mesh_changes_neither_its_picture_nor_its_framing(client, keys):
    def render(**name):
        sheet = scenes.mesh_file("sheet.ply", transform={"rotate": [20, 30, 40]}, **keys) | name
        return client.render(Scene(scenes.of(sheet), datasets.FILES), bounces=1, samples=16)

    assert np.abs(render(name="sheet") - render()).mean() < 1e-3
