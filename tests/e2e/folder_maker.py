"""Adds a data folder of this build's format to tests/e2e/folders, for test_folders.py. It never replaces one."""

import hashlib
import json
import lzma
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from bench.soak_uses import KINDS, QUICK, marked_ply
from e2e import scenes
from e2e.checks import put_asset
from harness import Client, Daemon, Json, Scene, wait_for

FOLDERS = Path(__file__).with_name("folders")
SETTINGS = {"asset_lifetime": "none", "link_lifetime": "36500 d", "checkpoint_interval": "50 ms"}
UNENDING = {**QUICK, "samples": 1 << 20}
KEYED = {"Idempotency-Key": "once"}


def paused(client: Client, document: Json, frames_done: int = 0) -> str:
    job_id = client.submit(document)
    wait_for(lambda: (job := client.job(job_id))["frames_done"] == frames_done and job["progress"] > 0, "its start")
    traced = client.job(job_id)["stats"]["samples"]
    wait_for(lambda: client.job(job_id)["stats"]["samples"] > traced + 100_000, "some more work")
    client.act(job_id, "pause")
    wait_for(lambda: not client.devices()[0]["jobs"], "its checkpoint")
    return job_id


def fill(admin: Client) -> Json:
    ada = admin.issue(user="ada")
    asset = put_asset(ada, marked_ply("an asset"))
    visitor = ada.issue(scope="render", assets=[asset], max_pixels=1000)
    of_asset = scenes.of(scenes.mesh_file(f"sha256:{asset}"), render=QUICK, name="Of an asset", metadata={"a": [1]})
    broken = Scene(scenes.of(scenes.mesh_file("cut.ply")), {"cut.ply": scenes.ply()[:-5]})
    jobs = {kind: ada.submit(KINDS[kind][1]("0")) for kind in ("passes", "moving", "formula", "scores")}
    jobs |= {"visitor": visitor.submit(of_asset), "failed": ada.submit(broken)}
    jobs["keyed"] = ada.request("POST", "/v1/jobs", json.dumps(of_asset).encode(), KEYED).json()["id"]
    for job_id in jobs.values():
        ada.wait(job_id)
    jobs["paused"] = paused(ada, scenes.still_life(**UNENDING))
    jobs["paused batch"] = paused(ada, scenes.of(scenes.sphere(), frames=[{"render": QUICK}, {}], render=UNENDING), 1)
    admin.send("PATCH", "/v1/devices/cpu", {"drain": True}).expect(200)
    jobs |= {f"queued {kind}": ada.submit(KINDS[kind][1]("0")) for kind in ("upload", "orbit", "scores")}
    jobs["cancelled"] = ada.act(ada.submit(scenes.BALL), "cancel")["id"]
    link = ada.job(jobs["passes"])["links"]["image"]
    return {"ada": ada.token, "visitor": visitor.token, "jobs": jobs, "link": link, "keyed": json.dumps(of_asset)}


def answers(admin: Client, jobs: Json) -> Json:
    """Of JSON, what does not depend on the moment; of anything else, a digest."""
    found: Json = {path: admin.get(path).expect(200).json() for path in ("/v1/tokens", "/v1/users")}
    for name, job_id in jobs.items():
        job = admin.job(job_id)
        passing = {"links", "eta_seconds", "waiting_for", *(["stats"] if job["state"] == "queued" else [])}
        found[name] = {key: job[key] for key in job.keys() - passing}
        for frame in range(0 if "scores" in job else job["frames_ready"]):
            for each in job["passes"]:
                picture = admin.get(f"/v1/jobs/{job_id}/image.npy", frame=frame, **{"pass": each}).expect(200).body
                found[f"{name}, {each} of frame {frame}"] = hashlib.sha256(picture).hexdigest()
    return found


def anonymous_member(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return None if member.name.startswith(("data/cache/", "data/jobs.db-", "data/url")) else member


def main() -> None:
    with Daemon(settings=SETTINGS) as daemon:
        known = fill(daemon.client)
        daemon.stop()
        daemon.start()
        known["answers"] = answers(daemon.client, known["jobs"])
        daemon.stop()
        with closing(sqlite3.connect(daemon.data / "jobs.db")) as database:
            database.execute("PRAGMA wal_checkpoint")
        (notes := daemon.data.with_name("known.json")).write_text(json.dumps(known, indent=1, sort_keys=True))
        path = FOLDERS / f"format-{int((daemon.data / 'format').read_text())}.tar.xz"
        with lzma.open(path, "xb") as file, tarfile.open(fileobj=file, mode="w") as archive:
            for each in daemon.data, notes:
                archive.add(each, each.name, filter=anonymous_member)
        print(path)


if __name__ == "__main__":
    main()
