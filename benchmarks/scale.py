"""The pipeline at a maintainer's scale, with evidence in place: python benchmarks/scale.py FOLDER

Builds a workspace of made-up evidence as large as that of real 81-frame clips (about 11 GB; later calls
reuse it), then times the real commands in fresh processes. Its scores mean nothing.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import time
import zipfile
from multiprocessing import get_context
from pathlib import Path
from subprocess import PIPE, STDOUT

import cv2
import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from metric_impl.files import sha256
from metric_impl.inputs.encode import write_h264
from metric_impl.passes.motion.pictures import MaskSequence
from metric_impl.protocol import load_protocol
from tests.pipeline.suites import SUITE, WORLDATLAS, Bench, disc, scene
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.planning.upgrade import create_store
from worldatlas_assets.publishing.building import publishing
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.store.evidence import RECORD
from worldatlas_assets.store.recipes import KnownWeights
from worldatlas_assets.workspace.settings import Workspace

FRAMES = 81
CATEGORIES = ("articulated", "deformable", "fluid", "multi_motion", "rigid")
# Upstream's rows have 52 keys and about 1.6 kB.
OTHER_KEYS = {f"key_that_is_not_read_{index}": "its value" for index in range(40)}


def write_cases(root, cases):
    write_h264(root / "clip.mp4", scene(0, pan=1, frames=2), 16)
    Image.fromarray(next(scene(0))).save(root / "input.png")
    rows = []
    for index in range(cases):
        (root / "masks" / str(index)).mkdir(parents=True)
        Image.fromarray(disc(0)).save(root / "masks" / str(index) / "0.png")
        row = {"sample_id": f"case{index:04}", "suite": SUITE, "path": "input.png", **OTHER_KEYS}
        row |= {"mask_path": f"masks/{index}", "source_sha256": sha256(root / "input.png")}
        row |= {"style": ("stylized", "photorealistic")[index % 2], "motion_category": CATEGORIES[index % 5]}
        rows.append(row | {"prompt_target": f"Scene {index} moves."})
    Bench(root).write_manifest(rows)
    return rows


def write_model(root, name, rows):
    folder, clip = root / "predictions" / name, (root / "clip.mp4").read_bytes()
    (folder / SUITE).mkdir(parents=True)
    with (folder / "evaluation_manifest.jsonl").open("w") as bindings:
        for row in rows:
            path = f"{SUITE}/{row['sample_id']}.mp4"
            (folder / path).write_bytes(clip + b"\0\0\0\x18free" + os.urandom(16))
            geometry = {"type": "resize", "source_size": [192, 128], "output_size": [192, 128]}
            binding = {key: row[key] for key in ("sample_id", "source_sha256")}
            binding |= {"path": path, "prediction_sha256": sha256(folder / path), "evidence": "receipt"}
            binding["conditioning_geometry"] = geometry | {"evidence": "run log"}
            bindings.write(json.dumps(row | {"prediction_binding": binding}) + "\n")


def made_up_facts(random, skill):
    def per_pair(scale):
        return (scale * random.uniform(0.8, 1.2, FRAMES - 1)).tolist()

    counts = dict.fromkeys(("scored_points", "visible_points", "predicted_visible_points"), 160_000)
    hits = 160_000 * np.sort(random.beta(4 + 4 * skill, 4, 5))
    speeds = {
        "foreground_max": per_pair(random.gamma(4, 1 + skill)),
        "background_max": per_pair(random.gamma(4)),
    }
    sizes = {"source_size": [832, 480], "evaluation_size": [832, 480], "flow_scale": [1.0, 1.0]}
    masks = {"instances": 1, "alignment": {"type": "resize", "origin": "declared"}}
    return {
        "masks": masks,
        "flow": {"pair_medians": per_pair(random.gamma(2, 1 + skill)), **sizes},
        "contrast": {**speeds, "foreground_fractions": per_pair(0.2), **masks},
        "tracks": {
            **counts,
            "seed": "1",
            "frames_used": FRAMES,
            "support_count": 2048,
            "target_count": 2048,
            "agreeing_points": 150_000,
            "true_positives": {str(2**power): int(count) for power, count in enumerate(hits)},
        },
        "phyfps": {
            "window_log_fps": random.normal(random.normal(3.3 - skill / 3, 0.2), 0.1, 13).tolist(),
            "window_starts": list(range(0, 52, 4)),
            "stretch_factor": 1.0,
        },
    }


def made_up_pictures(random):
    tracks = random.random((64, FRAMES, 2)).astype(np.float16)
    visible, masks = np.ones((64, FRAMES), bool), MaskSequence(480, 832)
    for frame in range(FRAMES - 1):
        masks.append(
            cv2.ellipse(np.zeros((480, 832), np.uint8), (300 + frame, 240), (170, 110), frame, 0, 360, 1, -1)
            > 0
        )
    return {
        "masks": masks.to_arrays(),
        "flow": {"speeds": random.integers(0, 48, (FRAMES - 1, 36, 64), np.uint8)},
        "tracks": {
            "tracks": tracks,
            "reconstructed": tracks + np.float16(0.01),
            "visible": visible,
            "predicted_visible": visible,
        },
    }


def packed_pictures(random):
    """Each stage's arrays as a zip, compressed once: doing so for every video would take most of an hour."""
    packed = {}
    for stage, arrays in made_up_pictures(random).items():
        np.savez_compressed(file := io.BytesIO(), **arrays)
        packed[stage] = file.getvalue(), list(arrays)
    return packed


def store_evidence(root, models):
    planner, random = Planner(root), np.random.default_rng(len(models))
    shared = {
        "video": {"width": 832, "height": 480, "frames": FRAMES, "fps": 16.0},
        "device": "cpu",
        "flags": [],
    }
    pictures = packed_pictures(random)
    for partition in (partition for partition in planner.catalog.partitions if partition.model in models):
        skill = random.random()
        for entry in planner.catalog.entries(partition):
            for stage, facts in made_up_facts(random, skill).items():
                key, (content, arrays) = planner.keys.of(entry, stage), pictures.get(stage, (b"", []))
                (path := planner.evidence.path(stage, key)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    record = {"format": FORMAT_VERSION, "key": key, "facts": facts | shared, "arrays": arrays}
                    archive.writestr(RECORD, json.dumps(record))
    planner.catalog.hashes.save()


def build(root, models, cases):
    rows = write_cases(root, cases)
    for model in range(models):
        write_model(root, f"model{model:02}", rows)
    Workspace.draft(root, root / "manifest.jsonl", root / "predictions", "official", synthetic=True).save()
    create_store(root)
    stand_ins = dict.fromkeys(load_protocol().checkpoints(), ("made up", False))
    KnownWeights(checkpoints=stand_ins).save(root / "store" / "weights.json")
    store_evidence(root, [f"model{model:02}" for model in range(models)])


def add_history(root, revisions):
    """Past revisions that differ from the current one in calibration alone."""
    with publishing(root) as store:
        for number in range(len(store.all()), revisions):
            past = store.current().model_copy(
                deep=True, update={"revision": f"past-{number}", "turn": -number}
            )
            for metric in past.metrics.values():
                metric.calibration = metric.calibration.model_copy(update={"mean": number / 100})
            store.save(past)


def add_model(root, name):
    write_model(root, name, Bench(root).manifest())
    store_evidence(root, [name])


def apart(function, *arguments):
    """In a child, or its memory would count as every later command's."""
    child = get_context("spawn").Process(target=function, args=arguments)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(f"{function.__name__} failed.")


def size(*paths):
    return sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())


def timed(label, root, *command):
    started = time.perf_counter()
    process = subprocess.Popen([*WORLDATLAS, *command, "-w", root, "--json"], stdout=PIPE, stderr=STDOUT)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed:\n{output.decode()}")
    print(f"{label:<24}{time.perf_counter() - started:8.1f} s{usage.ru_maxrss * 1024e-6:8.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=int, default=30)
    parser.add_argument("--cases", type=int, default=1628)
    parser.add_argument("--revisions", type=int, default=20)
    arguments = parser.parse_args()
    root = arguments.folder.resolve()
    if not root.exists():
        apart(build, root, arguments.models, arguments.cases)
    elif not (root / "clip.mp4").exists():
        parser.error(f"{root} was not made by this benchmark")
    timed("first run", root, "run")
    apart(add_history, root, arguments.revisions)
    timed("status", root, "status")
    timed("run, nothing to do", root, "run")
    scores = [
        root / "results.duckdb",
        *(root / "store" / name for name in ("parts", "receipts", "revisions")),
    ]
    before, top = size(*scores), round(0.9 + time.time() % 100 / 1000, 6)
    Bench(root).override(
        *(f"{metric}.calibration.scores = [{1 - top}, {top}]" for metric in load_protocol().metrics)
    )
    timed("status, all stale", root, "status")
    timed("recalibrate everything", root, "run")
    grown, rows = size(*scores) - before, arguments.models * arguments.cases * len(load_protocol().metrics)
    print(f"That revision added {grown / rows:.1f} bytes a row.")
    print(f"Scores: {size(*scores) / 1e6:.0f} MB. Evidence: {size(root / 'store/evidence') / 1e6:.0f} MB.")
    apart(add_model, root, name := f"new{time.time():.0f}")
    timed("run with one new model", root, "run")
    timed("publish without it", root, "retire", name)
    timed("leaderboard", root, "leaderboard")
    timed("sql", root, "sql", "FROM leaderboard")


if __name__ == "__main__":
    main()
