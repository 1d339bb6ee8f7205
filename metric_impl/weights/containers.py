"""Reads the published containers strictly and without running pickled code, and writes stand-ins."""

import pickle
import re
import shutil
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.lib import format as npy

from metric_impl.errors import CannotRun
from metric_impl.files import replacing
from metric_impl.weights.checkpoints import SAFETENSORS, checkpoint_named
from metric_impl.weights.tensors import LAYOUTS, Tensors, generate, layout

Stored = Mapping[str, Any]

GENERATED = tuple(sorted(path.stem for path in LAYOUTS.glob("*.json")))
"""The checkpoints that this module reads and can generate."""
MAX_NAMED_FAULTS = 8
# What the parsers raise on bytes that are not what they expect.
DAMAGE = (
    *(OSError, EOFError, ValueError, TypeError, LookupError, AttributeError, RuntimeError, OverflowError),
    *(AssertionError, pickle.UnpicklingError, struct.error, tokenize.TokenError, zlib.error),
    *(zipfile.BadZipFile, safetensors.SafetensorError),
)


def used_shapes(name: str) -> dict[str, tuple[int, ...]]:
    shapes = {tensor: tuple(entry["shape"]) for tensor, entry in layout(name).items()}
    # Chronometer stores a mixer for every shortcut, but runs it only where the shortcut is a convolution.
    return {
        tensor: shape
        for tensor, shape in shapes.items()
        if ".conv3_tmp." not in tensor or re.sub(r"conv3_tmp\..*", "nin_shortcut.bias", tensor) in shapes
    }


def read_tensors(name: str, path: Path) -> Tensors:
    """Exactly the tensors that the network uses, as float32. Surplus entries are ignored."""
    fix = f"Replace it, or delete it and run `worldatlas weights pull {name}`."
    if path.suffix not in READERS:
        raise CannotRun(f"{path} is not one of the containers {', '.join(READERS)}. {fix}")
    shapes = used_shapes(name)
    try:
        stored = READERS[path.suffix](path)
        tensors = {tensor: np.asarray(stored[tensor]) for tensor in shapes if tensor in stored}
    except DAMAGE as error:
        raise CannotRun(f"{path} cannot be read as {name}: {_cause(error)}. {fix}") from error
    faults = [f"{tensor} is missing" for tensor in shapes if tensor not in tensors]
    faults += [
        f"{tensor} is {values.dtype} {values.shape}, not float32 {shapes[tensor]}"
        for tensor, values in tensors.items()
        if values.shape != shapes[tensor] or values.dtype.kind != "f"
    ]
    if faults:
        more = f" and {len(faults) - MAX_NAMED_FAULTS} more" if len(faults) > MAX_NAMED_FAULTS else ""
        raise CannotRun(f"{path} does not hold {name}: {'; '.join(faults[:MAX_NAMED_FAULTS])}{more}. {fix}")
    return {tensor: values.astype(np.float32, copy=False) for tensor, values in tensors.items()}


def write_generated(name: str, folder: Path) -> Path:
    """Writes generated weights as the publisher ships the real ones."""
    checkpoint = checkpoint_named(name)
    file_name = checkpoint.file_names[0]
    path = folder / name / file_name if file_name == SAFETENSORS else folder / file_name
    write_tensors(generate(name), path)
    for companion in checkpoint.companions:
        shutil.copyfile(LAYOUTS / name / companion, path.with_name(companion))
    return path


def write_tensors(tensors: Tensors, path: Path) -> None:
    """The suffix chooses the container. The same tensors give the same bytes."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix == ".safetensors":
            file.write(safetensors.numpy.save(dict(tensors)))
        elif path.suffix == ".npz":
            np.savez(file, allow_pickle=False, **tensors)
        elif path.suffix == ".npy":
            modules: dict[str, dict[str, Any]] = {}
            for tensor, values in tensors.items():
                module, _, leaf = tensor.rpartition("/")
                modules.setdefault(module, {})[leaf] = values
            np.save(file, np.array({"params": modules, "state": {}}))
        else:
            import torch

            state = {tensor: torch.from_numpy(values) for tensor, values in tensors.items()}
            torch.save({"state_dict": state} if path.suffix == ".ckpt" else state, file)


def _cause(error: Exception) -> str:
    # torch's own message goes on to recommend an unsafe load.
    if refused := re.search(r"GLOBAL (\S+)", str(error)):
        return f"it refers to {refused[1]}, which is refused because it could run code"
    first_sentence = re.split(r"\. |\n", str(error), maxsplit=1)[0]
    detail = first_sentence if isinstance(error, ValueError) else type(error).__name__
    return f"it is damaged or of another kind ({detail})"


def _read_npz(path: Path) -> Stored:
    with path.open("rb") as file:
        return dict(np.load(file, allow_pickle=False).items())


def _jax_array(build: Callable[..., Any], arguments: tuple[Any, ...], state: object, _: object) -> Any:
    array = build(*arguments)
    array.__setstate__(state)
    return array


class _Inert:
    """Stands in for every foreign class and function that a checkpoint names, such as an optimiser's."""

    def __init__(self, *_: object, **__: object) -> None: ...

    def __call__(self, *_: object) -> "_Inert":
        return self

    __setstate__ = __setitem__ = append = extend = __call__


class _ArrayUnpickler(pickle.Unpickler):
    """Builds NumPy arrays and plain containers. Everything else is inert."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "numpy", "ndarray" | "dtype":
                return super().find_class(module, name)
            case "numpy.core.multiarray" | "numpy._core.multiarray", "_reconstruct" | "scalar":
                return super().find_class("numpy._core.multiarray", name)
            case "jax._src.array", "_reconstruct_array":
                return _jax_array
            case "haiku._src.data_structures", "FlatMapping":
                return dict
            case "collections", "OrderedDict":
                return dict
        return _Inert


def _read_haiku(path: Path) -> Stored:
    with path.open("rb") as file:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        )
        read_header(file)
        modules = _ArrayUnpickler(file).load().item()["params"]
    return {f"{module}/{leaf}": array for module, leaves in modules.items() for leaf, array in leaves.items()}


def _read_pth(path: Path) -> Stored:
    import torch

    state = torch.load(path, map_location="cpu", weights_only=True)
    # SEA-RAFT gives some BatchNorms two names. Where they differ, its own loader ends with the second.
    aliases = {key.replace(".downsample.1.", ".bn3."): state[key] for key in state if ".downsample.1." in key}
    return {**state, **aliases}


def _read_lightning(path: Path) -> Stored:
    import torch

    foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(_Inert, name) for name in foreign]):
        # Mapped, so that the optimiser's state and the unused tensors are never read.
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    state = content.get("state_dict", content)
    return {key: value.detach() for key, value in state.items() if isinstance(value, torch.Tensor)}


READERS: dict[str, Callable[[Path], Stored]] = {
    ".safetensors": safetensors.numpy.load_file,
    ".pth": _read_pth,
    ".npy": _read_haiku,
    ".npz": _read_npz,
    ".ckpt": _read_lightning,
}
