"""The Jobs and Devices views, in Chromium."""

import re

from playwright.sync_api import expect

from e2e import scenes
from e2e.checks import listed, name_of, revoke
from harness import Daemon, Scene
from web.steps import expect_state, press, sign_in

MARKUP = "<img src=x onerror=alert(1)>"
SLOW = scenes.still_life(width=32, height=32, samples=1 << 20)


def test_jobs_are_live_and_their_text_stays_text(page, ada):
    streams = []
    page.on("request", lambda request: "/events" in request.url and streams.append(request.url))
    sign_in(page, ada, "jobs")
    expect(page.get_by_text("You have no jobs yet")).to_be_visible()
    ada.submit(Scene(scenes.of(scenes.mesh_file("<b>.ply"), name="broken"), {"<b>.ply": b"?"}))
    job = ada.submit(SLOW | {"name": MARKUP})
    rows = page.locator(".job")
    expect(rows.get_by_role("link")).to_have_text([MARKUP, "broken"])
    expect(rows.last).to_contain_text("<b>.ply")
    expect(rows.first.locator("img")).to_have_js_property("naturalWidth", 32)
    expect(rows.first.get_by_role("progressbar")).not_to_have_js_property("value", ada.job(job)["progress"])
    press(rows.first, "Pause")
    expect(rows.locator(".badge")).to_have_text(["Paused", "Failed"])
    page.get_by_role("combobox").select_option("failed")
    expect(rows.get_by_role("link")).to_have_text(["broken"])
    press(rows, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(rows).to_have_count(0)
    page.get_by_role("combobox").select_option("All jobs")
    unwanted = ada.submit(SLOW)
    expect(rows).to_have_count(2)
    ada.request("DELETE", f"/v1/jobs/{unwanted}").expect(204)
    expect(rows).to_have_count(1)

    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    press(page, "Cancel")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    assert page.locator("img[src=x], b").count() == 0
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("no longer on the server")).to_be_visible()
    assert listed(ada) == []
    assert streams == [f"{ada.url}/v1/events"]

    revoke(ada, ada)
    expect(page.get_by_role("alert")).to_contain_text("Your token has ended")


def test_an_ended_job_that_is_deleted_elsewhere_leaves_the_list(page, ada):
    jobs = [ada.wait(ada.submit(scenes.BALL | {"name": name}))["id"] for name in "abc"]
    sign_in(page, ada, "jobs")
    expect(page.locator(".job a")).to_have_text(["c", "b", "a"])
    for job in jobs[::2]:
        ada.request("DELETE", f"/v1/jobs/{job}").expect(204)
    expect(page.locator(".job a")).to_have_text(["b"])


def test_an_administrator_sees_who_uses_a_device(page, lab, ada):
    ada.submit(SLOW | {"name": MARKUP})
    sign_in(page, lab.client, "devices")
    expect(page.locator(".tenants li")).to_contain_text(name_of(ada) + MARKUP)
    expect(page.get_by_role("row", name=name_of(ada)).get_by_role("cell").first).to_have_text("1")
    page.get_by_role("link", name=MARKUP).click()
    press(page, "Cancel")
    expect_state(page, "Cancelled")
    page.go_back()
    press(page, "Drain")
    expect(page.locator(".device .badge")).to_have_text("Drained")
    press(page, "Put back in use")
    expect(page.get_by_role("button", name="Drain")).to_be_visible()
    assert not lab.client.devices()[0]["drain"]


def test_slurms_workers_are_shown(page, lab):
    (local,) = lab.client.devices()
    places = [("busy", 41, "gpu07"), ("pending", 42, None), ("asleep", None, None)]
    pool = [
        local | {"name": f"slurm.{number}", "model": "H100", "state": state, "slurm": {"job": job, "node": node}}
        for number, (state, job, node) in enumerate(places, 1)
    ]
    page.route("**/v1/devices", lambda route: route.fulfill(json={"devices": [local, *pool]}))
    sign_in(page, lab.client, "devices")
    expect(page.locator(".pool")).to_have_text("Slurm: 1 running and 1 pending, of at most 3")
    expect(page.locator(".device > small")).to_have_text(
        [local["model"] or "Not started yet", "Job 41 on gpu07: H100", "Job 42 waits in Slurm's queue"]
    )


def test_older_jobs_and_a_restart(page):
    with Daemon() as daemon:
        daemon.client.send("PATCH", "/v1/devices/cpu", {"drain": True}).expect(200)
        for number in range(32):
            daemon.client.submit(scenes.BALL | {"name": str(number)})
        sign_in(page, daemon.client, "jobs")
        names = page.locator(".job a")
        expect(names).to_have_count(30)
        press(page, "Show older jobs")
        expect(names).to_have_text([str(number) for number in reversed(range(32))])

        daemon.command[daemon.command.index("--listen") + 1] = re.sub(".*//", "", daemon.client.url)
        daemon.stop()
        expect(page.get_by_text("Trying again")).to_be_visible()
        daemon.start()
        daemon.client.submit(scenes.BALL | {"name": "after"})
        expect(names.first).to_have_text("after")
        expect(page.get_by_text("Trying again")).to_be_hidden()
