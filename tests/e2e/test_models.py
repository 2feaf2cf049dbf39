"""Model files as objects: where they stand, what they name, and how they look."""

import base64
import json

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import problem, put_asset
from harness import Scene

SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], "<f4")
HALVES = [[0, 1, 2], [0, 2, 3]]
VIEW = {"width": 32, "height": 32, "samples": 16, "filter": "box"}


def seen(client, *objects, files=None, **keys):
    """Under a white sky, a flat diffuse surface shows its own colour."""
    document = {"objects": objects, "camera": scenes.FRONT_CAMERA, "environment": {"color": 1}, **keys}
    return client.render(Scene(document, files or {}), **VIEW)


def cloud(positions, **properties):
    columns = {**dict(zip("xyz", np.asarray(positions, "<f4").T, strict=True)), **properties}
    rows = np.rec.fromarrays(list(columns.values()), names=list(columns))
    kinds = {"float32": "float", "uint8": "uchar"}
    lines = "".join(f"property {kinds[column.dtype.name]} {name}\n" for name, column in columns.items())
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(rows)}\n{lines}end_header\n"
    return header.encode() + rows.tobytes()


def grid(count=60):
    x, y = np.meshgrid(np.linspace(-1, 1, count), np.linspace(-1, 1, count))
    return np.stack([x.ravel(), y.ravel(), np.zeros(count * count)], axis=1)


def gltf(nodes=({"mesh": 0},), uri=None, **keys):
    """Copies of a square in the unlit material "Paint", which is red."""
    data = SQUARE[np.ravel(HALVES)].tobytes()
    paint = {"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}, "extensions": {"KHR_materials_unlit": {}}}
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": list(range(len(nodes)))}],
            "nodes": nodes,
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
            "materials": [{"name": "Paint", **paint}],
            "accessors": [{"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3"}],
            "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
            "buffers": [{"byteLength": len(data), "uri": uri or "data:;base64," + base64.b64encode(data).decode()}],
            **keys,
        }
    ).encode()


def buffer(scale=1):
    return (scale * SQUARE[np.ravel(HALVES)]).tobytes()


def quad(x, y, half, material):
    return {"type": "quad", "corner": [x - half, y - half, 0], "u": [2 * half, 0, 0], "v": [0, 2 * half, 0], **material}


DARK = {"material": {"color": 0}}


def assert_same_shape(a, b):
    assert np.ptp(b) > 0.9
    np.testing.assert_allclose(a, b, atol=0.07)


def test_up_fit_and_rest(client):
    lying = scenes.ply(SQUARE[:, [0, 2, 1]] * 500 + 7000, HALVES)
    model = scenes.mesh_file("m.ply", up="z", fit=0.5, transform={"scale": 2, "translate": [0.5, 9, 0]}, rest=-1)
    assert_same_shape(seen(client, model | DARK, files={"m.ply": lying}), seen(client, quad(0.5, -0.5, 0.5, DARK)))


def test_each_instance_has_each_node(client):
    nodes = [{"mesh": 0, "translation": [x, 0, 0], "scale": [0.5, 0.5, 0.5]} for x in (-1, 1)]
    hidden = {"mesh": 0, "scale": [0, 0, 0]}
    instances = [{"translate": [0, y, 0]} for y in (-0.5, 0.75)]
    model = scenes.mesh_file("m.gltf", transform={"scale": 0.5}, instances=instances, **DARK)
    squares = [quad(x, y, 0.25, DARK) for x in (-0.5, 0.5) for y in (-0.5, 0.75)]
    assert_same_shape(seen(client, model, files={"m.gltf": gltf([*nodes, hidden])}), seen(client, *squares))


def test_nodes_times_instances_are_limited(client):
    model = scenes.mesh_file("m.gltf", instances=[{}] * 2001)
    scene = Scene(scenes.of(scenes.sphere(), model), {"m.gltf": gltf([{"mesh": 0}] * 2000)})
    problem(client.post("/v1/render", scene), 413, "/objects/1", "4000000")


@pytest.mark.parametrize(
    ("uri", "sent"),
    [
        ("data/a.bin", {"m/data/a.bin": 1, "m/a.bin": 2, "data/a.bin": 2}),
        ("../b/a.bin", {"b/a.bin": 1, "m/b/a.bin": 2}),
        ("C:\\Users\\Ann\\Data\\A B.BIN", {"a b.bin": 1}),
        ("C:\\old\\Data\\É.bin", {"m/data/é.bin": 1, "m/other/é.bin": 2}),
        ("a.bin", {"a.bin": 1, "A.bin": 2}),
    ],
)
def test_a_model_finds_its_files(client, uri, sent):
    files = {"m/m.gltf": gltf(uri=uri)} | {name: buffer(0.5 * scale) for name, scale in sent.items()}
    picture = seen(client, scenes.mesh_file("m/m.gltf", **DARK), files=files)
    assert_same_shape(picture, seen(client, quad(0, 0, 0.5, DARK)))


@pytest.mark.parametrize("spelling", ["A", " A", "%41", "\\u0041"])
def test_a_long_data_uri_is_read_in_any_spelling(client, spelling):
    """The square comes last, after enough bytes for several threads."""
    data = bytes(600_000) + buffer()
    uri = "data:application/octet-stream;base64,@" + base64.b64encode(data).decode()[1:]
    views = [{"buffer": 0, "byteOffset": 600_000, "byteLength": len(buffer())}]
    model = gltf(bufferViews=views, buffers=[{"uri": uri, "byteLength": len(data)}]).replace(b"@", spelling.encode())
    long, short = (seen(client, scenes.mesh_file("a.gltf"), files={"a.gltf": each}) for each in (model, gltf()))
    assert np.array_equal(long, short)
    cut = Scene(scenes.of(scenes.mesh_file("a.gltf")), {"a.gltf": model[:-1] + b"?"})
    problem(client.post("/v1/render", cut), 422, f"at byte {len(model) - 1} of")


def test_a_changed_companion_is_another_scene(client):
    model = scenes.mesh_file("sha256:" + put_asset(client, gltf(uri="changing.bin")), **DARK)
    for scale in (1, 0.5):
        picture = seen(client, model, files={"changing.bin": buffer(scale)})
        assert_same_shape(picture, seen(client, quad(0, 0, scale, DARK)))


def test_missing_and_ambiguous_companions(client, tmp_path):
    def render(uri, files):
        return client.post(
            "/v1/render", Scene(scenes.of(scenes.mesh_file("m.gltf")), {"m.gltf": gltf(uri=uri)} | files)
        )

    (tmp_path / "a.bin").write_bytes(buffer())
    for uri in (f"{tmp_path}/a.bin", "../" * 12 + f"{tmp_path}/a.bin"):
        problem(render(uri, {}), 422, "m.gltf", "a.bin", "not sent")
    problem(render("a.bin", {"x/a.bin": buffer(1), "y/a.bin": buffer(2)}), 422, "x/a.bin", "y/a.bin")


@pytest.mark.parametrize("transform", [{}, {"scale": [1, 0.8, 1]}], ids=["written out", "instanced"])
def test_points_close_their_surface(client, transform):
    positions = np.concatenate([grid(), [[np.nan, 0, 0]]])
    scene = Scene(
        scenes.of({"type": "points", "file": "c.ply", "transform": transform}, camera=scenes.FRONT_CAMERA),
        {"c.ply": cloud(positions)},
    )
    picture, job = client.render_job(scene, transparent=True, **VIEW)
    assert picture[9:23, 9:23, 3].min() == 1
    assert picture[:4, :, 3].max() == 0
    assert "skipped 1 point" in json.dumps(job["warnings"])


def test_points_are_spheres_that_rest(client):
    points = {"type": "points", "file": "c.ply", "radius": 0.3, "fit": 1, "rest": 0, **DARK}
    spheres = [scenes.sphere(center=[x, 0.3, 0], radius=0.3, **DARK) for x in (-0.5, 0.5)]
    picture = seen(client, points, files={"c.ply": cloud([[10, 5, 5], [30, 5, 5]])})
    assert_same_shape(picture, seen(client, *spheres))


def middle(picture):
    return picture[12:20, 12:20].mean(axis=(0, 1))


def test_a_files_materials_are_kept_changed_or_replaced(client):
    def color(**keys):
        return middle(seen(client, scenes.mesh_file("m.gltf", **keys), files={"m.gltf": gltf()}, materials=named))

    named = {"blue": {"color": [0, 0, 1]}}
    assert color() == pytest.approx([1, 0, 0], abs=0.01)
    assert color(materials={"Paint": {"color": [0, 0.5, 0]}}) == pytest.approx([0, 0.5, 0], abs=0.01)
    assert color(materials={"Paint": {"alpha": 0.5}}) == pytest.approx([1, 0.5, 0.5], abs=0.05)
    assert color(materials={"Paint": {"metallic": 1, "roughness": 0}}) == pytest.approx([1, 0, 0], abs=0.01)
    assert color(materials={"Paint": "blue"}) == pytest.approx([0, 0, 1], abs=0.01)
    assert color(material="blue") == pytest.approx([0, 0, 1], abs=0.01)


def without_its_texture(kind):
    """A triangle or square, named "m", whose material "texture" has the colour map lost.png."""
    if kind == "gltf":
        material = {"name": "texture", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
        return {"m": gltf(materials=[material], textures=[{"source": 0}], images=[{"uri": "lost.png"}])}
    if kind == "obj":
        model = b"mtllib m.mtl\nv -2 -2 0\nv 2 -2 0\nv 0 2 0\nvt 0 0\nusemtl texture\nf 1/1 2/1 3/1\n"
        return {"m": model, "m.mtl": b"newmtl texture\nmap_Kd lost.png\n"}
    header = "ply\nformat ascii 1.0\ncomment TextureFile lost.png\nelement vertex 3\n"
    header += "".join(f"property float {name}\n" for name in "xyzuv")
    header += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    return {"m": header.encode() + b"-2 -2 0 0 0\n2 -2 0 1 0\n0 2 0 0 1\n3 0 1 2\n"}


@pytest.mark.parametrize("kind", ["gltf", "obj", "ply"])
def test_a_missing_texture_is_an_error_unless_replaced(client, kind):
    files = without_its_texture(kind)
    for keys in ({}, {"materials": {"texture": {"roughness": 0.5}}}):
        reply = client.post("/v1/render", Scene(scenes.of(scenes.mesh_file("m", **keys)), files))
        problem(reply, 422, "/objects/0/file", "lost.png", "not sent")
    blue = {"color": [0, 0, 1]}
    for keys in ({"material": blue}, {"materials": {"texture": blue}}, {"materials": {"texture": "blue"}}):
        picture = seen(client, scenes.mesh_file("m", **keys), files=files, materials={"blue": blue})
        red, _, blueness = middle(picture)
        assert blueness > 0.9 > 0.1 > red


@pytest.mark.parametrize("kind", ["gltf", "ply"])
def test_an_assets_info_names_its_textures(ada, kind):
    info = ada.get(f"/v1/assets/{put_asset(ada, without_its_texture(kind)['m'])}/info").expect(200).json()
    assert info["materials"] == ["texture"]
    assert "lost.png" in info["warnings"][0]


def test_validating_keeps_a_models_meaning(client):
    objects = [scenes.mesh_file("m.gltf"), scenes.mesh_file("m.gltf", materials={"Paint": {"roughness": 0.5}})]
    assert client.post("/v1/validate", scenes.of(*objects)).expect(200).json()["objects"] == objects


@pytest.mark.parametrize("transform", [{}, {"scale": [1, 0.8, 1]}], ids=["written out", "instanced"])
def test_points_have_their_own_colours_unless_replaced(client, transform):
    full = np.full(3600, 255, "u1")
    files = {"c.ply": cloud(grid(), red=full * 0, green=full, blue=full * 0)}
    points = {"type": "points", "file": "c.ply", "transform": transform}
    red, green, blue = middle(seen(client, points, files=files))
    assert green > 0.9
    assert max(red, blue) < 0.01
    replaced = seen(client, points | {"material": {"type": "unlit", "color": [0.5, 0, 0]}}, files=files)
    assert middle(replaced) == pytest.approx([0.5, 0, 0], abs=0.01)


def test_colour_maps(client):
    def ends(**keys):
        positions = grid()
        files = {"c.ply": cloud(positions, heat=np.where(positions[:, 0] < 0, 10, 30).astype("<f4"))}
        material = {"type": "unlit", "color": {"attribute": "heat", **keys}}
        row = seen(client, {"type": "points", "file": "c.ply", "material": material}, files=files)[16, [10, 21]]
        return 255 * np.where(row > 0.0031308, 1.055 * row ** (1 / 2.4) - 0.055, 12.92 * row)

    np.testing.assert_allclose(ends(), [[0x44, 0x01, 0x54], [0xFD, 0xE7, 0x25]], atol=1)
    np.testing.assert_allclose(ends(range=[20, 40]), [[0x44, 0x01, 0x54], [0x21, 0x91, 0x8C]], atol=1.5)
    np.testing.assert_allclose(ends(colormap="magma", range=[30, 10]), [[0xFC, 0xFD, 0xBF], [0, 0, 4]], atol=1)


def test_a_models_light_and_camera_move_and_grow_with_it(client):
    lamp = {"translation": [0.5, 0, 1], "extensions": {"KHR_lights_punctual": {"light": 0}}}
    model = gltf(
        [{"mesh": 0}, lamp, {"camera": 0, "translation": [0, 0, 3]}],
        cameras=[{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}],
        extensions={"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 1000}]}},
    )

    def render(**keys):
        document = scenes.of(scenes.mesh_file("m.gltf", material={}, **keys), environment={"color": 0})
        return client.render(Scene(document, {"m.gltf": model}), **VIEW)

    first = render()
    assert first[:, 16:].sum() > 1.3 * first[:, :16].sum() > 0
    np.testing.assert_allclose(first, first[::-1], atol=0.3 * first.max())
    moved = render(up="z", fit=50, transform={"rotate": [10, 80, 30], "translate": [300, 0, 0]})
    np.testing.assert_allclose(moved, first, atol=0.07 * first.max())


def test_parts_move_as_one(client):
    """A turn about the model's origin carries a part along an arc, as it would a quad written there."""
    turn = {"motion": {"rotate": [0, 0, 120]}, "instances": [{"translate": [0, -0.25, 0]}], **DARK}
    model = gltf([{"mesh": 0, "translation": [1, 0, 0], "scale": [0.25, 0.25, 0.25]}])
    blurred = seen(client, scenes.mesh_file("m.gltf", **turn), files={"m.gltf": model})
    assert blurred[9:12, 19:23].mean() < 0.9
    np.testing.assert_allclose(blurred, seen(client, quad(1, 0, 0.25, turn)), atol=0.07)


def test_wrong_objects(client):
    def render(model):
        return client.post("/v1/render", Scene(scenes.of(model), {"m.gltf": gltf(), "c.ply": cloud(grid(3))}))

    heat = {"color": {"attribute": "heat"}}
    problem(render(scenes.sphere(material=heat)), 422, "/objects/0/material", "PLY")
    problem(render(scenes.mesh_file("c.ply", material=heat)), 422, "c.ply", "heat")
    problem(render(scenes.mesh_file("m.gltf", material=heat)), 422, "heat")
    problem(render(scenes.sphere(motion={"scale": [-1, 1, 1]})), 422, "/objects/0/motion", "mirrors")
    problem(render(scenes.mesh_file("m.gltf", materials={"paint": {"type": "glass"}})), 422, "it has: Paint")


def test_an_assets_info(ada, bob):
    nodes = [{"mesh": 0, "translation": [x, 0, 0]} for x in (0, 5)]
    path = f"/v1/assets/{put_asset(ada, gltf(nodes))}/info"
    assert ada.get(path).expect(200).json() == {
        "bounds": {"min": [-1, -1, 0], "max": [6, 1, 0]},
        "triangles": 4,
        "points": 0,
        "lights": 0,
        "camera": False,
        "materials": ["Paint"],
        "attributes": [],
        "warnings": [],
    }
    problem(bob.get(path), 404)
    info = ada.get(f"/v1/assets/{put_asset(ada, cloud(grid(3), heat=np.ones(9, '<f4')))}/info").expect(200).json()
    assert (info["points"], info["triangles"]) == (9, 0)
    assert "heat" in info["attributes"]
    problem(ada.get(f"/v1/assets/{put_asset(ada, b'no model')}/info"), 422, "unknown format")
