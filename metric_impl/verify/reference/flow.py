"""SEA-RAFT's own code, one pair at a time."""

import json
import warnings
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from metric_impl.errors import SettingsError
from metric_impl.kernels.precision import inference
from metric_impl.passes.motion.records import FlowParameters
from metric_impl.verify.reference.source import Files, importing
from metric_impl.weights.containers import read_tensors


class ReferenceFlow:
    min_side = 57

    def __init__(self, parameters: FlowParameters, files: Files, device: str, folder: Path) -> None:
        if parameters.network != "sea_raft":
            raise SettingsError('DIS flow has no reference engine. Set flow.network = "sea_raft".')
        self.device = device
        self.batch_divisor = 1
        self._parameters = parameters
        with importing("flow", folder) as root:
            # It would download ImageNet weights, all of which the checkpoint then overwrites.
            import_module("extractor").ResNetFPN._init_weights = lambda *_: None
            _accept_small_inputs(import_module("corr"))
            config = json.loads((root / "config/eval/spring-M.json").read_bytes())
            model = import_module("raft").RAFT(SimpleNamespace(**config))
        tensors = read_tensors("sea_raft", files["sea_raft"])
        model.load_state_dict(
            {
                name: torch.tensor(tensors[name.replace(".downsample.1.", ".bn3.")])
                if initial.is_floating_point()
                else initial
                for name, initial in model.state_dict().items()
            }
        )
        self._model = model.to(device).eval()

    def flows(self, images: Iterable[Tensor]) -> Iterator[Tensor]:
        for first, second in pairwise(images):
            with inference(self._parameters, self.device, torch.float16), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "torch.meshgrid")
                field = self._model(first[None], second[None], test_mode=True)["final"][0].float()
            yield field


def _accept_small_inputs(corr: Any) -> None:
    """Upstream's rule: where a pyramid level is one cell long, the coordinate on that axis is 0."""
    sample = corr.bilinear_sampler

    def sample_any_size(maps: Tensor, xy: Tensor) -> Any:
        rows, columns = maps.shape[-2:]
        if min(rows, columns) == 1:
            maps = maps.expand(-1, -1, max(rows, 2), max(columns, 2))
            xy = xy * xy.new_tensor([columns > 1, rows > 1])
        return sample(maps, xy)

    def halve(features: Tensor, **options: Any) -> Any:
        # The last level is halved too, and the result is never read.
        return functional.interpolate(features, **options) if min(features.shape[-2:]) > 1 else features

    corr.bilinear_sampler = sample_any_size
    corr.F = SimpleNamespace(interpolate=halve)
