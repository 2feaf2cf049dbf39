"""Expression jobs whose text says little about what they cost: leases, stops and quotas."""

import contextlib
import signal
import sqlite3

import numpy as np
import pytest

from e2e.checks import problem, wait_for_workers
from e2e.test_expressions import as_npy, outcome
from harness import Daemon, Scene, wait_for

ONES = as_npy(np.ones((64, 64), np.float32))
BLUR = "box_mean(photo, 32)"


def filters(expressions):
    return Scene({"expressions": expressions, "inputs": {"photo": "photo"}, "target": "photo"}, {"photo": ONES})


@pytest.fixture
def pair():
    with Daemon(devices="cpu,cpu", settings={"cpu_threads": 1}) as daemon:
        yield daemon


def test_short_but_dear_formulas_spread(pair):
    job_id = pair.client.submit(filters([BLUR] * 4000))
    wait_for(lambda: len(pair.client.job(job_id)["devices"]) == 2, "the job to spread")
    assert pair.client.act(job_id, "cancel")["frames_done"] < 4000


def test_a_pause_does_not_wait_for_dear_formulas_that_follow_cheap_ones(pair):
    cheap, dear = 20_000, 4000
    job_id = pair.client.submit(filters(["1"] * cheap + [f"{BLUR} + {k}" for k in range(dear)]))
    wait_for(lambda: pair.client.job(job_id)["frames_done"] > cheap, "the dear formulas")
    pair.client.act(job_id, "pause")
    wait_for_workers(pair.client)
    pair.client.act(job_id, "cancel")
    kept = {k: score for k, score in enumerate(pair.client.wait(job_id)["scores"][cheap:]) if score is not None}
    assert 0 < len(kept) < dear / 4
    assert kept == pytest.approx({k: k * k for k in kept}, rel=1e-5)


def test_a_population_goes_on_from_the_middle_of_a_lease(pair):
    cheap, dear = 20_000, 100
    job_id = pair.client.submit(filters(["1"] * cheap + [f"{BLUR} + {k}" for k in range(dear)]))
    wait_for(lambda: pair.client.job(job_id)["frames_done"] > cheap, "the dear formulas")
    pair.stop(signal.SIGTERM)
    pair.start()
    assert outcome(pair.client, job_id) == pytest.approx([0] * cheap + [k * k for k in range(dear)], rel=1e-5)


def test_compiled_formulas_count_towards_the_disk_until_their_job_goes():
    noisy = "a = x * y;" + "a = fbm(a, a, a);" * 200 + "a"  # 3.4 kB of text, and over 100 kB of instructions.
    with Daemon(settings={"user_disk": "2 MiB"}) as daemon:
        ada = daemon.client.issue(user="ada")
        problem(ada.post("/v1/jobs", filters([noisy] * 30)), 507)
        daemon.client.send("PATCH", "/v1/devices/cpu", {"drain": True}).expect(200)
        job_id = ada.submit(filters([noisy] * 10))
        problem(ada.post("/v1/jobs", filters([noisy] * 10)), 507)
        ada.request("DELETE", f"/v1/jobs/{job_id}").expect(204)
        wait_for(lambda: not any((daemon.data / "files").iterdir()), "the job's files to be removed")


def test_a_picture_on_request_is_charged_and_limited():
    with Daemon() as daemon:

        def used():
            users = daemon.client.get("/v1/users").json()["users"]
            return next(user["device_seconds"] for user in users if user["name"] == "ada")

        ada = daemon.client.issue(user="ada")
        job = ada.post("/v1/jobs", filters([BLUR]), wait=60).expect(201).json()
        before = used()
        ada.get(f"/v1/jobs/{job['id']}/image.png").expect(200)
        after = used()
        assert after > before
        daemon.stop()
        # As if a visitor had had it scored in time, by a GPU.
        with contextlib.closing(sqlite3.connect(next(daemon.data.glob("*.db")))) as database, database:
            database.execute("UPDATE jobs SET max_seconds = 1e-6")
        daemon.start()
        assert used() == after
        problem(daemon.client.get(f"/v1/jobs/{job['id']}/image.png"), 403, "the token allows")


def test_a_visitor_is_told_why_a_job_was_cut_short(pair):
    visitor = pair.client.issue(scope="render", max_seconds=0.01)
    problem(visitor.post("/v1/render", filters([BLUR] * 4000), format="json"), 409, "the token allows")


@pytest.mark.heavy
def test_work_that_folds_away_is_limited(client):
    folded = "c = [0, 0, 0]; c" + "+c" * 33_000  # Three operations to each plus, and no instruction.
    problem(client.post("/v1/validate", {"expressions": [folded] * 700}), 413, "operations")
    materials = {str(k): {"type": "diffuse", "color": {"expression": folded}} for k in range(200)}
    refusal = problem(client.post("/v1/validate", {"objects": [], "materials": materials}), 413, "operations")
    assert [error["pointer"] for error in refusal["errors"]] == ["/materials/169/color/expression"]
