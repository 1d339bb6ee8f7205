"""A plug-in with a downloaded network: how alike DINOv2 finds a clip's frames.

Name it in worldatlas.toml, above [overrides]:  plugins = ["sameness.py"]
Then fetch its checkpoint:  worldatlas weights pull dinov2_small
"""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from metric_impl import (
    Calibration,
    Checkpoint,
    Clip,
    Evidence,
    HubSource,
    Measurement,
    Metric,
    Network,
    Parameters,
    Pass,
    Stage,
)

DINO = Checkpoint(
    title="DINOv2 small",
    file_names=("model.safetensors",),
    companions=("config.json",),
    source=HubSource("facebook/dinov2-small", "main"),
    megabytes=88,
    licence="Apache-2.0",
)
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Sampling(Parameters):
    every: int = 4


def build(_: Sampling, files: Mapping[str, Path], device: str) -> Any:
    # Imported here, since every command loads this file and only a worker needs the network.
    from transformers import Dinov2Model

    return Dinov2Model.from_pretrained(files["dinov2_small"].parent).to(device).eval()


LOOKS = Stage(
    "looks",
    "How alike each sampled frame is to the first.",
    parameters=Sampling(),
    network=Network(build, checkpoints=lambda _: ["dinov2_small"]),
)


def run(clip: Clip) -> dict[str, Evidence]:
    import torch

    network, features = clip.network(LOOKS.name), []
    for frame in islice(clip.video.frames(), None, None, clip.parameters(LOOKS).every):
        picture = (cv2.resize(frame, (224, 224), interpolation=cv2.INTER_AREA) / 255 - MEAN) / DEVIATION
        with torch.inference_mode():
            pixels = torch.from_numpy(picture).float().permute(2, 0, 1)[None].to(network.device)
            features.append(network(pixels).pooler_output[0].cpu().numpy())
    directions = np.array(features) / np.linalg.norm(features, axis=1, keepdims=True)
    return {LOOKS.name: Evidence({"likeness": (directions @ directions[0]).tolist()})}


PASSES = [Pass("looks", (LOOKS,), run, checkpoints={"dinov2_small": DINO})]
METRICS = [
    Metric(
        name="sameness",
        title="Sameness",
        stage=LOOKS.name,
        measure=lambda facts: Measurement(min(facts["likeness"]), {}),
        unit="cosine",
        summary="How much the least like frame resembles the first. A frozen video scores best.",
        calibration=Calibration(anchors=[0.0, 1.0], scores=[0.0, 1.0]),
    )
]
