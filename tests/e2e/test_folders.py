"""A data folder of any format so far opens whole, and one of a later format is left as it is."""

import json
import signal
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from bench.soak_uses import KINDS, stored_results
from e2e import scenes
from e2e.checks import anonymous, listed, png
from e2e.folder_maker import FOLDERS, KEYED, QUICK, SETTINGS, answers
from harness import Daemon, wait_for


def within(new, old):
    """The new answer, less the keys that have been added since."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: within(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(within, new, old))
    return new


def test_this_format_has_a_folder(daemon):
    assert (FOLDERS / f"format-{int((daemon.data / 'format').read_text())}.tar.xz").exists()


def check_goes_on(client, job_id):
    assert png(client.get(f"/v1/jobs/{job_id}/preview.png")).any()
    stored = client.act(job_id, "resume")
    assert stored["progress"] > stored["frames_done"] / stored["frames"]

    def has_gone_on():
        progress = client.job(job_id)["progress"]
        assert progress >= stored["progress"]
        return progress > stored["progress"]

    wait_for(has_gone_on, "the job to go on")
    assert client.act(job_id, "cancel")["state"] == "cancelled"


@pytest.mark.parametrize("archive", sorted(FOLDERS.iterdir()), ids=lambda path: path.name)
def test_a_folder_opens_whole(archive):
    unstarted = Daemon(settings=SETTINGS)
    subprocess.run(["tar", "-xf", archive, "-C", unstarted.data.parent], check=True)
    known = json.loads(unstarted.data.with_name("known.json").read_text())
    jobs = known["jobs"]
    with unstarted as daemon:
        admin = daemon.client
        ada, visitor = (replace(admin, token=known[name]) for name in ("ada", "visitor"))
        assert within(answers(admin, jobs), known["answers"]) == known["answers"]
        assert sorted(listed(ada)) == sorted(jobs.values())
        assert listed(visitor) == [jobs["visitor"]]
        assert png(anonymous(admin).get(known["link"])).any()
        assert ada.request("POST", "/v1/jobs", known["keyed"].encode(), KEYED).json()["id"] == jobs["keyed"]

        assert admin.devices()[0]["drain"]
        admin.send("PATCH", "/v1/devices/cpu", {"drain": False}).expect(200)
        assert visitor.render(known["keyed"].encode()).any()
        for kind in "upload", "orbit", "scores":
            old, new = jobs[f"queued {kind}"], ada.submit(KINDS[kind][1]("0"))
            assert stored_results(ada, ada.wait(old)) == stored_results(ada, ada.wait(new))
        for name in "paused", "paused batch":
            check_goes_on(ada, jobs[name])
        fresh = ada.render(scenes.still_life(**QUICK), samples=1024)
        np.testing.assert_allclose(ada.image(jobs["paused"]).mean(), fresh.mean(), rtol=0.05)
        ada.patch(jobs["passes"], samples=4).expect(200)
        assert ada.wait(jobs["passes"])["state"] == "done"
        assert "tried again" not in daemon.log()


def test_a_folder_of_a_later_format_is_refused_untouched(own_daemon):
    def contents():
        paths = [own_daemon.data, *own_daemon.data.rglob("*")]
        return {path: (path.stat().st_ctime_ns, path.is_file() and path.read_bytes()) for path in paths}

    own_daemon.client.wait(own_daemon.client.submit(scenes.BALL))
    own_daemon.stop(signal.SIGKILL)
    ours = (own_daemon.data / "format").read_text()
    (own_daemon.data / "format").write_text(f"{int(ours) + 1}\n")
    (own_daemon.data / "lock").unlink()
    before = contents()
    with pytest.raises(RuntimeError, match=r"status 1:\n.*later kilnd"):
        own_daemon.start()
    assert contents() == before
    (own_daemon.data / "format").write_text(ours)
    own_daemon.start()
    assert len(listed(own_daemon.client)) == 1
