"""How the page is served: its headers, behind a proxy, without tokens, and its API module on another origin."""

import json
import re
import shutil
import threading
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect

from e2e import scenes
from e2e.checks import anonymous, problem
from harness import Daemon
from web.steps import decoded, download, drop, expect_state, picture, save, sign_in

ROOT = Path(__file__).resolve().parents[2]


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def proxy_to(client, prefix, strays):
    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                strays.append(self.path)
                self.send_error(404)
                return
            with closing(client.connect()) as daemon, suppress(OSError):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                daemon.request(self.command, self.path.removeprefix(prefix), body, dict(self.headers))
                reply = daemon.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name not in ("Transfer-Encoding", "Connection"):
                        self.send_header(name, value)
                self.end_headers()
                while piece := reply.read1():
                    self.wfile.write(piece)

    Proxy.do_GET = Proxy.do_POST = Proxy.forward
    return Proxy


def test_files_and_headers(lab):
    visitor = anonymous(lab.client)
    reply = visitor.get("/").expect(200)
    assert reply.body == (ROOT / "clients/web/index.html").read_bytes()
    policy = reply.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert "unsafe" not in policy
    assert "frame-ancestors 'none'" in policy
    assert visitor.request("GET", "/", headers={"If-None-Match": reply.headers["ETag"]}).expect(304).body == b""
    assert visitor.get("/web/vase.ply").expect(200).body == (ROOT / "docs/examples/vase.ply").read_bytes()
    for path in ("/web/", "/web/none.js", "/web/index.html", "/web/tsconfig.json", "/web/%2e%2e/dev"):
        problem(visitor.get(path), 404)


def test_without_tokens_behind_a_prefix(page, tmp_path):
    strays = []
    with Daemon(options=["--no-auth"]) as daemon, serving(proxy_to(daemon.client, "/tools/kiln", strays)) as origin:
        page.goto(f"{origin}/tools/kiln/")
        expect(page.locator(".example img").first).to_have_js_property("naturalWidth", 480)
        drop(page, save(tmp_path, "ball.json", scenes.BALL))
        expect_state(page, "Done")
        expect(picture(page)).to_be_visible()
        assert decoded(download(page, "PNG")[1]).shape == (24, 32, 3)
        page.get_by_role("link", name="Jobs").click()
        expect(page.locator(".job img")).to_have_js_property("naturalWidth", 32)
        expect(page.get_by_role("button", name="Sign out")).to_have_count(0)
    assert strays == []


def test_a_visitor_can_render_large_files(page, ada, tmp_path):
    sign_in(page, ada.issue(scope="render"))
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Render", "Jobs"])
    model = save(tmp_path, "m.ply", scenes.ply(scenes.TRIANGLE * 10_000))
    drop(page, save(tmp_path, "job.json", scenes.of(scenes.mesh_file("m.ply"))), model)
    expect_state(page, "Done")
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)


def test_the_example_on_a_second_origin(page, tmp_path):
    example = ROOT / "docs/examples/elsewhere.html"
    assert example.read_text() in (ROOT / "docs/clients/web.md").read_text()
    shutil.copy(example, tmp_path / "index.html")
    site = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(site) as origin, Daemon(settings={"cors_origins": origin}) as daemon:
        visitor = daemon.client.issue(scope="render")
        (tmp_path / "visitor.json").write_text(json.dumps({"url": visitor.url, "token": visitor.token}))
        with page.expect_response(lambda reply: "image.png" in reply.url) as gold:
            page.goto(origin)
        expect(page.get_by_role("img")).to_have_js_property("naturalWidth", 240)
        red, _, blue = decoded(gold.value.body())[90, 120].astype(int)
        assert red > blue + 30
        with page.expect_response(lambda reply: "image.png" in reply.url) as azure:
            page.locator("input").fill("#2040ff")
        red, _, blue = decoded(azure.value.body())[90, 120].astype(int)
        assert blue > red + 30


def test_the_manuals_event_source(page, ada):
    script = re.search(r"```js\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    page.goto(ada.url)
    page.evaluate(
        f"([RAYKILN_URL, job]) => {{ const img = document.body.appendChild(new Image()); img.id = 'shown'; {script} }}",
        [ada.url, ada.job(ada.submit(scenes.BALL))],
    )
    expect(page.locator("#shown")).to_have_attribute("src", re.compile("image.png"))
    expect(page.locator("#shown")).to_have_js_property("naturalWidth", 32)
