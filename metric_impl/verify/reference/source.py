"""Imports a research repository from the user's folder, leaving no trace in either."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from metric_impl.errors import CannotRun

Files = Mapping[str, Path]


@dataclass(frozen=True)
class Repository:
    name: str
    owner: str
    commit: str
    code: str
    """The folder that its imports start from."""
    modules: tuple[str, ...]
    """Its top-level modules. Two repositories both have a `utils`."""
    packages: Mapping[str, str] = field(default_factory=dict)
    """What inference needs beyond our own dependencies: module → pip's name."""

    def locate(self, folder: Path) -> Path:
        """Its root. Raises `CannotRun` if it, or a package that it needs, is absent."""
        root = (folder / self.name).resolve()
        present = {path.stem for path in (root / self.code).glob("*")}
        if not present.issuperset(self.modules):
            raise CannotRun(
                f"The reference engine needs a checkout of {self.owner}/{self.name} "
                f"(commit {self.commit}) at {root}. See docs/reference-engine.md."
            )
        if missing := [package for module, package in self.packages.items() if not find_spec(module)]:
            raise CannotRun(f"{self.name} needs more packages: pip install {' '.join(missing)}")
        return root


REPOSITORIES = {
    "flow": Repository(
        "SEA-RAFT",
        "princeton-vl",
        "f41d0a7",
        "core",
        ("raft", "corr", "extractor", "layer", "update", "utils"),
    ),
    "masks": Repository("sam2", "facebookresearch", "2b90b9f", ".", ("sam2",)),
    "tracks": Repository(
        "tapnet",
        "google-deepmind",
        "c2cbab8",
        ".",
        ("tapnet",),
        {"haiku": "dm-haiku", "einops": "einops", "flax": "flax"},
    ),
    "phyfps": Repository(
        "Pulse-of-Motion", "taco-group", "0dc1fd6", "inference", ("src", "utils"), {"einops": "einops"}
    ),
}


@contextmanager
def importing(stage: str, folder: Path, stand_ins: Mapping[str, Any] | None = None) -> Iterator[Path]:
    """Makes the stage's repository importable inside the block, and yields its root.

    `stand_ins` replace modules that inference imports and never uses; None makes an import fail.
    The modules are private to the block, so patching them changes nothing for other code.
    """
    repository = REPOSITORIES[stage]
    root = repository.locate(folder)
    code = str(root / repository.code)
    private = {name.partition(".")[0] for name in (*repository.modules, *(stand_ins or {}))}
    hidden = _withdraw(private)
    sys.modules.update(stand_ins or {})
    sys.path.insert(0, code)
    dont_write_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        # Their constructors print, and stdout may be carrying JSON.
        with redirect_stdout(sys.stderr):
            yield root
    except ModuleNotFoundError as error:
        raise CannotRun(
            f"{repository.name} imports `{error.name}`, which is missing. "
            f"Install it, and check that {root} is at commit {repository.commit}."
        ) from error
    finally:
        sys.dont_write_bytecode = dont_write_bytecode
        sys.path.remove(code)
        _withdraw(private)
        sys.modules.update(hidden)


def _withdraw(packages: set[str]) -> dict[str, Any]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}
