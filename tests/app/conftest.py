import os
import shutil
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.app import browsing
from tests.app.workspaces import full_workspace

expect.set_options(timeout=browsing.PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="package")
def full(tmp_path_factory):
    return full_workspace(tmp_path_factory.mktemp("full"))


@pytest.fixture
def own_copy(full, tmp_path):
    return shutil.copytree(full, tmp_path / "copy")


@pytest.fixture(scope="module")
def context():
    """Not for longer, since Playwright keeps an event loop running. Videos start paused, to save CPU."""
    if browsing.CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need chromium on PATH")
    with browsing.chromium() as browser:
        context = browser.new_context(viewport=browsing.VIEWPORT, reduced_motion="reduce")
        context.set_default_timeout(browsing.PATIENCE_SECONDS * 1000)
        yield context


@pytest.fixture
def page(context):
    page = context.new_page()
    hosts, errors = set(), []
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.on("pageerror", lambda error: errors.append(error.message))
    yield page
    page.close()
    assert hosts <= {None, "127.0.0.1"}
    assert not errors


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """One for every test. Its workspace is a link that `visit` repoints."""
    link = tmp_path_factory.mktemp("served") / "workspace"
    with browsing.serving(link) as url:
        yield link, url


@pytest.fixture
def visit(page, server):
    link, url = server

    def visit(workspace, title, path=None, **parameters):
        link.unlink(missing_ok=True)
        link.symlink_to(workspace)
        page.goto(f"{url}{path or browsing.address_of(title)}?{urlencode(parameters)}")
        browsing.wait_until_drawn(page, title)
        return page

    return visit
