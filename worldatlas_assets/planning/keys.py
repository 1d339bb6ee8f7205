"""Names a video's evidence by all that decides it, and by nothing else."""

import hashlib

from metric_impl.errors import Failed, NotApplicable, Unscored
from metric_impl.files import fingerprint
from metric_impl.passes.base import Input
from metric_impl.recipe import Recipe
from worldatlas_assets.catalog import Catalog, Entry, Partition
from worldatlas_assets.catalog.manifest import TRACKS_ONLY
from worldatlas_assets.catalog.masks import NO_MASKS

NO_INPUT_IMAGE = NotApplicable("no_input_image", f"Under the policy {TRACKS_ONLY}, only trajan applies.")
MISSING_INPUT = Failed(
    "missing_input", "The case has no input image, or not the manifest's. Correct its path."
)


class Keys:
    def __init__(self, catalog: Catalog, recipe: Recipe) -> None:
        self._catalog, self._recipe = catalog, recipe
        registry = recipe.registry
        self._reads = {stage: registry.reads(stage) for stage in registry.stages}
        self._needs_no_image = registry.stages_of(["trajan"])
        self._digests: dict[tuple[Partition, str], str] = {}
        self._keys: dict[tuple[Partition, str], list[str | Unscored]] = {}

    def of(self, entry: Entry, stage: str) -> str | Unscored:
        """The name of a video's evidence, or why it can have none."""
        inputs = self._inputs(entry, stage)
        return inputs if isinstance(inputs, Unscored) else self._recipe.key(stage, inputs)

    def all(self, partition: Partition, stage: str) -> list[str | Unscored]:
        """In the order of the partition's entries."""
        if (partition, stage) not in self._keys:
            self._keys[partition, stage] = [
                self.of(entry, stage) for entry in self._catalog.entries(partition)
            ]
        return self._keys[partition, stage]

    def digest(self, partition: Partition, stage: str) -> str:
        """Changes when anything changes that a stage's metrics read, in any case of the partition."""
        if (partition, stage) not in self._digests:
            lines = "".join(
                f"{e.case.sample_id}\0{e.case.fps}\0{_as_stored(self._inputs(e, stage))}"
                + ("\n" if e.seed is None else f"\0{e.seed}\n")
                for e in self._catalog.entries(partition)
            )
            self._digests[partition, stage] = hashlib.sha256(
                lines.encode(errors="surrogateescape")
            ).hexdigest()
        return self._digests[partition, stage]

    def _inputs(self, entry: Entry, stage: str) -> str | Unscored:
        """Names the content that a stage would read. Stored keys rest on this very spelling."""
        reads, case = self._reads[stage], entry.case
        if isinstance(entry.video, Unscored):
            return entry.video
        if case.sample_id_policy == TRACKS_ONLY and stage not in self._needs_no_image:
            return NO_INPUT_IMAGE
        parts = []
        if Input.MASKS in reads:
            if isinstance(entry.masks, Unscored):
                return entry.masks
            alignment = fingerprint(entry.geometry, entry.verify) if entry.geometry else "estimated"
            parts += [entry.masks.digest, alignment]
        if Input.INPUT_IMAGE in reads:
            if (image := self._catalog.input_sha256(case)) is None:
                return MISSING_INPUT
            parts.append(image)
        if Input.FPS in reads:
            parts.append(str(case.fps))
        if Input.SAMPLE_ID in reads:
            parts.append(case.sample_id)
        return f"{entry.video.content}:{':'.join(parts)}"


def _as_stored(inputs: str | Unscored) -> str:
    """Stored digests hold an obstacle's words, so rewording one must not make its cells stale."""
    return (
        "The case has no masks. Give it a mask_path in the manifest." if inputs is NO_MASKS else str(inputs)
    )
