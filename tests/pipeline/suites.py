"""Small benchmarks made of real video files, and a handle on a workspace."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from metric_impl.inputs.encode import write_h264
from tests.conftest import run_cli
from worldatlas_assets.execution.pipeline import Pipeline
from worldatlas_assets.planning.planner import Planner
from worldatlas_assets.publishing.database import read_results
from worldatlas_assets.publishing.publish import publish

SUITE = "image_dynamic"
WIDTH, HEIGHT, RADIUS = 192, 128, 20
MAGNITUDE_ONLY = 'metrics = ["motion_magnitude"]'
REDUCED = """
masks.network = "sam2_tiny"
masks.image_size = 256
tracks.support_count = 8
tracks.target_count = 16
phyfps.resolution = 8
phyfps.clip_length = 3
phyfps.stride = 1
"""
WORLDATLAS = [sys.executable, "-c", "from worldatlas_assets.cli import main; main()"]


def texture(seed, height, width):
    noise = np.random.default_rng(seed).random((height // 6 + 2, width // 6 + 2, 3))
    return (cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC).clip(0, 1) * 255).astype(
        np.uint8
    )


def disc(shift):
    return cv2.circle(np.zeros((HEIGHT, WIDTH), np.uint8), (60 + shift, 64), RADIUS, 255, -1)


def scene(seed, pan=0, move=0, frames=4):
    """A textured disc that moves `move` px a frame, on a background that pans `pan` px a frame."""
    background, skin = texture(seed, HEIGHT, WIDTH + 400) // 2, texture(seed + 99, HEIGHT, WIDTH) // 3 + 170
    for t in range(frames):
        shift = (move - pan) * t
        inside = disc(shift)[..., None] > 0
        yield np.where(inside, np.roll(skin, shift, axis=1), background[:, pan * t : pan * t + WIDTH])


@dataclass
class Bench:
    root: Path

    @classmethod
    def make(cls, root, models=None, cases=2, protocol="preview", overrides=MAGNITUDE_ONLY, frames=4):
        """`models` maps a name to the arguments of `scene`."""
        bench = cls(root)
        rows = []
        for index in range(cases):
            name = f"case{index}"
            (root / "masks" / name).mkdir(parents=True)
            Image.fromarray(disc(0)).save(root / "masks" / name / "0.png")
            Image.fromarray(next(scene(index))).save(root / f"{name}.png")
            row = {"sample_id": name, "suite": SUITE, "path": f"{name}.png", "mask_path": f"masks/{name}"}
            rows.append(row | {"prompt_target": f"Disc {index} moves.", "style": "stylized"})
            for model, motion in (models or {"slow": {"pan": 1}, "fast": {"pan": 3}}).items():
                bench.film(model, index, frames=frames, **motion)
        bench.write_manifest(rows)
        options = ["--manifest", root / "manifest.jsonl", "--predictions", root / "predictions"]
        result = run_cli("init", root, *options, "--protocol", protocol)
        assert result.exit_code == 0, result.stderr
        bench.override(overrides)
        return bench

    def video(self, model, index):
        return self.root / "predictions" / model / SUITE / f"case{index}.mp4"

    def film(self, model, index, **motion):
        write_h264(self.video(model, index), scene(index, **motion), 8)

    def manifest(self):
        return [json.loads(line) for line in (self.root / "manifest.jsonl").read_text().splitlines()]

    def write_manifest(self, rows):
        (self.root / "manifest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    def override(self, *lines):
        settings = self.root / "worldatlas.toml"
        settings.write_text(
            settings.read_text().split("[overrides]")[0] + "\n".join(["[overrides]", *lines, ""])
        )

    def configure(self, line):
        settings = self.root / "worldatlas.toml"
        settings.write_text(f"{line}\n{settings.read_text()}")

    def cli(self, command, *args):
        return run_cli(command, "-w", self.root, *args)

    def run(self, *args):
        """The counts of computed and reused evidence."""
        result = self.cli("run", "--json", *args)
        assert result.exit_code == 0, result.stderr
        return result.rows[-1]["computed"], result.rows[-1]["reused"]

    def spawn(self, command, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen([*WORLDATLAS, command, "-w", self.root, *map(str, args)], **options)

    def query(self, sql):
        with read_results(self.root) as connection:
            return connection.execute(sql).fetchall()

    def scores(self):
        return self.query(
            "SELECT model, sample_id, metric, status, reason, raw, normalized FROM scores ORDER BY ALL"
        )

    def evidence(self, stage="*"):
        """Each file with its inode, which changes whenever it is written."""
        return {path: path.stat().st_ino for path in self.root.glob(f"store/evidence/{stage}/*/*.npz")}


def score_and_publish(root, sample=None):
    """What `run` does, without the seconds that Dagster takes."""
    with Pipeline(Planner(root, sample)) as pipeline:
        for cell in pipeline.planner.cells():
            pipeline.raw(cell)
    publish(root, sample)


def score_six_metrics(root):
    models = {"steady": {"move": 5}, "drifting": {"pan": 4}}
    bench = Bench.make(root, models, protocol="official", overrides=REDUCED)
    bench.run()
    bench.override(REDUCED, "motion_magnitude.calibration.mean = 5.0")
    bench.run()
    return root
