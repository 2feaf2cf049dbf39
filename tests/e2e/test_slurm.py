"""Workers on a real Slurm give the bytes of local ones, whatever befalls them, and leave nothing behind."""

import io
import json
import os
import random
import re
import signal
import stat
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from cluster import Cluster, NoClusterError, cpu_seconds
from e2e import datasets, scenes
from e2e.checks import films, png, wait_for_progress
from e2e.test_expressions import as_npy
from harness import KILND, Daemon, Scene, wait_for

EAGER = {"slurm_worth": "1 ms", "checkpoint_interval": "100 ms"}
PHOTO = {"photo": as_npy(np.random.default_rng(1).random((48, 64), np.float32))}
FILTERS = {"expressions": [f"box_mean(photo, 2) * {k}" for k in range(40)], "inputs": {"photo": "photo"}}


@pytest.fixture(scope="module")
def slurm():
    try:
        with Cluster(nodes=2) as started:
            yield started
    except NoClusterError as reason:
        pytest.skip(str(reason))


@pytest.fixture
def cluster(slurm):
    yield slurm
    slurm.clear()


@pytest.fixture(scope="module")
def local():
    with Daemon() as plain:
        yield plain.client


def remote(client):
    return [device for device in client.devices() if device["slurm"]]


def states(client):
    return [device["state"] for device in remote(client)]


def in_spool(cluster):
    return list((cluster.folder / "spool").glob("*"))


def await_nothing_left(cluster):
    wait_for(lambda: not cluster.queue(), "squeue to empty", 20)
    wait_for(lambda: not in_spool(cluster), "the spool to empty", 20)


def await_error(client):
    return wait_for(lambda: remote(client)[0]["state"] == "failed" and remote(client)[0]["error"], "a failure")


def results(client, job_id):
    """The scores, and each stored file."""
    job = client.wait(job_id)
    assert job["state"] == "done", job
    archive = b"" if job.get("scores") else client.get(f"/v1/jobs/{job_id}/archive.tar").expect(200).body
    return job.get("scores"), files_in(archive)


def files_in(archive):
    with tarfile.open(fileobj=io.BytesIO(archive or bytes(1024))) as files:
        return {file.name: files.extractfile(file).read() for file in files if file.isfile()}


def lasting(local, document, seconds):
    """With samples enough to take about that much time on one core."""
    samples = document["render"]["samples"]
    local.render(scenes.BALL)
    worker = [local.devices()[0]["pid"]]
    before = cpu_seconds(worker)
    local.wait(local.submit(document))
    taken = max(cpu_seconds(worker) - before, 0.01)
    return {**document, "render": {**document["render"], "samples": int(samples * seconds / taken) + 1}}


def worker_pid(cluster, job):
    def runs_it(process):
        try:
            environment = (process / "environ").read_bytes().split(b"\0")
        except OSError:
            return False
        return {f"SLURM_JOB_ID={job}".encode(), f"SLURM_CONF={cluster.folder}/slurm.conf".encode()} <= set(environment)

    (pid,) = (int(process.name) for process in Path("/proc").glob("[0-9]*") if runs_it(process))
    return pid


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)
    return path


def rendered_on(client, job_id):
    """Also the EXR, which is made on request and must not stay as it was."""
    client.wait(job_id)
    client.get(f"/v1/jobs/{job_id}/image.exr").expect(200)
    client.patch(job_id, samples=9).expect(200)
    return results(client, job_id), client.get(f"/v1/jobs/{job_id}/image.exr").expect(200).body


def changing_batch(count):
    changes = [datasets.random_change(random.Random(number)) for number in range(count)]
    lines = "".join(json.dumps(change) + "\n" for change in changes).encode()
    base = {**datasets.BASE, "render": {**datasets.BASE["render"], **scenes.SMALL}, "frames": {"file": "frames.jsonl"}}
    return Scene(base, {**datasets.FILES, "frames.jsonl": lines})


def every_kind():
    return [
        scenes.still_life(passes=datasets.PASSES),
        scenes.still_life(samples=64, noise=0.05),
        changing_batch(6),
        {"expression": "rgb(x, y, noise(x, y, 1))", "render": {"width": 64, "height": 48}},
        Scene(FILTERS, PHOTO),
        Scene({**FILTERS, "target": "photo"}, PHOTO),
    ]


def test_every_kind_of_job_gives_the_bytes_of_a_local_one_though_files_show_late(cluster, local, tmp_path):
    source = Path(__file__).with_name("late_files.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "late.so", source], check=True)
    late = f"LD_PRELOAD={tmp_path}/late.so LATE_FOLDER={cluster.folder}/spool"
    program = script(tmp_path / "kilnd", f'echo "Welcome to the node"; {late} exec {KILND} "$@"')
    daemon = cluster.daemon("none", slurm_program=program, slurm_idle_exit="1 s")
    daemon.command[1:1] = late.split()
    with daemon:
        client = daemon.client
        assert (states(client), cluster.queue()) == (["asleep", "asleep"], [])
        jobs = [client.submit(job) for job in every_kind()]
        for job, sent in zip(jobs, every_kind(), strict=True):
            assert results(client, job) == results(local, local.submit(sent))
            assert client.job(job)["devices"][0].startswith("slurm.")
        assert rendered_on(client, jobs[0]) == rendered_on(local, local.submit(every_kind()[0]))
        np.testing.assert_array_equal(client.render(scenes.BALL), local.render(scenes.BALL))
        assert {stat.S_IMODE(path.stat().st_mode) for path in [cluster.folder / "spool", *in_spool(cluster)]} == {0o700}
        await_nothing_left(cluster)
        assert [device["failures"] for device in remote(client)] == [0, 0]


@pytest.mark.parametrize("kind", ["frame", "noise", "batch"])
def test_a_cancelled_worker_changes_no_byte(cluster, local, kind):
    document = scenes.still_life(width=96, height=64, samples=64)
    if kind == "batch":
        document["frames"] = [{"camera": {"fov": 40 + number}} for number in range(3)]
    document = lasting(local, document, 3.5)
    if kind == "noise":
        document["render"] |= {"noise": 0.0001}
    with cluster.daemon("none", **EAGER) as daemon:
        client = daemon.client
        job, at_home = client.submit(document), local.submit(document)
        wait_for(lambda: [*daemon.data.glob("jobs/*/*.film"), *daemon.data.glob("jobs/*/*.part")], "a checkpoint")
        victim = wait_for(lambda: [each for each in remote(client) if each["jobs"]], "a worker")[0]
        cluster.run("scancel", victim["slurm"]["job"])
        assert results(client, job) == results(local, at_home)
        assert f"device {victim['name']} failed: job {victim['slurm']['job']} on node" in daemon.log()
        assert sorted(client.job(job)["devices"]) == ["slurm.1", "slurm.2"]
    await_nothing_left(cluster)


def test_a_job_outlives_whatever_befalls_its_worker(cluster):
    with cluster.daemon("none", slurm_workers=1, hang_limit="2 s", slurm_spool_wait="1 s", **EAGER) as daemon:
        client = daemon.client
        job = client.submit(scenes.ENDLESS, width=64, height=64)
        wait_for(lambda: films(daemon, job), "a checkpoint")

        def befall(harm, words):
            progress = client.job(job)["progress"]
            wait_for(lambda: client.job(job)["progress"] > progress and states(client) == ["busy"], "progress")
            outcome = harm(remote(client)[0]["slurm"]["job"])
            error = await_error(client)
            assert words in error
            assert f"device slurm.1 failed: {error}" in daemon.log()
            assert client.job(job)["progress"] > 0
            client.send("PATCH", "/v1/devices/slurm", {"drain": False}).expect(200)
            return outcome

        def kill_node(number):
            parent = int(Path(f"/proc/{worker_pid(cluster, number)}/stat").read_text().split()[3])
            assert Path(f"/proc/{parent}/comm").read_text() == "slurmstepd\n"
            os.kill(parent, signal.SIGKILL)

        def empty_spool(_):
            """In one step, since a folder that the worker writes into may outlast the removal of its files."""
            (cluster.folder / "spool").rename(cluster.folder / "lost")
            (cluster.folder / "spool").mkdir(0o700, exist_ok=True)

        with ThreadPoolExecutor() as aside:  # The failure shows for a second, and the urgent job may take longer.
            urgent = ("srun", "--partition=urgent", "--nodes=2", "true")
            befall(lambda _: aside.submit(cluster.run, *urgent), "srun").result()
        befall(lambda number: os.kill(worker_pid(cluster, number), signal.SIGSTOP), "nothing has come from the node")
        befall(kill_node, "on node")
        befall(empty_spool, "spool")
        assert "tried again" not in daemon.log()
        befall(lambda number: os.kill(worker_pid(cluster, number), signal.SIGABRT), "status 134")
        assert f"job {job} will be tried again" in daemon.log()
        wait_for(lambda: states(client) == ["busy"] and client.job(job)["state"] == "running", "another worker")
        assert png(client.get(f"/v1/jobs/{job}/preview.png")).any()
        assert client.act(job, "cancel")["state"] == "cancelled"
        assert client.image(job).any()
    await_nothing_left(cluster)


def test_a_hang_behind_a_sound_link_counts_against_the_job(cluster, tmp_path):
    only_beats = "sed --unbuffered '20,${/.\\{10\\}/d}'"
    program = script(tmp_path / "kilnd", f'{KILND} "$@" | {only_beats}')
    settings = {"slurm_workers": 1, "slurm_program": program, "hang_limit": "1 s", "slurm_spool_wait": "100 ms"}
    with cluster.daemon("none", **settings) as daemon:
        job = daemon.client.submit(scenes.ENDLESS, width=64, height=64)
        blame = re.compile(f"job {job} will be tried again.*stopped answering")
        wait_for(lambda: blame.search(daemon.log()), "the job to be suspected")


@pytest.mark.parametrize("ending", ["stopped", "killed", "killed with its children"])
def test_no_allocation_outlives_the_daemon(cluster, ending):
    with cluster.daemon("none", slurm_workers=3, hang_limit="2 s", **EAGER) as daemon:
        client = daemon.client
        job = client.submit(scenes.ENDLESS, width=64, height=64)
        wait_for(lambda: sorted(states(client)) == ["busy", "busy", "pending"], "two nodes and a request")
        wait_for(lambda: all(device["slurm"]["job"] for device in remote(client)), "the jobs' numbers")
        assert cluster.queue() == ["PENDING", "RUNNING", "RUNNING"]
        assert {device["slurm"]["node"] for device in remote(client)} == {"node1", "node2", None}
        metrics = client.get("/metrics").body.decode()
        assert 'slurm_workers{state="pending"} 1\n' in metrics
        assert 'slurm_workers{state="running"} 2\n' in metrics
        family = descendants(daemon.process.pid) if ending == "killed with its children" else []
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in [daemon.process.pid, *family] if family else []:
                os.kill(pid, number)
        daemon.stop(signal.SIGTERM if ending == "stopped" else signal.SIGKILL)
        if family:
            wait_for(lambda: cluster.queue().count("RUNNING") < 2, "the workers to give up")
        else:
            await_nothing_left(cluster)
        daemon.configure({})
        daemon.command[daemon.command.index("none")] = "cpu"
        daemon.start()
        await_nothing_left(cluster)
        wait_for_progress(daemon.client, job)


def test_a_cancel_that_slurm_does_not_answer_is_tried_again(tmp_path):
    script(tmp_path / "srun", f"touch {tmp_path}/asked; exec sleep 60")
    script(tmp_path / "scancel", f"test -e {tmp_path}/answers")
    settings = {"slurm_workers": 1, "slurm_spool": tmp_path / "spool", "slurm_idle_exit": "500 ms"}
    with Daemon("none", wrapper=["env", f"PATH={tmp_path}:{os.environ['PATH']}"], settings=settings) as daemon:
        job = daemon.client.submit(scenes.BALL)
        wait_for((tmp_path / "asked").exists, "a request")
        daemon.client.act(job, "cancel")
        wait_for(lambda: "cannot yet cancel" in daemon.log(), "the warning")
        assert list(daemon.data.glob("spool/*"))
        (tmp_path / "answers").touch()
        wait_for(lambda: not list(daemon.data.glob("spool/*")), "the job to be cancelled")


def descendants(pid):
    children = [
        int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
    ]
    return [each for child in children for each in (child, *descendants(child))]


def test_local_devices_serve_while_a_request_is_pending_and_it_is_withdrawn(cluster):
    with cluster.daemon(slurm_time="3 h", slurm_idle_exit="500 ms", **EAGER) as daemon:
        client = daemon.client
        job = client.submit(scenes.ENDLESS)
        wait_for(lambda: cluster.queue() == ["PENDING", "PENDING"] and remote(client)[0]["error"], "two requests")
        assert "partition configuration not available" in remote(client)[0]["error"]
        assert client.render_job(scenes.BALL)[1]["devices"] == ["cpu"]
        client.act(job, "cancel")
        await_nothing_left(cluster)
        wait_for(lambda: states(client) == ["asleep", "asleep"], "the pool to sleep")


RENAME_MODEL = """
import base64, sys
for line in sys.stdin.buffer:
    if line.startswith(b"kiln:"):
        line = b"kiln:" + base64.b64encode(base64.b64decode(line[5:]).replace(b"CPU", b"XPU")) + b"\\n"
    sys.stdout.buffer.write(line)
    sys.stdout.flush()
"""


@pytest.mark.parametrize("mixes", ["no", "yes"])
def test_a_job_spreads_to_another_model_only_if_that_is_allowed(cluster, tmp_path, mixes):
    (tmp_path / "rename.py").write_text(RENAME_MODEL)
    program = script(tmp_path / "kilnd", f'{KILND} "$@" | {sys.executable} {tmp_path}/rename.py')
    settings = {"slurm_workers": 1, "slurm_program": program, "slurm_mix_models": mixes, "slurm_idle_exit": "500 ms"}
    with cluster.daemon(**settings, **EAGER) as daemon:
        client = daemon.client
        job = client.submit(scenes.ENDLESS, width=64, height=64)
        wait_for(lambda: remote(client)[0]["model"].startswith("XPU"), "a worker")
        wait_for(lambda: len(client.job(job)["devices"]) == 2 or states(client) == ["asleep"], "it to join or leave")
        assert client.job(job)["devices"] == (["cpu", "slurm.1"] if mixes == "yes" else ["cpu"])


def test_a_stuck_spool_delays_neither_the_api_nor_a_job(cluster, local):
    document = lasting(local, scenes.still_life(width=96, height=64, samples=64), 2)
    with cluster.daemon(slurm_workers=1, cpu_threads=1, **EAGER) as daemon:
        client = daemon.client
        opener = client.submit(scenes.BALL, devices="slurm")
        assert client.wait(opener)["state"] == "done"
        relay = remote(client)[0]["pid"]
        os.kill(relay, signal.SIGSTOP)
        job = client.submit(document)
        wait_for(lambda: remote(client)[0]["jobs"] == [job], "the job to spread")
        assert client.render_job(scenes.BALL)[1]["devices"] == ["cpu"]
        assert (client.wait(job)["state"], client.job(job)["devices"]) == ("done", ["cpu"])
        os.kill(relay, signal.SIGCONT)
        np.testing.assert_array_equal(client.render(scenes.BALL, devices="slurm"), local.render(scenes.BALL))
        assert remote(client)[0]["pid"] == relay


def test_refusals_reach_the_administrator_and_are_tried_ever_more_slowly(cluster):
    with cluster.daemon(slurm_workers=1, slurm_partition="nowhere") as daemon:
        client = daemon.client
        began = time.monotonic()
        job = client.submit(scenes.BALL, devices="slurm")
        assert "Invalid partition name" in await_error(client)
        assert "Invalid partition name" in daemon.log()
        assert "partition" not in remote(client.issue(user="ada"))[0]["error"]
        assert client.job(job)["waiting_for"] == "a device that it can use"
        wait_for(lambda: remote(client)[0]["failures"] == 3, "three tries")
        assert time.monotonic() - began >= 1 + 2
        daemon.reload({"slurm_workers": 1, "slurm_spool": cluster.folder / "spool", "slurm_cpu": "yes"})
        client.send("PATCH", "/v1/devices/slurm", {"drain": False}).expect(200)
        assert client.wait(job)["state"] == "done"
        assert remote(client)[0]["error"] is None


def another_build(cluster, folder):
    program = KILND.read_bytes()
    build_id = program.index(b"\x03\0\0\0GNU\0") + 8
    (folder / "kilnd").write_bytes(program[:build_id] + bytes(4) + program[build_id + 4 :])
    (folder / "kilnd").chmod(0o700)
    return {"slurm_program": folder / "kilnd"}


def hidden_spool(cluster, folder):
    hide = f'mount -t tmpfs none {cluster.folder}/spool && exec {KILND} "$@"'
    program = script(folder / "kilnd", f"exec unshare --mount sh -c '{hide}' sh \"$@\"")
    return {"slurm_program": program, "slurm_spool_wait": "100 ms"}


def open_spool(cluster, folder):
    folder.chmod(0o777)
    return {"slurm_spool": folder}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (another_build, "is another version"),
        (hidden_spool, "cannot see the spool"),
        (open_spool, "other users can write to it"),
        (lambda *_: {"slurm_program": "/nowhere/kilnd"}, "No such file"),
        (lambda *_: {"slurm_cpu": "no", "slurm_gres": "none"}, "no GPU in CUDA_VISIBLE_DEVICES"),
    ],
)
def test_an_unfit_node_is_refused(cluster, tmp_path, fault, words):
    with cluster.daemon("none", **fault(cluster, tmp_path)) as daemon:
        job = daemon.client.submit(scenes.BALL)
        assert words in await_error(daemon.client)
        assert daemon.client.job(job)["state"] == "queued"
    await_nothing_left(cluster)


def test_slurm_gets_the_settings_and_chooses_the_gpu(cluster, tmp_path):
    program = script(tmp_path / "kilnd", f"env >{tmp_path}/new; mv {tmp_path}/new {tmp_path}/environment; sleep 60")
    settings = {"slurm_account": "lab", "slurm_time": "90 s", "slurm_options": "--comment=a  --nodelist=node2"}
    daemon = cluster.daemon("none", slurm_cpu="no", slurm_program=program, slurm_partition="urgent", **settings)
    daemon.command[1:1] = ["CUDA_VISIBLE_DEVICES=7", "SLURM_JOB_ID=999", "SECRET=1"]
    with daemon:
        daemon.client.submit(scenes.BALL)
        wait_for((tmp_path / "environment").exists, "the worker to start")
        shown = cluster.run("squeue", "--noheader", "--format=%P %a %l %k %N %b").split()
        assert shown[:5] == ["urgent", "lab", "2:00", "a", "node2"]
        assert shown[5].endswith("gpu:1")
    environment = (tmp_path / "environment").read_text().splitlines()
    assert "CUDA_VISIBLE_DEVICES=0" in environment
    assert "SECRET=1" not in environment


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--slurm-workers=2"], "needs slurm_spool"),
        (["--slurm-workers=128", "--slurm-spool=/spool", "--devices=cpu"], "at most 128 devices"),
        (["--slurm-options=--mem 32G"], "options such as --mem=32G"),
        (["--devices=none"], "only with slurm_workers"),
    ],
)
def test_wrong_settings_are_refused(options, words):
    outcome = subprocess.run([KILND, "--check-config", *options], capture_output=True, text=True)
    assert outcome.returncode == 2
    assert words in outcome.stderr
