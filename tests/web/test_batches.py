"""Frames, passes and formulas, in Chromium."""

import io
import zipfile

import numpy as np
from playwright.sync_api import expect

from e2e import scenes
from e2e.checks import png
from web.steps import download, drop, editor, expect_state, picture, pixels, press, save, sign_in


def test_stepping_through_frames_and_passes(page, ada):
    document = scenes.of(scenes.triangle(), scenes.sphere(radius=0.4), name="turn", frames={"orbit": 5})
    job = ada.submit(document, passes=["color", "depth", "object_id"])
    sign_in(page, ada, f"jobs/{job}")
    expect_state(page, "Done")

    def expect_picture(name, part, **query):
        expected = png(ada.get(f"/v1/jobs/{job}/{part}", **query))[..., :3]
        np.testing.assert_array_equal(pixels(picture(page, name)), expected)

    expect_picture("Colour of frame 0", "image.png", frame=0)
    press(page, "Previous frame")
    expect_picture("Colour of frame 4", "image.png", frame=4)
    page.get_by_role("slider").press("ArrowLeft")
    press(page, "Object ID")
    assert len(np.unique(pixels(picture(page, "Object ID of frame 3")).reshape(-1, 3), axis=0)) == 3
    press(page, "Depth")
    expect_picture("Depth of frame 3", "preview.png", frame=3, **{"pass": "depth"})

    depth = ada.get(f"/v1/jobs/{job}/image.npy", frame=3, **{"pass": "depth"}).expect(200).body
    assert download(page, "NPY") == ("turn-000003-depth.npy", depth)
    assert "depth/000004.npy" in zipfile.ZipFile(io.BytesIO(download(page, "ZIP")[1])).namelist()
    with page.expect_response(lambda reply: "frame=1&pass=depth" in reply.url):
        press(page, "Play")
    press(page, "Stop playing")


def test_only_stored_formats_are_offered(page, ada):
    job = ada.submit(scenes.BALL, passes=["color", "depth"], formats={"color": "exr", "depth": "png16"})
    sign_in(page, ada, f"jobs/{job}")
    expect_state(page, "Done")
    assert pixels(picture(page)).std() > 5
    press(page, "Depth")
    assert pixels(picture(page, "Depth")).std() > 5
    page.locator("summary:visible").click()
    assert [text[:3] for text in page.locator(".menu a").all_inner_texts()] == ["PNG", "JSO", "ZIP"]


def test_formulas_with_scores(page, ada, tmp_path):
    target = io.BytesIO()
    np.save(target, np.full((8, 8), 0.5, np.float32))
    formulas = ["1", "sqrt(-1 - x)", "0.25", "a = 1;\nsinn(a)"]
    sign_in(page, ada)
    job = save(tmp_path, "job.json", {"expressions": formulas, "target": "grey.npy"})
    drop(page, job, save(tmp_path, "grey.npy", target.getvalue()))
    expect(page.locator("mark")).to_have_text("sinn")
    editor(page).fill(editor(page).input_value().replace("sinn(a)", "2 * a"))
    press(page, "Render")
    expect(page.get_by_role("group", name="Best scores").get_by_role("button")).to_have_text(
        ["#2 · 0.0625", "#0 · 0.25", "#3 · 2.25"]
    )
    expect(page.locator(".formula > *")).to_have_text(["0.25", "Mean squared error: 0.0625"])
    assert (pixels(picture(page, "Colour of frame 2")) == 137).all()
    press(page, "Previous frame")
    expect(page.locator(".formula > *")).to_have_text(["sqrt(-1 - x)", "Mean squared error: none"])


def test_every_example_starts(page, ada):
    sign_in(page, ada)
    cards = page.locator(".example").all()
    assert len(cards) >= 8

    def shrink(route):
        small = "&width=32&height=16&samples=1" if "objects" in editor(page).input_value() else ""
        route.continue_(url=route.request.url + small)

    page.route("**/v1/jobs?*", shrink)
    for card in cards:
        expect(card.locator("img")).not_to_have_js_property("naturalWidth", 0)
        card.click()
        expect_state(page, "Done")
        expect(page.locator(".stage img")).to_be_visible()
        expect(page.locator(".warnings li")).to_have_count(0)
        press(page, "Close the scene")
