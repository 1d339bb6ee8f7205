import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from tests.app import clocks
from tests.app.browsing import PHONE, assert_fits_a_phone, is_dark
from tests.app.reading import View, text
from tests.app.workspaces import (
    CHINESE_MODEL,
    CLOCKS,
    LEADER,
    MODELS,
    NEWCOMER,
    ODD_MODEL,
    ODD_PROMPT,
    OLD,
    PRIVATE,
    SECOND,
)
from tests.rankings.databases import SUITE, build, revision
from worldatlas_assets.presentation.markup import without_folders

FILES = ("index.html", "leaderboard.md", "leaderboard.tex", "leaderboard.svg")
AWKWARD = (
    "a\nb\x07",
    "www.x.org http://x.org :smile: _a_ a@b.org",
    "[x] }{ \\\\ \\end{tabular} 🙂 ąß Ж e\u0301",
    "&amp;",
)


@pytest.fixture(scope="module")
def site(cli, full, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert cli("report", folder, "-w", full).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def awkward(cli, tmp_path_factory):
    root = tmp_path_factory.mktemp("awkward")
    scores = {name: {"trajan": [0.9 - at / 10, 0.5]} for at, name in enumerate(AWKWARD)}
    build(root, revision(scores, "official-1", "50% of 万_$uite", official=True))
    assert cli("report", root / "site", "-w", root, "--title", "<i>Ours</i> {0}").exit_code == 0
    return root / "site"


def read(folder, name):
    return (folder / name).read_text(encoding="utf-8")


def markdown_rows(folder):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(read(folder, "leaderboard.md"))
    body = page.partition("<tbody>")[2].partition("</tbody>")[0]
    return [re.findall(r"<td[^>]*>(.*)</td>", row) for row in body.split("<tr>")[1:]]


@contextmanager
def hosted(folder):
    """Python's own static server, which serves no byte ranges."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def test_every_file_says_whether_it_is_official(site, awkward):
    assert all("Not official." in read(site, name) for name in FILES)
    assert not any("ot official" in read(awkward, name) for name in FILES)


def test_no_file_holds_a_path_of_this_machine(site, full):
    for file in filter(lambda path: path.is_file(), site.rglob("*")):
        assert not re.search(rf"lovelace|secret|{re.escape(str(full))}".encode(), file.read_bytes()), file
    assert "…/table.csv" in read(site, "index.html")


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (f"{PRIVATE}/a.py", "…/a.py"),
        (f'["{PRIVATE}/a.py", "~/b/c.py"]', '["…/a.py", "…/c.py"]'),
        (r"From C:\Users\ada\a.toml.", "From …/a.toml."),
        ("px/frame, a / b, org/model/v2", "px/frame, a / b, org/model/v2"),
    ],
)
def test_paths_lose_their_folders(stored, shown):
    assert without_folders(stored) == shown


def test_markdown_marks_the_best_and_its_equals_and_matches_the_app(site, full):
    rows = markdown_rows(site)
    assert [row[:2] for row in rows[:2]] == [["1 (1–3)", NEWCOMER], ["2 (1–3)", LEADER]]
    assert [re.sub(r"[\d.]", "", row[2]) for row in rows[:4]] == ["<strong></strong>", "†", "†", ""]
    in_app = [row["Overall"].split()[0] for row in View(full, "leaderboard").table("Rank")]
    assert [text(row[2]).rstrip("†") for row in rows] == in_app


def test_names_stay_text_in_markdown_and_svg(site, awkward):
    for folder, names in (
        (site, MODELS),
        (awkward, [name.replace("\n", " ").strip("\x07") for name in AWKWARD]),
    ):
        cells = [row[1] for row in markdown_rows(folder)]
        assert not any("<" in cell for cell in cells)
        assert set(map(text, cells)) == set(names)
        figure = ElementTree.parse(folder / "leaderboard.svg")
        assert set(names) <= {label.text.strip() for label in figure.findall("{*}text")}
    assert "<title>&lt;i&gt;Ours&lt;/i&gt; {0}</title>" in read(awkward, "index.html")


def test_the_figure_draws_each_interval_around_its_mean(site):
    figure = ElementTree.parse(site / "leaderboard.svg")
    intervals = {
        line.get("y1"): line for line in figure.findall("{*}line") if line.get("y1") == line.get("y2")
    }
    means = figure.findall("{*}circle")[:26]
    assert [float(dot.get("cx")) for dot in means] == sorted(
        (float(dot.get("cx")) for dot in means), reverse=True
    )
    for dot in means:
        line = intervals[dot.get("cy")]
        assert float(line.get("x1")) < float(dot.get("cx")) < float(line.get("x2"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="compiling the tables needs pdflatex and booktabs")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_latex_compiles(site, awkward, tmp_path, packages):
    for index, folder in enumerate((site, awkward)):
        shutil.copy(folder / "leaderboard.tex", tmp_path / f"{index}.tex")
    source = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}\listoftables"
    (tmp_path / "paper.tex").write_text(source + r"\input{0}\input{1}\end{document}")
    # The second run reads the captions back.
    for _ in range(2):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert run.returncode == 0, run.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
    assert r"zeta-{}new & \textbf{0.800}" in read(site, "leaderboard.tex")


def test_hidden_names_are_nowhere_on_the_pairs(cli, full, site, tmp_path):
    def pairs_of(folder):
        return text(read(folder, "index.html").partition('<section id="pairs"')[2].partition("</section>")[0])

    cli("report", tmp_path, "-w", full, "--hide-names")
    for name in (LEADER, SECOND, ODD_MODEL, CHINESE_MODEL, "uneven.gif"):
        assert (name in pairs_of(site), name in pairs_of(tmp_path)) == (True, False)
    for file in (tmp_path / "media").iterdir():
        assert re.fullmatch(r"[0-9a-f]{32}\.(mp4|jpg)", file.name)
        assert b"ckpt" not in file.read_bytes()


def test_a_changed_video_is_left_out_and_only_the_author_learns_its_path(cli, own_copy, tmp_path):
    shutil.copy(own_copy / "untagged.mp4", own_copy / "ckpt-1000" / "h264.mp4")
    result = cli("report", tmp_path / "site", "-w", own_copy, "--protocol", OLD, "--hide-names")
    assert "ckpt-1000/h264.mp4 has changed" in result.stderr
    page = read(tmp_path / "site", "index.html")
    assert (page.count("<video "), "Video changed" in page, "h264.mp4" in page) == (1, True, False)


def test_only_an_earlier_report_is_overwritten(cli, full, site, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    for target in (tmp_path, tmp_path / "index.html"):
        result = cli("report", target, "-w", full)
        assert (result.exit_code, "not an earlier report" in result.stderr) == (2, True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("index.html", "mine")]

    again = shutil.copytree(site, tmp_path / "again")
    (again / "media" / "logo.jpg").write_text("mine")
    assert cli("report", again, "-w", full, "--pairs", 0, "--suite", CLOCKS).exit_code == 0
    assert [file.name for file in (again / "media").iterdir()] == ["logo.jpg"]
    assert SUITE not in read(again, "index.html")


def test_from_disk_it_sorts_plays_and_fits_a_dark_phone(page, site):
    page.goto((site / "index.html").as_uri())
    board = page.locator(".wa-board:visible")
    for header, first in ("Model", ODD_MODEL), ("Rank", NEWCOMER):
        board.get_by_role("button", name=header, exact=True).click()
        assert board.locator("tbody b").first.inner_text() == first
    for descending in (True, False):
        board.get_by_role("button", name="TRAJAN").click()
        *scores, none = (cell.split()[0] for cell in board.locator("td:last-child").all_inner_texts())
        assert (scores, none) == (sorted(scores, reverse=descending), "–")

    assert ODD_PROMPT in page.locator("#pairs").inner_text()
    page.get_by_role("button", name="Play").click()
    page.wait_for_function(
        "[...document.querySelectorAll('video')].filter((v) => v.currentTime > 0.5).length == 2"
    )
    page.locator("summary:visible", has_text="Match evidence").click()
    expect(page.locator("#pairs tr:visible", has_text="Inliers")).to_have_text("Inliers9070")

    page.locator("#leaderboard").get_by_role("link", name="Fair", exact=True).click()
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.reload()
    expect(board.locator("th").nth(2)).to_have_text("Fair")
    assert_fits_a_phone(page)
    assert is_dark(page.locator("body"))


def test_on_a_plain_host_a_pair_shows_the_frame_of_the_clock(page, site):
    with hosted(site) as url:
        page.goto(url)
        page.locator("#pairs").get_by_role("link", name=CLOCKS).click()
        player = page.locator(".wa-player:visible")
        expect(player.locator("output")).to_contain_text("0.0 /")
        clocks.assert_in_step(page, player)
