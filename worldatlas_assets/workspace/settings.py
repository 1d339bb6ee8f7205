"""A workspace: `worldatlas.toml` and the folder around it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template
from typing import Annotated, Any, Literal

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, ValidationError

from metric_impl.devices import DEVICE_PATTERN
from metric_impl.errors import SettingsError, explain, printable, require_known
from metric_impl.files import write_file
from metric_impl.inputs.mask_source import PER_MODEL_TYPES, DeclaredGeometry
from metric_impl.inputs.read_as import ReadAs
from metric_impl.protocol import SHIPPED, Protocol, load_protocol, read_toml
from worldatlas_assets.workspace.layout import SETTINGS_FILE, foreign_files, portable

FORMAT_VERSION = 1
TEMPLATE = Template("""\
# A WorldAtlas workspace. Relative paths start at this file.
format = $format
$paths
protocol = $protocol

# device = "auto"                        # or cpu, cuda, cuda:N
# workers = 8                            # local worker processes, one a GPU
# scheduler = "tcp://HOST:8786"          # a standing Dask cluster
# auto_score = true                      # let `worldatlas ui` score what is new or stale
# remap = { "/old/root" = "/new/root" }  # for a manifest written on another machine
# models.MODEL.role = "reference"        # shown beside the ranks, never ranked
# models.MODEL.geometry = "resize"       # how a model fits its input; estimated if not given
# models.MODEL.starts_from = "text"      # or "input_end"; also true_fps, skip_frames and crop

# Changes to the protocol, such as: flow.max_side = 960
[overrides]
""")

GeometryAsWritten = Annotated[DeclaredGeometry, GetPydanticSchema(lambda _, schema: schema(dict[str, Any]))]
"""Evidence is keyed by it, so no value may be converted and no key dropped."""


class ModelSettings(ReadAs, frozen=True):
    role: Literal["ranked", "reference"] = "ranked"
    geometry: str | GeometryAsWritten | None = None
    verify_first_frame: bool = True


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, str_min_length=1)

    format: int = FORMAT_VERSION
    manifest: str | None = None
    predictions: str | None = None
    pattern: str | None = None
    input: str | None = None
    protocol: str = "official"
    device: Annotated[str, Field(pattern=DEVICE_PATTERN)] = "auto"
    workers: Annotated[int, Field(ge=1)] | None = None
    scheduler: str | None = None
    app_url: str = "http://127.0.0.1:8501"
    auto_score: bool = False
    synthetic: bool = False
    plugins: list[str] = []
    boards: list[str] = []
    retired: list[str] = []
    remap: dict[str, str] = {}
    columns: dict[str, str] = {}
    models: dict[str, ModelSettings] = {}
    overrides: dict[str, Any] = {}


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings
    protocol: Protocol

    @classmethod
    def open(cls, root: Path) -> Workspace:
        path = root / SETTINGS_FILE
        values = read_toml(path)
        if not values:
            raise SettingsError(f"{path} is empty. Restore it, or delete it and run `worldatlas init` again.")
        try:
            return cls._from(root, values)
        except SettingsError as error:
            raise SettingsError(f"{path}: {error}") from error

    @classmethod
    def draft(
        cls, root: Path, manifest: Path | None, predictions: Path | None, protocol: str, **settings: Any
    ) -> Workspace:
        """A new workspace that is not on disk yet, so that its inputs can be checked first."""
        root = root.expanduser().resolve()
        if (root / SETTINGS_FILE).exists():
            raise SettingsError(f"{root / SETTINGS_FILE} exists already. Edit it, or name another folder.")
        if taken := foreign_files(root):
            raise SettingsError(
                f"{root} holds {' and '.join(taken)}, where a workspace keeps its own files. "
                f"Name a new folder, such as {root / 'bench'}."
            )
        paths = {"manifest": manifest, "predictions": predictions}
        if protocol.endswith(".toml"):
            paths["protocol"] = Path(protocol)
        # A manifest that is a link keeps its place: its relative paths start there.
        located = {key: path.expanduser().absolute() for key, path in paths.items() if path}
        values = {key: portable(path.parent.resolve() / path.name, root) for key, path in located.items()}
        for path in (root, *values.values()):
            if (shown := printable(str(path))) != str(path):
                raise SettingsError(f"The path {shown} is not UTF-8 text. Rename it.")
        return cls._from(root, {"protocol": protocol, **values, **settings})

    @classmethod
    def _from(cls, root: Path, values: dict[str, Any]) -> Workspace:
        if isinstance(version := values.get("format"), int) and version > FORMAT_VERSION:
            raise SettingsError(f"format {version} comes from a newer WorldAtlas. Upgrade to open it.")
        require_known("setting", values, Settings.model_fields)
        try:
            settings = Settings.model_validate(values)
        except ValidationError as error:
            raise SettingsError(explain(error)) from error
        for key in settings.overrides.keys() & Settings.model_fields.keys() - {"boards"}:
            raise SettingsError(f"{key} is a setting, not a parameter. Move it above the [overrides] line.")
        geometries = (model.geometry for model in settings.models.values())
        require_known("geometry", [each for each in geometries if isinstance(each, str)], PER_MODEL_TYPES)
        name = settings.protocol
        source = str(root / name) if name not in SHIPPED and name.endswith(".toml") else name
        overrides = (
            {"boards": settings.boards, **settings.overrides} if settings.boards else settings.overrides
        )
        plugins = [root / Path(plugin).expanduser() for plugin in settings.plugins]
        return cls(root, settings, load_protocol(source, overrides, plugins))

    def save(self) -> None:
        values = self.settings.model_dump(exclude={"protocol", "overrides"}, exclude_defaults=True)
        # Dotted keys, since all that follows a table's heading would belong to it.
        dotted = [
            (["models", name, "role"], model["role"]) for name, model in values.pop("models", {}).items()
        ]
        dotted += [(["columns", ours], theirs) for ours, theirs in values.pop("columns", {}).items()]
        lines = [tomlkit.dumps(values).strip()]
        lines += (
            f"{tomlkit.key(key).as_string()} = {tomlkit.item(text).as_string()}" for key, text in dotted
        )
        protocol = tomlkit.item(self.settings.protocol).as_string()
        text = TEMPLATE.substitute(format=FORMAT_VERSION, paths="\n".join(lines), protocol=protocol)
        write_file(self.root / SETTINGS_FILE, text)

    def changed(self, **settings: Any) -> Workspace:
        """In memory only."""
        return replace(self, settings=self.settings.model_copy(update=settings))

    def locate(self, setting: str) -> Path:
        return self.root / Path(setting).expanduser()


@contextmanager
def editing_settings(root: Path) -> Iterator[tomlkit.TOMLDocument]:
    """What the block leaves alone stays as it was written, comments included."""
    path = root / SETTINGS_FILE
    yield (settings := tomlkit.parse(path.read_text(encoding="utf-8-sig")))
    write_file(path.resolve(), tomlkit.dumps(settings).rstrip("\n") + "\n")
