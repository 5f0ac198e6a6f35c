import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.pages import html_of

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "these tests need Chromium on PATH; `make browser` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    context = browser.new_context(offline=True)
    context.set_default_timeout(120_000)
    return context.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page from a file, as its reader would. Any other request, or a word on the console, fails the test."""
    file, strays = tmp_path / "page.html", []
    listeners = {
        "request": lambda request: request.url == file.as_uri() or strays.append(request.url),
        "console": lambda message: strays.append(message.text),
        "pageerror": lambda error: strays.append(error.message),
    }

    def show(name):
        file.write_text(html_of(name))
        tab.emulate_media(media="screen", color_scheme="light")
        tab.set_viewport_size({"width": 1200, "height": 800})
        tab.goto(file.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert strays == []
