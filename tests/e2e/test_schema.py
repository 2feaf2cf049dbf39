"""The JSON Schema of a job, against the daemon's own reading of documents."""

import copy
import json
import os
import re
from pathlib import Path

import pytest

from e2e import scenes
from e2e.checks import anonymous
from gpu import scenes as gpu_scenes

jsonschema_rs = pytest.importorskip("jsonschema_rs")

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = [ROOT / "docs/examples", ROOT / "tests/bench/scenes", ROOT / "clients"]
SAMPLES = Path(os.environ.get("RAYKILN_SAMPLES", "/nonexistent")) / "scenes"
WRONG_VALUES = [None, True, "?", -1e30, 1e30, -1, 0.5, [], [1], {}, {"?": 1}]


def is_job(value):
    return isinstance(value, dict) and bool({"objects", "expression", "expressions"} & value.keys())


def documents():
    for folder in [*FOLDERS, SAMPLES]:
        for path in sorted(folder.rglob("*.json")):
            if is_job(value := json.loads(path.read_bytes())):
                yield pytest.param(value, id=path.name)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for number, text in enumerate(
            re.findall(r"```json\n(.*?)```", page.read_text() if page.exists() else "", re.S)
        ):
            if is_job(value := json.loads(text)):
                yield pytest.param(value, id=f"{page.name}-{number}")


@pytest.fixture(scope="module")
def schema(client):
    return anonymous(client).get("/schema.json").expect(200).json()


@pytest.fixture(scope="module")
def validator(schema):
    return jsonschema_rs.Draft202012Validator(schema)


def forms(schema):
    for family in (schema, *schema["$defs"].values()):
        yield from [family] if "properties" in family else family["anyOf"]


def test_it_is_a_schema(schema):
    jsonschema_rs.meta.validate(schema)
    samples = schema["$defs"]["RenderSettings"]["properties"]["samples"]
    assert (samples["type"], samples["minimum"], samples["default"]) == ("integer", 1, 256)


def test_every_key_has_help_and_a_shape(schema):
    keys = [(form["title"], key, value) for form in forms(schema) for key, value in form["properties"].items()]
    assert [(title, key) for title, key, value in keys if not value.get("description")] == []
    assert {key for _, key, value in keys if not {"type", "$ref", "anyOf", "const"} & value.keys()} == {"metadata"}


@pytest.mark.parametrize("document", list(documents()))
def test_examples_validate_with_and_without_their_defaults(client, validator, document):
    validator.validate(document)
    validator.validate(client.post("/v1/validate", document).expect(200).json())


def test_the_scenes_of_other_tests_validate(validator):
    made = [gpu_scenes.variant(name) for name in gpu_scenes.VARIANTS] + [gpu_scenes.automatic()]
    for document in [scenes.BALL, scenes.ENDLESS, *(each.document for each in made)]:
        validator.validate(document)


def places(value, path=()):
    """The path of each value, with only the first item of a list of numbers."""
    if isinstance(value, list):
        members = enumerate(value[:1] if value and isinstance(value[0], int | float) else value)
    else:
        members = value.items() if isinstance(value, dict) else ()
    for key, member in members:
        yield (*path, key)
        yield from places(member, (*path, key))


def variants(document):
    """The document with one value left out or replaced, in every way."""
    for *parents, last in places(document):
        for replacement in [..., *WRONG_VALUES]:
            changed = holder = copy.deepcopy(document)
            for key in parents:
                holder = holder[key]
            if replacement is ...:
                del holder[last]
            else:
                holder[last] = replacement
            yield changed


def scene(**keys):
    return {"objects": [], **keys}


IMAGE = {"image": "a.png", "scale": [1, 2], "rotate": 5, "offset": 0.5, "wrap": "clamp", "nearest": True}
MATRIX = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
TRIANGLE = {"positions": [0, 0, 0, 1, 0, 0, 0, 1, 0], "indices": [0, 1, 2], "normals": [0, 0, 1] * 3, "uvs": [0] * 6}
EVERY_FORM = [
    scene(name="a", metadata=[1], render={"background": "#ffffff"}, **{"$schema": "schema.json"}),
    scene(camera={"from": [0, 0, 1], "at": [0, 0, 0], "focus": 1, "motion": {"from": [0, 0, 2], "at": [0, 1, 0]}}),
    scene(camera={"orbit": [1, 2], "zoom": 2, "intrinsics": [9, 9, 4, 4]}, environment={"image": "a.hdr"}),
    scene(camera={"orthographic": 2}, environment={"color": [1, 2, 3]}),
    scene(lights=[{"type": "point", "position": [0, 0, 0], "intensity": 1}]),
    scene(lights=[{"type": "spot", "position": [0, 0, 0], "direction": [0, 1, 0], "intensity": 1}]),
    *(scene(materials={"a": {"type": kind}}) for kind in ("metal", "glass", "unlit", "fog", "shadow_catcher")),
    scene(materials={"a": {"type": "metal", "eta": 1, "k": [1, 2, 3]}, "b": {"color": {"checker": [0, "#102030"]}}}),
    scene(
        materials={"a": {"type": "pbr", "normal": IMAGE, "alpha": {"image": "a.png", "channel": "g", "strength": 1}}}
    ),
    scene(
        objects=[{"type": "sphere", "name": "a", "instances": [MATRIX], "motion": {"scale": 2, "rotate": [1, 2, 3]}}]
    ),
    scene(objects=[{"type": "quad", "corner": [0, 0, 0], "u": [1, 0, 0], "v": [0, 1, 0], "transform": MATRIX}]),
    scene(objects=[{"type": "box", "min": [0, 0, 0], "max": [1, 1, 1], "material": "a"}], materials={"a": {}}),
    scene(objects=[{"type": "mesh", **TRIANGLE, "smooth": True, "up": "z", "fit": 1, "rest": 0}]),
    scene(objects=[{"type": "mesh", "file": "a.glb", "materials": {"a": {"sheen": 1}, "b": {"type": "glass"}}}]),
    scene(objects=[{"type": "points", "file": "a.ply", "material": {"color": {"attribute": "z", "range": [0, 1]}}}]),
    scene(render={"passes": ["color", "depth"], "formats": {"depth": "png"}, "noise": 0.1, "seconds": 1}),
    scene(render={"passes": "depth,normal"}, camera={"near": 1, "far": 2}, frames={"orbit": 2}),
    scene(materials={"a": {"color": {"expression": "u"}}}, frames={"file": "a.jsonl"}),
    scene(frames=[{"name": "a", "render": {"seed": 1, "exposure": None}, "camera": {"fov": 9}, "lights": []}]),
    scene(environment={"color": 1}, frames=[{"environment": {"color": None, "gradient": [0, 1]}}, {"camera": None}]),
    scene(materials={"a": {"type": "metal"}}, frames=[{"materials": {"a": {"roughness": 1}, "b": {"type": "glass"}}}]),
    scene(
        objects=[{"type": "sphere", "name": "a", "id": 7}],
        frames=[
            {"objects": {"a": {"radius": 2, "transform": MATRIX, "material": {"color": 1}}}},
            {"objects": {"a": None}},
        ],
    ),
    {"expression": "a(0, 0)", "inputs": {"a": "a.png"}, "render": {"width": 8, "height": 8, "precision": "double"}},
    {"expressions": ["x", "y"], "target": "a.png"},
]


def test_what_the_schema_refuses_the_daemon_refuses(client, validator):
    refused = 0
    seen = set()
    connection = client.connect()
    for document in EVERY_FORM:
        filled = client.post("/v1/validate", document).expect(200).json()
        validator.validate(filled)
        # The defaults that every document shares are tried once.
        filled = {key: value for key, value in filled.items() if key in document or (key, repr(value)) not in seen}
        seen |= {(key, repr(value)) for key, value in filled.items()}
        for changed in variants(filled):
            if not validator.is_valid(changed):
                connection.request("POST", "/v1/validate", json.dumps(changed).encode(), client.credentials())
                reply = connection.getresponse()
                assert (reply.status, bool(reply.read())) == (422, True), changed
                refused += 1
    connection.close()
    assert refused > 2000
