import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    if (path := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        launched = playwright.chromium.launch(executable_path=path, args=flags)
        yield launched
        launched.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report's page offline. It must ask for nothing else, and raise no error or dialog."""
    context, events = browser.new_context(offline=True), []

    def open_page(report):
        report.save(path := tmp_path / "page.html")
        page = context.new_page()
        ours = (path.as_uri(), "data:")
        page.on("request", lambda request: request.url.startswith(ours) or events.append(request))
        page.on("dialog", lambda dialog: (events.append(dialog), dialog.dismiss()))
        page.on("pageerror", lambda error: events.append(error))
        page.on("console", lambda message: events.append(message))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not events
