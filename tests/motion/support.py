"""Clips with known motion, and stand-ins that make the networks fail on cue."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
import torch

from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.masks import Prompts
from metric_impl.inputs.video import open_video
from metric_impl.networks.dis import DisFlow
from metric_impl.passes.motion.evidence import measure_motion
from metric_impl.passes.motion.records import ContrastParameters, FlowParameters
from metric_impl.weights.checkpoints import locate

STAGES = ("masks", "flow", "contrast")
ALIGNMENT = {"origin": "declared"}
SQUARE = 48


def sam_weights(name):
    if weights := locate(name):
        return weights.path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{name} is not on this machine: run `worldatlas weights pull {name}`")


def host_state():
    with ThreadPoolExecutor(1) as pool:
        new_thread = pool.submit(torch.get_num_threads).result()
    backends = torch.backends
    settings = (
        backends,
        backends.mkldnn.matmul,
        backends.mkldnn.conv,
        backends.cuda.matmul,
        backends.cudnn.conv,
    )
    threads = torch.get_num_threads(), new_thread, cv2.getNumThreads()
    return (
        [each.fp32_precision for each in settings],
        threads,
        dict(os.environ),
        torch.get_rng_state().tolist(),
    )


@contextmanager
def training_loop():
    """A host that has changed every setting that bears on arithmetic, and must get them all back."""
    torch.set_float32_matmul_precision("medium")
    torch.set_default_dtype(torch.float64)
    try:
        with pytest.MonkeyPatch.context() as patch, torch.autocast("cpu"), torch.device("meta"):
            patch.setattr(torch.backends, "fp32_precision", "bf16")
            before = host_state()
            yield
            assert host_state() == before
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
        torch.backends.mkldnn.matmul.fp32_precision = torch.backends.cuda.matmul.fp32_precision = "none"


def texture(height, width, seed):
    noise = np.random.default_rng(seed).random((height, width, 3), np.float32)
    blurred = cv2.GaussianBlur(noise, (0, 0), 2.5)
    return cv2.normalize(blurred, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def scene(folder, *, pan=0, speed=0, frames=4, width=256, height=160):
    """A red square moving right by `speed` over scenery moving left by `pan`, and its mask in each frame."""
    scenery = texture(height, width + pan * frames, seed=0) // (3, 1, 1)
    square = texture(SQUARE, SQUARE, seed=1) // 2 + (127, 0, 0)
    images, masks = [], np.zeros((frames, height, width), bool)
    for t, mask in enumerate(masks):
        images.append(scenery[:, pan * t : pan * t + width].astype(np.uint8))
        mask[40 : 40 + SQUARE, 40 + speed * t : 40 + speed * t + SQUARE] = True
        images[t][mask] = square.reshape(-1, 3)
    path = folder / f"pan{pan}_speed{speed}.mp4"
    write_h264(path, images, fps=16, crf=10)
    return open_video(path), masks


class Replay:
    """A tracker that gives the masks it was made with, and raises any exception among them."""

    device = "cpu"

    def __init__(self, masks):
        self.masks = masks
        self.steps = 0

    def follow(self, frames, frame_count, prompts):
        for _ in frames:
            mask = self.masks[self.steps]
            self.steps += 1
            if isinstance(mask, Exception):
                raise mask
            yield mask[None]


class WatchedFlow(DisFlow):
    """Counts passes, and hands each field to `alter`."""

    def __init__(self, alter=lambda pair, field: field):
        super().__init__()
        self.alter = alter
        self.passes = 0

    def flows(self, images):
        self.passes += 1
        for pair, field in enumerate(super().flows(images)):
            yield self.alter(pair, field)


def measure(video, masks=(None,), wanted=STAGES, *, max_side=1920, dilation=21, **replaced):
    arguments = {
        "flow": FlowParameters(network="dis", max_side=max_side),
        "contrast": ContrastParameters(dilation=dilation),
        "flow_network": DisFlow(),
        "tracker": Replay(masks),
        "prompts": Prompts([masks[0]], ALIGNMENT),
        "stored_masks": None,
    }
    return measure_motion(video, wanted=wanted, **(arguments | replaced))
