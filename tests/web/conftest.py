import shutil

import pytest

from e2e.conftest import new_user
from harness import Daemon


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("the page's tests need `chromium` on the PATH, which Debian packages and Ubuntu does not")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Fails its test on an uncaught exception, a breach of the page's policy or an alert."""
    with browser.new_context(viewport={"width": 900, "height": 560}) as context:
        context.set_default_timeout(20_000)
        context.grant_permissions(["clipboard-read"])
        tab = context.new_page()
        trouble = []
        tab.on("pageerror", lambda error: trouble.append(error.stack))
        tab.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        tab.on("console", lambda line: "Content Security Policy" in line.text and trouble.append(line.text))
        yield tab
        assert not trouble


@pytest.fixture(scope="session")
def lab():
    with Daemon(settings={"cpu_threads": 1}) as daemon:
        yield daemon


@pytest.fixture
def ada(lab):
    yield from new_user(lab.client, "ada")
