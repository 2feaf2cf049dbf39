"""Batches, passes and populations through `kiln` and the Python package."""

import io
import json
import os
import pickle
import signal
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import raykiln
from e2e import client_tools as tools
from e2e import scenes
from e2e.checks import listed
from e2e.client_tools import Kiln, write
from harness import wait_for

ORBIT = scenes.of(scenes.sphere(), scenes.triangle(), frames={"orbit": 20})
# Its first frame is soon done, and its second never.
STUCK = {**scenes.BALL, "frames": [{}, {"render": scenes.ENDLESS["render"]}]}


@pytest.fixture
def kiln(tmp_path, ada):
    write(tmp_path, {"orbit.json": ORBIT, "ball.json": scenes.BALL, "stuck.json": STUCK})
    return Kiln(tmp_path, ada)


@pytest.fixture
def python(ada):
    with raykiln.Client(ada.url, ada.token) as client:
        yield client


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_folders_and_archives_have_what_the_server_has(kiln, python, ada):
    job = kiln.json("render", "orbit.json", "--pass", "color,depth")
    with zipfile.ZipFile(io.BytesIO(ada.get(f"/v1/jobs/{job['id']}/archive.zip").expect(200).body)) as archive:
        expected = {name: archive.read(name) for name in archive.namelist()}
    assert "depth/000019.npy" in expected
    assert files_in(kiln.folder / "orbit") == expected
    assert ada.job(job["id"])["expires"]
    python.job(job["id"]).save(kiln.folder / "python")
    assert files_in(kiln.folder / "python") == expected

    kiln("get", job["id"], "-o", "some.zip", "--frames", "18-", "--pass", "depth", "--format", "exr")
    with zipfile.ZipFile(kiln.folder / "some.zip") as archive:
        assert [name for name in archive.namelist() if "json" not in name] == ["depth/000018.exr", "depth/000019.exr"]
    kiln("get", job["id"], "-o", "one.png", "--frames", 7)
    assert (kiln.folder / "one.png").read_bytes() == expected["color/000007.png"]
    assert "last frame is 19" in kiln.errors(2, "get", job["id"], "--frames", 20)
    assert "has 20 frames" in kiln.errors(2, "render", "orbit.json", "-o", "all.png")


def test_passes_of_one_picture(kiln, python):
    frame = python.render_frame(scenes.BALL, passes=["color", "depth", "object_id"])
    assert (list(frame), frame["object_id"].dtype) == (["color", "depth", "object_id"], np.int32)
    assert np.array_equal(frame["color"], python.render(scenes.BALL))
    assert np.array_equal(frame["depth"], python.render(scenes.BALL, passes="depth"))
    assert np.array_equal(pickle.loads(pickle.dumps(frame))["depth"], frame["depth"])
    kiln("render", "ball.json", "--pass", "depth", "-o", "depth.npy")
    assert np.array_equal(np.load(kiln.folder / "depth.npy"), frame["depth"])
    kiln("render", "ball.json", "--pass", "color,depth", "--format", "png")
    assert sorted(files_in(kiln.folder / "ball")) == ["color/000000.png", "depth/000000.png", "frame/000000.json"]
    assert (kiln.folder / "ball/color/000000.png").read_bytes() == frame._repr_png_()


def test_frames_come_in_order_in_the_stored_formats(python):
    exact = list(python.frames(ORBIT, passes=["depth"]))
    stored = list(python.frames(ORBIT, formats={"depth": "png16"}))
    assert [frame.number for frame in exact] == [frame.number for frame in stored] == list(range(20))
    depth = exact[7]["depth"]
    assert np.abs(stored[7]["depth"] - np.where(np.isfinite(depth), 1000 * depth, 0)).max() <= 0.501


def test_pngs_that_are_decoded_ahead_go_to_their_own_frames(python):
    job = python.submit(ORBIT, formats={"color": "png", "depth": "png16"}).wait()
    expected = [frame["depth"] for frame in list(job.frames())]
    assert not np.array_equal(expected[3], expected[4])
    assert np.array_equal([frame["depth"] for frame in job.frames()], expected)


def test_a_tar_of_stored_frames_has_the_length_that_it_announces(python, ada):
    job = python.submit(ORBIT, passes=["color", "depth"]).wait()
    reply = ada.get(f"/v1/jobs/{job.id}/archive.tar").expect(200)
    with tarfile.open(fileobj=io.BytesIO(reply.body)) as tar:
        assert len(tar.getmembers()) == 80
        assert int(reply.headers["Content-Length"]) == len(reply.body) == tar.offset + 1024


def test_portions_that_are_cut_short_are_fetched_again(tmp_path, python, ada):
    class Cut(bytes):
        def __len__(self):
            return 4 * super().__len__()

    def answer(path):
        body = ada.get(path).expect(200).body
        is_new = "archive" in path and path not in seen
        seen.add(path)
        return 200, Cut(body[: len(body) // 4]) if is_new else body

    job, seen = python.submit({**ORBIT, "frames": {"orbit": 10}}, width=128, height=128, samples=1).wait(), set()
    job.save(tmp_path / "whole")
    with tools.stand_in(answer) as (url, _):
        raykiln.Client(url, "token").job(job.id).save(tmp_path / "python")
        seen.clear()
        Kiln(tmp_path)("get", job.id, "-o", "kiln", "--url", url)
    assert len(files_in(tmp_path / "whole")) == 30
    assert files_in(tmp_path / "python") == files_in(tmp_path / "kiln") == files_in(tmp_path / "whole")


@pytest.mark.parametrize(("job", "number"), [("orbit.json", 19), ("stuck.json", 0)])
def test_a_frame_that_cannot_be_written_ends_kiln(kiln, ada, job, number):
    name = f"out/color/{number:06}.npy"
    (kiln.folder / name).mkdir(parents=True)
    assert name in kiln.errors(1, "render", job, "-o", "out")
    assert not list(kiln.folder.rglob("*.tmp"))
    for running in listed(ada, state="running"):
        ada.request("DELETE", f"/v1/jobs/{running}")


def test_frames_arrive_while_the_batch_renders(kiln, python, ada):
    process = kiln.start("render", "stuck.json", "-o", "out")
    wait_for((kiln.folder / "out/frame/000000.json").exists, "the first frame")
    process.send_signal(signal.SIGINT)
    kiln.finish(process, -signal.SIGINT)
    for frame in python.frames(STUCK):
        assert np.array_equal(frame["color"], np.load(kiln.folder / "out/color/000000.npy"))
        break
    _, job = listed(ada, state="cancelled")
    kiln("get", job, "-o", "again")
    assert files_in(kiln.folder / "again").items() >= files_in(kiln.folder / "out").items()


def test_a_mesh_of_arrays_changes_from_frame_to_frame(python):
    corners = np.array(scenes.TRIANGLE, float)
    moved = [{"objects": {"cloth": {"positions": corners - [0, 0, step]}}} for step in range(3)]
    for positions in corners, corners.ravel().tolist():
        cloth = {"type": "mesh", "name": "cloth", "positions": positions, "indices": [0, 1, 2]}
        frames = python.frames(scenes.of(cloth, camera=scenes.FRONT_CAMERA, frames=iter(moved)), passes="depth")
        assert [frame["depth"].min() for frame in frames] == pytest.approx([4, 5, 6])


def test_files_that_only_a_list_of_frames_names_are_found(kiln, python):
    change = {"objects": {"thing": {"file": "m/a.gltf"}}}
    job = scenes.of({**scenes.mesh_file("a.ply"), "name": "thing"}, frames={"file": "lists/a.jsonl"})
    files = {"job.json": job, "a.ply": scenes.ply(), "lists/a.jsonl": f"\ufeff{json.dumps(change)}\r\n\r\n{{}}\r\n"}
    write(kiln.folder / "in", {**files, **tools.RED_MODELS["gltf"]})
    kiln("render", "in/job.json", "-o", "out")
    assert [tools.is_red(np.load(kiln.folder / f"out/color/00000{k}.npy")) for k in (0, 1)] == [True, False]
    assert [tools.is_red(frame["color"]) for frame in python.frames(kiln.folder / "in/job.json")] == [True, False]


def test_a_batch_is_fetched_across_a_restart(tmp_path, own_daemon):
    tools.keep_port(own_daemon)
    write(tmp_path, {"long.json": {**ORBIT, "frames": {"orbit": 400}}})
    kiln, python = Kiln(tmp_path, own_daemon.client), raykiln.Client(own_daemon.client.url, own_daemon.client.token)
    job = python.submit(tmp_path / "long.json")
    process, frames = kiln.start("get", job.id, "-o", "out"), job.frames()
    wait_for((tmp_path / "out/frame/000000.json").exists, "the first frame")
    first = next(frames)
    own_daemon.stop(signal.SIGKILL)
    own_daemon.start()
    kiln.finish(process)
    for number, frame in zip(range(400), [first, *frames], strict=True):
        assert np.array_equal(frame["color"], np.load(tmp_path / f"out/color/{number:06}.npy"))


def test_populations(kiln, python):
    target = np.full((6, 8), 0.25, np.float32)
    formulas = ["0.25", "1.25", "photo(0, 0)"]
    assert python.scores(formulas, target, {"photo": target + 0.5}) == pytest.approx([0, 1, 0.25])
    assert python.render({"expression": "x"}, width=2, height=1, precision="double").tolist() == [[0.25, 0.75]]
    np.save(kiln.folder / "t.npy", target)
    write(kiln.folder, {"fit.json": {"expressions": formulas, "target": "t.npy", "inputs": {"photo": "t.npy"}}})
    assert kiln("render", "fit.json").split() == ["0", "1", "0"]
    assert not (kiln.folder / "fit").exists()
    kiln("render", "fit.json", "--frames", 1, "-o", "second.npy")
    assert np.array_equal(np.load(kiln.folder / "second.npy"), target + 1)
    assert [frame["color"].mean() for frame in python.frames({"expressions": ["1", "2"]}, width=4, height=4)] == [1, 2]


@pytest.mark.parametrize("name", ["../escape/0.png", "{folder}/escape/0.png", "color/../../0.png"])
def test_a_servers_names_cannot_leave_the_folder(tmp_path, ada, name):
    job = ada.wait(ada.submit(scenes.BALL))
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as writer:
        writer.addfile(tarfile.TarInfo(name.format(folder=tmp_path)))
    answers = {True: archive.getvalue(), False: json.dumps(job).encode()}
    with tools.stand_in(lambda path: (200, answers["archive" in path])) as (url, _):
        assert "unexpected name" in Kiln(tmp_path).errors(1, "get", job["id"], "-o", "out", "--url", url)
        with pytest.raises(raykiln.RaykilnError, match="unexpected name"):
            raykiln.Client(url, "token").job(job["id"]).save(tmp_path / "out")
    assert files_in(tmp_path) == {}


def test_the_dataset_example_agrees_with_its_cameras(tmp_path, ada):
    example = Path(__file__).resolve().parents[2] / "docs/examples/dataset.py"
    environment = {"RAYKILN_URL": ada.url, "RAYKILN_TOKEN": ada.token, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, example, tmp_path, "--frames", "2", "--size", "32"], env=environment, check=True)
    with np.load(tmp_path / "000001.npz") as frame:
        assert set(np.unique(frame["object_id"])) >= {1, 2, 3, 4}
        rows, columns = np.nonzero(frame["object_id"] == 4)
        seen = np.linalg.inv(frame["intrinsics"]) @ [columns, rows, np.ones(len(rows))] * frame["depth"][rows, columns]
        floor = np.linalg.inv(frame["world_to_camera"]) @ [*seen, np.ones(len(rows))]
    assert np.abs(floor[1]).max() < 1e-3
