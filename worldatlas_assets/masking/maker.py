"""Turns a prompt into masks, and decides which masks are due."""

from collections.abc import Callable
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from metric_impl.devices import resolve_device
from metric_impl.errors import Failed
from metric_impl.inputs.limits import MAX_INSTANCES, check_limit
from metric_impl.networks.interfaces import Frame, Mask
from metric_impl.networks.mask_parameters import MaskParameters
from metric_impl.protocol import Protocol
from metric_impl.weights.checkpoints import WeightFile
from worldatlas_assets.catalog.masks import Origin, Prompt
from worldatlas_assets.masking.canvas import Canvas, Instance

if TYPE_CHECKING:
    from metric_impl.networks.detector import Detector
    from metric_impl.networks.sam2 import Sam2Segmenter

DETECTOR = "owlvit"


class Done(StrEnum):
    MADE = "made"
    UNCHANGED = "unchanged"
    KEPT = "kept"
    NO_SUBJECT = "no_subject"
    FAILED = "failed"


class Maker:
    """Loads a network only when a prompt needs it. `fetch` gives a checkpoint's file."""

    def __init__(self, protocol: Protocol, device: str, fetch: Callable[[str], WeightFile]) -> None:
        self._device, self._fetch = device, fetch
        # The SAM 2.1 that scoring needs anyway.
        self._sam: Literal["sam2_base_plus", "sam2_tiny"] = (
            "sam2_base_plus" if "sam2_base_plus" in protocol.checkpoints() else "sam2_tiny"
        )
        self._hashes: dict[str, str] = {}
        self._encoded: tuple[Frame, Any] | None = None

    def update(self, canvas: Canvas, prompt: Prompt | None) -> Done:
        """With no prompt, the manifest's subject. Raises `Unscored` if the picture cannot be masked."""
        canvas.finish_saving()
        held, subject = canvas.held(), canvas.case.subject
        if held.origin in (Origin.PERSON, Origin.ELSEWHERE):
            return Done.KEPT
        if (last := held.prompt) and not held.for_another_subject(subject):
            if prompt in (None, last) and not held.for_another_picture(canvas.source_sha256):
                return Done.UNCHANGED
            prompt = prompt or (None if last.places else last)
        if not (prompt := prompt or (Prompt(text=subject) if subject else None)):
            return Done.NO_SUBJECT
        instances = self.instances(canvas.picture(), prompt)
        if canvas.held().origin == Origin.PERSON:  # Saved in the editor meanwhile.
            return Done.KEPT
        used = {name: digest for name, digest in self._hashes.items() if prompt.text or name != DETECTOR}
        canvas.save(instances, prompt, used)
        return Done.MADE

    def instances(self, picture: Frame, prompt: Prompt) -> list[Instance]:
        """One for each thing that the text names, each box and each point. Empty masks are left out."""
        height, width = picture.shape[:2]
        outside: list[tuple[float, ...]] = [
            box for box in prompt.boxes if min(box[2:]) <= 0 or box[0] >= width or box[1] >= height
        ]
        outside += [(x, y) for x, y in prompt.points if not (0 <= x < width and 0 <= y < height)]
        for place in outside:
            shown = ",".join(f"{number:g}" for number in place)
            raise Failed(
                "outside_picture", f"{shown} lies outside the picture, which is {width}×{height} pixels."
            )
        phrases = [phrase for part in (prompt.text or "").split(";") if (phrase := part.strip())]
        check_limit(len(phrases), MAX_INSTANCES, "The subject", "phrases", "Name fewer things.")
        found = self._detector.find(picture, phrases) if phrases else []
        boxes = [each._asdict() for each in found] + [{"box": box} for box in prompt.boxes]
        check_limit(len(boxes) + len(prompt.points), MAX_INSTANCES, "The prompt", "things", "Name fewer.")
        instances = [Instance(self._segment(picture, box=each["box"])[0][0], each) for each in boxes]
        instances += [Instance(self.regions(picture, *point)[0], {"point": point}) for point in prompt.points]
        return [instance for instance in instances if instance.mask.any()]

    def regions(self, picture: Frame, x: float, y: float) -> list[Mask]:
        """A click may mean a part or the whole. The likeliest comes first."""
        masks, qualities = self._segment(picture, points=[(x, y, True)])
        return list(masks[1:][np.argsort(-qualities[1:])])

    def encode(self, picture: Frame) -> Any:
        if self._encoded is None or self._encoded[0] is not picture:
            self._encoded = picture, self._segmenter.encode(picture)
        return self._encoded[1]

    def _segment(self, picture: Frame, **prompts: Any) -> tuple[Mask, Any]:
        return self._segmenter.segment(self.encode(picture), **prompts)

    def _weights(self, name: str) -> WeightFile:
        file = self._fetch(name)
        self._hashes[name] = file.sha256
        return file

    @cached_property
    def _detector(self) -> Detector:
        from metric_impl.networks.detector import Detector

        return Detector(self._weights(DETECTOR).path, resolve_device(self._device))

    @cached_property
    def _segmenter(self) -> Sam2Segmenter:
        from metric_impl.networks.sam2 import Sam2Segmenter

        parameters = MaskParameters(network=self._sam, image_size=1024)
        return Sam2Segmenter(self._weights(self._sam).path, parameters, resolve_device(self._device))
