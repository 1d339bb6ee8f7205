"""How a model's files are to be read, where its makers write them in a way of their own."""

import json
import tomllib
from typing import Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from metric_impl.errors import Failed
from metric_impl.files import fingerprint


class ReadAs(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    starts_from: Literal["input", "input_end", "text"] = "input"
    true_fps: float | None = Field(default=None, ge=0.01, le=10_000, strict=True)
    skip_frames: int = Field(default=0, ge=0, strict=True)
    crop: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt] | None = None

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.crop and (self.crop[0] >= self.crop[2] or self.crop[1] >= self.crop[3]):
            raise ValueError("crop is the top left corner and then the bottom right one: x0, y0, x1, y1")
        return self

    def __str__(self) -> str:
        """The settings that are not at their default, as TOML."""
        changed = self.model_dump(include={*ReadAs.model_fields}, exclude_defaults=True)
        return ", ".join(f"{key} = {json.dumps(value)}".removesuffix(".0") for key, value in changed.items())

    @classmethod
    def parse(cls, text: str | None) -> Self:
        return cls(**tomllib.loads(f"all = {{{text or ''}}}")["all"])

    def pictures(self, sha256: str) -> str:
        """Names the pictures that are read from a file."""
        return fingerprint(sha256, self.skip_frames, self.crop) if self.skip_frames or self.crop else sha256


AS_WRITTEN = ReadAs()


class Misread(Failed):
    """The video does not open as its model's settings say. `setting` mends that, if one does."""

    setting: str | None = None

    @classmethod
    def of(cls, reason: str, finding: str, setting: str | None) -> Self:
        error = cls(reason, f"{finding}, set {setting} for this model." if setting else f"{finding}.")
        error.setting = setting
        return error
