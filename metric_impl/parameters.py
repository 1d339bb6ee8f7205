"""The base of every stage's parameters."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Parameters(BaseModel):
    """A field's default is what the code did before the field existed, so adding one makes nothing stale."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    def deciders(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class NetworkParameters(Parameters):
    engine: Literal["worldatlas", "reference"] = "worldatlas"
    # "reference" has at least the mantissa bits that upstream's published scores were made with.
    # "float32" is exact: it also turns TF32 off.
    precision: Literal["reference", "float32"] = "reference"

    def deciders(self) -> dict[str, Any]:
        return {"engine": self.engine, "precision": self.precision} | super().deciders()
