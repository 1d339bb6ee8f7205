"""Small JSON records on disk."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from metric_impl.files import replacing


class StoredRecord(BaseModel):
    format: Literal[1] = 1

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None when the file is absent or damaged."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_text(self.model_dump_json(), encoding="utf-8")
