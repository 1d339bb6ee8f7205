import os
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.app import browsing
from tests.app.workspaces import odd_workspace

expect.set_options(timeout=browsing.PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="package")
def browser():
    if browsing.CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need chromium on PATH")
    with browsing.chromium() as started:
        yield started


@pytest.fixture(scope="package")
def app(browser, tmp_path_factory):
    """One server and one browser cache for every test. Its workspace is a link that `visit` repoints."""
    link = tmp_path_factory.mktemp("served") / "workspace"
    with browsing.serving(link) as url, browser.new_context(viewport=browsing.VIEWPORT) as context:
        context.set_default_timeout(browsing.PATIENCE_SECONDS * 1000)
        yield link, url, context


@pytest.fixture
def visit(app):
    link, url, context = app
    page = context.new_page()
    hosts, errors = set(), []
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.on("pageerror", lambda error: errors.append(error.message))

    def visit(workspace, title, **parameters):
        link.unlink(missing_ok=True)
        link.symlink_to(workspace)
        if parameters or page.url == "about:blank" or workspace != visit.workspace:
            page.goto(f"{url}{browsing.address_of(title)}?{urlencode(parameters)}")
        else:
            page.get_by_role("link", name=title, exact=True).click()
        visit.workspace = workspace
        browsing.wait_until_drawn(page, title)
        return page

    yield visit
    page.close()
    assert hosts - {None} == {"127.0.0.1"}
    assert not errors


@pytest.fixture(scope="package")
def odd(tmp_path_factory):
    return odd_workspace(tmp_path_factory.mktemp("odd"))
