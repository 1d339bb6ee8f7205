"""Serves the app on loopback and drives it in Chromium. The page benchmark uses it too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PAGES = ("Leaderboard", "Pairs", "Case", "Compare", "Health", "Metrics")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
VIEWPORT = {"width": 1440, "height": 900}
PHONE = {"width": 390, "height": 844}
WIDEST = "(document.querySelector('[data-testid=stMain]') ?? document.body).scrollWidth"
PATIENCE_SECONDS = 90
DRAWN = """(title) => document.querySelector('[data-testid="stAlertContainer"]') || (
    document.querySelector(`.wa-footer[data-page="${title}"]`)
    && document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]')
    && [...document.querySelectorAll('video')].every((video) => video.readyState >= 2 || video.error)
    && [...document.images].every((image) => image.complete))"""


@contextmanager
def serving(workspace):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "worldatlas_app", "--port", str(port), "--headless"]
    environment = os.environ | {"WORLDATLAS_WORKSPACE": str(workspace)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not _listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("The app did not start.")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser,
    ):
        yield browser


def address_of(title):
    return "/" if title == PAGES[0] else f"/{title.lower()}"


def wait_until_drawn(page, title):
    """Until the page's script has ended and its charts, images and videos show."""
    page.wait_for_function(DRAWN, arg=title, timeout=PATIENCE_SECONDS * 1000, polling=20)
    # The app uses no alerts of its own, so one is an error in Python or in the browser.
    if errors := page.get_by_test_id("stAlertContainer").all_inner_texts():
        raise AssertionError(errors[0])


def go_to(page, title):
    page.get_by_role("link", name=title, exact=True).click()
    wait_until_drawn(page, title)


def is_dark(locator):
    red, *_ = locator.evaluate("(element) => getComputedStyle(element).backgroundColor.match(/\\d+/g)")
    return int(red) < 64


def assert_fits_a_phone(page):
    """Each row shows its whole name beside its score, and the page is no wider than the screen."""
    rows = page.locator(".wa-board:visible tbody tr")
    edges = rows.evaluate_all("(rows) => rows.map((row) => row.cells[2].getBoundingClientRect().right)")
    assert len(edges) == 30
    assert max(edges) <= PHONE["width"]
    assert rows.evaluate_all(
        "(rows) => rows.every(({cells}) => cells[1].scrollWidth <= cells[1].clientWidth)"
    )
    assert page.evaluate(WIDEST) <= PHONE["width"]
