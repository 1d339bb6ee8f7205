"""The published checkpoints, where they are on this machine, and whether they can be trusted."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from huggingface_hub import constants as hub
from platformdirs import user_cache_path

from metric_impl.errors import CannotRun, SettingsError
from metric_impl.files import HashCache, fingerprint, write_file

FOLDER_VARIABLE = "WORLDATLAS_WEIGHTS"
SAFETENSORS = "model.safetensors"
CONFIG = "config.json"
MAX_FOLDERS = 50_000
MAX_HEADER_BYTES = 2**22


@dataclass(frozen=True)
class HubSource:
    repository: str
    revision: str

    def __str__(self) -> str:
        return f"https://huggingface.co/{self.repository}"


@dataclass(frozen=True)
class Checkpoint:
    title: str
    file_names: tuple[str, ...]
    """As published. The first is the one that we download."""
    source: HubSource | str
    megabytes: int
    licence: str
    restrictive: bool = False
    hashes: tuple[str, ...] = ()
    """SHA-256, in the order of `file_names`."""
    size: int | None = None
    """The first file's exact bytes, where known."""
    companions: tuple[str, ...] = ()
    """Files that must lie beside it."""
    landmarks: Mapping[str, list[int]] = field(default_factory=dict)
    """A `model.safetensors` that has any of these tensors, in this shape, is this checkpoint.

    Without any, it must lie in a folder that is named after the checkpoint or its repository.
    """
    config: str | None = None
    """The fingerprint of the values in its published `config.json`, where they decide results."""


BUILT_IN = {
    "sea_raft": Checkpoint(
        title="SEA-RAFT (spring-M)",
        file_names=(SAFETENSORS, "Tartan-C-T-TSKH-spring540x960-M.pth"),
        source=HubSource(
            "MemorySlices/Tartan-C-T-TSKH-spring540x960-M", "eb97ef34ba5d856c3fa2cdcd073150c057ac8b69"
        ),
        megabytes=79,
        licence="BSD-3-Clause",
        hashes=(
            "cb8cfbf14c5e0f6734b64add383708b7ff68cc6089a0007c67165d4761346102",
            "adcc169244e99d4e6fe645b60aa8eaf3e4263698a3e870b8fbae618e3d2acc28",
        ),
        landmarks={"fnet.conv1.weight": [64, 3, 7, 7], "cnet.conv1.weight": [64, 6, 7, 7]},
    ),
    "sam2_base_plus": Checkpoint(
        title="SAM 2.1 base-plus",
        file_names=(SAFETENSORS,),
        source=HubSource("facebook/sam2.1-hiera-base-plus", "b7320756a13354e7530a63935656d35b2f91a290"),
        megabytes=323,
        licence="Apache-2.0",
        hashes=("2012733a0de5d03efd1bba550a2847c4551be9ef2e0d497c83074df66189f780",),
        size=323_476_296,
        companions=(CONFIG,),
        landmarks={"vision_encoder.backbone.blocks.23.mlp.proj_in.bias": [3584]},
        config="d289ac03a008e1e7a0dadfe527834575",
    ),
    "sam2_tiny": Checkpoint(
        title="SAM 2.1 tiny",
        file_names=(SAFETENSORS,),
        source=HubSource("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5"),
        megabytes=156,
        licence="Apache-2.0",
        hashes=("48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",),
        size=155_908_064,
        companions=(CONFIG,),
        landmarks={"vision_encoder.backbone.blocks.11.mlp.proj_in.bias": [3072]},
        config="a88f88ea4714149260f5db51b8c904e0",
    ),
    "bootstapir": Checkpoint(
        title="BootsTAPIR",
        file_names=("bootstapir_checkpoint_v2.npy",),
        source="https://storage.googleapis.com/dm-tapnet/bootstap/bootstapir_checkpoint_v2.npy",
        megabytes=219,
        licence="Apache-2.0",
    ),
    "track_autoencoder": Checkpoint(
        title="TRAJAN autoencoder",
        file_names=("track_autoencoder_ckpt.npz",),
        source="https://storage.googleapis.com/dm-tapnet/trajan/track_autoencoder_ckpt.npz",
        megabytes=273,
        licence="Apache-2.0",
    ),
    "chronometer": Checkpoint(
        title="Visual Chronometer",
        file_names=("vc_common_10_60fps.ckpt",),
        source=HubSource("xiangbog/Visual_Chronometer", "main"),
        megabytes=1846,
        licence=(
            "No open licence. Its authors limit it to demonstration and leaderboard reproduction. "
            "Do not redistribute it."
        ),
        restrictive=True,
        size=1_846_470_358,
    ),
    "owlvit": Checkpoint(
        title="OWL-ViT base-patch32",
        file_names=(SAFETENSORS,),
        source=HubSource("google/owlvit-base-patch32", "cbc355fb364588351c5d51c7f74465e8e7ec6f72"),
        megabytes=613,
        licence="Apache-2.0",
        hashes=("4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",),
        size=612_983_940,
        companions=(
            *(CONFIG, "preprocessor_config.json", "tokenizer_config.json"),
            *("special_tokens_map.json", "vocab.json", "merges.txt"),
        ),
        landmarks={"owlvit.vision_model.embeddings.patch_embedding.weight": [768, 3, 32, 32]},
    ),
}
CHECKPOINTS = dict(BUILT_IN)
"""With those of the plug-ins that have been loaded."""


@dataclass(frozen=True)
class WeightFile:
    path: Path
    sha256: str
    """The file's own; or, beside an edited `config.json`, a hash of both."""
    published: bool
    """True if it has a `provenance` and has not failed its check."""
    edited_config: bool = False


def checkpoint_named(name: str) -> Checkpoint:
    if name not in CHECKPOINTS:
        raise SettingsError(f"There is no checkpoint {name!r}. Choose from: {', '.join(CHECKPOINTS)}.")
    return CHECKPOINTS[name]


def cache_folder() -> Path:
    return user_cache_path("worldatlas", appauthor=False) / "weights"


def locate(name: str) -> WeightFile | None:
    """The checkpoint's file in the first place that has one. Raises `CannotRun` if that is ambiguous."""
    checkpoint = checkpoint_named(name)
    for place in _places(checkpoint):
        if paths := [path for path in _files_below(place, checkpoint) if _holds(path, name)]:
            return _choose(name, paths)
    return None


def provenance(name: str, sha256: str) -> str | None:
    """Why a file with this hash counts as the publisher's: "known hash", "downloaded" or "pinned"."""
    if sha256 in CHECKPOINTS[name].hashes:
        return "known hash"
    receipt = _receipt(name, sha256)
    return receipt.read_text(encoding="utf-8") if receipt.is_file() else None


def trust(name: str, sha256: str, why: Literal["downloaded", "pinned"]) -> None:
    _record(_receipt(name, sha256), why)


def failed_check(name: str, sha256: str) -> str | None:
    """How these weights misbehaved when they were last checked, if they did."""
    verdict = _verdict(name, sha256)
    return (verdict.read_text(encoding="utf-8") if verdict.is_file() else "") or None


def was_checked(name: str, sha256: str) -> bool:
    return _verdict(name, sha256).is_file()


def record_check(name: str, sha256: str, failure: str | None) -> None:
    _record(_verdict(name, sha256), failure or "")


def _record(path: Path, text: str) -> None:
    try:
        write_file(path, text)
    except OSError as error:
        raise CannotRun(f"Cannot keep a record of the weights in {cache_folder()}: {error}") from error


def _receipt(name: str, sha256: str) -> Path:
    return cache_folder() / "trusted" / f"{name}.{sha256}"


def _verdict(name: str, sha256: str) -> Path:
    return cache_folder() / "checked" / f"{name}.{sha256}"


def _places(checkpoint: Checkpoint) -> Iterator[Path]:
    if folder := os.environ.get(FOLDER_VARIABLE):
        yield Path(folder).expanduser().absolute()
    if isinstance(checkpoint.source, HubSource):
        repository = checkpoint.source.repository.replace("/", "--")
        yield Path(hub.HF_HUB_CACHE, f"models--{repository}", "snapshots")
    yield cache_folder()


def _files_below(root: Path, checkpoint: Checkpoint) -> Iterator[Path]:
    """Follows symbolic links, entering no folder twice."""
    entered: set[str] = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in entered:
            subfolders.clear()
            continue
        entered.add(real)
        if len(entered) > MAX_FOLDERS:
            raise CannotRun(
                f"{root} holds over {MAX_FOLDERS} folders. Point {FOLDER_VARIABLE} at the weights alone."
            )
        subfolders.sort()
        yield from (Path(folder, name) for name in checkpoint.file_names if name in files)


def _holds(path: Path, name: str) -> bool:
    checkpoint = CHECKPOINTS[name]
    if not all(path.with_name(each).is_file() for each in (path.name, *checkpoint.companions)):
        return False
    if path.name != SAFETENSORS:
        return True
    if not checkpoint.landmarks:
        names = name, str(checkpoint.source).rpartition("/")[2]
        return any(folder.rpartition("--")[2] in names for folder in path.parent.parts)
    shapes = _header_shapes(path)
    return any(shapes.get(tensor) == shape for tensor, shape in checkpoint.landmarks.items())


def _header_shapes(path: Path) -> dict[str, object]:
    # The library refuses a truncated file; we want it found, so that loading reports the damage.
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(min(length, MAX_HEADER_BYTES)))
        return {tensor: entry.get("shape") for tensor, entry in header.items()}
    except (OSError, ValueError, AttributeError):
        return {}


def _choose(name: str, paths: list[Path]) -> WeightFile:
    hashes = HashCache(cache_folder() / "hashes.json")
    try:
        found = [_identify(name, path, hashes.sha256(path)) for path in reversed(paths)]
    except OSError as error:
        raise CannotRun(f"Cannot read the weights of {name}: {error}") from error
    hashes.save()
    files = list({file.sha256: file for file in found}.values())
    best = [file for file in files if file.published] or files
    if len(best) > 1:
        listed = ", ".join(sorted(str(file.path) for file in best))
        raise CannotRun(f"Different files could be {name}: {listed}. Keep one and move the others away.")
    return best[0]


def _identify(name: str, path: Path, digest: str) -> WeightFile:
    published = CHECKPOINTS[name].config
    config = published and _config_fingerprint(path.with_name(CONFIG))
    if edited := config != published:
        digest = hashlib.sha256(f"{digest}:{config}".encode()).hexdigest()
    return WeightFile(path, digest, bool(provenance(name, digest)) and not failed_check(name, digest), edited)


def _config_fingerprint(path: Path) -> str:
    """Of its values, so that other spacing or line endings change nothing."""
    try:
        return fingerprint(json.loads(path.read_bytes()))
    except ValueError:  # Loading reports the damage.
        return "unreadable"
