"""Masks from a box or from clicks on one picture, as Meta's image predictor gives them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from metric_impl.kernels.enlarge import positive_when_enlarged
from metric_impl.kernels.precision import inference
from metric_impl.kernels.transfer import upload
from metric_impl.networks.interfaces import Floats, Frame, Mask
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.networks.sam2.encoder import Features
from metric_impl.networks.sam2.model import load

Encoded = tuple[Features, int, int]
"""A picture's features, height and width."""
FIRST_CORNER, LAST_CORNER = 2, 3
# An answer is unstable if moving its threshold this far either way keeps less than this share of its area.
STABILITY_MARGIN, MIN_STABILITY = 0.05, 0.98


class Sam2Segmenter:
    def __init__(self, weights_file: Path, parameters: MaskParameters, device: str) -> None:
        self.parameters = parameters
        self.device = device
        self.model = load(weights_file, parameters, device)

    def encode(self, picture: Frame) -> Encoded:
        """Nearly all the work, and the same for every prompt."""
        with inference(self.parameters, self.device):
            features = self.model.encode(upload(self.model.image(picture)[None], self.device))
        return features, picture.shape[0], picture.shape[1]

    def segment(
        self,
        encoded: Encoded,
        box: Sequence[float] | None = None,
        points: Sequence[tuple[float, float, bool]] = (),
    ) -> tuple[Mask, Floats]:
        """Four masks and their predicted IoUs: one answer for a box or several clicks, and three guesses.

        The likeliest guess stands in for an unstable answer.
        `box` is x0, y0, x1, y1, and a point is x, y and whether it is inside. All are in pixels.
        """
        model, (features, height, width) = self.model, encoded
        corners = [] if box is None else [(*box[:2], FIRST_CORNER), (*box[2:], LAST_CORNER)]
        prompts = np.array([*corners, *points], np.float64).reshape(-1, 3)
        xy = (prompts[:, :2] / (width, height) + 0.5 / model.image_size).astype(np.float32)
        with inference(self.parameters, self.device):
            tokens = model.prompts.points(
                upload(xy, self.device), upload(prompts[:, 2].astype(int), self.device)
            )
            decoded = model.decode(features, features.grid + model.no_memory + model.prompts.no_mask, tokens)
            logits, qualities = decoded.logits[0].cpu().numpy(), decoded.qualities[0].sigmoid().cpu().numpy()
        if (logits[0] > STABILITY_MARGIN).sum() < MIN_STABILITY * (logits[0] > -STABILITY_MARGIN).sum():
            order = [1 + qualities[1:].argmax(), 1, 2, 3]
            logits, qualities = logits[order], qualities[order]
        return positive_when_enlarged(logits, height, width), qualities
