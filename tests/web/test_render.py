"""The Render view, in Chromium."""

import json
import os
import re
import subprocess
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from e2e import scenes
from e2e.checks import listed, png
from e2e.client_tools import RED
from harness import Scene
from web.steps import decoded, download, drop, editor, expect_state, glb, picture, pixels, press, save, sign_in


def newest_job(client):
    return client.job(listed(client)[0])


def test_from_signing_in_to_a_download(page, ada, tmp_path):
    page.goto(ada.url)
    page.get_by_label("Token").fill("not-a-token")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.get_by_label("Token").fill(f" {ada.token} ")
    press(page, "Sign in")
    expect(page.get_by_text("Drop a model")).to_be_visible()

    requests = []
    page.on("request", lambda request: requests.append(request))
    drop(page, save(tmp_path, "gem.glb", glb(padding=300_000)))
    expect_state(page, "Running")
    first_preview = picture(page).get_attribute("src")
    expect(picture(page)).not_to_have_attribute("src", first_preview)
    before = newest_job(ada)
    assert (before["name"], before["state"]) == ("gem.glb", "running")
    assert set(json.loads(editor(page).input_value())) == {"name", "render", "objects"}

    editor(page).fill(editor(page).input_value().replace("1280", "160").replace("720", "90").replace("256", "1000000"))
    page.mouse.move(200, 200)
    page.mouse.down()
    with page.expect_response(re.compile(r"/v1/render\?channel=web-.*priority=interactive")) as draft:
        page.mouse.move(300, 220, steps=4)
    assert draft.value.status == 200
    expect(page.locator(".stage img:not([role])")).to_be_visible()
    page.mouse.up()
    expect(picture(page)).to_be_visible()
    assert json.loads(editor(page).input_value())["camera"] == {"orbit": [-5, 27], "zoom": 1}
    page.mouse.wheel(0, -100)
    expect(editor(page)).to_have_value(re.compile('"zoom": 1.16'))
    expect_state(page, "Running")
    assert before["id"] not in listed(ada, state="running")
    assert sum(request.url.endswith("/v1/assets") for request in requests) == 1

    press(page, "Cancel")
    expect_state(page, "Cancelled")
    name, contents = download(page, "PNG")
    job = newest_job(ada)
    assert (name, job["state"]) == ("gem.png", "cancelled")
    assert contents == ada.get(f"/v1/jobs/{job['id']}/image.png").body
    red, green, _ = decoded(contents)[45, 80].astype(int)
    assert red > green + 50
    assert not any(ada.token in request.url for request in requests)


def test_errors_are_marked_at_their_place(page, ada, tmp_path):
    sign_in(page, ada)
    text = json.dumps(scenes.of(scenes.sphere(), scenes.sphere(radius=-1), name="é😀"), indent=1, ensure_ascii=False)
    drop(page, save(tmp_path, "blank.json", b"\n"))
    expect(page.get_by_text("blank.json is empty")).to_be_visible()
    wrong = text.replace('"width"', '"widht"')
    drop(page, save(tmp_path, "job.json", wrong.replace("\n", "\r\n").encode("utf-8-sig")))
    marks = page.locator("mark")
    expect(marks).to_have_count(2)
    assert sorted(marks.all_inner_texts()) == ['"widht"', "-1"]
    press(page.locator(".faults li", has_text='did you mean "width"'), f"Line {line_of(wrong, 'widht')}")
    assert page.evaluate("getSelection().toString()") == '"widht"'

    editor(page).fill(text.replace('"é😀"', '"é😀" oops'))
    expect(marks).to_have_text(["oops"])
    editor(page).fill(text.replace('"radius": -1', '"radius": 0.5'))
    expect(page.locator(".faults li")).to_have_count(0)
    page.keyboard.press("Control+Enter")
    expect_state(page, "Done")
    press(page, "More samples")
    expect(page.locator(".facts")).to_contain_text("16 samples")
    expect_state(page, "Done")


def line_of(text, word):
    return text[: text.index(word)].count("\n") + 1


def test_a_folder_and_its_zip(page, ada, tmp_path):
    """Two files share a base name, so their paths have to be kept."""
    job = scenes.of(scenes.mesh_file("a/m.ply"), scenes.mesh_file("b/m.ply"))
    files = {"a/m.ply": scenes.ply(), "b/m.ply": scenes.ply(np.add(scenes.TRIANGLE, 1))}
    expected = png(ada.post("/v1/render", Scene(job, files)))
    with zipfile.ZipFile(tmp_path / "zip.zip", "w") as archive:
        for name, contents in {"job.json": job, **files}.items():
            archive.write(save(tmp_path / "folder", name, contents), f"scene/{name}")
    sign_in(page, ada)
    for name in ("folder", "zip.zip"):
        drop(page, tmp_path / name)
        expect_state(page, "Done")
        np.testing.assert_array_equal(pixels(picture(page)), expected[..., :3])
        press(page, "Close the scene")


def test_a_large_folder_goes_in_few_requests(page, ada, tmp_path):
    files = {f"{number}.ply": scenes.ply(np.add(scenes.TRIANGLE, number / 9)) for number in range(20)}
    job = scenes.of(*map(scenes.mesh_file, files))
    for name, contents in {"job.json": job, "0-empty": b"", "notes": bytes(300_000), **files}.items():
        save(tmp_path / "folder", name, contents)
    sign_in(page, ada)
    with page.expect_response(re.compile("/v1/assets")) as first:
        drop(page, tmp_path / "folder")
    assert len(first.value.json()["sha256"]) == 21
    expect_state(page, "Done")
    np.testing.assert_array_equal(pixels(picture(page)), png(ada.post("/v1/render", Scene(job, files)))[..., :3])


def test_a_missing_file_and_the_curl_command(page, ada, tmp_path):
    model = "it's; a $(model), @1.ply"
    job = scenes.of(scenes.mesh_file(model), name="-$(touch x) `touch y`'\nJOB")
    sign_in(page, ada)
    drop(page, save(tmp_path, "job.json", job))
    expect(page.locator("mark")).to_have_text(json.dumps(model))
    drop(page, save(tmp_path, model, scenes.ply()))
    expect_state(page, "Done")
    press(page, "Copy as curl")
    press(page, "Copy")
    command = page.evaluate("navigator.clipboard.readText()")
    assert ada.token not in command
    environment = {"PATH": os.environ["PATH"], "RAYKILN_TOKEN": ada.token}
    subprocess.run(["sh", "-ec", command], cwd=tmp_path, env=environment, check=True, capture_output=True, timeout=60)
    assert {path.name for path in tmp_path.iterdir()} == {"job.json", model, "touch-x-touch-y-JOB.png"}
    assert (tmp_path / "touch-x-touch-y-JOB.png").read_bytes() == download(page, "PNG")[1]

    press(page, "Queue")
    page.get_by_role("link", name="Open it").click()
    expect_state(page, "Done")
    assert newest_job(ada)["expires_in"] is None


def test_neither_a_texture_nor_edits_are_overwritten(page, ada, tmp_path):
    job = scenes.of(scenes.sphere(material={"color": {"image": "ball.png"}}), name="ball")
    sign_in(page, ada)
    drop(page, save(tmp_path, "job.json", job), save(tmp_path, "ball.png", RED))
    press(page, "Copy as curl")
    expect(page.get_by_label("Command", exact=True)).to_have_value(re.compile("-o 'ball-render.png'"))
    press(page, "Close")

    edited = json.dumps(job | {"name": "edited"})
    editor(page).fill(edited)
    press(page, "Close the scene")
    press(page, "Keep editing")
    drop(page, tmp_path / "job.json")
    expect(page.get_by_role("dialog")).to_be_visible()
    expect(editor(page)).to_have_value(edited)
    press(page, "Discard")
    expect(editor(page)).to_have_value(json.dumps(job, indent=2))


def test_by_keyboard_on_a_narrow_dark_screen(page, ada):
    def tab_to(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if name in page.evaluate("(e => e?.ariaLabel ?? e?.textContent ?? '')(document.querySelector(':focus'))"):
                return
        raise AssertionError(f"Tab does not reach {name}")

    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def brightness():
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    page.set_viewport_size({"width": 340, "height": 640})
    page.emulate_media(color_scheme="dark")
    sign_in(page, ada)
    assert fits()
    tab_to("Motion blur")
    page.keyboard.press("Enter")
    expect_state(page, "Running")
    old = json.loads(editor(page).input_value())
    page.keyboard.press("ArrowRight")
    expect(editor(page)).not_to_have_value(editor(page).input_value())
    new = json.loads(editor(page).input_value())
    assert new | {"camera": old["camera"]} == old
    (x0, y0, z0), (x1, y1, z1) = (np.subtract(job["camera"]["from"], job["camera"]["at"]) for job in (old, new))
    assert np.degrees(np.arctan2(x1, z1) - np.arctan2(x0, z0)) == pytest.approx(-10, abs=0.05)
    assert (y1, np.hypot(x1, z1)) == pytest.approx((y0, np.hypot(x0, z0)), abs=2e-3)
    expect_state(page, "Running")
    tab_to("Cancel")
    page.keyboard.press("Enter")
    expect_state(page, "Cancelled")
    assert fits()

    for view in ("Jobs", "Devices"):
        tab_to(view)
        page.keyboard.press("Enter")
        expect(page.locator(".job, .device").first).to_be_visible()
        assert fits()
    assert brightness() < 50
    tab_to("light and dark")
    page.keyboard.press("Enter")
    assert brightness() > 200
    tab_to("Sign out")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Token")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0
    assert brightness() > 200
