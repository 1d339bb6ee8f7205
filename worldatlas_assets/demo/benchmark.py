"""Writes the demo in the layout of a real benchmark."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from metric_impl.files import replacing, write_file, write_json
from metric_impl.inputs.encode import write_h264
from metric_impl.passes.phyfps import PHYFPS
from metric_impl.protocol import Protocol
from worldatlas_assets.demo import scenery, subjects
from worldatlas_assets.demo.canvas import Canvas
from worldatlas_assets.demo.filming import FRAME_COUNT, MODELS, SECONDS, Film, Shot

SUITE = "image_dynamic"
MISSING_VIDEO = ("jitter", "camper")


@dataclass(frozen=True)
class Case:
    scenery: Callable[[Canvas, Generator], None]
    subject: Callable[[Canvas, float], None]
    category: str
    prompt: str
    masked: bool = True

    @property
    def sample_id(self) -> str:
        return self.subject.__name__


CASES = (
    Case(scenery.valley, subjects.balloon, "rigid", "A hot-air balloon rises over a misty valley at dawn."),
    Case(scenery.bay, subjects.sailboat, "rigid", "A sailboat glides towards a lighthouse at sunset."),
    Case(scenery.reef, subjects.fish, "deformable", "A clownfish swims across a sunlit coral reef."),
    Case(scenery.desert, subjects.camper, "rigid", "A camper van drives along a desert road past red mesas."),
    Case(scenery.meadow, subjects.butterfly, "articulated", "A butterfly flutters over a flowering meadow."),
    Case(scenery.tundra, subjects.aurora, "fluid", "Northern lights ripple above a cabin.", masked=False),
)


def write_demo(folder: Path, protocol: Protocol) -> None:
    """Writes manifest.jsonl, inputs/, masks/ and predictions/, the same bytes each time."""
    rows = [_write_case(folder, case, seed, _frame_count(protocol)) for seed, case in enumerate(CASES)]
    # Last, so that a folder with a manifest is a whole demo.
    write_file(folder / "manifest.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def _frame_count(protocol: Protocol) -> int:
    """PhyFPS asks the most of a clip: its variation is between windows, so there must be two."""
    if PHYFPS.name not in protocol.registry.stages_of(protocol.metrics):
        return FRAME_COUNT
    windows = protocol.of(PHYFPS)
    return max(FRAME_COUNT, windows.clip_length + windows.stride)


def _write_case(folder: Path, case: Case, seed: int, frame_count: int) -> dict[str, object]:
    name, film = case.sample_id, Film(case.scenery, case.subject, seed)
    still, relative_path = film.still(Shot()), f"dynamic/stylized/images/{case.category}/{name}.png"
    _write_png(folder / "inputs" / f"{name}.png", Image.fromarray(still.pixels))
    saved = [{"file": "000.png", "label": name}] if case.masked else []
    meta = {"relative_image_path": relative_path, "num_saved_masks": len(saved), "saved_masks": saved}
    if case.masked:
        _write_png(folder / "masks" / name / "000.png", Image.fromarray(still.solid).convert("L"))
    else:
        meta["last_manual_deletion"] = {"note": "Synthetic example of a case whose masks were deleted."}
    write_json(folder / "masks" / name / "meta.json", meta, indent=1)
    fps = (frame_count - 1) / SECONDS
    for index, model in enumerate(MODELS):
        if (model, name) != MISSING_VIDEO:
            frames = film.clip(model, frame_count, np.random.default_rng([seed, index]))
            write_h264(folder / "predictions" / model / SUITE / f"{name}.mp4", frames, fps)
    return {
        "sample_id": name,
        "suite": SUITE,
        "path": f"inputs/{name}.png",
        "relative_path": relative_path,
        "prompt_target": f"{case.prompt} The camera stays in place.",
        "style": "stylized",
        "motion_category": case.category,
        "mask_path": f"masks/{name}",
        "has_mask": case.masked,
        "mask_count": len(saved),
    }


def _write_png(path: Path, image: Image.Image) -> None:
    with replacing(path) as temporary:
        image.save(temporary, "PNG", compress_level=1)
