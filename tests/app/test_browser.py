import csv
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.app.browsing import PAGES, wait_until_drawn
from tests.app.workspaces import CASES, CHINESE_MODEL, ODD_MODEL, ODD_PROMPT
from tests.rankings.databases import STALE, build, revision

TIMES = "[...document.querySelectorAll('video')].map((video) => video.currentTime)"
EVIDENCE = (
    "Flow per frame pair",
    "Propagated mask",
    "Foreground against background",
    "Tracks against their reconstruction",
    "Physical FPS per window",
)


def text_of(page):
    return page.get_by_test_id("stMain").inner_text()


def test_every_page_shows_names_and_prompts_as_text(visit, odd):
    for title in PAGES[:-1]:
        page = visit(odd, title)
        assert ODD_MODEL in text_of(page), title
        assert "Not official." in text_of(page), title
        assert (ODD_PROMPT in text_of(page)) == (title in ("Pairs", "Case"))
        assert page.locator("img[src^=x], a[href=x], .katex").count() == 0
        assert page.title() == f"{title} · WorldAtlas"


def test_leaderboard_tooltips_filters_and_download(visit, odd):
    page = visit(odd, "Leaderboard")
    page.locator(".mark-symbol.role-mark path").last.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(CHINESE_MODEL)
    page.locator(".mark-rect.role-mark path").first.hover(position={"x": 12, "y": 2}, force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(ODD_MODEL)

    page.get_by_role("combobox", name="Style").click()
    expect(page.get_by_role("option")).to_have_text(["All", "*photo*", "stylized"])
    page.get_by_role("option", name="stylized").click()
    expect(page.locator(".wa-table tbody tr").first).to_contain_text(CHINESE_MODEL)
    expect(page).to_have_url(re.compile("style=stylized"))

    wait_until_drawn(page, "Leaderboard")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8").splitlines()))
    assert [(row["model"], row["rank"], row["style"], row["official"]) for row in rows[:2]] == [
        (CHINESE_MODEL, "1", "stylized", "False"),
        (f"'{ODD_MODEL}", "2", "stylized", "False"),
    ]


def test_deep_links(visit, odd):
    page = visit(
        odd, "Compare", a=CHINESE_MODEL, b=ODD_MODEL, metric="trajan_average_jaccard", style="*photo*"
    )
    assert re.search(r"TRAJAN.*Mean difference\s+-0\.600", page.locator(".wa-tiles").inner_text(), re.DOTALL)
    page.get_by_role("link", name=CASES[1]).click()
    wait_until_drawn(page, "Case")
    assert page.locator(".wa-card h2").inner_text() == CASES[1]
    assert "case, **gone**, is not in these results" in text_of(visit(odd, "Case", case="**gone**"))


def test_a_pair_plays_in_step(visit, odd):
    page = visit(odd, "Pairs", case=CASES[1])
    assert "Gap 0.5000" in text_of(page)
    page.get_by_text("Match evidence").click()
    expect(page.locator(".wa-table tbody tr").last).to_have_text("Inliers9070")
    page.wait_for_function(f"{TIMES}.every((time) => time > 1 && time < 3.5)")
    page.get_by_role("button", name="Pause").click()
    page.wait_for_function("[...document.querySelectorAll('video')].every((video) => video.paused)")
    high, low = page.evaluate(TIMES)
    assert high > 1
    assert high == pytest.approx(low, abs=0.1)

    # The first clip lasts 4 s and the second 4.5 s.
    page.get_by_label("Time").fill("4.25")
    page.wait_for_function(f"{TIMES}.join() === '4,4.25'")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function(f"{TIMES}.every((time) => time > 0.2 && time < 3.5)")


def test_case_draws_the_evidence_and_health_explains_the_gaps(visit, odd):
    page = visit(odd, "Case")
    assert all(heading in text_of(page) for heading in (*EVIDENCE, "Skipped pairs are shaded: 2 of 5"))
    assert (
        page.evaluate("[...document.querySelectorAll('video')].map((video) => video.videoWidth)")
        == [64] * 3 + [480] * 2
    )
    # Scrolling closes an open list, and its event arrives with the next frame.
    page.get_by_role("combobox", name="Model").scroll_into_view_if_needed()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.get_by_role("combobox", name="Model").click()
    page.get_by_role("option", name=CHINESE_MODEL).click()
    expect(page.get_by_text("No evidence is stored for this video")).to_be_visible()
    health = text_of(visit(odd, "Health"))
    assert all(fact in health for fact in ("It is new.", "It is failed.", "▲ 1", "flow.max_side: 960 → 1920"))


def test_a_video_that_changed_is_not_shown_as_the_scored_one(visit, odd, tmp_path):
    changed = shutil.copytree(odd, tmp_path / "changed")
    shutil.copy(changed / "mp4v.mp4", changed / "h264.mp4")
    page = visit(changed, "Pairs")
    assert "h264.mp4 has changed since it was scored" in text_of(page)
    assert page.locator("video").count() == 1


def test_empty_states_and_new_results_without_a_restart(visit, tmp_path):
    for title in PAGES[:-1]:
        assert "worldatlas run" in text_of(visit(tmp_path, title))
    assert "TRAJAN" in text_of(visit(tmp_path, "Metrics"))
    page = visit(tmp_path, "Leaderboard")
    build(tmp_path, revision({"early": {"trajan": STALE}}))
    expect(page.locator(".wa-table")).to_contain_text("Unranked: trajan is stale")
    assert "no current scores" in text_of(visit(tmp_path, "Case"))
    assert "only one model" in text_of(visit(tmp_path, "Compare"))
    assert "It is new." in text_of(visit(tmp_path, "Health"))
    visit(tmp_path, "Leaderboard")
    build(tmp_path, revision({"early": {"trajan": [0.25, 0.5]}}, "official-1", official=True))
    expect(page.locator(".wa-table")).to_contain_text("0.375")
    assert "Not official" not in text_of(page)


def test_imported_results_alone_can_be_browsed(visit, tmp_path):
    scores = {"a": {"trajan": [0.5, 0.7]}, "b": {"trajan": [0.2, 0.3]}}
    build(tmp_path, revision(scores, "upstream-1", imported=True))
    expected = ("0.600", "No verified pairs", "No videos or evidence", "+0.350", "upstream-1 (imported)")
    for title, fact in zip(PAGES, expected, strict=False):
        assert fact in text_of(visit(tmp_path, title))


def test_every_page_on_a_scored_workspace(visit, six_metric_workspace, tmp_path):
    workspace = shutil.copytree(six_metric_workspace, tmp_path / "six")
    shown = {title: text_of(visit(workspace, title)) for title in PAGES[:-1]}
    assert all("Not official." in text and "Cannot show" not in text for text in shown.values())
    assert all(heading in shown["Case"] for heading in EVIDENCE)
    assert "Input verified" in shown["Pairs"]
    assert "Rank before" in shown["Health"]
