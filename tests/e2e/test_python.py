"""The Python package, against a real daemon."""

import copy
import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import raykiln
from e2e import client_tools as tools
from e2e import scenes
from e2e.checks import listed
from e2e.client_tools import write
from harness import Daemon, Scene, wait_for

SQUARE = {"positions": [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], "uvs": [[0, 0], [1, 0], [1, 1], [0, 1]]}
pytestmark = pytest.mark.filterwarnings("error::raykiln.RenderWarning")


def connect(client, **options):
    return raykiln.Client(client.url, client.token, **options)


@pytest.fixture
def kiln(ada, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with connect(ada) as client:
        yield client


def test_a_dict_gives_the_array_that_the_api_gives(ada, monkeypatch, tmp_path):
    monkeypatch.setenv("RAYKILN_URL", ada.url)
    monkeypatch.setenv("RAYKILN_TOKEN", ada.token + "\r\n")
    image = raykiln.render(scenes.of(scenes.sphere(center=np.zeros(3), radius=np.float32(1))), seed=np.int64(3))
    assert np.array_equal(image, ada.render(scenes.BALL, seed=3))
    assert (image.dtype, image.flags.writeable, image.job.state) == (np.float32, True, "done")
    assert (type(image * 2), type(image.mean()), image[:4]._repr_png_()) == (np.ndarray, np.float32, None)
    assert np.array_equal(pickle.loads(pickle.dumps(image)), image)
    (tmp_path / "a.png").touch(0o600)
    image.save(tmp_path / "a.png")
    assert (tmp_path / "a.png").stat().st_mode & 0o777 == 0o600
    shown = ada.post("/v1/render", scenes.BALL, seed=3).body
    assert image._repr_png_() == (tmp_path / "a.png").read_bytes() == shown
    assert Image.open(io.BytesIO(image.job._repr_png_())).size == (32, 24)


@pytest.mark.parametrize("dtype", [np.float32, ">f8", np.int16])
def test_a_mesh_of_arrays_is_sent_as_binary_and_looks_the_same(ada, dtype):
    material = {"color": {"checker": [0.9, 0.1]}}
    arrays = {key: np.asfortranarray(value, dtype) for key, value in SQUARE.items()}
    scene = scenes.of({"type": "mesh", **arrays, "indices": np.array([[0, 1, 2], [0, 2, 3]]), "material": material})
    before = copy.deepcopy(scene)
    with tools.recorded(ada) as (client, sent):
        image = connect(client).render(scene)
    assert b"binary_little_endian" in sent
    assert b"positions" not in sent
    assert repr(scene) == repr(before)
    flat = {key: np.ravel(value).tolist() for key, value in SQUARE.items()}
    inline = scenes.of({"type": "mesh", **flat, "indices": [0, 1, 2, 0, 2, 3], "material": material})
    assert np.allclose(image, ada.render(inline), atol=1e-4)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"positions": np.zeros((3, 4)), "indices": [0, 1, 2]}, r"shape \(N, 3\)"),
        ({"positions": np.zeros((3, 3))}, 'needs "indices"'),
        ({"positions": np.zeros((3, 3)), "indices": np.array([0, 1, 1 << 32])}, "from 0 to 2"),
        ({"positions": np.zeros((3, 3)), "indices": [0, 1, 2], "normals": np.zeros((2, 3))}, "has 2 rows"),
    ],
)
def test_wrong_arrays_are_refused(kiln, arrays, words):
    with pytest.raises(raykiln.InvalidJobError, match=words):
        kiln.render(scenes.of({"type": "mesh", **arrays}))


def test_lists_of_rows_are_arrays_too(kiln):
    for shape in (
        {"type": "mesh", **SQUARE, "indices": [[0, 1, 2, 3]]},
        {"type": "points", "positions": [0, 0, 0, 1, 1, 1]},
    ):
        arrays = {key: value if key == "type" else np.array(value) for key, value in shape.items()}
        assert np.array_equal(kiln.render(scenes.of(shape)), kiln.render(scenes.of(arrays)))


def test_a_material_named_image_is_not_a_file(kiln):
    obj = "mtllib a.mtl\nusemtl image\nv -1 -1 0\nv 1 -1 0\nv 0 1 0\nf 1 2 3\n"
    write(Path(), {"a.obj": obj, "a.mtl": "newmtl image\nKd 0 1 0\n"})
    model = scenes.mesh_file("a.obj") | {"materials": {"image": "red"}}
    assert tools.is_red(kiln.render(scenes.of(model, materials={"red": {"color": [1, 0, 0]}})))


def test_textures_environments_and_points_of_arrays(kiln, ada):
    def quad(image):
        material = {"type": "unlit", "color": {"image": image}}
        square = {"type": "quad", "corner": [-1, -1, 0], "u": [2, 0, 0], "v": [0, 2, 0], "material": material}
        return scenes.of(square, camera=scenes.FRONT_CAMERA)

    texture = np.random.default_rng(1).integers(0, 256, (5, 7, 3), np.uint8)
    Image.fromarray(texture).save("t.png")
    expected = ada.render(Scene(quad("t.png"), {"t.png": Path("t.png").read_bytes()}))
    for image in texture, "t.png", Path("t.png"), Path("t.png").read_bytes(), Image.fromarray(texture):
        assert np.array_equal(kiln.render(quad(image)), expected)
    assert np.array_equal(kiln.render(quad(kiln.upload(texture))), expected)
    assert np.allclose(kiln.render(quad(np.full((2, 2), 0.25)))[12, 16], 0.25, atol=2e-3)
    sky = kiln.render(scenes.of(scenes.sphere(), environment={"image": np.full((4, 8, 3), [9.0, 2, np.nan])}))
    assert np.allclose(sky[0, 0], [9, 2, 0], rtol=1e-2)
    cloud = {"type": "points", "positions": np.zeros((1, 3)), "colors": np.array([[255, 0, 0]], np.uint8), "radius": 1}
    assert tools.is_red(kiln.render(scenes.of(cloud)))


@pytest.mark.parametrize("files", tools.RED_MODELS.values(), ids=tools.RED_MODELS)
def test_it_finds_what_a_model_names(kiln, files):
    write(Path(), files)
    assert tools.is_red(kiln.render(next(iter(files)), **scenes.SMALL))


@pytest.mark.parametrize("name", ["../private/a.png", "{home}/private/a.png", "link.png", ".ssh/a.png", "notes.txt"])
def test_a_model_cannot_send_other_files(tmp_path, ada, name):
    write(tmp_path, dict.fromkeys(["private/a.png", "m/.ssh/a.png", "m/notes.txt"], tools.RED + b"SECRET"))
    write(tmp_path, {"m/a.gltf": tools.gltf(None, name.format(home=tmp_path))})
    write(tmp_path, {"a.json": scenes.of(scenes.mesh_file("m/notes.txt"))})
    (tmp_path / "m/link.png").symlink_to("../private/a.png")
    with tools.recorded(ada) as (client, sent):
        with pytest.warns(raykiln.RenderWarning, match="which is not sent"), pytest.raises(raykiln.JobFailedError):
            connect(client).render(tmp_path / "m/a.gltf", **scenes.SMALL)
        with pytest.raises(raykiln.InvalidJobError, match="not named like a model"):
            connect(client).render(tmp_path / "a.json")
        assert b"SECRET" not in sent
        if name != "notes.txt":
            allowing = connect(client, allow=[tmp_path / "private", tmp_path / "m/.ssh"])
            assert tools.is_red(allowing.render(tmp_path / "m/a.gltf", **scenes.SMALL))


def test_it_uploads_only_what_the_server_lacks(tmp_path, ada):
    write(tmp_path, {"a.ply": tools.large_ply()})
    size, images = (tmp_path / "a.ply").stat().st_size, []
    with tools.recorded(ada) as (client, sent):
        for most in size + 5000, 5000:
            sent.clear()
            images.append(connect(client).render(tmp_path / "a.ply", **scenes.SMALL))
            assert len(sent) < most
    assert np.array_equal(connect(ada.issue(scope="render")).render(tmp_path / "a.ply", **scenes.SMALL), images[1])


def test_exceptions_and_warnings_carry_the_servers_message(kiln, ada):
    with pytest.raises(raykiln.InvalidJobError, match=r'did you mean "camera"') as caught:
        kiln.render({**scenes.BALL, "camra": {}, "\x1b[2J": 1})
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, len(error.errors), str(error)) == (422, 2, str(caught.value))
    assert "\x1b" not in str(error)
    with pytest.raises(raykiln.JobFailedError, match="cut off"):
        kiln.render(scenes.of(scenes.mesh_file(scenes.ply()[:-3])))
    with pytest.warns(raykiln.RenderWarning, match="lines") as warned:
        kiln.render(scenes.of(scenes.mesh_file(tools.OBJ.replace("usemtl paint", "l 1 2").encode())))
    assert warned.pop(raykiln.RenderWarning).filename == __file__
    with pytest.raises(raykiln.AccessError):
        raykiln.Client(ada.url, "wrong").devices()
    with pytest.raises(raykiln.NotFoundError):
        kiln.job("0" * 36)
    with tools.dead_url() as url, pytest.raises(raykiln.UnreachableError, match=url):
        raykiln.Client(url).render(scenes.BALL)


def test_a_queued_job_from_submission_to_deletion(ada, capsys):
    kiln = connect(ada, progress=True)
    job = kiln.submit(scenes.ENDLESS, priority="background")
    wait_for(lambda: job.refresh().info["progress"], "some paths")
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.3)
    assert "%  running" in capsys.readouterr().err
    assert job.pause().state == "paused"
    assert job.resume().change(priority="normal").info["priority"] == "normal"
    with pytest.raises(raykiln.JobCancelledError):
        job.cancel().wait()
    assert job.array().shape == (512, 512, 3)
    assert [each.id for each in kiln.jobs(state="cancelled")] == [job.id]
    job.delete()
    assert list(kiln.jobs()) == []


def test_ctrl_c_cancels(ada):
    script = f"import raykiln; raykiln.render({scenes.ENDLESS})"
    environment = {"RAYKILN_URL": ada.url, "RAYKILN_TOKEN": ada.token, "PYTHONPATH": ":".join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, stderr=subprocess.DEVNULL) as process:
        (job,) = wait_for(lambda: listed(ada, state="running"), "the job")
        wait_for(lambda: ada.job(job)["progress"], "some paths")
        process.send_signal(signal.SIGINT)
    assert (ada.job(job)["state"], bool(ada.job(job)["expires"])) == ("cancelled", True)


def test_it_rides_out_a_restart(own_daemon, device):
    tools.keep_port(own_daemon)
    kiln = connect(own_daemon.client)
    own_daemon.client.send("PATCH", f"/v1/devices/{device}", {"drain": True}).expect(200)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(kiln.submit(scenes.BALL).array), pool.submit(kiln.render, scenes.BALL)]
        wait_for(lambda: len(listed(own_daemon.client)) == 2, "both jobs")
        own_daemon.stop(signal.SIGKILL)
        own_daemon.start()
        own_daemon.client.send("PATCH", f"/v1/devices/{device}", {"drain": False}).expect(200)
        for image in waiting:
            assert np.array_equal(image.result(), own_daemon.client.render(scenes.BALL))


def test_a_job_that_crashes_workers_is_not_sent_again():
    with Daemon(settings={"cpu_threads": 1}) as daemon, ThreadPoolExecutor() as pool:
        scene = scenes.still_life(width=512, height=512, samples=256)
        rendering = pool.submit(connect(daemon.client, patience=5).render, scene)
        crashed = set()

        def crash():
            (worker,) = daemon.client.devices()
            if worker["jobs"] and worker["pid"] not in {None, *crashed}:
                crashed.add(worker["pid"])
                os.kill(worker["pid"], signal.SIGABRT)
            return rendering.done()

        wait_for(crash, "the render to fail")
        assert len(listed(daemon.client)) == 1
        with pytest.raises(raykiln.JobFailedError, match="gave up after 3"):
            rendering.result()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_do_not_share_a_socket(kiln):
    def work(seed):
        sys.exit(not all(np.array_equal(kiln.render(scenes.BALL, seed=seed), expected[seed]) for _ in range(5)))

    expected = [kiln.render(scenes.BALL, seed=seed) for seed in range(2)]
    workers = [multiprocessing.get_context("fork").Process(target=work, args=[seed], daemon=True) for seed in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(60)
        assert worker.exitcode == 0


def test_the_local_token_goes_to_its_daemon_alone(tmp_path, daemon, monkeypatch):
    for name in "RAYKILN_URL", "RAYKILN_TOKEN", "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "raykiln").symlink_to(daemon.data)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with tools.stand_in(lambda _: (401, b'{"detail": "who?"}')) as (url, heads):
        write(tmp_path, {"stale/url": url, "stale/admin.token": "stale"})
        monkeypatch.setenv("RAYKILN_DATA", str(tmp_path / "stale"))
        monkeypatch.setenv("http_proxy", url)
        found = raykiln.Client()
        assert found.url == daemon.client.url
        assert found.devices()
        assert raykiln.Client(found.url.replace("127.0.0.1", "localhost") + "/").devices()
        assert heads == []
        with pytest.raises(raykiln.AccessError, match="set RAYKILN_TOKEN"):
            raykiln.Client(url).devices()
    assert "Authorization" not in "".join(heads)
