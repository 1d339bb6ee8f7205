"""Names a video's evidence by all that decides it, and by nothing else."""

import hashlib
from functools import cache
from typing import NamedTuple

from metric_impl.errors import Failed, NotApplicable, Unscored
from metric_impl.files import fingerprint
from metric_impl.inputs.names import IMAGE_SUFFIXES
from metric_impl.passes.base import Input
from metric_impl.recipe import Recipe
from worldatlas_assets.catalog import Catalog, Entry, Partition
from worldatlas_assets.catalog.manifest import TRACKS_ONLY

NO_INPUT_IMAGE = NotApplicable("no_input_image", f"Under the policy {TRACKS_ONLY}, only trajan applies.")
FROM_TEXT = NotApplicable("starts_from_text", "It compares with the input, which this model was not given.")
MISSING_INPUT = Failed(
    "missing_input", "The case has no input image, or not the manifest's. Correct its path."
)


class Reading(NamedTuple):
    """What a stage reads. Stages that read the same share the work of naming it."""

    masks: bool
    input_image: bool
    fps: bool
    sample_id: bool
    columns: tuple[str, ...]
    needs_image_case: bool


class Keys:
    def __init__(self, catalog: Catalog, recipe: Recipe) -> None:
        self._catalog, self._recipe = catalog, recipe
        registry = recipe.registry
        self._readings = {
            stage: Reading(
                **{each.value: each in registry.reads(stage) for each in Input},
                columns=tuple(registry.columns([stage])),
                needs_image_case=stage not in registry.stages_of(["trajan"]),
            )
            for stage in registry.stages
        }
        self._alignments: dict[str, str] = {}
        self._all_inputs, self._digest = cache(self._list_inputs), cache(self._hash_inputs)
        self._all = cache(self._list_keys)

    def of(self, entry: Entry, stage: str) -> str | Unscored:
        """The name of a video's evidence, or why it can have none."""
        return self._key(stage, self._inputs(entry, self._readings[stage]))

    def all(self, partition: Partition, stage: str) -> list[str | Unscored]:
        """In the order of the partition's entries."""
        return self._all(partition, stage)

    def digest(self, partition: Partition, stage: str) -> str:
        """Changes when anything changes that a stage's metrics read, in any case of the partition."""
        return self._digest(partition, self._readings[stage])

    def _key(self, stage: str, inputs: str | Unscored) -> str | Unscored:
        return self._recipe.key(stage, inputs) if isinstance(inputs, str) else inputs

    def _list_keys(self, partition: Partition, stage: str) -> list[str | Unscored]:
        return [self._key(stage, inputs) for inputs in self._all_inputs(partition, self._readings[stage])]

    def _list_inputs(self, partition: Partition, reading: Reading) -> list[str | Unscored]:
        return [self._inputs(entry, reading) for entry in self._catalog.entries(partition)]

    def _hash_inputs(self, partition: Partition, reading: Reading) -> str:
        listed = zip(self._catalog.entries(partition), self._all_inputs(partition, reading), strict=True)
        lines = "".join(
            f"{entry.case.sample_id}\0{entry.case.fps}\0{inputs}"
            + ("\n" if entry.seed is None else f"\0{entry.seed}\n")
            for entry, inputs in listed
        )
        return hashlib.sha256(lines.encode(errors="surrogateescape")).hexdigest()

    def _inputs(self, entry: Entry, reading: Reading) -> str | Unscored:
        """Names the content that a stage would read. Stored keys rest on this very spelling."""
        case, read_as, parts = entry.case, entry.read_as, []
        if isinstance(entry.video, Unscored):
            return entry.video
        if reading.needs_image_case and case.sample_id_policy == TRACKS_ONLY:
            return NO_INPUT_IMAGE
        if reading.masks:
            if isinstance(entry.masks, Unscored):
                return entry.masks
            parts += [entry.masks.digest, self._alignment(entry)]
        if reading.input_image:
            if read_as.starts_from == "text":
                return FROM_TEXT
            if (image := self._catalog.input_sha256(case)) is None:
                return MISSING_INPUT
            parts.append(image)
        if reading.fps:
            parts.append(str(case.fps))
        if reading.sample_id:
            parts.append(case.sample_id)
        for name in reading.columns:
            if (value := case.column(name)) is None:
                return Failed(
                    "missing_column", f"The case has no {name}. Fill in that column of the manifest."
                )
            parts.append(fingerprint(name, value))
        if (reading.masks or reading.input_image) and (read_as.starts_from == "input_end" or _on_clip(entry)):
            parts.append(read_as.starts_from)
        if read_as.true_fps:
            parts.append(f"true_fps {read_as.true_fps}")
        return f"{read_as.pictures(entry.video.content)}:{':'.join(parts)}"

    def _alignment(self, entry: Entry) -> str:
        if not entry.geometry:
            return "estimated"
        if (declared := f"{entry.geometry}{entry.verify}") not in self._alignments:
            self._alignments[declared] = fingerprint(entry.geometry, entry.verify)
        return self._alignments[declared]


def _on_clip(entry: Entry) -> bool:
    """Only a clip has two ends. Evidence that does not name one was never checked against the other."""
    path = entry.case.input_path if entry.read_as.starts_from != "text" else None
    return path is not None and not path.lower().endswith(IMAGE_SUFFIXES)
