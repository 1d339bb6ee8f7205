"""What shows only in a browser."""

import csv
from urllib.parse import parse_qsl, urlsplit

import duckdb
from playwright.sync_api import expect

from tests.app import clocks
from tests.app.browsing import PAGES, PHONE, WIDEST, assert_fits_a_phone, go_to, is_dark, wait_until_drawn
from tests.app.workspaces import ABSENT, CASES, CLOCKS, FROZEN, LEADER, ODD_MODEL, ODD_PROMPT, OLD, SECOND
from tests.rankings.databases import build, revision

TIMES = "[...document.querySelectorAll('video')].map((video) => video.currentTime)"


def text_of(page):
    return page.get_by_test_id("stMain").inner_text()


def asked(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    return list(csv.DictReader(download.value.path().read_text(encoding="utf-8").splitlines()))


def test_every_page_on_a_dark_phone_with_names_as_text(page, visit, full):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    visit(full, "Leaderboard", "/leaderboard")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert_fits_a_phone(page)
    assert is_dark(page.get_by_test_id("stApp"))
    assert is_dark(page.locator(".wa-board td").first)
    for title in PAGES:
        if title != PAGES[0]:
            go_to(page, title)
        assert (ODD_MODEL in text_of(page)) == (title not in ("Compare", "Metrics")), title
        assert ("Not official." in text_of(page)) == (title != "Metrics"), title
        assert (ODD_PROMPT in text_of(page)) == (title in ("Pairs", "Case"))
        assert page.locator("img[src^=x], a[href=x], .katex").count() == 0
        assert page.title() == f"{title} · WorldAtlas"
        assert page.evaluate(WIDEST) <= PHONE["width"], title


def test_filters_and_the_revision_survive_the_navigation(visit, full):
    page = visit(full, "Leaderboard", revision=OLD)
    assert not is_dark(page.locator(".wa-board td").first)
    choose(page, "Style", "stylized")
    expect(page.locator(".wa-board tbody tr").first).to_contain_text("n = 20")
    wait_until_drawn(page, "Leaderboard")
    rows = downloaded(page)
    assert {(row["revision"], row["style"]) for row in rows} == {(OLD, "stylized")}
    assert f"'{ODD_MODEL}" in {row["model"] for row in rows}

    for title in ("Pairs", "Compare"):
        go_to(page, title)
        assert "Not found" not in text_of(page)
    assert {"revision": OLD, "style": "stylized", "metric": "overall"}.items() <= asked(page).items()
    assert "Cases in common: 20" in text_of(page)
    page.go_back()
    wait_until_drawn(page, "Pairs")
    expect(page.locator(".wa-card h2")).to_have_text(CASES[3])


def test_a_copied_link_shows_the_same_after_the_next_run(visit, tmp_path):
    page = visit(tmp_path, "Compare")
    assert "worldatlas run" in text_of(page)
    scores = {"a": {"trajan": [0.5, 0.7]}, "b": {"trajan": [0.2, 0.3]}}
    build(tmp_path, revision(scores))
    expect(page.locator(".wa-tiles")).to_contain_text("+0.350")
    wait_until_drawn(page, "Compare")
    copied = asked(page)
    assert {"revision": "preview-1", "a": "a", "b": "b"}.items() <= copied.items()

    later = revision({"a": {"trajan": [0.1, 0.1]}, "new": {"trajan": [1, 1]}}, "official-2", official=True)
    build(tmp_path, revision(scores), later)
    expect(page.locator(".wa-tiles")).to_contain_text("-0.900")
    assert "Not official" not in text_of(page)
    assert "+0.350" in text_of(visit(tmp_path, "Compare", **copied))


def test_a_lock_is_explained_and_the_page_returns_when_it_goes(visit, own_copy):
    with duckdb.connect(own_copy / "results.duckdb"):
        page = visit(own_copy, "Health", model=ABSENT)
        assert "open for writing" in text_of(page)
        before = (own_copy / "results.duckdb").stat().st_mtime_ns
    assert (own_copy / "results.duckdb").stat().st_mtime_ns == before
    expect(page.get_by_text("Unranked on Overall")).to_be_visible()
    wait_until_drawn(page, "Health")
    missing = [row["sample_id"] for row in downloaded(page) if row["status"] == "missing"]
    assert missing == CASES[2:32]


def test_every_kind_of_video_shows_the_frame_of_the_clock(visit, full):
    page = visit(full, "Case", suite=CLOCKS)
    player = page.locator(".wa-player")
    shapes = player.locator("video").evaluate_all(
        "(all) => all.map((one) => one.videoWidth / one.videoHeight)"
    )
    assert shapes == [4 / 3] * 4 + [8 / 3, 4 / 3]
    clocks.assert_in_step(page, player)


def test_a_pair_plays_in_step_and_the_shorter_clip_waits(visit, full):
    page = visit(full, "Pairs")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function(f"{TIMES}.every((time) => time > 1 && time < 3.5)")
    page.get_by_role("button", name="Pause").click()
    # The first clip lasts 4 s and the second 4.5 s.
    page.wait_for_function(f"{TIMES}[0] === Math.min(4, {TIMES}[1])")

    page.get_by_label("Time").fill("4.25")
    page.wait_for_function(f"{TIMES}.join() === '4,4.25'")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function(f"{TIMES}.every((time) => time > 0.2 && time < 3.5)")


def test_case_cuts_no_name_and_hides_no_row(visit, full):
    page = visit(full, "Case", case=FROZEN)
    names = page.locator(".wa-clip .wa-label b")
    assert {LEADER, SECOND} <= set(names.all_inner_texts())
    cut = "(name) => name.getBoundingClientRect().right > name.closest('div').getBoundingClientRect().right"
    assert not any(name.evaluate(cut) for name in names.all())
    table = page.locator(".wa-units table")
    assert table.locator("tbody tr").count() == 30
    assert table.evaluate("""(table) => {
        for (let box = table; box.dataset.testid !== 'stMainBlockContainer'; box = box.parentNode)
            if (box.clientHeight && box.clientHeight < table.clientHeight) return false;
        return true;
    }""")
