"""SAM 2.1 as Meta's video predictor runs it, built straight from the published tensors."""

from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from pydantic import ValidationError
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.errors import CannotRun, explain
from metric_impl.kernels.precision import operand_type
from metric_impl.networks.folding import Weights
from metric_impl.networks.interfaces import Frame
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2.config import Config
from metric_impl.networks.sam2.decoder import Decoded, MaskDecoder, PromptEncoder
from metric_impl.networks.sam2.encoder import Features, ImageEncoder
from metric_impl.networks.sam2.memory import MemoryAttention, MemoryEncoder
from metric_impl.networks.sam2.parts import STRIDE, WIDTH, angles, grid_sines, perceptron, steps
from metric_impl.weights.checkpoints import CONFIG
from metric_impl.weights.containers import read_tensors

ABSENT_LOGIT = -1024.0
PROMPT_LOGIT = 10.0


class Tracked(NamedTuple):
    """One frame's results, a row per instance."""

    logits: Tensor
    scores: Tensor
    pointers: Tensor


class Model(nn.Module):
    def __init__(self, weights: Weights, config: Config, image_size: int, operands: torch.dtype) -> None:
        super().__init__()
        self.config, self.image_size, side = config, image_size, image_size // STRIDE
        self.encode = ImageEncoder(weights, config.backbone, image_size, operands)
        self.prompts, self.decode = PromptEncoder(weights), MaskDecoder(weights, side)
        self.remember = MemoryEncoder(weights, config, operands)
        self.recall = MemoryAttention(weights, config, side, operands)
        self.point = perceptron(weights / "object_pointer_proj")
        self.no_pointer = nn.Buffer(weights["no_object_pointer"].float())
        self.no_memory = nn.Buffer(weights["no_memory_embedding"].float())
        self.age_projection = weights.affine("temporal_positional_encoding_projection_layer")
        # The table's last row is the prompted frame's, which comes first in a bank.
        times = weights["memory_temporal_positional_encoding"][:, 0].roll(1, 0)
        self.memory_places = nn.Buffer((times + grid_sines(side, times.shape[2])).float())

    def image(self, frame: Frame) -> Frame:
        # Meta resizes with Pillow's bicubic filter; any other visibly changes the masks.
        return np.array(Image.fromarray(frame).resize((self.image_size,) * 2, Image.Resampling.BICUBIC))

    def pointer_places(self, frame_count: int) -> Tensor:
        """By age. The scale depends on the clip's length, even if only its first frames are tracked."""
        span = min(frame_count, self.config.max_object_pointers_in_encoder) - 1
        turns = angles(steps(frame_count) / max(span, 1), WIDTH // 4).repeat_interleave(2, 1)
        places = F.linear(torch.cat([turns.sin(), turns.cos()], 1), *self.age_projection)
        return places.float().to(self.no_pointer.device)

    def prompted(self, features: Features, masks: Tensor) -> Tracked:
        """The masks (instances, 1, size, size) are the answer. The decoder only gives their pointers."""
        logits = F.interpolate(
            (2 * masks - 1) * PROMPT_LOGIT, scale_factor=0.25, mode="bilinear", antialias=True
        )
        scores = (2 * masks.flatten(1).amax(1, keepdim=True) - 1) * PROMPT_LOGIT
        decoded = self._decode(features, features.grid + self.prompts.masks(masks))
        return Tracked(
            logits[:, 0], scores, self._pointers(decoded.tokens[:, 0], decoded.score.minimum(scores))
        )

    def tracked(self, features: Features, memories: Tensor, places: Tensor) -> Tracked:
        decoded = self._decode(features, self.recall(features.grid, memories, places) + self.prompts.no_mask)
        best = torch.arange(len(memories), device=memories.device), 1 + decoded.qualities[:, 1:].argmax(1)
        logits = decoded.logits[best].masked_fill_((decoded.score <= 0)[:, None], ABSENT_LOGIT)
        return Tracked(logits, decoded.score, self._pointers(decoded.tokens[best], decoded.score))

    def _decode(self, features: Features, grid: Tensor) -> Decoded:
        decoded: Decoded = self.decode(features, grid, self.prompts.no_point.expand(2, -1))
        return decoded

    def _pointers(self, tokens: Tensor, scores: Tensor) -> Tensor:
        return torch.where(scores > 0, self.point(tokens), self.no_pointer)


class Bank:
    """Follows some instances. It holds the prompted frame's memory and pointer, then the latest ones."""

    def __init__(self, model: Model, masks: Tensor, pointer_places: Tensor) -> None:
        self._model, self._masks, self._pointer_places = model, masks, pointer_places
        self._frame = 0
        self.memories: deque[Tensor] = deque()
        self.pointers: deque[Tensor] = deque()

    def step(self, features: Features) -> Tracked:
        model = self._model
        result = (
            model.tracked(features, *self._read()) if self._frame else model.prompted(features, self._masks)
        )
        memory = model.remember(features.grid, result.logits, result.scores)
        _keep(self.memories, memory, len(model.memory_places))
        _keep(self.pointers, result.pointers, model.config.max_object_pointers_in_encoder)
        self._frame += 1
        return result

    def _read(self) -> tuple[Tensor, Tensor]:
        """Every token and its place. A pointer is cut into tokens as wide as a memory's."""
        instances, _, width = self.memories[0].shape
        pointers = torch.stack(tuple(self.pointers), 1).view(instances, -1, width)
        ages = torch.cat(
            [self._pointer_places[self._frame, None], self._pointer_places[1 : len(self.pointers)]]
        )
        places = (
            self._model.memory_places[: len(self.memories)].flatten(0, 1),
            ages.repeat(1, WIDTH // width).view(-1, width),
        )
        return torch.cat([torch.cat(tuple(self.memories), 1).float(), pointers], 1), torch.cat(places)


def _keep(held: deque[Tensor], latest: Tensor, most: int) -> None:
    held.insert(1, latest)
    if len(held) > most:
        held.pop()


def load(weights_file: Path, parameters: MaskParameters, device: str) -> Model:
    config_file, operands = weights_file.with_name(CONFIG), operand_type(parameters, device, torch.bfloat16)
    fix = f"Delete both and run `worldatlas weights pull {parameters.network}`."
    try:
        config = Config.model_validate_json(config_file.read_bytes())
    except (OSError, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise CannotRun(f"Cannot read the {CONFIG} beside {weights_file}: {cause}. {fix}") from error
    weights = Weights(read_tensors(parameters.network, weights_file))
    try:
        return Model(weights, config, parameters.image_size, operands).to(device)
    except (LookupError, ZeroDivisionError) as error:
        message = f"{weights_file} does not hold the model that {config_file} describes ({error!r}). {fix}"
        raise CannotRun(message) from error
