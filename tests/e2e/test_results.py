"""Results by frame, pass and format, one at a time and in archives."""

import http.client
import io
import json
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import png, problem

PASSES = ["color", "depth", "object_id"]
SINGLE = scenes.still_life(passes=PASSES)
ORBIT = {**SINGLE, "frames": {"orbit": 5}}
AS_PNG = {"color": "png", "depth": "png16", "object_id": "png"}


def finished(client, document):
    job = client.wait(client.submit(document))
    assert job["state"] == "done", job["error"]
    return job


@pytest.fixture(scope="module", params=[SINGLE, ORBIT], ids=["single", "batch"])
def job(client, request):
    return finished(client, request.param)


@pytest.fixture(scope="module")
def orbit(client):
    return finished(client, ORBIT)


def fetch(client, job, name, **query):
    return client.get(f"/v1/jobs/{job['id']}/{name}", **query)


def unzipped(reply):
    assert reply.expect(200).headers["Content-Type"] == "application/zip"
    with zipfile.ZipFile(io.BytesIO(reply.body)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_each_pass_comes_in_each_format(client, job):
    assert (job["passes"], job["formats"]) == (PASSES, None)
    assert job["frames"] == job["frames_done"] == job["frames_ready"]
    last = {"frame": job["frames"] - 1}
    depth = fetch(client, job, "image.npy", **last, **{"pass": "depth"}).expect(200).pixels()
    ids = fetch(client, job, "image.npy", **last, **{"pass": "object_id"}).expect(200).pixels()
    assert (depth.shape, ids.dtype) == ((24, 32), np.int32)
    assert np.array_equal(np.isinf(depth), ids == 0)
    assert np.array_equal(png(fetch(client, job, "image.png", **last, **{"pass": "object_id"})), ids)
    millimetres = png(fetch(client, job, "image.png", **last, **{"pass": "depth"}))
    assert np.abs(millimetres - np.where(ids > 0, depth * 1000, 0)).max() <= 0.51
    layers = fetch(client, job, "image.exr", **last).expect(200)
    alone = fetch(client, job, "image.exr", **last, **{"pass": "color"}).expect(200)
    assert layers.body[:4] == alone.body[:4] == b"\x76\x2f\x31\x01"
    assert b"object_id" in layers.body
    assert b"object_id" not in alone.body
    assert fetch(client, job, "frame.json", **last).expect(200).json()["frame"] == last["frame"]


def test_what_a_job_does_not_have_is_named(client, job):
    problem(fetch(client, job, "image.png", frame=job["frames"]), 404, f"last is {job['frames'] - 1}")
    problem(fetch(client, job, "archive.zip", frames="0-99"), 404, "no frame 99")
    problem(fetch(client, job, "image.npy", **{"pass": "normal"}), 404, '"normal"', "/render/passes")
    problem(fetch(client, job, "archive.zip", **{"pass": "color,normal"}), 404, '"normal"')
    problem(fetch(client, job, "image.npy", **{"pass": "colour"}), 400, "color")
    for frames in ("3-1", "-1", "1-2-3", "0,1", "x"):
        problem(fetch(client, job, "archive.zip", frames=frames), 400, "0-999")


@pytest.mark.parametrize("frames", [{}, {"frames": {"orbit": 2}}], ids=["single", "batch"])
def test_formats_store_only_those_files(client, frames):
    everything = finished(client, {**SINGLE, **frames})
    lean = finished(client, {**scenes.still_life(formats=AS_PNG), **frames})
    assert lean["formats"] == dict.fromkeys(PASSES, "png")
    stored = unzipped(fetch(client, lean, "archive.zip"))
    assert stored == unzipped(fetch(client, everything, "archive.zip", format="png"))
    problem(fetch(client, lean, "image.npy"), 404, "only as png")
    for name in PASSES:
        small = [png(fetch(client, job, "preview.png", frame=0, **{"pass": name})) for job in (lean, everything)]
        assert np.abs(small[0].astype(int) - small[1]).max() <= 1, name
    assert png(fetch(client, lean, "preview.png", width=8)).shape == (6, 8, 3)


def test_a_render_gives_the_pass_and_format_that_it_is_asked_for(client):
    stored = fetch(client, finished(client, SINGLE), "image.npy", **{"pass": "depth"}).body
    assert client.post("/v1/render", scenes.still_life(), format="npy", **{"pass": "depth"}).body == stored
    assert client.post("/v1/render", SINGLE, format="exr").expect(200).headers["Content-Type"] == "image/x-exr"
    problem(client.post("/v1/render", scenes.still_life(formats=AS_PNG), format="npy"), 422, "only as png")
    assert len(unzipped(client.post("/v1/render", ORBIT, format="zip"))) == 5 * 5


@pytest.mark.parametrize("frames", [{}, {"frames": {"orbit": 2}}], ids=["single", "batch"])
def test_a_job_with_no_colour_traces_no_paths(client, frames):
    job = finished(client, {**scenes.still_life(passes=["depth"], samples=1 << 20), **frames})
    assert (job["stats"]["samples"], job["progress"]) == (0, 1)
    assert fetch(client, job, "image.npy").expect(200).pixels().shape == (24, 32)


def test_an_archive_has_the_same_files_in_order(client, orbit):
    files = unzipped(fetch(client, orbit, "archive.zip", frames="1-2"))
    names = ["color/{}.npy", "color/{}.png", "depth/{}.npy", "object_id/{}.npy", "frame/{}.json"]
    assert list(files) == [name.format(f"{frame:06}") for frame in (1, 2) for name in names]
    assert files["color/000002.png"] == fetch(client, orbit, "image.png", frame=2).body
    assert files["depth/000001.npy"] == fetch(client, orbit, "image.npy", frame=1, **{"pass": "depth"}).body
    assert json.loads(files["frame/000002.json"])["frame"] == 2
    with tarfile.open(fileobj=io.BytesIO(fetch(client, orbit, "archive.tar", frames="1-2").body), mode="r|") as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar} == files
    rest = unzipped(fetch(client, orbit, "archive.zip", frames="4-", format="exr", **{"pass": "depth"}))
    assert list(rest) == ["depth/000004.exr", "frame/000004.json"]


def test_a_frame_takes_ranges_and_conditions(client, orbit):
    path = f"/v1/jobs/{orbit['id']}/image.npy?frame=3"
    whole = client.get(path).expect(200)
    assert client.request("GET", path, headers={"Range": "bytes=100-199"}).expect(206).body == whole.body[100:200]
    client.request("GET", path, headers={"If-None-Match": whole.headers["ETag"]}).expect(304)
    assert fetch(client, orbit, "image.npy", frame=2).headers["ETag"] != whole.headers["ETag"]


def test_links_give_the_facts_and_the_archive_without_a_token(client, orbit):
    anyone = type(client)(client.url)
    assert anyone.get(orbit["links"]["frame"] + "&frame=1").expect(200).json()["frame"] == 1
    assert len(unzipped(anyone.get(orbit["links"]["archive"]))) == 5 * 5


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_the_manuals_line_makes_a_video(client, tmp_path):
    job = finished(client, {**scenes.still_life(width=33, height=25), "frames": {"orbit": 5}})
    subprocess.run(["tar", "-x"], input=fetch(client, job, "archive.tar").body, cwd=tmp_path, check=True)
    manual = Path(__file__).resolve().parents[2] / "docs/job-document/frames.md"
    subprocess.run(re.search("(?m)^ffmpeg .*", manual.read_text())[0], shell=True, cwd=tmp_path, check=True)
    decode = ["ffmpeg", "-i", "turntable.mp4", "-f", "rawvideo", "-pix_fmt", "gray", "-"]
    assert len(subprocess.run(decode, cwd=tmp_path, capture_output=True, check=True).stdout) == 5 * 34 * 26


def test_an_archive_leaves_out_what_a_single_job_never_made(daemon):
    client = daemon.client
    stopped = client.submit(SINGLE, samples=1 << 20)
    client.act(stopped, "cancel")
    client.wait(stopped)
    for name in ("depth.npy", "object_id.npy", "frame.json"):
        (daemon.data / "jobs" / stopped / name).unlink(missing_ok=True)
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/v1/jobs/{stopped}/archive.zip").expect(200).body))
    assert archive.namelist() == ["color/000000.npy", "color/000000.png"]


def test_an_archive_of_a_done_job_that_has_lost_a_file_is_cut_off(daemon):
    done = finished(daemon.client, scenes.BALL)["id"]
    (daemon.data / "jobs" / done / "frame.json").unlink()
    with pytest.raises(http.client.IncompleteRead):
        daemon.client.get(f"/v1/jobs/{done}/archive.zip")
