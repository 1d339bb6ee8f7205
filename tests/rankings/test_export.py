import json

import pytest

from tests.rankings.databases import SUITE, build, revision

ACCURACY, MAGNITUDE, TRAJAN = "motion_accuracy", "motion_magnitude", "trajan"
CRASH = {"status": "failed", "reason": "out_of_memory", "message": "Too large."}
FROZEN = {"raw": 0.25, "flags": ["frozen"]}
SEEDED = {
    "a": {TRAJAN: [(0.2, 0.4, 0.9), (FROZEN, CRASH, CRASH), "masks_manually_deleted"]},
    "b": {TRAJAN: [(0.5, 0.6), (0.1, 0.2, 0.3), "masks_manually_deleted"]},
    "c": {TRAJAN: [(0.5, 0.5, 0.5), (0.1, 0.2, 0.3), "masks_manually_deleted"]},
    "real": {TRAJAN: [0.7, None, None, 0.9]},
}


def exported(cli, folder, *revisions, options=()):
    assert cli("export", folder / "out", "-w", build(folder, *revisions), *options).exit_code == 0
    return folder / "out" / "reports"


def read(report, name):
    return json.loads((report / f"{name}.json").read_text())


def lines(report):
    return list(map(json.loads, (report / "per_sample_scores.jsonl").read_text().splitlines()))


def test_summaries_have_upstreams_shapes_and_means(cli, tmp_path):
    scores = {
        "gaps": {
            ACCURACY: [0.5, "masks_manually_deleted", *[CRASH] * 6, "missing"],
            MAGNITUDE: [0.2] * 8 + ["missing"],
            TRAJAN: ["image_prediction"] * 8 + ["missing"],
        },
        "whole": dict.fromkeys((ACCURACY, MAGNITUDE, TRAJAN), [1 / 3] * 9),
    }
    reports = exported(cli, tmp_path, revision(scores, official=True))
    assert read(reports / "gaps", "metric_failures") == {
        SUITE: {
            ACCURACY: {
                "failed_samples": 6,
                "eligibility_statuses": ["official"],
                "sample_ids": [f"case000{n}" for n in range(2, 7)],
                "errors": [{"message": "out_of_memory: Too large.", "count": 6}],
            }
        }
    }
    assert read(reports / "gaps", "not_applicable_summary")[SUITE][ACCURACY] == {
        "samples": 1,
        "sample_ids": ["case0001"],
        "reasons": [{"message": "masks_manually_deleted: It is masks_manually_deleted.", "count": 1}],
    }
    # Our physics board has no mean without trajan; upstream takes the metrics that there are.
    assert read(reports / "gaps", "per_dimension_summary") == {SUITE: {"action_control": 0.5, "physics": 0.2}}
    assert read(reports / "whole", "per_metric_summary")[SUITE][TRAJAN] == 0.3333
    assert sorted(path.stem for path in (reports / "whole").iterdir()) == [
        "domain_breakdown",
        "leaderboard",
        "per_dimension_summary",
        "per_metric_summary",
        "per_sample_scores",
    ]
    metrics = lines(reports / "whole")[0]["metrics"]
    assert [metrics[name]["protocol_name"] for name in (ACCURACY, TRAJAN)] == [
        "aligned_mask_contrast_v2",
        None,
    ]


def test_seeds_are_averaged_first_and_come_back_from_an_import(cli, tmp_path):
    reports = exported(cli, tmp_path / "ours", revision(SEEDED, references=["real"]))
    assert read(reports / "a", "per_metric_summary") == {SUITE: {TRAJAN: (0.5 + 0.25) / 2}}
    assert [line.get("seed") for line in lines(reports / "a")] == [*"012012", None]
    assert cli("import", reports, "-w", tmp_path / "theirs").exit_code == 0
    ours, theirs = (cli("leaderboard", "--json", "-w", tmp_path / name).rows for name in ("ours", "theirs"))
    assert [row["flagged"] for row in ours if row["model"] == "a"] == [1]
    for row in (*ours, *theirs):
        del row["protocol"], row["revision"]
    assert theirs == list(map(pytest.approx, ours))


def test_a_past_revision_exports_its_own_cases_and_videos(cli, tmp_path):
    def published(name, style, scores):
        cases = [{"sample_id": "case0000", "style": style}]
        videos = [{"model": "a", "sample_id": "case0000", "path": f"{name}.mp4", "sha256": name}]
        return revision({"a": {TRAJAN: scores}}, name, cases=cases, videos=videos)

    revisions = published("preview-0", "old", [0.2, 0.4]), published("preview-1", "new", [0.9])
    report = exported(cli, tmp_path, *revisions, options=["--protocol", "preview-0"]) / "a"
    assert [(line["style"], line["prediction_path"]) for line in lines(report)] == [
        ("old", "preview-0.mp4"),
        (None, None),
    ]
    assert read(report, "domain_breakdown")["style"] == {"old": {SUITE: {TRAJAN: 0.2}}}
