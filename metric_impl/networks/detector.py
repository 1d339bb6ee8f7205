"""Finds what a phrase names in a picture, with OWL-ViT (Minderer et al., 2022) from transformers."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import CLIPTokenizer, OwlViTConfig, OwlViTForObjectDetection
from transformers.initialization import no_init_weights

from metric_impl.errors import CannotRun
from metric_impl.kernels.precision import inference
from metric_impl.networks.interfaces import Frame
from metric_impl.networks.phrases import one_of
from metric_impl.parameters import NetworkParameters

# Right boxes score from 0.08 up, and most phrases that name something absent below this.
MIN_SCORE = 0.07
MAX_BOXES = 16
_SIDE = 768
_MEAN = np.array((0.48145466, 0.4578275, 0.40821073), np.float32)
_STD = np.array((0.26862954, 0.26130258, 0.27577711), np.float32)
# Of a phrase that names several things, a further box needs this share of the best score,
# and may share at most this much of its area with a better one.
_MIN_SHARE_OF_BEST = 0.4
_MAX_OVERLAP = 0.6


class Detection(NamedTuple):
    phrase: str
    score: float
    box: tuple[float, float, float, float]


class Detector:
    def __init__(self, weights_file: Path, device: str) -> None:
        self.device = device
        try:
            self._tokenizer = CLIPTokenizer.from_pretrained(weights_file.parent, local_files_only=True)
            with no_init_weights():
                self._model = OwlViTForObjectDetection(
                    OwlViTConfig.from_json_file(weights_file.with_name("config.json"))
                )
            tensors = {
                name: each for name, each in load_file(weights_file).items() if each.is_floating_point()
            }
            self._model.load_state_dict(tensors, assign=True)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise CannotRun(
                f"Cannot read OWL-ViT from {weights_file.parent}. Delete it and run "
                f"`worldatlas weights pull owlvit`. {str(error)[:400]}"
            ) from error
        torch.nn.Module.to(self._model, device).train(False)

    def find(self, picture: Frame, phrases: list[str]) -> list[Detection]:
        """The best box for each phrase, or all good ones for a plural. No box if it is not there."""
        square = np.asarray(
            Image.fromarray(picture).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC), np.float32
        )
        pixels = torch.from_numpy((square / 255 - _MEAN) / _STD).permute(2, 0, 1)[None].to(self.device)
        # OWL-ViT scores one balloon far higher for "a balloon" than for "balloons".
        queries = [one_of(phrase) or phrase for phrase in phrases]
        tokens = self._tokenizer(queries, padding="max_length", truncation=True, return_tensors="pt")
        with inference(NetworkParameters(), self.device):
            output = self._model(pixel_values=pixels, **tokens.to(self.device))
        centres, sizes = np.split(output.pred_boxes[0].cpu().numpy(), 2, axis=1)
        boxes = np.clip(np.hstack([centres - sizes / 2, centres + sizes / 2]), 0, 1) * (
            picture.shape[1::-1] * 2
        )
        found = []
        for phrase, scores in zip(phrases, output.logits[0].sigmoid().T.cpu().numpy(), strict=True):
            for index in _best(boxes, scores, MAX_BOXES if one_of(phrase) else 1):
                left, top, right, bottom = boxes[index].round(1).tolist()
                found.append(Detection(phrase, round(float(scores[index]), 3), (left, top, right, bottom)))
        return found


def _best(boxes: NDArray[np.float64], scores: NDArray[np.float32], most: int) -> list[int]:
    kept: list[int] = []
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    for index in np.argsort(-scores):
        if len(kept) == most or scores[index] < (_MIN_SHARE_OF_BEST * scores.max() if kept else MIN_SCORE):
            break
        sides = np.minimum(boxes[kept, 2:], boxes[index, 2:]) - np.maximum(boxes[kept, :2], boxes[index, :2])
        if (sides.clip(0).prod(axis=1) <= _MAX_OVERLAP * np.minimum(areas[kept], areas[index])).all():
            kept.append(int(index))
    return kept
