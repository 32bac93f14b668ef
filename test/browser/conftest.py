import os

import pytest
from support.browser import chromium, chromium_path, drawn

DESKTOP = {"viewport": {"width": 1300, "height": 750}}


@pytest.fixture(scope="session")
def browser():
    if not chromium_path() and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def device():
    return DESKTOP


@pytest.fixture
def open_page(browser, device):
    context = browser.new_context(offline=True, **device)
    troubles = []

    def open_(folder):
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith(("file:", "blob:", "data:")) or troubles.append(r.url),
        )
        page.on("dialog", lambda d: d.accept() if d.type == "beforeunload" else troubles.append(d))
        page.goto((folder / "survey.html").as_uri())
        drawn(page)
        return page

    yield open_
    context.close()
    assert not troubles
