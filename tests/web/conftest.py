import shutil

import pytest
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield running
        running.close()


@pytest.fixture
def open_page(browser):
    """Opens a page with cookies of its own. The test fails on a console error or a request to another host."""
    contexts, problems = [], []

    def open_at(server, refusals=False, **options):
        def heard(message):
            # A browser logs the status of a refused form as an error.
            is_refusal = refusals and "the server responded with a status of 4" in message.text
            if message.type in ("error", "warning") and not is_refusal:
                problems.append(message.text)

        context = browser.new_context(base_url=server.url, **options)
        contexts.append(context)
        context.on("console", heard)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda sent: sent.url.startswith(f"{server.url}/") or problems.append(sent.url))
        return context.new_page()

    yield open_at
    for context in contexts:
        context.close()
    assert problems == []
