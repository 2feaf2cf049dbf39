"""The OpenAPI document, against the answers of a real daemon.

RAYKILN_FUZZ_EXAMPLES=500 makes the Schemathesis run longer, and RAYKILN_FUZZ_SEED makes it another.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from drake_scenes import FIELDS, pose, world
from e2e import scenes
from e2e.checks import anonymous
from harness import Daemon, Scene

schemathesis = pytest.importorskip("schemathesis")

ROOT = Path(__file__).resolve().parents[2]
DESCRIBED = scenes.of(scenes.sphere(), scenes.sphere(name="pair", instances=[{}, {"scale": 2}]))
DESCRIBED["render"]["passes"] = ["color", "depth", "object_id", "instance_id", "material_id"]
SCORED = Scene({"expressions": ["x", "0 / 0"], "target": "a.png"}, {"a.png": (ROOT / "docs/demo.png").read_bytes()})
HOOKS = Path(__file__).with_name("fuzz_hooks.py")
CONFORMANCE = [
    getattr(schemathesis.checks, f"{part}_conformance")
    for part in ("status_code", "content_type", "response_headers", "response_schema")
]


@pytest.fixture(scope="module")
def description(client):
    return anonymous(client).get("/openapi.json").expect(200).json()


def operations(description):
    for path, item in description["paths"].items():
        yield from ((method.upper(), path, each) for method, each in item.items() if method != "parameters")


def test_it_is_openapi(description):
    assert description["openapi"] == "3.1.0"
    schemathesis.openapi.from_dict(description).validate()


def test_the_prose_and_the_route_table_have_the_same_operations(description):
    """A summary comes from the prose, and `security` from the table."""
    listed = list(operations(description))
    assert [(method, path) for method, path, each in listed if not {"summary", "security"} <= each.keys()] == []
    assert len({each["operationId"] for _, _, each in listed}) == len(listed)
    assert all(
        entry.get("description") or "$ref" in entry for *_, each in listed for entry in each.get("parameters", [])
    )


def test_the_server_is_the_public_url():
    with Daemon(settings={"public_url": "https://lab.example.org/kiln"}) as daemon:
        assert daemon.client.get("/openapi.json").json()["servers"] == [{"url": "https://lab.example.org/kiln"}]


def closed(value):
    """The description, in which an answer may have no key that is not described."""
    if isinstance(value, dict):
        strict = {"additionalProperties": False} if "properties" in value and "required" in value else {}
        return strict | {key: closed(item) for key, item in value.items()}
    return [closed(item) for item in value] if isinstance(value, list) else value


def test_every_operation_succeeds_as_described(own_daemon, description):
    client = own_daemon.client
    api = schemathesis.openapi.from_dict(closed(description))
    untried = {each["operationId"] for *_, each in operations(description)} - {"followJobs"}  # It never ends.

    def call(name, id=None, **parts):
        untried.discard(name)
        case = api.find_operation_by_id(name).Case(path_parameters={"id": id} if id else None, **parts)
        reply = case.call(base_url=client.url, headers=client.credentials())
        assert 200 <= reply.status_code < 300, (name, reply.text)
        case.validate_response(reply, checks=CONFORMANCE)
        return reply.json() if "json" in reply.headers.get("content-type", [""])[0] else None

    as_json = {"media_type": "application/json"}
    as_file = {"media_type": "application/octet-stream", "body": scenes.ply()}
    digest = call("addAsset", **as_file)["sha256"]
    call("addAsset", body={"file": [scenes.ply()]}, media_type="multipart/form-data")
    call("putAsset", digest, **as_file)
    token = call("createToken", body={"scope": "render", "assets": [digest], "max_pixels": 9}, **as_json)["id"]
    call("validate", body=scenes.BALL, **as_json)
    call("render", body=scenes.BALL, **as_json)
    client.wait(client.submit(scenes.of(scenes.mesh_file("data:;base64,AAAA"))))
    endless = call("submitJob", body=scenes.ENDLESS, **as_json)["id"]
    call("changeJob", endless, body={"priority": "background", "expires_in": 60}, **as_json)
    for name in ("pauseJob", "resumeJob", "cancelJob", "deleteJob"):
        call(name, endless)
    device = call("listDevices")["devices"][0]["name"]
    call("drainDevice", device, body={"drain": False}, **as_json)

    job = client.wait(client.submit(DESCRIBED))["id"]
    call("getJob", client.wait(client.submit(SCORED))["id"])
    robot = client.issue(scope="render").token
    parts = {**FIELDS, "image_type": "label", "scene": json.dumps(world([], pose())).encode()}
    call("renderForDrake", robot, body=parts, media_type="multipart/form-data")
    names = {"web": "raykiln.js", "jobs": job, "assets": digest, "devices": device}
    for method, path, each in operations(description):
        if method == "GET" and each["operationId"] in untried:
            call(each["operationId"], names[path.split("/")[-2 if path.endswith("}") else -3]] if "{" in path else None)
    call("revokeToken", token)
    call("deleteAsset", digest)
    assert untried == set()


def test_schemathesis_finds_nothing(own_daemon, tmp_path):
    client = own_daemon.client
    examples = os.environ.get("RAYKILN_FUZZ_EXAMPLES")
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", HOOKS.with_name("schemathesis.toml")]
    command += ["run", f"{client.url}/openapi.json", "--header", f"Authorization: Bearer {client.token}"]
    command += ["--seed", os.environ.get("RAYKILN_FUZZ_SEED", "1"), "--max-examples", examples or "4"]
    command += [] if examples else ["--phases", "fuzzing"]
    job = client.wait(client.submit(scenes.BALL))["id"]
    environment = {**os.environ, "SCHEMATHESIS_HOOKS": str(HOOKS), "RAYKILN_FUZZ_JOB": job}
    assert subprocess.run(command, cwd=tmp_path, env=environment, check=False).returncode == 0
    assert "error: " not in own_daemon.log()
