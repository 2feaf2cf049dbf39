"""What the soak's users do. Each use sends one job, and checks all that comes back against an undisturbed run."""

from __future__ import annotations

import hashlib
import io
import random
import tarfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PIL import Image

from e2e import scenes
from e2e.checks import begin_request, events, png, problem
from e2e.datasets import MTL, OBJ, noise_png
from harness import Client, Json, Scene

TINY = {"width": 12, "height": 8}
QUICK = {**TINY, "samples": 2}
ENDLESS = scenes.still_life(width=32, height=32, samples=1 << 20)
PHOTO = noise_png(0)


def marked_ply(mark: str) -> bytes:
    return scenes.ply().replace(b"element vertex", f"comment {mark}\nelement vertex".encode())


def uploaded(mark: str) -> Scene:
    files = {"tent.obj": OBJ + f"# {mark}\n".encode(), "tent.mtl": MTL, "weave.png": PHOTO}
    return Scene(scenes.of(scenes.mesh_file("tent.obj"), render=QUICK), files)


def archived(mark: str) -> Scene:
    packed, contents = io.BytesIO(), marked_ply(mark)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        member = tarfile.TarInfo("part.ply")
        member.size = len(contents)
        archive.addfile(member, io.BytesIO(contents))
    return Scene(scenes.of(scenes.mesh_file("part.ply"), render=QUICK), {"parts.tar": packed.getvalue()})


def moving(mark: str) -> Scene:
    frames = [{"objects": {"part": {"transform": {"translate": [step / 4, 0, 0]}}}} for step in range(3)]
    part = {"name": "part", **scenes.mesh_file("part.ply")}
    document = scenes.of(part, camera=scenes.FRONT_CAMERA, frames=frames, render=QUICK)
    return Scene(document, {"part.ply": marked_ply(mark)})


# Each makes a job from a mark, which may change its files but never its results. The number is how often it is chosen.
KINDS: dict[str, tuple[int, Callable[[str], Scene]]] = {
    "scene": (30, lambda _: Scene(scenes.still_life(**QUICK))),
    "passes": (8, lambda _: Scene(scenes.still_life(**QUICK, passes=["color", "depth", "object_id"]))),
    "upload": (20, uploaded),
    "archive": (2, archived),
    "orbit": (5, lambda _: Scene(scenes.of(scenes.sphere(), frames={"orbit": 3}, render=QUICK))),
    "moving": (5, moving),
    "formula": (15, lambda mark: Scene({"expression": f"v{mark} = x * y; sin(9 * v{mark})", "render": TINY})),
    "population": (5, lambda _: Scene({"expressions": ["x", "x * y", "random()"], "render": TINY})),
    "scores": (5, lambda _: Scene({"expressions": ["x", "x * y"], "target": "photo.png"}, {"photo.png": PHOTO})),
}
SEEDS = 2
NEW_SHARE = 0.3


def stored_results(client: Client, job: Json) -> object:
    assert job["state"] == "done", job
    if "scores" in job:
        return job["scores"]
    reply = client.get(f"/v1/jobs/{job['id']}/archive.tar").expect(200)
    with tarfile.open(fileobj=io.BytesIO(reply.body), mode="r:") as archive:
        files = {each.name: reply.body[each.offset_data :][: each.size] for each in archive}
    # The same pixels now and then pack to other bytes.
    return {
        name: Image.open(io.BytesIO(file)).tobytes() if name.endswith(".png") else file for name, file in files.items()
    }


@dataclass
class Answers:
    stored: object
    npy: bytes | None  # Of /v1/render. Scored formulas have none: they give their scores.


def undisturbed_answers(client: Client, kinds: Iterable[str]) -> dict[tuple[str, int], Answers]:
    found = {}
    for kind in kinds:
        make = KINDS[kind][1]
        for seed in range(SEEDS):
            job = client.wait(client.submit(make("0"), seed=seed))
            npy = None if "scores" in job else client.post("/v1/render", make("0"), seed=seed, format="npy").expect(200)
            found[kind, seed] = Answers(stored_results(client, job), npy.body if npy else None)
    return found


@dataclass
class User:
    """`again` repeats a step for as long as the soak's own kills break it."""

    client: Client
    chance: random.Random
    answers: dict[tuple[str, int], Answers]
    again: Callable[[Callable[[], object]], object]

    def new_mark(self) -> str:
        return f"{self.chance.getrandbits(64):x}"

    def choose(self) -> tuple[Scene, int, Answers]:
        (kind,) = self.chance.choices(list(KINDS), [weight for weight, _ in KINDS.values()])
        seed = self.chance.randrange(SEEDS)
        mark = self.new_mark() if self.chance.random() < NEW_SHARE else "0"
        return KINDS[kind][1](mark), seed, self.answers[kind, seed]

    def delete(self, path: str) -> None:
        # A second try finds nothing if the first was carried out.
        assert self.client.request("DELETE", path).status in (204, 404)

    def render(self) -> None:
        scene, seed, answers = self.choose()
        priority = self.chance.choice(["interactive", "normal", "background"])
        wanted = "npy" if answers.npy else "json"
        reply = self.client.post("/v1/render", scene, seed=seed, format=wanted, priority=priority).expect(200)
        assert reply.body == answers.npy if answers.npy else reply.json()["scores"] == answers.stored

    def keep(self) -> None:
        scene, seed, answers = self.choose()
        job_id = self.client.submit(scene, seed=seed)
        if self.chance.random() < 0.3:
            self.again(lambda: self.follow(job_id))
        assert stored_results(self.client, self.client.wait(job_id)) == answers.stored
        if self.chance.random() < 0.1:
            png(self.client.get(f"/v1/jobs/{job_id}/preview.png"))
        self.delete(f"/v1/jobs/{job_id}")

    def follow(self, job_id: str) -> None:
        with events(self.client, f"/v1/jobs/{job_id}/events") as stream:
            if not any(event.kind == "end" for event in stream):
                raise ConnectionError("the stream closed before the job's end")

    def render_on(self) -> None:
        job_id = self.client.submit(scenes.still_life(**QUICK), seed=0, samples=1)
        if self.client.request("POST", f"/v1/jobs/{job_id}/pause").status == 200:
            assert self.client.request("POST", f"/v1/jobs/{job_id}/resume").status in (200, 409)
        self.client.wait(job_id)
        self.client.patch(job_id, samples=QUICK["samples"]).expect(200)
        self.client.wait(job_id)
        assert self.client.get(f"/v1/jobs/{job_id}/image.npy").expect(200).body == self.answers["scene", 0].npy
        self.delete(f"/v1/jobs/{job_id}")

    def use_asset(self) -> None:
        contents = marked_ply(self.new_mark())
        digest = hashlib.sha256(contents).hexdigest()
        assert self.client.request("PUT", f"/v1/assets/{digest}", contents).status in (200, 201)
        document = scenes.of(scenes.mesh_file(f"sha256:{digest}"), render=QUICK)
        reply = self.client.post("/v1/render", document, seed=0, format="npy").expect(200)
        assert reply.body == self.answers["archive", 0].npy
        self.delete(f"/v1/assets/{digest}")

    def cancel(self) -> None:
        job_id = self.client.submit(ENDLESS)
        if self.chance.random() < 0.3:
            assert self.client.get(f"/v1/jobs/{job_id}/preview.png").status in (200, 409)
        if self.chance.random() < 0.7:
            assert self.client.act(job_id, "cancel")["state"] == "cancelled"
        self.delete(f"/v1/jobs/{job_id}")

    def hang_up(self) -> None:
        """In the middle of an upload, or while waiting for the picture."""
        is_upload = self.chance.random() < 0.5
        body, kind = (uploaded(self.new_mark()) if is_upload else Scene(ENDLESS)).encode()

        def send() -> None:
            headers: dict[str, object] = {"Content-Type": kind, "Content-Length": len(body)}
            with events(self.client, "/v1/events"), begin_request(self.client, "POST /v1/render", headers) as socket:
                socket.sendall(body[: self.chance.randrange(len(body))] if is_upload else body)
                self.client.get("/v1/jobs", limit=5).expect(200)

        self.again(send)

    def send_bad_document(self) -> None:
        status, document = self.chance.choice(
            [
                (400, b'{"objects": [{'),
                (422, b'{"objects": [{"type": "spear"}]}'),
                (422, b'{"expressions": ["x", "sinn(x)"]}'),
                (422, b'{"objects": [{"type": "mesh", "file": "missing.ply"}]}'),
            ]
        )
        problem(self.client.post("/v1/jobs", Scene(document, {"unused.ply": marked_ply(self.new_mark())})), status)

    def send_bad_file(self) -> None:
        scene = Scene(scenes.of(scenes.mesh_file("part.ply")), {"part.ply": marked_ply(self.new_mark())[:-5]})
        problem(self.client.post("/v1/render", scene), 422, "part.ply")


USES: dict[Callable[[User], None], int] = {
    User.render: 50,
    User.keep: 32,
    User.render_on: 3,
    User.use_asset: 2,
    User.cancel: 4,
    User.hang_up: 4,
    User.send_bad_document: 4,
    User.send_bad_file: 1,
}
