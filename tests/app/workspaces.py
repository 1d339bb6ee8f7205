"""A workspace of a real benchmark's shape: 30 models, long and odd names, three suites and every metric."""

import json
from unittest.mock import patch

import cv2
import numpy as np

from metric_impl.calibration import Calibration
from metric_impl.evidence import Evidence
from metric_impl.files import sha256
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.folders import content_hash
from metric_impl.passes.motion.pictures import MaskSequence, speeds_to_bytes
from tests.app import clocks
from tests.rankings import databases
from tests.rankings.databases import STALE, build, revision, stored_metric
from worldatlas_assets.store.evidence import EvidenceStore

ODD_MODEL = "=**a** <img src=x onerror=\"document.title='ran'\"> :red[b] | \\input{x} 5% $_^~#& `--`"
ODD_PROMPT = "# Title\n<script>document.title='ran'</script> ![x](x.png) [link](x) $a^2$ :smile: 一只猫"
CHINESE_MODEL = "万相 2.2 (14B) « é »"
CHECKPOINTS = [f"wan2.2-i2v-a14b-finetune-high-noise-lora-rank128-ckpt-{step}000" for step in range(1, 24)]
LEADER, SECOND = CHECKPOINTS[:2]
ABSENT, BROKEN, WAITING, FOOTAGE, NEWCOMER = "absent", "broken", "waiting", "real footage", "zeta-new"
MODELS = [NEWCOMER, *CHECKPOINTS, ODD_MODEL, CHINESE_MODEL, ABSENT, BROKEN, WAITING, FOOTAGE]
TEMPO = ("physical_fps_error", "physical_fps_pct_error", "physical_fps_intra_video_cv")
METRICS = (
    "motion_accuracy",
    "motion_magnitude",
    "trajan",
    *TEMPO,
    "motion_speed",
    "subject_salience",
    "flicker",
)
CASES = [f"case{index:04}" for index in range(40)]
UNMASKED, FROZEN = CASES[1], CASES[2]
SEEDED, CLOCKS = "seeded", "clocks"
OLD, CURRENT = "preview-0", "preview-1"
PRIVATE = "/home/ada lovelace/secret project"


def frames(count):
    for index in range(count):
        frame = np.full((48, 64, 3), 90, np.uint8)
        frame[16:32, index % 48 : index % 48 + 16] = 230
        yield frame


def described(root, name, **facts):
    file = {"path": name, "sha256": content_hash(str(root / name), sha256)}
    return file | {"width": 64, "height": 48, "frames": 64, "fps": 16.0} | facts


def write_videos(root):
    """H.264 at 16 fps with a generator's tag, and a longer clip in a codec that browsers refuse."""
    (root / "ckpt-1000").mkdir(parents=True)
    write_h264(root / "untagged.mp4", frames(64), 16)
    clocks.tagged(root / "untagged.mp4", root / "ckpt-1000" / "h264.mp4", f"{PRIVATE}/{LEADER}.safetensors")
    writer = cv2.VideoWriter(str(root / "mp4v.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 24, (64, 48))
    for frame in frames(108):
        writer.write(frame)
    writer.release()
    cv2.imwrite(str(root / "input.png"), next(frames(1)))
    return described(root, "ckpt-1000/h264.mp4"), described(root, "mp4v.mp4", frames=108, fps=24.0)


def write_evidence(root):
    masks = MaskSequence(48, 64)
    for frame in frames(63):
        masks.append(frame[..., 0] > 200)
    tracks = np.linspace([[0.1, 0.2], [0.1, 0.6]], [[0.8, 0.3], [0.8, 0.7]], 64, axis=1, dtype=np.float16)
    seen = np.ones((2, 64), bool)
    records = {
        "flow": Evidence(
            {"pair_medians": [0.5] * 63},
            {"speeds": speeds_to_bytes(np.stack([(frame[..., 0] > 200) * 4.0 for frame in frames(63)]))},
        ),
        "masks": Evidence({}, masks.to_arrays()),
        "contrast": Evidence(
            {"foreground_max": [4, None, None, 3, 4], "background_max": [1, None, None, 1, 2]}
        ),
        "tracks": Evidence(
            {}, {"tracks": tracks, "reconstructed": tracks + 0.05, "visible": seen, "predicted_visible": seen}
        ),
        "phyfps": Evidence({"window_log_fps": [3.0, 3.1], "window_starts": [0, 4], "stretch_factor": 1}),
    }
    for stage, evidence in records.items():
        EvidenceStore(root).write(stage, "abc", evidence)
    return dict.fromkeys(records, "abc")


def metric_record(name, official):
    """Tempo's raw values are errors, and flicker comes from a plug-in that is not installed."""
    record = stored_metric(name, official)
    if name in TEMPO:
        record.calibration = Calibration(anchors=[0.0, 1.0], scores=[1.0, 0.0])
    if name == "flicker":
        record.title, record.unit, record.summary = (
            "Frame flicker",
            "grey levels",
            "How much brightness jumps.",
        )
        record.dimension, record.in_overall, record.stage, record.series = (
            "plugins",
            False,
            "light",
            ("jumps",),
        )
    return record


def main_scores():
    """The first three cannot be told apart. The fair board favours those that come last."""
    random, scores = np.random.default_rng(0), {}
    for place, model in enumerate(MODELS):
        skill = 0.8 - 0.0015 * place if place < 3 else 0.72 - 0.015 * place
        scores[model] = {}
        for metric in METRICS:
            values = np.clip(
                skill + random.normal(0, 0.05 * (place > 2)) + random.normal(0, 0.06, len(CASES)), 0, 1
            )
            scores[model][metric] = (1 - values if metric in (*TEMPO, *METRICS[6:8]) else values).tolist()
        scores[model]["motion_accuracy"][1] = "masks_manually_deleted"
        scores[model]["flicker"][0] = {"raw": 0.5, "details": json.dumps({"jumps": [0.1, 0.9, 0.5]})}
    cut_short = {"status": "failed", "reason": "truncated_video", "message": f"{PRIVATE}/b.mp4 is cut short."}
    ambiguous = {"status": "failed", "reason": "ambiguous_video", "message": "a.mp4 and b.mp4 both match."}
    for metric in METRICS:
        scores[NEWCOMER][metric][3] = 0.05 if metric in TEMPO else 0.95
        scores[ABSENT][metric][2:32] = ["missing"] * 30
        scores[BROKEN][metric][2:24] = [ambiguous, *[cut_short] * 21]
        scores[LEADER][metric][2] = {"raw": scores[LEADER][metric][2], "flags": ["frozen"]}
        scores[WAITING][metric] = STALE
    # The widest gap between the first two checkpoints, on a case that lacks a metric.
    scores[SECOND]["motion_magnitude"][1] = scores[SECOND]["trajan"][1] = 0.0
    return scores


def pair(sample_id, position, high, low, metric="motion_magnitude"):
    matches = {"high": {"method": "sift", "inliers": 90}, "low": {"method": "sift", "inliers": 70}}
    matches["high"]["source"] = f"{PRIVATE}/input.png"
    return (
        {"metric": metric, "sample_id": sample_id, "position": position, "gap": 0.8 - position / 10}
        | {"high_model": high, "high_raw": 0.9, "high_normalized": 0.9, "verification": json.dumps(matches)}
        | {"low_model": low, "low_raw": 0.2, "low_normalized": 0.1 + position / 10}
    )


def full_workspace(root):
    (h264, mp4v), keys = write_videos(root), json.dumps(write_evidence(root))
    given = {"input_path": "input.png", "input_sha256": sha256(root / "input.png")}
    given |= {"prompt": ODD_PROMPT, "prompt_source": "prompt_target"}
    cases = [
        given
        | {"sample_id": name, "style": ("*photo*", "stylized")[index // 20]}
        | {"motion_category": ("rigid", "fluid", "articulated")[index % 3]}
        for index, name in enumerate(CASES)
    ]
    scores = main_scores()

    def videos(replaced):
        return [
            (mp4v if model in replaced else h264)
            | {"model": model, "sample_id": name, "evidence": keys if model == LEADER else "{}"}
            | ({"width": None} if (model, name) == (BROKEN, CASES[3]) else {})
            for model in MODELS
            for name in CASES[:4]
            if model != ABSENT or name not in CASES[2:]
            if (model, name) != (BROKEN, FROZEN)
        ]

    earlier = {model: cells for model, cells in scores.items() if model != NEWCOMER} | {
        "retired": scores[SECOND]
    }
    seeds = {
        LEADER: {"trajan": [(0.9, 0.5, 0.7)] * 3},
        SECOND: {"trajan": [(0.4, 0.3)] * 3},
    }
    timed = clocks.write_all(root / CLOCKS)
    parameters = {"flow.max_side": 1920, "flicker.table": f"{PRIVATE}/table.csv"}
    with patch.object(databases, "stored_metric", metric_record):
        return build(
            root,
            revision(
                {"sora": {"trajan": [0.5, 0.7]}, "veo": {"trajan": [0.2, 0.3]}}, "upstream-1", imported=True
            ),
            revision(
                earlier,
                OLD,
                parameters={"flow.max_side": 960},
                references=[FOOTAGE],
                cases=cases,
                videos=videos([CHINESE_MODEL, SECOND]),
                pairs=[pair(CASES[3], 1, LEADER, SECOND)],
            ),
            revision(
                scores,
                CURRENT,
                parameters=parameters,
                references=[FOOTAGE],
                cases=cases,
                videos=videos([CHINESE_MODEL]),
                pairs=[pair(CASES[0], 1, ODD_MODEL, CHINESE_MODEL), pair(FROZEN, 2, LEADER, SECOND)],
            ),
            revision(
                seeds,
                CURRENT,
                SEEDED,
                videos=[
                    h264 | {"model": model, "sample_id": CASES[0], "seed": str(seed)}
                    for model, cells in seeds.items()
                    for seed in range(len(cells["trajan"][0]))
                ],
            ),
            revision(
                {name: {"trajan": [0.9 - place / 10]} for place, name in enumerate(timed)},
                CURRENT,
                CLOCKS,
                videos=[
                    described(root, f"{CLOCKS}/{name}", model=name, sample_id=CASES[0], fps=fps)
                    for name, fps in timed.items()
                ],
                pairs=[pair(CASES[0], 1, "uneven.gif", "late.mp4", "trajan")],
            ),
            synthetic=True,
        )
