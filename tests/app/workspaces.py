"""A small workspace with real video files and evidence, and names that look like markup."""

import json

import cv2
import numpy as np

from metric_impl.evidence import Evidence
from metric_impl.files import HashCache
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.folders import content_hash
from metric_impl.passes.motion.pictures import MaskSequence, speeds_to_bytes
from tests.rankings.databases import STALE, build, revision
from worldatlas_assets.store.evidence import EvidenceStore

ODD_MODEL = "=**a** <img src=x onerror=\"document.title='ran'\"> :red[b]"
ODD_PROMPT = "# Title\n<script>document.title='ran'</script> ![x](x.png) [link](x) $a^2$ :smile: 一只猫"
CHINESE_MODEL = "万相 2.2 (14B)"
FRAMES_MODEL = "frames"
METRICS = ("motion_accuracy", "motion_magnitude", "trajan")
CASES = ("case0000", "case0001", "case0002")


def frames(count):
    for index in range(count):
        frame = np.full((48, 64, 3), 90, np.uint8)
        frame[16:32, index % 48 : index % 48 + 16] = 230
        yield frame


def write_videos(root):
    """H.264 at 16 fps, a longer clip at 24 fps in a codec that browsers refuse, and a folder of frames."""
    (root / "frames").mkdir(parents=True)
    write_h264(root / "h264.mp4", frames(64), 16)
    writer = cv2.VideoWriter(str(root / "mp4v.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 24, (64, 48))
    for frame in frames(108):
        writer.write(frame)
    writer.release()
    for index, frame in enumerate(frames(4)):
        cv2.imwrite(str(root / "frames" / f"{index}.png"), frame)
    files = {
        ODD_MODEL: ("h264.mp4", 64, 16.0),
        CHINESE_MODEL: ("mp4v.mp4", 108, 24.0),
        FRAMES_MODEL: ("frames", 4, None),
    }
    hashes = HashCache(root / "hashes.json")
    return {
        model: {
            "path": name,
            "sha256": content_hash(str(root / name), hashes.sha256),
            "frames": count,
            "fps": fps,
        }
        for model, (name, count, fps) in files.items()
    }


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


def odd_workspace(root):
    files, keys = write_videos(root), write_evidence(root)
    scores = {
        ODD_MODEL: {metric: [0.9, 0.8, 0.7] for metric in METRICS},
        CHINESE_MODEL: {metric: [0.2, 0.3, 0.8] for metric in METRICS},
        FRAMES_MODEL: {
            METRICS[0]: [0.5, "failed", "missing"],
            METRICS[1]: [0.5, 0.5, "missing"],
            METRICS[2]: STALE,
        },
    }
    before = scores | {ODD_MODEL: scores[CHINESE_MODEL], CHINESE_MODEL: scores[ODD_MODEL]}
    case = {"input_path": "frames/0.png", "prompt": ODD_PROMPT, "prompt_source": "prompt_target"}
    pair = {
        "metric": "motion_magnitude",
        "high_model": ODD_MODEL,
        "low_model": CHINESE_MODEL,
        "official": False,
        "verification": json.dumps(
            {"high": {"method": "sift", "inliers": 90}, "low": {"method": "sift", "inliers": 70}}
        ),
    }
    return build(
        root,
        revision(before, "preview-0", parameters={"flow.max_side": 960}),
        revision(scores, "preview-1", parameters={"flow.max_side": 1920}),
        cases=[
            case | {"sample_id": name, "style": style, "motion_category": "rigid"}
            for name, style in zip(CASES, ("*photo*", "*photo*", "stylized"), strict=True)
        ],
        videos=[
            file
            | {
                "model": model,
                "sample_id": name,
                "width": 64,
                "height": 48,
                "evidence": json.dumps(keys if model == ODD_MODEL else {}),
            }
            for model, file in files.items()
            for name in CASES[:2]
        ],
        pairs=[
            pair
            | {"position": index + 1, "sample_id": CASES[index], "gap": high - low}
            | {"high_raw": high, "high_normalized": high, "low_raw": low, "low_normalized": low}
            for index, (high, low) in enumerate([(0.9, 0.2), (0.8, 0.3)])
        ],
    )
