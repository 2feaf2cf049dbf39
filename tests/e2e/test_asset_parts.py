"""A form part `asset` stands for a stored file under a name."""

import hashlib
import json

import pytest

from e2e import scenes
from harness import multipart

JOB = ("job", "job.json", json.dumps(scenes.of(scenes.mesh_file("a/one.ply"), scenes.mesh_file("two.ply"))).encode())
ONE, TWO = scenes.ply(), scenes.ply([[0, 0, 1], [2, 0, 1], [0, 2, 1]])
DIGEST = hashlib.sha256(ONE).hexdigest()


def render(client, *parts):
    body, content_type = multipart(parts)
    return client.request("POST", "/v1/render", body, {"Content-Type": content_type})


def test_an_asset_counts_like_a_file_for_its_owner_alone(ada, bob):
    ada.request("PUT", f"/v1/assets/{DIGEST}", ONE).expect(201)
    stored, two = ("asset", "a/one.ply", DIGEST.encode()), ("file", "two.ply", TWO)
    sent = render(ada, JOB, ("file", "a/one.ply", ONE), two).expect(200).body
    assert render(ada, JOB, stored, two).expect(200).body == sent
    assert render(ada, two, JOB, stored).expect(200).body == sent
    assert "a/one.ply" in render(bob, JOB, stored, two).expect(404).json()["detail"]


@pytest.mark.parametrize(
    ("name", "text"), [("a.ply", ""), ("a.ply", DIGEST[1:]), ("a.ply", DIGEST * 9), (None, DIGEST)]
)
def test_a_malformed_part_is_refused(client, name, text):
    assert "asset=SHA256" in render(client, JOB, ("asset", name, text.encode())).expect(400).json()["detail"]
