"""Expression jobs: one formula, populations and their scores. The language itself is tested apart."""

import base64
import io
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from e2e.checks import events, png, problem, put_asset, wait_for_workers
from harness import Daemon, Scene, wait_for

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples"
RANDOM = np.random.default_rng(5)
PHOTO = RANDOM.integers(0, 256, (23, 37, 3), np.uint8)
FIELD = RANDOM.normal(size=(23, 37))
X, Y = np.meshgrid((np.arange(37) + 0.5) / 37, (np.arange(23) + 0.5) / 23)
SIZE = {"width": 37, "height": 23}


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def as_png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


def linear(codes):
    return np.where(codes <= 10, codes / 255 / 12.92, ((codes / 255 + 0.055) / 1.055) ** 2.4)


def filtering(expression, image):
    return Scene({"expression": expression, "inputs": {"photo": "photo"}}, {"photo": image})


def scoring(expressions, target):
    return Scene({"expressions": expressions, "target": "target"}, {"target": target})


def scores_of(client, scene, **query):
    return client.post("/v1/render", scene, format="json", **query).expect(200).json()["scores"]


def faults(reply, status=422):
    return [(error["pointer"], error["detail"]) for error in problem(reply, status)["errors"]]


def waves(count):
    return " + ".join(f"sin({k + 1} * x * y)" for k in range(count))


def test_a_scalar_has_one_channel_and_a_colour_three(client):
    scalar = client.render({"expression": "x - 2 * y", "render": SIZE})
    assert scalar.dtype == np.float32
    np.testing.assert_allclose(scalar, X - 2 * Y, atol=1e-6)
    colour = client.render({"expression": "rgb(x, y, x < y ? 7 : -1)"}, precision="double", **SIZE)
    assert colour.dtype == np.float64
    np.testing.assert_allclose(colour, np.stack([X, Y, np.where(X < Y, 7, -1)], -1), rtol=1e-15)


@pytest.mark.parametrize("codes", [PHOTO, PHOTO[..., 0]], ids=["colour", "grey"])
@pytest.mark.parametrize("precision", ["single", "double"])
def test_an_input_comes_back_as_it_was(client, codes, precision):
    for file in (as_png(codes), as_npy(codes)):
        reply = client.post("/v1/render", filtering("photo(0, 0)", file), precision=precision)
        assert np.array_equal(png(reply), codes)
    np.testing.assert_allclose(client.image(reply.headers["Location"].rsplit("/")[-1]), linear(codes), rtol=1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(client, orientation):
    file, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(PHOTO[..., 0]).save(file, "JPEG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert np.array_equal(png(client.post("/v1/render", filtering("photo", file.getvalue()))), upright)


def test_arrays_keep_their_values_in_any_layout(client):
    colours = RANDOM.normal(size=(23, 37, 4))
    for array in (FIELD, FIELD[..., None].astype(">f4"), np.asfortranarray(colours[..., :3])):
        assert np.array_equal(client.render(filtering("photo", as_npy(array)), precision="double"), array.squeeze())
    assert np.array_equal(
        client.render(filtering("alpha(photo)", as_npy(colours)), precision="double"), colours[..., 3]
    )


def test_the_size_is_the_first_inputs_unless_it_is_given(client):
    uri = "data:image/png;base64," + base64.b64encode(as_png(PHOTO)).decode()
    scene = Scene({"expression": "a + b", "inputs": {"a": uri, "b": "b"}}, {"b": as_npy(np.zeros((2, 2)))})
    for query, shape in [({}, (23, 37)), ({"width": 74}, (46, 74)), ({"width": 5, "height": 9}, (9, 5))]:
        assert client.render(scene, **query).shape == (*shape, 3)
    filled = client.post("/v1/validate", scene).expect(200).json()["render"]
    assert (filled["width"], filled["height"], filled["tonemap"], filled["precision"]) == (37, 23, "none", "single")
    assert "width" not in client.post("/v1/validate", scene.document).expect(200).json()["render"]


def test_scores_are_mean_squared_errors_and_nan_harms_no_neighbour(client):
    formulas = ["x", "log(x - 0.5)", "rgb(x, y, 0.25)", "1 / (x - x)", "0.5"]
    scores = scores_of(client, scoring(formulas, as_png(PHOTO)), precision="double")
    pictures = [X[..., None], np.stack([X, Y, X * 0 + 0.25], -1), 0.5]
    np.testing.assert_allclose(scores[::2], [np.mean((each - linear(PHOTO)) ** 2) for each in pictures], rtol=1e-13)
    assert scores[1::2] == [None, None]
    assert scores_of(client, scoring(formulas[::2], as_png(PHOTO)), precision="double") == scores[::2]


def test_only_the_job_itself_carries_its_scores_and_its_images_are_made_on_request(daemon, ada):
    with events(ada, "/v1/events") as stream:
        job = ada.post("/v1/jobs", scoring(["x", "y", "x * y"], as_npy(X * Y)), wait=60).expect(201).json()
        told = stream.until(lambda event: event.kind == "end")
    assert (job["state"], job["frames"], job["frames_done"]) == ("done", 3, 3)
    assert job["scores"][2] < 1e-12 < job["scores"][0]
    assert ada.job(job["id"])["scores"] == job["scores"]
    assert not any("scores" in each for each in [*ada.get("/v1/jobs").json()["jobs"], *(event.data for event in told)])
    assert [path.suffix for path in (daemon.data / "jobs" / job["id"]).iterdir()] == [".scores"]

    path = f"/v1/jobs/{job['id']}"
    np.testing.assert_allclose(ada.get(f"{path}/image.npy", frame=1).expect(200).pixels(), Y, rtol=1e-6)
    assert np.array_equal(png(ada.get(f"{path}/preview.png")), png(ada.get(f"{path}/image.png", frame=2)))
    problem(ada.get(f"{path}/image.png", frame=3), 404)
    with zipfile.ZipFile(io.BytesIO(ada.get(f"{path}/archive.zip", format="npy").expect(200).body)) as archive:
        assert archive.namelist() == [f"color/00000{frame}.npy" for frame in range(3)]
        np.testing.assert_allclose(np.load(archive.open("color/000000.npy")), X, rtol=1e-6)
    problem(ada.patch(job["id"], samples=2), 409)


def test_a_frame_is_found_however_the_document_is_spelt(own_daemon):
    text = rb"""{"metadata": [{"expressions": ["9"]}, "\\", "\"]"], "target": "t",
                "expr\u0065ssions" : [ "1" ,"a = 1;\na + 1" ]}"""
    job = own_daemon.client.post("/v1/jobs", Scene(text, {"t": as_npy(FIELD)}), wait=60).expect(201).json()
    shutil.rmtree(next((own_daemon.data / "cache").iterdir()))
    assert (own_daemon.client.get(f"/v1/jobs/{job['id']}/image.npy", frame=1).expect(200).pixels() == 2).all()


def test_a_population_without_a_target_stores_each_frame(client):
    formulas = ["x", "rgb(x, y, 1)", "0 / 0"]
    job = client.post("/v1/jobs", {"expressions": formulas}, wait=60, **SIZE).expect(201).json()
    assert (job["state"], job["frames_done"], "scores" in job) == ("done", 3, False)
    for frame, formula in enumerate(formulas):
        for kind in ("npy", "png"):
            alone = client.post("/v1/render", {"expression": formula}, format=kind, **SIZE).expect(200)
            assert client.get(f"/v1/jobs/{job['id']}/image.{kind}", frame=frame).expect(200).body == alone.body


def test_a_population_can_store_only_its_pngs(client):
    job_id = client.submit({"expressions": ["0", "1"], "render": {"formats": {"color": "png"}, **SIZE}})
    assert (png(client.get(f"/v1/jobs/{job_id}/image.png", frame=1, wait=60)) == 255).all()
    problem(client.get(f"/v1/jobs/{job_id}/image.npy"), 404)


def test_a_new_formula_needs_no_new_import(own_daemon):
    target = "sha256:" + put_asset(own_daemon.client, as_png(PHOTO))
    for formula in ("x", "y"):
        scores_of(own_daemon.client, {"expressions": [formula], "target": target})
    assert len(list((own_daemon.data / "cache").iterdir())) == 1
    wait_for(lambda: len(list((own_daemon.data / "files").iterdir())) == 1, "the tapes to be removed")


def test_a_target_is_never_changed_to_fit(client):
    reply = client.post("/v1/jobs", scoring(["x"], as_png(PHOTO)), height=24)
    assert [pointer for pointer, detail in faults(reply) if "37 x 23" in detail] == ["/render/height"]
    reply = client.post("/v1/render", scoring(["x"], as_npy(np.where(X < 0.5, X, np.nan))), format="json")
    assert [pointer for pointer, detail in faults(reply) if "NaN" in detail] == ["/target"]
    clear = client.post("/v1/render", scoring(["x"], as_png(np.zeros((2, 2, 4), np.uint8))), format="json")
    assert [warning["pointer"] for warning in clear.expect(200).json()["warnings"]] == ["/target"]


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (as_npy(np.zeros((3, 8, 8))), "(3, 8, 8)"),
        (as_npy(np.zeros(4)), "(4,)"),
        (as_npy(np.zeros((0, 4))), "no pixels"),
        (as_npy(np.zeros((4, 4), np.int64)), "float32"),
        (as_npy(FIELD)[:-1], "cut off"),
        (b"hello", "PNG"),
    ],
    ids=range(6),
)
def test_a_wrong_image_is_refused(client, file, words):
    ((pointer, detail),) = faults(client.post("/v1/jobs", filtering("photo", file)))
    assert pointer == "/inputs/photo"
    assert words in detail


@pytest.mark.parametrize(
    ("document", "pointer", "words"),
    [
        (
            {"expression": "a = x;\n  a + sinn(y)"},
            "/expression",
            'line 2, column 7: unknown function "sinn"; did you mean',
        ),
        ({"expressions": ["x"] * 500 + ["x +"]}, "/expressions/500", "line 1, column 4"),
        ({"expressions": ["x", 1]}, "/expressions/1", "as a string"),
        ({"expressions": []}, "/expressions", "at least one"),
        ({"expression": ["x"]}, "/expression", '"expressions"'),
        ({"expression": "x", "expressions": ["x"]}, "/expressions", "remove one"),
        ({"expression": "x", "render": {"formats": {"color": "png"}}}, "/render/formats", "no target"),
        ({"expressions": ["x"], "render": {"formats": {"depth": "png"}}}, "/render/formats", "only pass"),
        ({"expression": "x", "camera": {}}, "/camera", "not of an expression job"),
        ({"expression": "x", "render": {"samples": 4}}, "/render/samples", "applies to scenes"),
        ({"expression": "x", "inputs": {"my photo": "a.png"}}, "/inputs/my photo", "name"),
        ({"objects": [], "target": "a.png"}, "/target", "an expression job"),
        ({"objects": [], "expresion": "x"}, "/expresion", 'did you mean "expression"'),
    ],
)
def test_a_wrong_document_is_refused(client, document, pointer, words):
    for path in ("/v1/jobs", "/v1/validate"):
        ((found, detail),) = faults(client.post(path, document))
        assert found == pointer
        assert words in detail


def test_the_limits(client):
    terms = np.arange(1, 1668)  # Of six nodes each, and a plus.
    large = client.render({"expression": waves(len(terms))}, precision="double", **SIZE)
    np.testing.assert_allclose(large, np.sin(terms * (X * Y)[..., None]).sum(-1), atol=1e-8)
    scores = scores_of(client, scoring([str(k) for k in range(100_000)], as_npy(np.zeros((1, 1)))), precision="double")
    assert scores == [k * k for k in range(100_000)]
    for document in (
        {"expressions": ["x"] * 100_001},
        {"expression": "(" * 100_000 + "x" + ")" * 100_000},
        {"expression": "x + " * 1_000_000 + "x"},
        {"expression": "x", "inputs": {f"i{k}": "a.png" for k in range(17)}},
    ):
        problem(client.post("/v1/jobs", document), 413)


def test_quotas_cover_them(device):
    with Daemon(devices=device, settings={"user_disk": "4 MiB"}) as daemon:
        ada = daemon.client.issue(user="ada")
        problem(ada.post("/v1/jobs", {"expressions": ["x"] * 100}, width=100, height=100), 507)
        visitor = ada.issue(scope="render", max_pixels=100)
        problem(visitor.post("/v1/render", filtering("photo", as_png(PHOTO))), 403)


NEIGHBOURS = "box_mean(photo, 3) + laplacian(photo) + photo(2, -5) + random()"


def test_tiles_leave_no_seams(client, device):
    scene = filtering(NEIGHBOURS, as_png(PHOTO))
    with Daemon(devices=device, settings={"tile_rows": 3}) as daemon:
        assert np.array_equal(daemon.client.render(scene), client.render(scene))


def long_filter(scale):
    scene = filtering(f"{NEIGHBOURS} + {waves(1000)}", as_npy(FIELD))
    return Scene({**scene.document, "render": {"width": 256, "height": min(scale, 16384)}}, scene.files)


def long_population(scale):
    return scoring([f"{k} + {waves(100)}" for k in range(scale)], as_npy(np.zeros((64, 64), np.float32)))


def outcome(client, job_id):
    job = client.wait(job_id)
    assert job["state"] == "done", job
    return job.get("scores") or client.image(job_id).tobytes()


@pytest.mark.parametrize("make", [long_filter, pytest.param(long_population, marks=pytest.mark.heavy)])
def test_workers_pauses_and_restarts_change_nothing(make):
    """On the CPU, since no job of a reasonable size would keep a GPU for the two seconds that this needs."""
    with Daemon(devices="cpu,cpu", settings={"checkpoint_interval": "100ms", "cpu_threads": 1}) as daemon:
        trial = daemon.client.post("/v1/render", make(64), format="json").expect(200).json()
        scene = make(round(64 * 2.5 / trial["stats"]["device_seconds"]))
        undisturbed = outcome(daemon.client, daemon.client.submit(scene, devices="cpu.2"))
        job_id = daemon.client.submit(scene)
        wait_for(lambda: len(daemon.client.job(job_id)["devices"]) == 2, "the job to spread")
        png(daemon.client.get(f"/v1/jobs/{job_id}/preview.png", width=32))
        assert daemon.client.act(job_id, "pause")["state"] == "paused"
        wait_for_workers(daemon.client)
        png(daemon.client.get(f"/v1/jobs/{job_id}/preview.png", width=32))
        daemon.client.act(job_id, "resume")
        daemon.stop(signal.SIGKILL)
        daemon.start()
        assert outcome(daemon.client, job_id) == undisturbed


@pytest.fixture
def on_cpu():
    with Daemon(devices="cpu", settings={"cpu_threads": 2}) as daemon:
        yield daemon.client


@pytest.mark.heavy
def test_a_cancelled_job_keeps_what_it_has(on_cpu):
    client = on_cpu
    rows = client.submit({"expression": f"2 + sin({waves(3000)})"}, width=16384, height=512)
    target = as_npy(np.zeros((512, 512), np.uint8))
    scored = client.submit(scoring(["2"] + [waves(100)] * 4000, target))
    for job_id in (rows, scored):
        wait_for(lambda job_id=job_id: client.job(job_id)["stats"]["device_seconds"] > 0.6, "some work")
        assert client.act(job_id, "cancel")["state"] == "cancelled"
    picture = client.image(rows)
    assert picture[0].min() >= 1
    assert not picture[-1].any()
    scores = client.job(scored)["scores"]
    assert (len(scores), scores[0], scores[-1]) == (4001, 4, None)
    assert (client.image(scored) == 2).all()
    problem(client.get(f"/v1/jobs/{scored}/image.png", frame=4000), 409)


def test_the_example_evolves_towards_a_picture(client, tmp_path):
    flag = np.where((np.hypot(X - 0.4, Y - 0.5) < 0.3)[..., None], [200, 20, 40], [240, 240, 230]).astype(np.uint8)
    (tmp_path / "flag.png").write_bytes(as_png(flag))
    run = subprocess.run(
        [sys.executable, EXAMPLES / "evolve.py", "flag.png", "--generations", "40", "--population", "100"],
        cwd=tmp_path,
        env={**os.environ, "RAYKILN_URL": client.url, "RAYKILN_TOKEN": client.token},
        capture_output=True,
        text=True,
        check=True,
    )
    *generations, formula = run.stdout.splitlines()
    errors = [float(line.split()[-1]) for line in generations]
    assert errors[-1] < errors[0] / 2
    assert scores_of(client, scoring([formula], as_png(flag))) == [pytest.approx(errors[-1], abs=1e-6)]
    with Image.open(tmp_path / "evolved.png") as evolved:
        assert evolved.size == (37, 23)
