"""Seconds until each page is ready in Chromium, and to write the report.

    python benchmarks/app_pages.py WORKSPACE

Ready means that the page's script has ended and its charts, images and videos show.
cold: the first visit to a newly started server, from a browser with an empty cache.
reload: the same address again. warm: a click on the page's link from another page.
Previews under WORKSPACE/cache/previews are left as they are; delete them to count their encoding too.
The report is written by a fresh process into an empty folder, and then opened from disk.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.app.browsing import CHROMIUM, PAGES, VIEWPORT, address_of, chromium, serving, wait_until_drawn
from tests.pipeline.suites import WORLDATLAS


def measure(browser: Browser, workspace: Path, title: str, repeats: int) -> tuple[float, float, float]:
    with serving(workspace) as url, browser.new_context(viewport=VIEWPORT) as context:
        page = context.new_page()

        def seconds(act: Callable[[], object], arrives_at: str = title) -> float:
            start = time.perf_counter()
            act()
            wait_until_drawn(page, arrives_at)
            return time.perf_counter() - start

        def load() -> float:
            return seconds(lambda: page.goto(url + address_of(title), wait_until="commit"))

        def click(name: str) -> float:
            return seconds(page.get_by_role("link", name=name, exact=True).click, name)

        cold = load()
        reloads = [load() for _ in range(repeats)]
        clicks = []
        for _ in range(repeats):
            click("Metrics" if title != "Metrics" else "Health")
            clicks.append(click(title))
        return cold, median(reloads), median(clicks)


def measure_report(browser: Browser, workspace: Path) -> str:
    with TemporaryDirectory() as folder, browser.new_context(viewport=VIEWPORT) as context:
        page, start = context.new_page(), time.perf_counter()
        subprocess.run([*WORLDATLAS, "report", folder, "-w", workspace], check=True, capture_output=True)
        written = time.perf_counter()
        page.goto(Path(folder, "index.html").as_uri())
        opened = time.perf_counter()
        megabytes = sum(file.stat().st_size for file in Path(folder).rglob("*")) / 1e6
    return f"report: {written - start:.1f} s to write, {opened - written:.2f} s to open, {megabytes:.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="reload and warm are medians of this many")
    arguments = parser.parse_args()
    if not (arguments.workspace / "results.duckdb").exists():
        parser.error(f"{arguments.workspace} has no results.duckdb")
    if CHROMIUM is None:
        parser.error("chromium is not on PATH")
    print(f"{'page':<12}{'cold':>8}{'reload':>8}{'warm':>8}")
    with chromium() as browser:
        for title in PAGES:
            figures = measure(browser, arguments.workspace, title, arguments.repeats)
            print(f"{title:<12}" + "".join(f"{figure:8.2f}" for figure in figures), flush=True)
        print(measure_report(browser, arguments.workspace))


if __name__ == "__main__":
    main()
