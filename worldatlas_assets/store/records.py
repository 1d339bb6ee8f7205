"""Small JSON records on disk."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, Field, ValidationError

from metric_impl.files import write_file
from worldatlas_assets.store import FORMAT_VERSION
from worldatlas_assets.workspace.layout import DATABASE_FILE


class StoredRecord(BaseModel):
    FILE: ClassVar[str]
    """Its name in the store, for a record of which there is one."""
    format: Annotated[int, Field(le=FORMAT_VERSION)] = FORMAT_VERSION

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None when the file is absent or damaged."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError, ValidationError:
            return None

    @classmethod
    def of(cls, root: Path) -> Self:
        return cls.load(root / "store" / cls.FILE) or cls()

    def keep(self, root: Path) -> None:
        self.save(root / "store" / self.FILE)

    def save(self, path: Path) -> None:
        write_file(path, self.model_dump_json())


class Format(BaseModel):
    format: int


def stored_format(root: Path) -> int | None:
    """None where nothing is stored yet."""
    with suppress(FileNotFoundError, ValidationError):
        return Format.model_validate_json((root / "store" / "format.json").read_bytes()).format
    return 1 if (root / "store").is_dir() or (root / DATABASE_FILE).exists() else None


def mark_format(root: Path) -> None:
    StoredRecord().save(root / "store" / "format.json")
