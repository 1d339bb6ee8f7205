import re
import shutil
import signal
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.app import browsing
from tests.conftest import require
from tests.masking.conftest import BALLS, SIZE, ball, covers
from worldatlas_assets.catalog import Catalog
from worldatlas_assets.catalog.masks import Prompt
from worldatlas_assets.masking.canvas import Instance, canvases
from worldatlas_assets.workspace.settings import Workspace


@contextmanager
def editing(bench):
    require(browsing.CHROMIUM, "needs chromium on PATH")
    with bench.spawn("masks", "--edit") as server, browsing.chromium() as browser:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", server.stderr.readline())[0]
            page, errors = browser.new_page(viewport=browsing.VIEWPORT), []
            page.on("pageerror", lambda error: errors.append(error.message))
            page.set_default_timeout(browsing.PATIENCE_SECONDS * 1000)
            assert page.request.post(f"{address.rsplit('/', 2)[0]}/list", data="{}").status == 404
            page.goto(address)
            yield page
            assert not errors
            server.send_signal(signal.SIGINT)
            assert server.wait(browsing.PATIENCE_SECONDS) == 0
        finally:
            server.kill()


def settled(page):
    page.locator("body[aria-busy=false]").wait_for()
    return page.get_by_role("status").inner_text()


def click(page, name, **options):
    settled(page)
    scale = page.locator("#view").bounding_box()["width"] / SIZE[0]
    x, y = BALLS[name][0]
    page.locator("#view").click(position={"x": x * scale, "y": y * scale}, **options)


def press(page, name):
    page.get_by_role("button", name=name).click()
    return settled(page)


def test_clicks_mend_a_mask_and_the_next_run_scores_only_that_case(studio, sam2_tiny):
    first, second = canvases(Catalog(Workspace.open(studio.root)))
    for canvas, name in (first, "red"), (second, "blue"):
        canvas.save(
            [Instance(ball(name), {"phrase": "a red ball", "score": 0.5})], Prompt(text="a red ball"), {}
        )
    studio.run()
    before, evidence = studio.scores(), studio.evidence()

    with editing(studio) as page:
        assert "Saved" in press(page, "Save")  # Looked at, and left as it was.
        press(page, "Next")
        expect(page.get_by_role("heading", name="case1")).to_be_visible()
        click(page, "red")
        click(page, "blue", button="right")
        press(page, "New instance")
        click(page, "blue")
        press(page, "Other size")
        assert "Saved" in press(page, "Save")
        assert len(second.held().files) == 2
        press(page, "Delete instance 1")
        press(page, "Undo")
        press(page, "Delete instance 2")
        assert "Saved" in press(page, "Save")
        [mended] = second.held().files
        assert covers(mended, "red")

        stranger = shutil.copy(mended, mended.with_name("001.png"))
        assert "changed elsewhere" in press(page, "Save")
        stranger.unlink()

    assert [row["status"] for row in studio.cli("masks", "--json").rows] == ["kept", "kept"]
    assert studio.run()[0] == 4  # The masks of two videos, and the flow within them.
    assert {row[1:3] for row in set(studio.scores()) - set(before)} == {("case1", "motion_accuracy")}
    assert evidence.items() < studio.evidence().items()
