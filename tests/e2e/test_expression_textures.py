"""Formulas as the textures of materials."""

import numpy as np
import pytest

from e2e import scenes
from e2e.checks import problem

SIDE = 16
U, V = np.meshgrid((np.arange(SIDE) + 0.5) / SIDE, 1 - (np.arange(SIDE) + 0.5) / SIDE)


def wall(material, x=0):
    """It fills the picture, with u to the right and v upwards."""
    return {
        "render": {"width": SIDE, "height": SIDE, "samples": 64, "filter": "box"},
        "camera": {"from": [x + 1, 1, 3], "at": [x + 1, 1, 0], "orthographic": 2},
        "environment": {"color": 0},
        "objects": [{"type": "quad", "corner": [x, 0, 0], "u": [2, 0, 0], "v": [0, 2, 0], "material": material}],
    }


def unlit(formula):
    return {"type": "unlit", "color": {"expression": formula}}


def test_a_formula_reads_the_surface(client):
    np.testing.assert_allclose(client.render(wall(unlit("uv"))), np.stack([U, V, 0 * U], -1), atol=2e-3)
    far = client.render(wall(unlit("[(position.r - 500) / 2, position.g / 2, normal.b]"), x=500))
    np.testing.assert_allclose(far, np.stack([U, V, 0 * U + 1], -1), atol=2e-3)


def test_the_albedo_pass_has_it(client):
    albedo = client.render(wall({"color": {"expression": "u"}}), **{"pass": "albedo"})
    np.testing.assert_allclose(albedo[..., 1], U, atol=1e-2)


def test_values_are_clamped_and_nan_is_the_least(client):
    formula = "u < 0.25 ? log(u - 1) : u < 0.5 ? -inf : u < 0.75 ? 300 : inf"
    for material, levels in [(unlit(formula), [0, 0, 1, 1]), ({"emission": {"expression": formula}}, [0, 0, 300, 1e6])]:
        np.testing.assert_allclose(client.render(wall(material))[0, 1::4, 0], levels, rtol=1e-5)


@pytest.mark.parametrize(
    "material",
    [
        {"type": "diffuse", "color": [0.5, 0.25, 0.125]},
        {"type": "metal", "eta": [0.25, 1, 1.5], "k": 3, "roughness": 0.25},
        {"type": "glass", "ior": 2, "roughness": 0.5},
        {
            "type": "pbr",
            **dict.fromkeys(("metallic", "roughness", "alpha", "transmission", "specular", "clearcoat"), 0.5),
            **dict.fromkeys(("color", "specular_color", "sheen"), (0.5, 0.25, 0.75)),
            "clearcoat_roughness": 0.25,
            "sheen_roughness": 0.75,
            "ior": 1.25,
        },
    ],
    ids=lambda material: material["type"],
)
def test_every_key_takes_a_formula_for_its_value(client, material):
    varied = {key: {"expression": f"{np.array(value).tolist()} + 0 * u"} for key, value in material.items()}
    ball = {"environment": {"gradient": [0.1, 2]}, "camera": scenes.FRONT_CAMERA}
    plain, formulas = (
        client.render(scenes.of(scenes.sphere(material=each), **ball), samples=32)
        for each in (material, {**varied, "type": material["type"]})
    )
    assert np.abs(plain - formulas).mean() < 1e-3 * plain.mean()


def test_a_changed_formula_is_another_scene(client):
    assert [client.render(wall(unlit(f"{level} + 0 * u")))[0, 0, 0] for level in (0.25, 0.5)] == [0.25, 0.5]


def test_a_batch_can_change_a_formula(client):
    formulas = ["position.r - 500", "noise(5 * u, 5 * v) + 0.5"]
    frames = [{"materials": {"paint": {"color": {"expression": formula}}}} for formula in formulas]
    job_id = client.submit({**wall("paint", x=500), "materials": {"paint": unlit("0")}, "frames": frames})
    for frame, formula in enumerate(formulas):
        made = client.get(f"/v1/jobs/{job_id}/image.npy", frame=frame, wait=60).expect(200).pixels()
        assert np.array_equal(made, client.render(wall(unlit(formula), x=500), seed=frame))


@pytest.mark.parametrize(
    ("key", "texture", "status", "words"),
    [
        (
            "color",
            {"expression": "postion.r"},
            422,
            'line 1, column 1: unknown name "postion"; did you mean "position"',
        ),
        ("roughness", {"expression": "normal"}, 422, "takes a number"),
        ("normal", {"expression": "normal"}, 422, "normal map"),
        ("ior", {"checker": [0, 1]}, 422, "expression"),
        ("color", {"expression": " + ".join(f"noise(u, v, {k})" for k in range(40))}, 413, "the limit is 20000"),
    ],
    ids=range(5),
)
def test_a_wrong_texture_is_refused(client, key, texture, status, words):
    (error,) = problem(client.post("/v1/jobs", wall({"type": "pbr", key: texture})), status)["errors"]
    assert error["pointer"].startswith(f"/objects/0/material/{key}")
    assert words in error["detail"]
