"""Meta's SAM 2.1 code, with the predictor that batches objects."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import Mock

import numpy as np
import safetensors.torch
import torch
import yaml
from PIL import Image
from torch import Tensor

from metric_impl.errors import CannotRun
from metric_impl.kernels.precision import inference
from metric_impl.networks.interfaces import Floats, Frame, Mask
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.verify.reference.sam2_names import meta_state
from metric_impl.verify.reference.source import Files, importing

CONFIGS = {"sam2_base_plus": "sam2.1_hiera_b+.yaml", "sam2_tiny": "sam2.1_hiera_t.yaml"}
PREDICTOR = "sam2.sam2_video_predictor_legacy"
# They only read the configuration and the checkpoint, which we do ourselves.
UNUSED = ("hydra", "hydra.core.global_hydra", "iopath.common.file_io")
MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
STD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]


class _Frames:
    """Has a clip's length, but holds only the frame being tracked."""

    current: Frame

    def __init__(self, count: int, side: int) -> None:
        self._count = count
        self._side = side

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, _: int) -> Tensor:
        resized = Image.fromarray(self.current).resize((self._side, self._side), Image.Resampling.BICUBIC)
        pixels = torch.from_numpy(np.asarray(resized) / 255).permute(2, 0, 1)
        return (pixels.float().contiguous() - MEAN) / STD


class ReferenceMasks:
    def __init__(self, parameters: MaskParameters, files: Files, device: str, folder: Path) -> None:
        self.device = device
        self.batch_divisor = 1
        self._parameters = parameters
        with importing("masks", folder, {name: Mock() for name in UNUSED}) as root:
            module: Any = import_module(PREDICTOR)
            module.load_video_frames = lambda video_path, **_: video_path
            module.tqdm = lambda frames, **_: frames
            predictor = _instantiate(_config(root, parameters))
        weights = files[parameters.network]
        try:
            predictor.load_state_dict(meta_state(safetensors.torch.load_file(weights)))
        except (safetensors.SafetensorError, OSError, KeyError, RuntimeError) as error:
            raise CannotRun(
                f"{weights} does not hold {parameters.network}: {str(error)[:400]}. "
                f"Delete it and run `worldatlas weights pull {parameters.network}`."
            ) from error
        self._predictor = predictor.to(device).eval()

    def follow(self, frames: Iterable[Frame], frame_count: int, prompts: Sequence[Mask]) -> Iterator[Mask]:
        held = _Frames(frame_count, self._parameters.image_size)
        logits = self._propagate(held, prompts)
        for held.current in frames:
            with inference(self._parameters, self.device, torch.bfloat16):
                masks = (next(logits)[:, 0] > 0).cpu().numpy()
            yield masks

    def last_outputs(self) -> Iterator[Floats]:
        """The last clip's small logits, object scores and pointers, each frames × instances × …."""
        kept = self._state["output_dict"]
        frames = [*kept["cond_frame_outputs"].values(), *kept["non_cond_frame_outputs"].values()]
        yield torch.stack([frame["pred_masks"][:, 0] for frame in frames]).numpy()
        for key in "object_score_logits", "obj_ptr":
            yield torch.stack([frame[key] for frame in frames]).numpy()

    def _propagate(self, frames: _Frames, prompts: Sequence[Mask]) -> Iterator[Tensor]:
        state = self._state = self._predictor.init_state(
            (frames, *frames.current.shape[:2]), offload_video_to_cpu=True, offload_state_to_cpu=True
        )
        for instance, prompt in enumerate(prompts):
            self._predictor.add_new_mask(state, 0, instance, prompt)
        for _, _, logits in self._predictor.propagate_in_video(state):
            yield logits


def _config(root: Path, parameters: MaskParameters) -> dict[str, Any]:
    text = (root / "sam2/configs/sam2.1" / CONFIGS[parameters.network]).read_bytes()
    model = yaml.safe_load(text)["model"]
    # YAML 1.1 reads "1e-6" as text.
    fuser = model["memory_encoder"]["fuser"]["layer"]
    fuser["layer_scale_init_value"] = float(fuser["layer_scale_init_value"])
    return {**model, "_target_": f"{PREDICTOR}.SAM2VideoPredictor", "image_size": parameters.image_size}


def _instantiate(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    arguments = {key: _instantiate(value) for key, value in node.items() if key != "_target_"}
    return resolve_name(node["_target_"])(**arguments)
