"""Two balls on a textured ground, filmed by two models."""

import cv2
import numpy as np
import pytest
from PIL import Image

from metric_impl.inputs.encode import write_h264
from tests.conftest import run_cli
from tests.pipeline.suites import SUITE, Bench, texture

BALLS = {"red": ((50, 64), (220, 30, 30)), "blue": ((140, 64), (30, 60, 230))}
SIZE = (192, 128)


def ball(name, shift=0):
    (x, y), _ = BALLS[name]
    return cv2.circle(np.zeros(SIZE[::-1], np.uint8), (x + shift, y), 22, 1, -1) > 0


def balls(seed, shift=0, names=BALLS):
    picture = np.repeat(texture(seed, *SIZE[::-1])[..., :1] // 4 + 150, 3, axis=2)
    for name in names:
        picture[ball(name, shift)] = BALLS[name][1]
    return picture


def covers(file, name):
    mask = np.asarray(Image.open(file)) > 0
    return (mask & ball(name)).sum() / (mask | ball(name)).sum() > 0.85


@pytest.fixture
def studio(tmp_path):
    bench, rows = Bench(tmp_path / "studio"), []
    for index in range(2):
        for model, speed in {"slow": 1, "fast": 3}.items():
            write_h264(bench.video(model, index), (balls(index, speed * t) for t in range(2)), 8)
        Image.fromarray(balls(index)).save(bench.root / f"case{index}.png")
        rows.append(
            {"sample_id": f"case{index}", "suite": SUITE, "path": f"case{index}.png", "subject": "a red ball"}
        )
    bench.write_manifest(rows)
    options = ["--manifest", bench.root / "manifest.jsonl", "--predictions", bench.root / "predictions"]
    assert run_cli("init", bench.root, *options, "--protocol", "preview").exit_code == 0
    bench.override("masks.image_size = 256")
    return bench
