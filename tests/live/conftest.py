import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.servers import skip_unless_ci


@pytest.fixture
def browser():
    if not (chromium := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        skip_unless_ci("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
