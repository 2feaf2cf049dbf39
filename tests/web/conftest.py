import shutil

import pytest

from e2e.conftest import new_user
from harness import Daemon


@pytest.fixture(scope="session")
def tab():
    """One for all tests, since a new one takes more processor time than most of them do."""
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("the page's tests need `chromium-headless-shell` or `chromium` on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--in-process-gpu"])
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(60_000)
        yield context.new_page()
        browser.close()


@pytest.fixture
def page(tab):
    """Fails its test on an uncaught exception, a breach of the page's policy or an alert."""
    trouble = []

    def on_dialog(dialog):
        if dialog.type != "beforeunload":
            trouble.append(dialog.message)
        dialog.accept()

    listeners = {
        "pageerror": lambda error: trouble.append(error.stack),
        "console": lambda line: "Content Security Policy" in line.text and trouble.append(line.text),
        "dialog": on_dialog,
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 900, "height": 560})
    yield tab
    tab.unroute_all()
    tab.evaluate("if (origin !== 'null') { sessionStorage.clear(); localStorage.clear(); }")
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not trouble


@pytest.fixture(scope="session")
def lab():
    with Daemon(settings={"cpu_threads": 1}) as daemon:
        yield daemon


@pytest.fixture
def ada(lab):
    yield from new_user(lab.client, "ada")
