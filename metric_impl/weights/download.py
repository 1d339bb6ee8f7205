"""The two ways in which a file without a known hash becomes trusted: downloading and pinning."""

import shutil
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError as UrlError
from urllib.request import urlopen

import numpy as np
from huggingface_hub import constants as hub
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HTTPError, XetDownloadError  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from metric_impl.errors import CannotRun
from metric_impl.files import replacing, sha256
from metric_impl.weights.checkpoints import (
    BUILT_IN,
    CHECKPOINTS,
    CONFIG,
    FOLDER_VARIABLE,
    HubSource,
    WeightFile,
    cache_folder,
    failed_check,
    locate,
    provenance,
    trust,
)
from metric_impl.weights.containers import GENERATED, read_tensors
from metric_impl.weights.tensors import generate

PUBLISHERS_HUB = "https://huggingface.co"


def pull(name: str) -> WeightFile:
    """Downloads a checkpoint unless it is present. Progress goes to stderr."""
    if present := locate(name):
        return present
    source, file_name = CHECKPOINTS[name].source, CHECKPOINTS[name].file_names[0]
    by_hand = f"fetch {file_name} from {source} yourself and put it below ${FOLDER_VARIABLE}"
    if hub.HF_HUB_OFFLINE:
        raise CannotRun(f"{name} is absent and HF_HUB_OFFLINE forbids downloads. Unset it, or {by_hand}.")
    try:
        if isinstance(source, HubSource):
            _from_hub(name, source)
        else:
            _from_address(name, source)
    except (OSError, ValueError, RuntimeError, HTTPException, HTTPError, XetDownloadError) as error:
        raise CannotRun(
            f"Downloading {name} failed: {_cause_and_remedy(error, source)}, or {by_hand}."
        ) from error
    if downloaded := locate(name):
        return downloaded
    raise CannotRun(f"What {source} sent is not {name}. Instead, {by_hand}.")


def _cause_and_remedy(error: BaseException, source: HubSource | str) -> str:
    # The Hub's client hides a refusal behind "Force download failed due to the above error".
    while not isinstance(error, UrlError) and not hasattr(error, "response") and error.__cause__:
        error = error.__cause__
    status = getattr(getattr(error, "response", error), "status_code", getattr(error, "code", None))
    if status not in (401, 403):
        return f"{error}\nTry again"
    if not isinstance(source, HubSource):
        return f"{source} refused access (HTTP {status}). A proxy may be in the way.\nAllow that address"
    refusal = f"{hub.ENDPOINT} refused access to {source.repository} (HTTP {status})."
    if hub.ENDPOINT != PUBLISHERS_HUB:
        return f"{refusal} This mirror may not carry it.\nUnset HF_ENDPOINT"
    return (
        f"{refusal} The repository may be gated, your token may have expired, or a proxy may be in the way.\n"
        f"Accept any terms at {source} and run `hf auth login`"
    )


def pin(name: str) -> WeightFile:
    """Takes the user's word that the file in use is the publisher's."""
    file = locate(name)
    if file is None:
        raise CannotRun(f"There is no file of {name} to pin. Put it below ${FOLDER_VARIABLE} first.")
    if file.edited_config:
        raise CannotRun(f"The {CONFIG} beside {file.path} is not the published one. Restore it.")
    if not provenance(name, file.sha256):
        if _is_generated(name, file.path):
            raise CannotRun(f"{file.path} holds generated weights, which can never count as published.")
        trust(name, file.sha256, "pinned")
    return replace(file, published=not failed_check(name, file.sha256))


def _is_generated(name: str, path: Path) -> bool:
    if name not in GENERATED:
        return False
    tensors, generated = read_tensors(name, path), generate(name)
    # By value and by majority, so that neither another container nor an edit disguises them.
    alike = sum(np.allclose(values, generated[tensor], rtol=1e-2) for tensor, values in tensors.items())
    return alike > len(tensors) / 2


def _from_hub(name: str, source: HubSource) -> None:
    def fetch(file_name: str) -> Path:
        # Forced, because we vouch only for bytes that we saw arrive.
        return Path(
            hf_hub_download(source.repository, file_name, revision=source.revision, force_download=True)
        )

    for companion in CHECKPOINTS[name].companions:
        fetch(companion)
    path = fetch(CHECKPOINTS[name].file_names[0])
    try:
        digest = _verified_hash(name, path)
    except ValueError:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise
    # A mirror is not the publisher: its files count only by a known or pinned hash.
    if hub.ENDPOINT == PUBLISHERS_HUB:
        trust(name, digest, "downloaded")


def _from_address(name: str, address: str) -> None:
    path = cache_folder() / ("" if name in BUILT_IN else name) / CHECKPOINTS[name].file_names[0]
    with urlopen(address, timeout=hub.HF_HUB_DOWNLOAD_TIMEOUT) as response, replacing(path) as temporary:
        announced = response.length
        with (
            temporary.open("wb") as file,
            tqdm.wrapattr(response, "read", total=announced, desc=path.name) as counted,
        ):
            shutil.copyfileobj(counted, file)
        if announced not in (None, received := temporary.stat().st_size):
            raise ValueError(f"the connection closed after {received} of {announced} bytes.")
        trust(name, _verified_hash(name, temporary), "downloaded")


def _verified_hash(name: str, path: Path) -> str:
    checkpoint, size, digest = CHECKPOINTS[name], path.stat().st_size, sha256(path)
    if checkpoint.size not in (None, size):
        raise ValueError(f"it has {size} bytes and the published file has {checkpoint.size}.")
    if checkpoint.hashes and digest not in checkpoint.hashes:
        raise ValueError(f"its SHA-256 is {digest} and the published file's is {checkpoint.hashes[0]}.")
    return digest
