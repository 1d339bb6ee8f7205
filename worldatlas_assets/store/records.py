"""Small JSON records on disk."""

from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, Field, ValidationError

from metric_impl.files import replacing
from worldatlas_assets.store import FORMAT_VERSION


class StoredRecord(BaseModel):
    FILE: ClassVar[str]
    """Its name in the store, for a record of which there is one."""
    format: Annotated[int, Field(le=FORMAT_VERSION)] = FORMAT_VERSION

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None when the file is absent or damaged."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    @classmethod
    def of(cls, root: Path) -> Self:
        return cls.load(root / "store" / cls.FILE) or cls()

    def keep(self, root: Path) -> None:
        self.save(root / "store" / self.FILE)

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_text(self.model_dump_json(), encoding="utf-8")
