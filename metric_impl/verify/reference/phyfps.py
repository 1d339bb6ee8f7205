"""Pulse-of-Motion's own code for the Visual Chronometer."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from importlib import import_module
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import yaml
from numpy.typing import NDArray

from metric_impl.kernels.precision import inference
from metric_impl.parameters import NetworkParameters
from metric_impl.verify.reference.source import Files, importing
from metric_impl.weights.containers import read_tensors

# A window takes 5.6 GB, so a CPU runs them singly.
GPU_BATCH = 16


class _UntrainedModule(torch.nn.Module):
    def save_hyperparameters(self) -> None: ...


STAND_INS = {
    "pytorch_lightning": SimpleNamespace(LightningModule=_UntrainedModule),
    # Optional, and both can download weights: a text encoder and the training losses.
    "src.modules.t5": None,
    "src.modules.losses.contperceptual": None,
}


class ReferencePhyFps:
    def __init__(self, parameters: NetworkParameters, files: Files, device: str, folder: Path) -> None:
        self.device = device
        self.batch_divisor = 1
        self._parameters = parameters
        with importing("phyfps", folder, STAND_INS) as root:
            config = yaml.safe_load((root / "inference/configs/config_fps.yaml").read_bytes())
            options = {**config["model"]["params"], "freeze_encoder": False, "ckpt_path": None}
            predictor = import_module("src.models.fps_predictor").FPSPredictor
            with torch.device("meta"):
                self._model = predictor(**options).eval()
        tensors = read_tensors("chronometer", files["chronometer"])
        # The mixers that are never run stay on the meta device, where any use of them is an error.
        unused = {name: tensor for name, tensor in self._model.state_dict().items() if ".conv3_tmp." in name}
        used = {name: torch.tensor(values, device=device) for name, values in tensors.items()}
        self._model.load_state_dict(unused | used, assign=True)

    def log_fps(self, windows: Iterable[NDArray[np.uint8]]) -> Iterator[float]:
        size = 1 if self.device == "cpu" else max(1, GPU_BATCH // self.batch_divisor)
        remaining = iter(windows)
        while batch := list(islice(remaining, size)):
            pixels = torch.from_numpy(np.stack(batch).astype(np.float32) / 127.5 - 1)
            with inference(self._parameters, self.device):
                values = self._model(pixels.permute(0, 4, 1, 2, 3).to(self.device))
            yield from values.flatten().tolist()

    def stage_outputs(
        self, window: NDArray[np.uint8], stages: Iterable[str]
    ) -> tuple[float, dict[str, torch.Tensor]]:
        """One window's log FPS, and the outputs of the named modules."""
        outputs: dict[str, torch.Tensor] = {}
        with ExitStack() as hooks:
            for name in stages:
                module = self._model.get_submodule(name)
                hooks.enter_context(
                    module.register_forward_hook(
                        lambda _, __, y, name=name: outputs.update({name: y[0].squeeze(0).clone()})
                    )
                )
            (log_fps,) = self.log_fps([window])
        return log_fps, outputs
