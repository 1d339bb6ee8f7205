"""The flags' hits and misses on real clips, and on edits of them: python benchmarks/flags.py CHECKOUTS

fair_clips.csv lists the clips, with flags that a model labelled from contact sheets. CHECKOUTS holds
their repositories, each under its own name (motif at its branch `page`).
"""

import csv
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from metric_impl import score_video
from metric_impl.inputs.flags import watch
from metric_impl.inputs.memory import video_of
from metric_impl.inputs.video import open_video

SIDE, SECONDS = 192, 2


def wipe(first, second, share):
    return np.where(np.arange(SIDE)[:, None] < SIDE * share, second, first)


# Each gives the frame at a time from those of two clips, and names the flag that it should raise.
EDITS = {
    "A cut": ("cuts", lambda a, b, n, time: (a, b)[time > 0.7][n]),
    "A cut on every frame": ("cuts", lambda a, b, n, time: (a, b)[n % 2][n]),
    "A wipe of 0.5 s": ("cuts", lambda a, b, n, time: wipe(a[n], b[n], 2 * time - 1)),
    "A wipe of 1 s": ("cuts", lambda a, b, n, time: wipe(a[n], b[n], time - 0.4)),
    "A dissolve of 0.5 s": ("cuts", lambda a, b, n, time: a[n] + np.clip(2 * time - 1, 0, 1) * (b[n] - a[n])),
    "Frozen from halfway": ("freezes_part_way", lambda a, b, n, time: a[min(n, len(a) // 2 - 1)]),
}


def opening(path):
    video = open_video(path)
    frames = islice(video.frames(), round(SECONDS * video.fps))
    small = [cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for frame in frames]
    return np.float32(small), video.fps


def main(checkouts):
    with Path(__file__).with_name("fair_clips.csv").open() as file:
        rows = list(csv.DictReader(file))
    labels = {
        checkouts / Path(row["repository"]).name / row["path"]: row["model_labelled_flag"] for row in rows
    }
    found = {
        path: score_video(path, protocol="fair", metrics=["motion_speed"])["motion_speed"].flags
        for path in labels
    }
    print(f"{len(labels)} clips as they are:")
    for flag in "blank_frames", "cuts", "frozen", "freezes_part_way":
        owed = {path for path, label in labels.items() if label == flag}
        raised = {path for path, flags in found.items() if flag in flags}
        print(f"{flag}: {len(owed & raised)} of {len(owed)} found, {len(raised - owed)} false")
        for path in sorted(owed ^ raised):
            print("   ", "missed" if path in owed else "false", path.relative_to(checkouts), found[path])
    moving = [path for path, label in labels.items() if not label]
    hits = dict.fromkeys(EDITS, 0)
    for path, partner in zip(moving, np.roll(moving, len(moving) // 2), strict=True):
        (first, fps), (second, other_fps) = opening(path), opening(partner)
        second = second[np.minimum(np.arange(len(first)) * other_fps // fps, len(second) - 1).astype(int)]
        for name, (flag, edit) in EDITS.items():
            frames = np.uint8([edit(first, second, n, n / fps) for n in range(len(first))])
            hits[name] += flag in watch(video_of(frames, fps))[1]()
    for name, count in hits.items():
        print(f"{name}: {count} of {len(moving)} found")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
