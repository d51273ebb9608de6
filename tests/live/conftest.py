import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.servers import skip_unless_ci


@pytest.fixture
def browser():
    if not (chromium := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        skip_unless_ci("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, break no policy, and ask nothing of another host."""
    faults = []

    def open_page(url, width=1100):
        page = stack.enter_context(browser.new_page(viewport={"width": width, "height": 800}))
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Failed to load resource" in said.text or faults.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
        page.on("request", lambda sent: is_ours(sent.url) or faults.append(sent.url))
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []


def is_ours(url):
    return url.startswith(("http://127.0.0.1:", "blob:", "data:")) and "s3cret" not in url
